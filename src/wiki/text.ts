import { createHash } from 'node:crypto';
import { DAY } from '../platform/time.ts';
import { replaceLinks, stemOf } from './links.ts';

export const sha1 = (data: string | Uint8Array): string => createHash('sha1').update(data).digest('hex');

/** Markdown as words: each link is replaced by its label. */
export const unlinked = (text: string): string =>
  replaceLinks(text, (link) => link.label ?? stemOf(link.target)).replaceAll('&lt;', '<');

/** One line of a model's words that can only be words: no link, embed, HTML, comment or inline query. */
export const inert = (text: string): string =>
  unlinked(text.replace(/[\s\p{Cc}]+/gu, ' '))
    .replace(/[[!](?=\[)|\](?=\()|%(?=%)|~(?=~~)/g, '$& ')
    .replace(/<(?![\s\d=])/g, '&lt;')
    .replaceAll('`', "'")
    .trim();

export const wordsOf = (text: string): string[] =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .match(/[\p{L}\p{N}\p{M}]+[+#]*/gu) ?? [];

/** `Quillmere Glass` and `quillmere-glass` are one name; `C` and `C++` are two. */
export const nameKey = (name: string): string => wordsOf(name).join(' ');

/** For comparing a quotation with its source: case, spacing, typography and markup do not count. Words and figures do. */
export const comparable = (text: string): string =>
  unlinked(text)
    .normalize('NFKC')
    .toLowerCase()
    .replace(/^[ \t>]*(?:[-+*] +)?/gm, '')
    .replace(/[‐-―−]/g, '-')
    .replace(/(?<=\p{L})-(?=\s*\p{L})|[*_`~#\\'"‘’‚“”„«»\p{Cf}]/gu, '')
    .replace(/\s+/g, ' ')
    .replace(/(?<!\d) | (?!\d)/g, '');

/** The same for a sentence, with or without its full stop. */
export const gist = (sentence: string): string =>
  comparable(sentence).replace(/^\.{2,}|(?<![.,;:!。])[.,;:!。]+$/g, '');

/** The `YYYY-MM-DD` that a value starts with, if that is a real day. */
export function dayIn(value: unknown): string | undefined {
  const day = typeof value === 'string' ? /^\d{4}-\d\d-\d\d/.exec(value.trim())?.[0] : undefined;
  // Every month has 28 days, and parsing a date is slow.
  const isReal =
    day && (/-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])$/.test(day) || new Date(day).getUTCDate() === Number(day.slice(8)));
  return isReal ? day : undefined;
}

export const daysBetween = (earlier: string, later: string): number => (Date.parse(later) - Date.parse(earlier)) / DAY;

export const plural = (count: number, noun: string, many = `${noun}s`): string =>
  `${count} ${count === 1 ? noun : many}`;

/** Text for a prompt, between tags that nothing in it can close. */
export const tagged = (tag: string, attributes: Record<string, string | number>, text: string): string => {
  const listed = Object.entries(attributes).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
  return `<${tag}${listed.join('')}>\n${text.replace(new RegExp(`<(?=/?\\s*${tag}\\b)`, 'gi'), '< ')}\n</${tag}>`;
};
