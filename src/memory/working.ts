import { idOf, OWNER, sectionNamed, type Fact, type Section } from './fact.ts';
import { fenceAfter } from './quoting.ts';
import { SECTIONS } from './sections.ts';

const HEADINGS: Record<Section, string> = {
  preferences: '## Preferences',
  procedures: '## Procedures',
  observations: '## Observations',
  recent: '## Recent (uncurated)',
};

/** A bullet, with the lines indented below it. */
export interface FactBlock {
  lines: string[];
  id: string;
  fact: Fact;
}

/** A fact, a paragraph of the owner's, or a blank line. */
export type Block = FactBlock | { lines: string[]; fact?: undefined };

/** A heading and what stands under it. The first part has no heading. */
export interface Part {
  heading?: string;
  /** Set when the heading names a section. Facts under any other are observations. */
  section?: Section;
  blocks: Block[];
}

const HEADING = /^#{1,6}\s+[*_]*(.*)/;
const BULLET = /^[-*+•]\s+(\[ ?pin ?\]\s*)?(\S.*)$/is;
const COMMENT = /<!--([^<>]*)-->$/;
const ORIGIN = /^(?:src:(.*?))?(\d{4}-\d\d-\d\d)?$/is;

const isBlank = (block: Block | undefined) => block?.lines[0]?.trim() === '';

function readFact(line: string, section: Section): FactBlock | undefined {
  const [, pin, rest] = BULLET.exec(line.trimEnd()) ?? [];
  if (rest === undefined) return undefined;
  const comment = COMMENT.exec(rest);
  const origin = comment && ORIGIN.exec(comment[1]?.trim() ?? '');
  const text = rest.slice(0, origin ? comment.index : undefined).trim();
  const pinned = pin !== undefined || section === 'preferences';
  const fact = { text, section, pinned, source: origin?.[1]?.trim() || undefined, date: origin?.[2] };
  return text ? { lines: [line], id: idOf(text), fact } : undefined;
}

function formatFact({ text, pinned, source, date }: Fact): string {
  const comment = [source && `src:${source}`, date].filter(Boolean).join(' ');
  return `- ${pinned ? '[pin] ' : ''}${text}${comment && ` <!-- ${comment} -->`}`;
}

/** Whether its line shows that the owner wrote it, or wrote below it. */
export const isTyped = ({ fact, lines }: FactBlock): boolean =>
  !fact.source || fact.source === OWNER || lines.length > 1;

/** The body of `working.md`. A change touches only the lines of the facts concerned. */
export class Working {
  readonly parts: Part[];

  constructor(body: string) {
    let part: Part = { blocks: [] };
    let fence: string | undefined;
    this.parts = [part];
    for (const line of body ? body.split('\n') : []) {
      const last = part.blocks.at(-1);
      const inCode = fence !== undefined;
      fence = fenceAfter(line, fence);
      const title = HEADING.exec(line)?.[1];
      const fact = readFact(line, part.section ?? 'observations');
      if (inCode) last?.lines.push(line);
      else if (title !== undefined)
        this.parts.push((part = { heading: line, section: sectionNamed(title), blocks: [] }));
      else if (fact) part.blocks.push(fact);
      else if (last && line.trim() && (last.fact ? /^\s/.test(line) : !isBlank(last))) last.lines.push(line);
      else part.blocks.push({ lines: [line] });
    }
    // What is added below a fence that never closes would be code too.
    if (fence) part.blocks.at(-1)?.lines.push(fence);
  }

  get facts(): FactBlock[] {
    return this.parts.flatMap((part) => part.blocks.filter((block) => block.fact !== undefined));
  }

  find(id: string): FactBlock | undefined {
    return this.facts.find((block) => block.id === id);
  }

  /** At the end of its section, unless it is there already. */
  add(fact: Fact, below: string[] = []): void {
    const id = idOf(fact.text);
    if (this.find(id)) return;
    const { blocks } = this.partFor(fact.section);
    const end = blocks.findLastIndex((block) => !isBlank(block)) + 1;
    blocks.splice(end, 0, { lines: [formatFact(fact), ...below], id, fact });
  }

  /** In place, unless its section changes. If another fact says the same, the two become one. */
  update(block: FactBlock, changes: Partial<Fact>): void {
    const fact = { ...block.fact, ...changes };
    const id = idOf(fact.text);
    const twins = this.facts.filter((other) => other !== block && other.id === id);
    const below = [block, ...twins].flatMap(({ lines }) => lines.slice(1));
    fact.pinned ||= id !== block.id && twins.some((twin) => twin.fact.pinned);
    this.remove(twins);
    if (fact.section === block.fact.section) Object.assign(block, { lines: [formatFact(fact), ...below], id, fact });
    else {
      this.remove([block]);
      this.add(fact, below);
    }
  }

  remove(blocks: Block[]): void {
    const gone = new Set(blocks);
    for (const part of this.parts) part.blocks = part.blocks.filter((block) => !gone.has(block));
  }

  toString(): string {
    const isUnused = ({ heading, section, blocks }: Part) =>
      section && heading === HEADINGS[section] && blocks.every(isBlank);
    return this.parts
      .filter((part) => !isUnused(part))
      .flatMap(({ heading, blocks }) => [...(heading ? [heading] : []), ...blocks.flatMap((block) => block.lines)])
      .join('\n')
      .trim();
  }

  private partFor(section: Section): Part {
    const found = this.parts.find((part) => part.section === section);
    if (found) return found;
    const later = this.parts.findIndex(
      (part) => part.section && SECTIONS.indexOf(part.section) > SECTIONS.indexOf(section),
    );
    const at = later < 0 ? this.parts.length : later;
    const above = this.parts[at - 1]?.blocks;
    if (!isBlank(above?.at(-1))) above?.push({ lines: [''] });
    const part = { heading: HEADINGS[section], section, blocks: [{ lines: [''] }] };
    this.parts.splice(at, 0, part);
    return part;
  }
}
