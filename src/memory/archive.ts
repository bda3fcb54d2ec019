import {
  appendFileSync,
  closeSync,
  fstatSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  truncateSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { isMissing } from '../platform/errors.ts';
import { listFolder } from '../platform/files.ts';
import { iso } from '../platform/time.ts';
import { splitLines } from '../vault/frontmatter.ts';
import { clipped, filed, idOf, sectionNamed, type Fact, type Section } from './fact.ts';

/** One line of the archive. */
export interface Entry {
  at: number;
  source: string;
  pinned: boolean;
  text: string;
  section?: Section;
  run?: string;
  /** For a fact that a reflection wrote: the ids of those that it replaced. */
  from?: string[];
}

const LINE = /^\s*[-*+]\s+(?:(\d{4}-\d\d-\d\dT\S+)\s+)?(?:\[(?!pin\])([^\]]*)\]\s+)?(\[pin\]\s*)?(\S.*)$/is;
/** What Agent Fleet's line has no room for stands in a comment below it. */
const DETAILS = /^\s+<!--(.*)-->\s*$/;

export const dayOf = (instant: number): string => iso(instant).slice(0, 10);

export const factOf = ({ text, pinned, section, source, at }: Entry): Fact => ({
  text: clipped(text),
  ...filed(pinned, section),
  source,
  date: dayOf(at),
});

export function formatEntry({ at, source, pinned, text, section, run, from }: Entry): string {
  const details = [
    run && `run:${run}`,
    section !== 'recent' && section !== 'preferences' && section && `section:${section}`,
    from?.length && `from:${from.join(',')}`,
  ].filter(Boolean);
  const line = `- ${iso(at)} [${source}] ${pinned ? '[pin] ' : ''}${text}\n`;
  return details.length > 0 ? `${line}  <!-- ${details.join(' ')} -->\n` : line;
}

/** A line with no time counts from `day`. A crash can cut a character in two, so bad bytes hide nothing else. */
export function readEntries(path: string, day = 0): Entry[] {
  const entries: Entry[] = [];
  let content;
  try {
    content = readFileSync(path, 'utf8');
  } catch (error) {
    if (isMissing(error)) return [];
    throw error;
  }
  for (const line of splitLines(content)) {
    const [, time = '', source = 'unknown', pin, text] = LINE.exec(line.trimEnd()) ?? [];
    if (text) entries.push({ at: Date.parse(time) || day, source, pinned: pin !== undefined, text });
    const [details, last] = [DETAILS.exec(line)?.[1], entries.at(-1)];
    if (!details || !last) continue;
    const detail = (name: string) => new RegExp(`\\b${name}:(\\S+)`).exec(details)?.[1];
    last.run = detail('run');
    last.section = sectionNamed(detail('section') ?? '');
    last.from = detail('from')?.split(',');
  }
  return entries;
}

/** On disk when it returns. A last line that was left unfinished does not swallow the first new one. */
export function appendEntries(path: string, entries: Entry[]): void {
  if (entries.length === 0) return;
  mkdirSync(dirname(path), { recursive: true });
  const file = openSync(path, 'a+');
  const { size } = fstatSync(file);
  try {
    const end = Buffer.from('\n');
    if (size > 0) readSync(file, end, 0, 1, size - 1);
    appendFileSync(file, (end.toString() === '\n' ? '' : '\n') + entries.map(formatEntry).join(''));
    fsyncSync(file);
  } catch (error) {
    // A full disk takes a part of the line, and half a fact can say the opposite of the whole.
    truncateSync(path, size);
    throw Object.assign(error as Error, { path });
  } finally {
    closeSync(file);
  }
}

/** An agent's `raw` folder: all that it was ever told to remember, in a file for each day that is only added to. */
export class Archive {
  private readonly days = new Map<string, (Entry & { id: string })[]>();

  constructor(readonly folder: string) {}

  /** Oldest first. The copies that a sync conflict leaves hold facts too. */
  files(): string[] {
    const names = listFolder(this.folder).flatMap((entry) => (entry.isDirectory() ? [] : entry.name));
    return names.filter((name) => /^\d{4}-\d\d-\d\d.*\.md$/i.test(name)).sort();
  }

  read(file: string): Entry[] {
    return readEntries(join(this.folder, file), Date.parse(file.slice(0, 10)) || 0);
  }

  /** Oldest first. */
  since(instant = -1): Entry[] {
    const first = dayOf(instant);
    return this.files()
      .filter((file) => file >= first)
      .flatMap((file) => this.read(file))
      .filter((entry) => entry.at > instant)
      .sort((a, b) => a.at - b.at);
  }

  on(day: string | undefined): (Entry & { id: string })[] {
    if (!day) return [];
    const entries = this.days.get(day) ?? this.read(`${day}.md`).map((entry) => ({ ...entry, id: idOf(entry.text) }));
    this.days.set(day, entries);
    return entries;
  }

  append(entries: Entry[]): void {
    for (const day of new Set(entries.map(({ at }) => dayOf(at)))) {
      this.days.delete(day);
      appendEntries(
        join(this.folder, `${day}.md`),
        entries.filter(({ at }) => dayOf(at) === day),
      );
    }
  }
}
