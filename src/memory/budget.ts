import { SECTIONS } from './sections.ts';
import { isTyped, type Block, type FactBlock, type Part, type Working } from './working.ts';

/** Counting bytes keeps the estimate fair for scripts that take more tokens to the letter. */
const BYTES_PER_TOKEN = 4;
/** The share of the budget in which new facts come before all but pins, so that a full memory still learns. */
const NEWEST_SHARE = 0.25;

export interface Selection {
  /** What the agent is shown. */
  text: string;
  tokens: number;
  /** Of the pins alone. */
  pinnedTokens: number;
  shown: Set<Block>;
}

const tokensIn = (text: string) => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

function promptLines({ fact, lines }: Block): string {
  const dated = fact && !fact.pinned && fact.date ? ` (${fact.date})` : '';
  const text = (fact ? [`- ${fact.text}${dated}`, ...lines.slice(1)] : lines).join('\n');
  return text.replace(/<!--(?:(?!<!--)[^])*?-->/g, '').trimEnd();
}

const promptHeading = ({ heading }: Part) => (heading ? heading.replace(/^#+/, '###') + '\n' : '');

/** Within a day, the last of each section is the newest. */
function newestFirst(working: Working): FactBlock[] {
  return working.parts
    .flatMap((part) =>
      part.blocks
        .filter((block) => block.fact !== undefined)
        .reverse()
        .map((block, age) => ({ block, age })),
    )
    .reverse()
    .sort((a, b) => (b.block.fact.date ?? '').localeCompare(a.block.fact.date ?? '') || a.age - b.age)
    .map(({ block }) => block);
}

/** After the pins: the newest facts, what the owner wrote, then procedures, observations and the rest. */
function byWorth(working: Working, budget: number): Block[] {
  const facts = newestFirst(working).filter(({ fact }) => !fact.pinned);
  let room = budget * NEWEST_SHARE;
  const newest = facts.filter(
    (block, at) => block.fact.date && ((room -= tokensIn(promptLines(block))) >= 0 || at === 0),
  );
  const typed = working.parts.flatMap((part) => part.blocks.filter((block) => !block.fact || isTyped(block)));
  const rank = ({ fact }: FactBlock) => SECTIONS.indexOf(fact.section);
  return [...newest, ...typed, ...facts.toSorted((a, b) => rank(a) - rank(b))];
}

/** Every pin, and as much else as the budget allows. `order` replaces the usual order of worth. */
export function select(working: Working, budget: number, order = byWorth(working, budget)): Selection {
  const partOf = new Map(working.parts.flatMap((part) => part.blocks.map((block) => [block, part] as const)));
  const shown = new Set<Block>();
  const opened = new Set<Part>();
  let bytes = 0;
  const take = (block: Block, limit: number) => {
    const [part, text] = [partOf.get(block), promptLines(block)];
    if (!part || !text || shown.has(block)) return;
    const cost = Buffer.byteLength(`${opened.has(part) ? '' : `\n${promptHeading(part)}`}${text}\n`);
    if (bytes + cost > limit) return;
    bytes += cost;
    shown.add(block);
    opened.add(part);
  };
  for (const block of working.facts) if (block.fact.pinned) take(block, Infinity);
  const pinnedTokens = Math.ceil(bytes / BYTES_PER_TOKEN);
  for (const block of order) take(block, budget * BYTES_PER_TOKEN);

  const shownOf = ({ blocks }: Part) => blocks.filter((block) => shown.has(block)).map(promptLines);
  const text = working.parts
    .filter((part) => opened.has(part))
    .map((part) => promptHeading(part) + shownOf(part).join('\n'))
    .join('\n\n');
  return { text, tokens: tokensIn(text), pinnedTokens, shown };
}
