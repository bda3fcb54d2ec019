import type * as z from 'zod';
import { explain } from '../platform/errors.ts';
import { plainKey } from './edit.ts';
import { readFields } from './fields.ts';
import { parseJsonNote, parseNote, SyntaxProblem, type Note } from './frontmatter.ts';
import { nearest, type Problem } from './problem.ts';

/** One file of the fleet, as last read. If it has a `problem`, its note is empty. */
export interface Source extends Note {
  file: string;
  text: string;
  problem?: Problem;
}

const MAX_PROBLEMS = 50;
const MAX_YAML_CHARS = 500_000;

/** `read` gives the text, nothing for a missing file, or the source that is still current. */
export function sourceOf(file: string, read: () => string | Source | undefined): Source | undefined {
  let text: string | undefined;
  try {
    const found = read();
    if (typeof found !== 'string') return found;
    text = found;
    if (text.includes('\0')) throw new SyntaxProblem('The file is not UTF-8 text. Save it as UTF-8.');
    const conflict = /^<{7} /m.exec(text);
    if (conflict && text.includes('\n>>>>>>> ', conflict.index))
      throw new SyntaxProblem(
        'The file has merge conflict marks. Keep one side.',
        text.slice(0, conflict.index).split('\n').length,
      );
    return { file, text, ...(/\.json$/i.test(file) ? parseJsonNote(text) : parseNote(text, MAX_YAML_CHARS)) };
  } catch (error) {
    const line = error instanceof SyntaxProblem ? error.line : undefined;
    return {
      file,
      text: text ?? '',
      data: {},
      lines: new Map(),
      body: '',
      problem: { severity: 'error', file, line, message: explain(error) },
    };
  }
}

export const hasKeys = ({ data }: Source): boolean => Object.keys(data).length > 0;

/** A failed save or sync leaves an empty file. One that held limits must not then mean the defaults. */
export function emptied(source: Source | undefined): Problem[] {
  if (!source?.file || source.problem || source.text.trim()) return [];
  const message = 'This file is empty, so its limits are unknown. Restore it, or delete it to use the defaults.';
  return [{ severity: 'error', file: source.file, line: 1, message }];
}

export interface ReadOptions {
  /** Other names for keys. The key's own name wins. */
  aliases?: Record<string, string>;
  /** Keys that mean nothing here and are no slip. */
  ignored?: string[];
  /** Every other key is an error too, not only a likely slip. */
  closed?: boolean;
}

/** Keys that Obsidian and people's own templates add to notes. */
const EVERYDAY_KEYS = [
  'aliases',
  'cssclasses',
  'title',
  'tag',
  'date',
  'note',
  'notes',
  'created',
  'modified',
  'updated',
  'author',
  'mode',
];

const keyTables = new WeakMap<z.ZodObject, Map<string, string>>();

function keysOf(schema: z.ZodObject): Map<string, string> {
  const keys = keyTables.get(schema) ?? new Map(Object.keys(schema.shape).map((key) => [plainKey(key), key]));
  keyTables.set(schema, keys);
  return keys;
}

/** The keys of one item, which may be spread over files. The first file that has a key gives its value. */
export class Reading<Schema extends z.ZodObject> {
  readonly problems: Problem[] = [];
  /** Absent if a value cannot be read. */
  readonly value?: z.output<Schema>;
  readonly raw: Record<string, unknown> = {};
  private readonly places = new Map<string, { source: Source; written: string }>();

  constructor(
    schema: Schema,
    private readonly sources: [Source, ...Source[]],
    options: ReadOptions = {},
  ) {
    this.problems.push(...sources.flatMap((source) => source.problem ?? []));
    const readable = this.problems.length === 0;
    for (const source of sources) this.collect(keysOf(schema), source, options);
    if (!readable) return;
    const known = this.problems.length;
    const value = readFields(schema, this.raw, (key, message) => this.error(key, `${key} ${message}`));
    if (this.problems.length === known) this.value = value;
    else if (!sources.some(hasKeys)) {
      const missing = this.problems.splice(known).map(({ message }) => message.replace(/ .*/, ''));
      const cause = sources[0].text.trim()
        ? 'has no frontmatter. Begin'
        : 'is empty. If a save or a sync failed, restore it; otherwise begin';
      this.error('', `This file ${cause} it with ${missing.join(' and ')}, between two lines of ---.`);
    }
  }

  /** Whether the key was written with a value. */
  has(key: string): boolean {
    return this.places.has(key);
  }

  at(key: string): { file: string; line?: number } {
    const place = this.places.get(key);
    if (place) return { file: place.source.file, line: place.source.lines.get(place.written) };
    return { file: (this.sources.at(-1) ?? this.sources[0]).file, line: 1 };
  }

  error(key: string, message: string): void {
    this.problems.push({ severity: 'error', ...this.at(key), message });
  }

  private collect(
    keys: Map<string, string>,
    source: Source,
    { aliases = {}, ignored = [], closed }: ReadOptions,
  ): void {
    const { data, file, lines } = source;
    const seen = new Set<string>();
    const error = (written: string, message: string) =>
      this.problems.length < MAX_PROBLEMS &&
      this.problems.push({ severity: 'error', file, line: lines.get(written), message });
    const isAlias = (written: string) => Object.hasOwn(aliases, written);
    const names = Object.keys(data);
    if (names.some(isAlias)) names.sort((a, b) => Number(isAlias(a)) - Number(isAlias(b)));
    for (const written of names) {
      const key = isAlias(written) ? aliases[written] : (keys.get(written) ?? keys.get(plainKey(written)));
      if (key === undefined) {
        if (ignored.includes(written) || (!closed && EVERYDAY_KEYS.includes(written))) continue;
        // A misspelt `permission_mode` or `enabled` must not quietly fall back to its default.
        const meant = nearest(written, keys.values());
        if (meant)
          error(written, `"${written}" is not a key. Write "${meant}", or give it a name that is less like it.`);
        else if (closed) error(written, `"${written}" is not a key. Use ${[...keys.values()].join(', ')}.`);
        continue;
      }
      if (seen.has(key) && !isAlias(written)) error(written, `"${key}" is here twice. Keep only one of them.`);
      seen.add(key);
      if (this.places.has(key) || data[written] === null || data[written] === '') continue;
      this.raw[key] = data[written];
      this.places.set(key, { source, written });
    }
  }
}
