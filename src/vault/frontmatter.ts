import { CORE_SCHEMA, FAILSAFE_SCHEMA, loadAll, nullCoreTag, YAMLException } from 'js-yaml';
import { readFlatYaml } from './flat-yaml.ts';

/** A markdown file, read. Scalars stay text, so long ids and dates are exact and the schemas decide what they mean. */
export interface Note {
  data: Record<string, unknown>;
  /** The line of a top-level key, counted from 1. It is looked for only when it is asked for. */
  lines: Pick<Map<string, number>, 'get'>;
  body: string;
}

export class SyntaxProblem extends Error {
  constructor(
    message: string,
    readonly line?: number,
  ) {
    super(message);
  }
}

/** Their values are JSON, where `1` and `"1"` differ. */
const TYPED_KEYS = ['output_schema', 'structured_output'];
const TEXT_SCHEMA = FAILSAFE_SCHEMA.withTags(nullCoreTag);
const LIMITS = { maxDepth: 64, maxAliases: 100 };
/** With aliases, a small file could unfold into a huge value. */
const MAX_UNFOLDED_CHARS = 1_000_000;
/** Each repair reads all of it again. */
const MAX_REPAIRS = 200;
const MAX_REREAD_CHARS = 4_000_000;

/** `\s` takes in a BOM too. */
const OPENING = /^\s*-{3,}[ \t\u00A0]*(?:\r\n?|\n)/;
const CLOSING = /^(?:-{3,}|\.\.\.)[ \t\u00A0]*(?:\r\n?|\n|$)/m;
const TOP_KEY = /^(?:"([^"]*)"|'([^']*)'|([^\s#"'-].*?))(?<![ \t\u00A0])[ \t\u00A0]*:(?:\s|$|(?<=^[\w-]+:))/;

export function keyOfLine(line: string): string | undefined {
  const match = TOP_KEY.exec(line);
  return match?.[1] ?? match?.[2] ?? match?.[3];
}

export const splitLines = (text: string): string[] => text.split(text.includes('\r') ? /\r\n?|\n/ : '\n');

/** The pieces of a file, which join back into exactly its text. Nothing, if it has no frontmatter. */
export function splitNote(text: string): { opening: string; yaml: string; closing: string; rest: string } | undefined {
  const opening = OPENING.exec(text)?.[0];
  if (opening === undefined) return undefined;
  const after = text.slice(opening.length);
  const closing = CLOSING.exec(after);
  if (!closing) throw new SyntaxProblem('The frontmatter never ends. Add a line with --- after its last key.', 1);
  return {
    opening,
    yaml: after.slice(0, closing.index),
    closing: closing[0],
    rest: after.slice(closing.index + closing[0].length),
  };
}

export function parseNote(text: string, maxYamlChars = Infinity): Note {
  const parts = splitNote(text);
  if (parts && parts.yaml.length > maxYamlChars)
    throw new SyntaxProblem(`The frontmatter is over ${maxYamlChars / 1000} KB. Move long text below it.`, 1);
  const body = (parts?.rest ?? text).replace(/\r\n?/g, '\n').trim();
  if (!parts) return { data: {}, lines: new Map(), body };
  const firstLine = splitLines(parts.opening).length;
  const lineOf = (key: string) => {
    const at = splitLines(parts.yaml).findLastIndex((line) => keyOfLine(line) === key);
    return at < 0 ? undefined : firstLine + at;
  };
  return { data: parseYaml(splitLines(parts.yaml), firstLine), lines: { get: lineOf }, body };
}

