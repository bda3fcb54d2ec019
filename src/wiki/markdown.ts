import { SyntaxProblem, splitNote } from '../vault/frontmatter.ts';
import { withoutCode } from './links.ts';

/** Offsets in a file's text. Edits splice at these, so every other byte stays. */
export interface Span {
  from: number;
  to: number;
}

const eolOf = (text: string): string => /\r\n?|\n/.exec(text)?.[0] ?? '\n';

export const splice = (text: string, { from, to }: Span, lines: string): string =>
  text.slice(0, from) + lines.replace(/\r\n?|\n/g, eolOf(text)) + text.slice(to);

/** Adds a paragraph at the end, after an empty line. */
export function appended(text: string, lines: string): string {
  const breaks = /[\r\n]*$/.exec(text.slice(-4))?.[0].match(/\r\n?|\n/g)?.length ?? 0;
  const gap = text ? '\n'.repeat(Math.max(0, 2 - breaks)) : '';
  return splice(text, { from: text.length, to: text.length }, `${gap}${lines}\n`);
}

/** Where the text after the frontmatter starts. */
export function bodyStart(text: string): number {
  try {
    const rest = splitNote(text)?.rest;
    if (rest !== undefined) return text.length - rest.length;
  } catch (error) {
    if (!(error instanceof SyntaxProblem)) throw error;
  }
  return text.startsWith('\uFEFF') ? 1 : 0;
}

export type BlockName = 'wiki-keeper' | 'wiki-keeper:summary';

export const block = (name: BlockName, lines: string): string =>
  `<!-- ${name}:begin -->\n${lines && `${lines}\n`}<!-- ${name}:end -->`;

const MARKER = /<!--\s*(wiki-keeper(?::summary)?):(begin|end)\s*-->/gi;

/** What lies between a pair of markers. A marker that has lost its partner encloses nothing. */
export function findBlock(text: string, name: BlockName): Span | undefined {
  let from;
  for (const marker of withoutCode(text).matchAll(MARKER)) {
    if (marker[1]?.toLowerCase() !== name) continue;
    if (marker[2]?.toLowerCase() === 'begin') from = marker.index + marker[0].length;
    else if (from !== undefined) return { from, to: marker.index };
  }
  return undefined;
}

export function blockText(text: string, name: BlockName): string {
  const span = findBlock(text, name);
  return span ? text.slice(span.from, span.to).replace(/\r\n?/g, '\n').trim() : '';
}

/** Replaces what is between the markers, adding them at the end if there are none. */
export function withBlock(text: string, name: BlockName, lines: string): string {
  const span = findBlock(text, name);
  return span ? splice(text, span, lines ? `\n${lines}\n` : '\n') : appended(text, block(name, lines));
}

export interface Bullet extends Span {
  /** On one line, without its dash. */
  text: string;
}

/** A bullet without its dash, with the lines below it as they are. */
export const asWritten = (text: string, { from, to }: Bullet): string => text.slice(from + 1, to).trimStart();

/** A heading, and what follows it up to the next of its level or a marker. */
export interface Section extends Span {
  title: string;
  headingEnd: number;
  bullets: Bullet[];
}

const BOUNDARY = /^(#{1,6})[ \t]+(.*)$|^<!--\s*wiki-keeper:/gm;
const BULLET = /^[-*+][ \t]+\S.*(?:(?:\r\n?|\n)[ \t]+\S.*)*/gm;

/** The sections whose titles match, at any level. */
export function sectionsIn(text: string, titles: RegExp): Section[] {
  const start = bodyStart(text);
  const masked = ' '.repeat(start) + withoutCode(text.slice(start));
  const marks = [...masked.slice(start).matchAll(BOUNDARY)].map((match) => ({
    from: start + match.index,
    headingEnd: start + match.index + match[0].length,
    level: match[1]?.length ?? 0,
    title: (match[2] ?? '').trim().replace(/(?<![\s:#])[\s:#]+$/, ''),
  }));
  return marks.flatMap(({ from, headingEnd, level, title }, at) => {
    if (!titles.test(title)) return [];
    let next;
    while ((next = marks[++at]) && next.level > level && !titles.test(next.title));
    const to = next?.from ?? text.length;
    const bullets = [...masked.slice(from, to).matchAll(BULLET)].map((match) => {
      const [begin, end] = [from + match.index, from + match.index + match[0].length];
      return {
        from: begin,
        to: end,
        text: text
          .slice(begin + 1, end)
          .trim()
          .replace(/\s{2,}|[^\S ]/g, ' '),
      };
    });
    return [{ title, from, to, headingEnd, bullets }];
  });
}

/** The text without these spans, nor the line break that ends each. */
export function without(text: string, spans: Span[]): string {
  let [kept, from] = ['', 0];
  for (const span of spans.toSorted((a, b) => a.from - b.from)) {
    kept += text.slice(from, Math.max(from, span.from));
    from = Math.max(from, span.to + (/^(\r\n?|\n)/.exec(text.slice(span.to, span.to + 2))?.[0].length ?? 0));
  }
  return kept + text.slice(from);
}
