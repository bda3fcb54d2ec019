import { formatNote } from '../vault/edit.ts';
import { parseNote, SyntaxProblem } from '../vault/frontmatter.ts';
import { linksIn, stemOf } from './links.ts';
import {
  appended,
  block,
  blockText,
  bodyStart,
  findBlock,
  sectionsIn,
  splice,
  withBlock,
  without,
  type Bullet,
} from './markdown.ts';
import { dayIn } from './text.ts';

export const TOPIC_TYPES = ['entity', 'concept', 'event'] as const;
export const TAGS = ['doc', 'meeting', 'email', 'note', 'web', 'other'] as const;
/** The tag of what was worked out from the wiki itself, and so is not evidence. */
export const DERIVED = 'synthesis';

const SUMMARY = 'wiki-keeper:summary';
export type List = 'Claims' | 'Contradictions' | 'Resolved' | 'See also';
const LISTS = /^(claims|contradictions|resolved|see also)$/i;

export interface Claim extends Bullet {
  date?: string;
  /** The target of the link to its source. */
  source?: string;
  statement: string;
  derived: boolean;
}

export interface Page {
  file: string;
  text: string;
  kind: 'topic' | 'summary' | 'synthesis' | 'redirect';
  name: string;
  type: string;
  aliases: string[];
  data: Record<string, unknown>;
  /** Why its frontmatter cannot be read. */
  fault?: string;
  summary: string;
  claims: Claim[];
  contradictions: Claim[];
  /** The targets of its links, as written. */
  links: string[];
}

const CLAIM =
  /^\**(\d{4}-\d\d-\d\d)?\**:?\s*(?:\[(\w+)\](?!\())?:?\s*(?:from (\[\[.+?\]\]|\[[^\]]*\]\(\S+?\))\s*[:—–-]?)?\s*(.*)$/i;

export function claimOf(bullet: Bullet): Claim {
  const [, date, tag, link, statement = ''] = CLAIM.exec(bullet.text) ?? [];
  const source = linksIn(link ?? statement)[0]?.target;
  const derived = tag?.toLowerCase() === DERIVED || (link !== undefined && /(^|\/)syntheses\//i.test(source ?? ''));
  return { from: bullet.from, to: bullet.to, text: bullet.text, date: dayIn(date), source, statement, derived };
}

export const claimLine = (claim: { date: string; tag: string; text: string }, sourceLink: string): string =>
  `${claim.date} [${claim.tag}]: from ${sourceLink}: ${claim.text}`;

/** A contradiction ends by quoting the claim that it disputes. */
export const disputing = (text: string, against: string): string => `${text} (against: ${against})`;
export const disputeIn = (text: string): [own: string, against?: string] =>
  text.split(/ \(against: (.*)\)$/).slice(0, 2) as [string, string?];

const textIn = (value: unknown) => (typeof value === 'string' ? value.trim() : '');

function frontmatterOf(text: string): Pick<Page, 'data' | 'fault'> {
  try {
    const entries = Object.entries(parseNote(text).data).map(([key, value]) => [key.toLowerCase(), value] as const);
    return { data: Object.fromEntries(entries) };
  } catch (error) {
    if (error instanceof SyntaxProblem) return { data: {}, fault: error.message };
    throw error;
  }
}

export function parsePage(file: string, text: string): Page {
  const { data, fault } = frontmatterOf(text);
  const folder = /\/(summaries|syntheses)\/[^/]*$/i.exec(file)?.[1]?.toLowerCase();
  const type = textIn(data.type).toLowerCase();
  const kind =
    (['summary', 'synthesis', 'redirect'] as const).find((name) => name === type) ??
    (folder === 'summaries' ? 'summary' : folder ? 'synthesis' : 'topic');
  const sections = sectionsIn(text, LISTS);
  const claimsUnder = (list: string) =>
    sections.flatMap(({ title, bullets }) => (title.toLowerCase() === list ? bullets.map(claimOf) : []));
  return {
    file,
    text,
    kind,
    name: textIn(data.name) || textIn(data.question) || stemOf(file),
    type,
    aliases: [data.aliases].flat().map(textIn).filter(Boolean),
    data,
    fault,
    summary: blockText(text, SUMMARY).replace(/^#+ +summary:?\s*/i, ''),
    claims: claimsUnder('claims'),
    contradictions: claimsUnder('contradictions'),
    links: [...new Set(linksIn(text).map((link) => link.target))],
  };
}

/** The claims and contradictions that come from sources. */
export const evidenceOf = (page: Page): Claim[] =>
  [...page.claims, ...page.contradictions].filter((claim) => !claim.derived);

export const bulletsUnder = (text: string, list: List): Bullet[] =>
  sectionsIn(text, LISTS).flatMap(({ title, bullets }) => (title.toLowerCase() === list.toLowerCase() ? bullets : []));

/** What a page says outside its frontmatter, summary and lists: on a topic, the user's own words. */
export function proseOf({ text }: Page): string {
  const summary = findBlock(text, SUMMARY);
  const lists = sectionsIn(text, LISTS).flatMap(({ from, headingEnd, bullets }) => [
    { from, to: headingEnd },
    ...bullets,
  ]);
  return without(text, [{ from: 0, to: bodyStart(text) }, ...(summary ? [summary] : []), ...lists])
    .replace(/<!--\s*wiki-keeper:[\w:]+\s*-->/gi, '')
    .trim();
}

export const newTopic = ({ name, type, date }: { name: string; type: string; date?: string }): string =>
  formatNote(
    { type, name, date: type === 'event' ? (date ?? '') : undefined, summary_refreshed: '', claims_at_refresh: 0 },
    `${block(SUMMARY, '')}\n\n## Claims`,
  );

/** Adds bullets to the end of a list, starting it if need be. It only ever inserts. */
export function withBullets(text: string, list: List, bullets: string[]): string {
  if (bullets.length === 0) return text;
  const lines = bullets.map((bullet) => `- ${bullet}`).join('\n');
  const section = sectionsIn(text, LISTS).findLast(({ title }) => title.toLowerCase() === list.toLowerCase());
  if (!section) return appended(text, `## ${list}\n\n${lines}`);
  const last = section.bullets.at(-1);
  const at = last?.to ?? section.headingEnd;
  // A paragraph that touches the last bullet would become part of it.
  const touching = !last && /^(\r\n?|\n)\S/.test(text.slice(at, at + 3));
  return splice(text, { from: at, to: at }, last ? `\n${lines}` : `\n\n${lines}${touching ? '\n' : ''}`);
}

/** Rewrites the summary block. A page with none gets one at the top, below its title. */
export function withSummary(text: string, bullets: string[]): string {
  const list = bullets.map((bullet) => `- ${bullet}`).join('\n');
  const span = findBlock(text, SUMMARY);
  const headingOutside = span && /^#+ +summary\s*<!--[^>]*>(?![^])/im.test(text.slice(0, span.from));
  if (span) return withBlock(text, SUMMARY, headingOutside ? list : `## Summary\n\n${list}`);
  const start = bodyStart(text);
  const at = start + (/^\s*# .*(\r\n?|\n)/.exec(text.slice(start))?.[0].length ?? 0);
  const gap = /^[\r\n]/.test(text.slice(at)) ? '' : '\n';
  return splice(text, { from: at, to: at }, `\n${block(SUMMARY, `## Summary\n\n${list}`)}\n${gap}`);
}