/** Strict JSON that holds only lists of text, each under a key of its own: nearly every file of rules. */
function listsOf(json: string): Record<string, unknown> | undefined {
  try {
    const data = JSON.parse(json) as Record<string, unknown>;
    const isPlain = (value: unknown) => Array.isArray(value) && value.every((item) => typeof item === 'string');
    const values = Object.values(data);
    return values.every(isPlain) && json.match(/"\s*:/g)?.length === values.length ? data : undefined;
  } catch {
    return undefined;
  }
}

/** A JSON file is YAML too; read that way, a trailing comma is no fault and a doubled key is one. */
export function parseJsonNote(text: string): Note {
  const source = splitLines(text.replace(/^\uFEFF/, '').replaceAll('\t', ' ')).map((line) =>
    line.replace(/^\s*\/\/.*/, ''),
  );
  if (!source.join('').trim().startsWith('{'))
    throw new SyntaxProblem('This is not a JSON object. Write {"allow": [], "deny": []}.', 1);
  const data = listsOf(source.join('\n')) ?? parseYaml(source, 1, false);
  const lineOf = (key: string) => source.findIndex((line) => line.includes(`"${key}"`)) + 1 || 1;
  return { data, lines: { get: lineOf }, body: '' };
}

/** Reads YAML, mending the lines that people type in ways that are not YAML but have only one meaning. */
export function parseYaml(source: string[], firstLine = 1, mend = true): Record<string, unknown> {
  const flat = readFlatYaml(source);
  if (flat && !TYPED_KEYS.some((key) => key in flat)) return flat;
  let lines = mend ? source.map(tidy) : source;
  let first: SyntaxProblem | undefined;
  for (let repairs = 0; ; repairs++) {
    const yaml = lines.join('\n');
    try {
      return loadMap(yaml, firstLine);
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const at = Math.min(error.mark?.line ?? 0, lines.length - 1);
      const advice = /duplicat/.test(error.reason)
        ? 'Keep only one of them.'
        : lines.some((line) => line.startsWith('```'))
          ? 'Remove the lines of backticks.'
          : 'Check the quotes, brackets and indentation here.';
      const problem = new SyntaxProblem(`Cannot read this line (${error.reason}). ${advice}`, firstLine + at);
      if (problem.line !== first?.line) first = problem;
      // All at once, since the lines of a block must agree.
      if (mend && lines.some((line) => line.startsWith('\t'))) {
        lines = lines.map((line) => (line.startsWith('\t') ? mended(line) : line));
        continue;
      }
      // Some faults show only on the next line.
      const fixable =
        mend && repairs < Math.min(MAX_REPAIRS, MAX_REREAD_CHARS / yaml.length)
          ? [at, at - 1].find((line) => mended(lines[line] ?? '') !== (lines[line] ?? ''))
          : undefined;
      if (fixable === undefined) throw first ?? problem;
      lines[fixable] = mended(lines[fixable] ?? '');
    }
  }
}

function loadMap(yaml: string, firstLine: number): Record<string, unknown> {
  const [data] = loadAll(yaml, { schema: TEXT_SCHEMA, ...LIMITS });
  if (data === undefined || data === null) return {};
  if (typeof data !== 'object' || Array.isArray(data))
    throw new SyntaxProblem('The frontmatter must be lines of "key: value".', firstLine);
  if (yaml.includes('*') && roomAfter(data, yaml.length * 2 + MAX_UNFOLDED_CHARS) < 0)
    throw new SyntaxProblem('Its aliases unfold into too much. Write the values out.', firstLine);
  const map = data as Record<string, unknown>;
  const typed = TYPED_KEYS.filter((key) => key in map);
  if (typed.length === 0) return map;
  const [exact] = loadAll(yaml, { schema: CORE_SCHEMA, ...LIMITS }) as Record<string, unknown>[];
  return { ...map, ...Object.fromEntries(typed.map((key) => [key, exact?.[key]])) };
}

/** What is left of `room` once a value is written out. It stops as soon as that is nothing. */
function roomAfter(value: unknown, room: number, depth = 0): number {
  if (depth > LIMITS.maxDepth) return -1;
  if (typeof value !== 'object' || value === null) return room - String(value).length - 1;
  let left = room - 1;
  for (const [key, item] of Object.entries(value))
    if (left >= 0) left = roomAfter(item, left - (Array.isArray(value) ? 0 : key.length), depth + 1);
  return left;
}

/** For slips that YAML would accept with another meaning: `key:value`, a no-break space, curly quotes, a shell's `!`. */
const tidy = (line: string): string =>
  line
    .replace(/^([\w-]+):(?:\u00A0+|(?=[^\s/]))/, '$1: ')
    .replace(
      /^([\w-]+: +)(! .*?)((?<!\s)\s+#.*)?$/,
      (_all, key: string, text: string) => key + JSON.stringify(text.trim()),
    )
    .replace(/^([\w-]+: +)[“„‘]([^“”‘’]*)[”“’]\s*$/, (_all, key: string, text: string) => key + JSON.stringify(text));

function mended(line: string): string {
  if (/^ *[\t\u00A0]/.test(line))
    return line.replace(/^[ \t\u00A0]+/, (indent) => indent.replaceAll('\t', '  ').replaceAll('\u00A0', ' '));
  const [, start, value, comment = ''] = /^(\s*- +|\s*[\w-]+ *: +)(.*?)((?<!\s)\s+#.*)?$/.exec(line.trimEnd()) ?? [];
  if (start === undefined || value === undefined) return line;
  if (
    value.startsWith('[') &&
    value.endsWith(']') &&
    /[[,]\s*[*@!]/.test(value.slice(Math.max(0, value.lastIndexOf('"'), value.lastIndexOf("'"))))
  )
    return (
      start +
      value.replace(/([[,]\s*)([*@!][^,\]]*)/g, (_all, gap: string, item: string) => gap + JSON.stringify(item.trim()))
    );
  const windowsPath = /^"([a-z]:\\[^"\\]+(?:\\[^"\\]*)*)"$/i.exec(value)?.[1];
  if (windowsPath) return start + JSON.stringify(windowsPath) + comment;
  const reserved = /^[*@`%!]/.test(value) || /^(\[\[.*\]\]|"[^"]*"|\[[^\]]*\])[ :(]+\S/.test(value);
  const colon = !start.trim().startsWith('-') && /^[^"'[{|>].*:(\s|$)/.test(value);
  return reserved || colon ? start + JSON.stringify(value) + comment : line;
}
