import type { Catalog } from './catalog.ts';
import { relevant } from './gate.ts';
import { tierOf, type Summary } from './learning.ts';
import { rank, type RecallOptions } from './recall.ts';
import { askEngine } from './warm-client.ts';

const TAG = 'flotilla-learnings';
const HEADING = 'Lessons from earlier sessions. Follow those that apply, unless the user says otherwise:';
const CANDIDATES = 12;
/** A shorter line would say too little to be worth its place. */
const MIN_LINE_CHARS = 160;

export interface InjectOptions extends Omit<RecallOptions, 'limit' | 'projects'> {
  projects: string[];
  /** Ids that this session has been given already. */
  seen?: Iterable<string>;
  maxNotes?: number;
  maxChars?: number;
  /** Indexes again the hits whose files have changed. Without it they are left out. */
  reread?(paths: string[]): unknown;
}

interface Choice {
  path: string;
  hit: Summary;
}

export interface Injection {
  text: string;
  ids: string[];
}

/** Text without the blocks that `inject` made, so that a lesson is never learned from itself. */
export const withoutInjected = (text: string): string =>
  text.replace(new RegExp(`<${TAG}>(?:[^](?!<${TAG}>))*?</${TAG}>`, 'g'), '');

/** A block that `withoutInjected` removes. Nothing inside can close it early. */
export const injectedBlock = (text: string): string =>
  `<${TAG}>\n${text.replace(new RegExp(`<(?=\\s*/?\\s*${TAG})`, 'gi'), '‹')}\n</${TAG}>`;

function lineOf({ id, title, key_insight, how_to_apply, confidence }: Summary): string {
  // A note with no title takes one from its first words.
  const repeats = key_insight.startsWith(title.replace(/…$/, ''));
  const gist = repeats ? key_insight : [title, key_insight].filter(Boolean).join(': ');
  const apply = how_to_apply && !key_insight.includes(how_to_apply) ? ` How to apply: ${how_to_apply}` : '';
  return `- [${id}] ${confidence < 0.5 ? '(unconfirmed) ' : ''}${gist}${apply}`;
}

/** As many of the notes as the budget holds, in order. */
function render(notes: Summary[], { maxNotes = 3, maxChars = 1500 } = {}): Injection | undefined {
  let room = maxChars - injectedBlock(HEADING).length;
  const [lines, ids]: [string[], string[]] = [[], []];
  for (const note of notes.slice(0, maxNotes)) {
    const line = lineOf(note);
    if (line.length >= room && room < MIN_LINE_CHARS) break;
    lines.push(line.length < room ? line : `${line.slice(0, room - 2).replace(/[\ud800-\udbff]$/, '')}…`);
    ids.push(note.id);
    room -= line.length + 1;
  }
  return ids.length > 0 ? { text: injectedBlock([HEADING, ...lines].join('\n')), ids } : undefined;
}

/** What `choose` gives once every file among its choices is as indexed. Only those files are checked. */
async function rechecked(
  catalog: Catalog,
  options: InjectOptions,
  choose: () => Choice[],
): Promise<Injection | undefined> {
  const seen = new Set(options.seen);
  const unseen = () => choose().filter(({ hit }) => !seen.has(hit.id));
  let chosen = unseen();
  const changed = chosen.filter(({ path }) => !catalog.isCurrent(path)).map(({ path }) => path);
  if (changed.length > 0) {
    await options.reread?.(changed);
    chosen = unseen().filter(({ path }) => catalog.isCurrent(path));
  }
  return render([...new Map(chosen.map(({ hit }) => [hit.id, hit])).values()], options);
}

/** The few notes worth putting before a model with this text, or nothing. */
export async function inject(catalog: Catalog, text: string, options: InjectOptions): Promise<Injection | undefined> {
  const query = withoutInjected(text);
  const similar = options.similar ?? (await askEngine(catalog, query, options.projects));
  return rechecked(catalog, options, () =>
    relevant(catalog, rank(catalog, query, { ...options, similar, limit: CANDIDATES, shallow: true })),
  );
}

/** Before any prompt: notes relevant to `hints` (the branch, recent commits), then the project's latest sure ones. */
export function injectAtStart(catalog: Catalog, hints: string, options: InjectOptions): Promise<Injection | undefined> {
  const latest = (project: string): Choice[] =>
    catalog.db
      .all<{ path: string; summary: string }>(
        'SELECT path, summary FROM notes WHERE scope = ? ORDER BY place DESC LIMIT 30',
        project,
      )
      .map(({ path, summary }) => ({ path, hit: catalog.revive(path, summary) }))
      .filter(({ hit }) => hit.status === 'active' && tierOf(hit.confidence) === 'high')
      // What a hook noted and nobody has reviewed comes only when it is relevant.
      .filter(({ hit }) => !(hit.category === 'signal' && hit.forget_after));
  return rechecked(catalog, options, () => [
    ...relevant(catalog, rank(catalog, hints, { ...options, limit: CANDIDATES })),
    ...options.projects.flatMap(latest),
  ]);
}
