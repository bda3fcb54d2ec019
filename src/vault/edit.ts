import { isDeepStrictEqual } from 'node:util';
import { dump } from 'js-yaml';
import { Fault } from '../platform/errors.ts';
import { keyOfLine, parseYaml, splitLines, splitNote } from './frontmatter.ts';

/** `null` removes a key, and `undefined` leaves it alone. */
export type Changes = Record<string, unknown>;

/** `Permission Mode`, `permission-mode` and `permissionMode` are one key. */
export const plainKey = (key: string): string => key.toLowerCase().replace(/[\s_-]/g, '');

/** Curly quotes around a value are read as quotes, so a value that has them needs real ones. */
const toYaml = (data: object) =>
  dump(data, { lineWidth: -1, noRefs: true, skipInvalid: true, quoteStyle: 'double' }).replace(
    /(?<=^[\w-]+: )[“„‘].*/gm,
    (text) => JSON.stringify(text),
  );

export function formatNote(data: object, body: string): string {
  const present = Object.fromEntries(Object.entries(data).filter(([, value]) => value !== undefined && value !== null));
  return `---\n${toYaml(present)}---\n${body ? `\n${body.trim()}\n` : ''}`;
}

/** Changes the given keys, and the body if one is given. Every other byte stays, and so does every comment. */
export function editNote(text: string, changes: Changes, body?: string): string {
  const eol = /\r\n?|\n/.exec(text)?.[0] ?? '\n';
  const parts = splitNote(text);
  const source = parts ? splitLines(parts.yaml).slice(0, -1) : [];
  let lines = source;
  for (const [key, value] of Object.entries(changes)) if (value !== undefined) lines = withKey(lines, key, value);
  const bom = text.startsWith('\uFEFF') ? '\uFEFF' : '';
  const oldRest = parts?.rest ?? text.slice(bom.length);
  const sameBody = body === undefined || splitLines(oldRest).join('\n').trim() === body.trim();
  const rest = sameBody ? oldRest : splitLines(`\n${body.trim()}\n`).join(eol);
  if (parts && lines === source) return parts.opening + parts.yaml + (sameBody ? parts.closing : `---${eol}`) + rest;
  const closing = parts && sameBody ? parts.closing : `---${eol}`;
  return (parts?.opening ?? `${bom}---${eol}`) + lines.map((line) => line + eol).join('') + closing + rest;
}

function withKey(original: string[], wanted: string, value: unknown): string[] {
  const before = parseYaml([...original, '']);
  const key = Object.keys(before).find((name) => plainKey(name) === plainKey(wanted)) ?? wanted;
  const entry = value === null ? [] : splitLines(toYaml({ [key]: value }).replace(/(?<=\n)\.\.\.\n$/, '')).slice(0, -1);
  const { [key]: _old, ...others } = before;
  const expected = { ...others, ...parseYaml([...entry, '']) };
  if (isDeepStrictEqual(before, expected)) return original;

  // Frontmatter in braces has no line for each key.
  const braced = original
    .find((line) => /^\s*[^\s#]/.test(line))
    ?.trim()
    .startsWith('{');
  const lines = braced ? splitLines(Object.keys(before).length > 0 ? toYaml(before) : '').slice(0, -1) : original;
  const start = lines.findIndex((line) => keyOfLine(line) === key);
  const next = lines.findIndex((line, at) => at > start && keyOfLine(line) !== undefined);
  const [from, to] = start < 0 ? [lines.length, lines.length] : [start, next < 0 ? lines.length : next];
  const old = lines.slice(from, to);
  // A comment cannot always stay where it was, as inside a block of text. Then it moves above the key.
  for (const replacement of [
    withComments(old, entry),
    [...commentsOf(old).flatMap(({ comment }) => comment.trim() || []), ...entry],
  ]) {
    const edited = lines.toSpliced(from, to - from, ...replacement);
    if (means([...edited, ''], expected)) return edited;
  }
  throw new Fault('invalid', `"${key}" cannot be changed without disturbing the rest of the file. Edit it by hand.`);
}

function means(lines: string[], expected: unknown): boolean {
  try {
    return isDeepStrictEqual(parseYaml(lines), expected);
  } catch {
    return false;
  }
}

/** A `#` starts a comment exactly where cutting the line there changes nothing. */
function commentsOf(lines: string[]): { code: string; comment: string }[] {
  const meaning = parseYaml([...lines, '']);
  const cutsOf = (line: string) => [...line.matchAll(/(?<!\s)\s+#|^#/g)].map((match) => match.index);
  // Usually each line's first will do, and one reading shows it.
  const simple = means([...lines.map((line) => line.slice(0, cutsOf(line)[0])), ''], meaning);
  return lines.map((line, at) => {
    const cut = cutsOf(line).find((index) => simple || means([...lines.with(at, line.slice(0, index)), ''], meaning));
    return { code: line.slice(0, cut), comment: line.slice(cut ?? line.length) };
  });
}

/** The new lines, with each old comment on, or above, the line that it belonged to. */
function withComments(old: string[], entry: string[]): string[] {
  const rows = entry.map((code) => ({ above: [] as string[], code, comment: '' }));
  const bare = (code: string) => code.replace(/["']/g, '').trim();
  let waiting: string[] = [];
  commentsOf(old).forEach(({ code, comment }, at) => {
    const row =
      at === 0
        ? rows[0]
        : rows.find((candidate) => code.trim() && !candidate.comment && bare(candidate.code) === bare(code));
    if (row) {
      row.above.push(...waiting);
      row.comment = comment;
      waiting = [];
    } else if (!code.trim()) waiting.push(comment);
    else if (comment) waiting.push(comment.trim());
  });
  return [...rows.flatMap(({ above, code, comment }) => [...above, code + comment]), ...waiting];
}
