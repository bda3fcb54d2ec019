import { existsSync, lstatSync, mkdirSync, renameSync, type Stats } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { explain, Fault } from '../platform/errors.ts';
import { listFolder, readText, writeText } from '../platform/files.ts';
import { redactValue } from '../platform/redact.ts';
import { localDay } from '../platform/time.ts';
import type { Runtime } from '../runs/index.ts';
import { isConflictCopy, slug } from '../vault/names.ts';
import type { Agent } from '../vault/schemas/agent.ts';
import { Resolver } from './links.ts';
import { paced } from './pace.ts';
import { parsePage, type Page } from './page.ts';
import { isProtectedName, isUnder, placesOf, trespass } from './places.ts';
import type { Keeper, KeeperConfig, Places } from './places.ts';
import { nameKey } from './text.ts';

/** At four bytes a character, with a date and a temporary ending, this still fits a file name. */
const MAX_NAME_CHARS = 50;
/** A file name may have 255 bytes, and these leave room for a number, `.error.md` and a temporary ending. */
const MAX_STEM_BYTES = 212;
const MAX_ENDING_BYTES = 16;

const firstBytes = (text: string, bytes: number) =>
  text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);

type Version = Pick<Stats, 'ino' | 'size' | 'mtimeMs' | 'ctimeMs'>;

const isSame = (a: Version, b: Version) =>
  a.ino === b.ino && a.size === b.size && a.mtimeMs === b.mtimeMs && a.ctimeMs === b.ctimeMs;

/** One keeper's files. Every read and write goes through here, and so stays inside the scope. */
export class Wiki {
  readonly name: string;
  readonly config: KeeperConfig;
  readonly places: Places;
  private readonly parsed = new Map<string, { version: Version; page: Page }>();
  private lastResolver?: Resolver;

  constructor(
    readonly core: Runtime,
    readonly keeper: Keeper,
  ) {
    this.name = keeper.name;
    this.config = keeper.wiki_keeper;
    this.places = placesOf(keeper.wiki_keeper);
  }

  get today(): string {
    return localDay(this.core.now());
  }

  /** What an agent's model wrote, without the secrets that the agent holds or anything that looks like one. */
  masked<T>(value: T, author: Agent = this.keeper): Promise<T> {
    return redactValue(value, this.core.turns.secrets(author));
  }

  /** Whether the keeper may use this file. Only watched sources lie outside its scope. */
  allows(file: string, scope = this.places.scope): boolean {
    return !trespass(this.core.vault, scope, file, file === this.places.state);
  }

  /** The absolute path, or a `Fault`. */
  path(file: string, scope = this.places.scope): string {
    const why = trespass(this.core.vault, scope, file, file === this.places.state);
    if (why) throw new Fault('refused', `${file} ${why}, so ${this.name} will not use it.`);
    return join(this.core.vault.root, file);
  }

  exists(file: string): boolean {
    return existsSync(join(this.core.vault.root, file));
  }

  read(file: string): string | undefined {
    const path = this.path(file);
    try {
      return readText(path, Infinity);
    } catch (error) {
      throw new Fault('invalid', `${file}: ${explain(error)}`);
    }
  }

  /** Writes what `change` makes of the file as it is now. The transaction keeps other processes' edits apart. */
  edit(file: string, change: (text: string | undefined) => string | undefined): boolean {
    return this.core.db.transaction(() => {
      const before = this.read(file);
      const after = change(before) ?? before;
      if (after === undefined || after === before) return false;
      writeText(this.path(file), after);
      return true;
    });
  }

  move(from: string, to: string): void {
    const target = this.path(to);
    mkdirSync(dirname(target), { recursive: true });
    renameSync(this.path(from), target);
  }

  /** The first of `name.ext`, `name-2.ext` and so on that nothing has taken. A very long name is cut. */
  freeFile(wanted: string, taken: (file: string) => boolean = () => false): string {
    const { dir, name, ext } = posix.parse(wanted);
    const [stem, ending] = [firstBytes(name, MAX_STEM_BYTES), firstBytes(ext, MAX_ENDING_BYTES)];
    for (let copy = 1; ; copy++) {
      const file = posix.join(dir, `${stem}${copy === 1 ? '' : `-${copy}`}${ending}`);
      const present = lstatSync(join(this.core.vault.root, file), { throwIfNoEntry: false });
      if (!present && !taken(file) && !isProtectedName(posix.basename(file))) return file;
    }
  }

  /** A free file for a page, whatever its name holds. */
  newPage(kind: 'topic' | 'summary' | 'synthesis', name: string, taken?: (file: string) => boolean): string {
    const stem = slug(name, MAX_NAME_CHARS);
    const file = {
      topic: `${stem}${isProtectedName(`${stem}.md`) ? '-topic' : ''}`,
      summary: `summaries/${stem}`,
      synthesis: `syntheses/${stem}`,
    }[kind];
    const reserved = (other: string) => !this.isPage(other) || Boolean(taken?.(other));
    return this.freeFile(`${this.places.topics}/${file}.md`, reserved);
  }

  /** The ordinary files below a folder, in order. Hidden ones are left out, and links are not followed. */
  list(folder: string, files: string[] = []): string[] {
    for (const entry of listFolder(join(this.core.vault.root, folder)).sort((a, b) => (a.name < b.name ? -1 : 1))) {
      if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
      const file = folder ? `${folder}/${entry.name}` : entry.name;
      if (entry.isDirectory()) this.list(file, files);
      else if (entry.isFile()) files.push(file);
    }
    return files;
  }

  /** Resolves links among the vault's files as they are now. */
  resolver(): Resolver {
    const files = this.list('');
    const known = this.lastResolver;
    const same = known?.files.length === files.length && known.files.every((file, at) => file === files[at]);
    return (this.lastResolver = same ? known : new Resolver(files));
  }

  pageFiles(): string[] {
    this.path(this.places.topics);
    return this.list(this.places.topics).filter((file) => this.parsed.has(file) || this.isPage(file));
  }

  /** Changes whenever the file does. Nothing, if it is gone or is a link. */
  stampOf(file: string): string | undefined {
    const stat = this.statOf(file);
    return stat && `${stat.ino} ${stat.size} ${stat.mtimeMs} ${stat.ctimeMs}`;
  }

  /** Every page, or those among `pageFiles`. Each is parsed once, and again only when it changes. */
  pages(files = this.pageFiles()): Page[] {
    return files.flatMap((file) => this.load(file) ?? []);
  }

  /** Every page, without holding up the engine. After this, `pages` has little left to parse. */
  async readPages(): Promise<Page[]> {
    const files = this.pageFiles();
    const pages = await paced(files, (file) => this.pages([file]));
    if (this.parsed.size > files.length) {
      const present = new Set(files);
      for (const file of this.parsed.keys()) if (!present.has(file)) this.parsed.delete(file);
    }
    return pages;
  }

  /** The page in this file, if the file is one of the wiki's pages. */
  page(file: string): Page | undefined {
    return this.isPage(file) && this.allows(file) ? this.load(file) : undefined;
  }

  /** The page that a person or a model means by a path, a link or a name. */
  find(named: string): Page {
    const target = named.replace(/^\[\[|[|#].*\]\]$|\]\]$/g, '').trim();
    const linked = () => new Resolver(this.pageFiles()).resolve(target, `${this.places.topics}/`) ?? '';
    const called = (page: Page) => [page.name, ...page.aliases].some((name) => nameKey(name) === nameKey(target));
    const page = this.page(target) ?? this.page(linked()) ?? this.pages().find(called);
    if (!page) throw new Fault('not_found', `The wiki of ${this.name} has no page "${named}".`);
    return page;
  }

  private isPage(file: string): boolean {
    const { topics, index, log } = this.places;
    return (
      /\.md$/i.test(file) &&
      isUnder(file, topics) &&
      ![`${topics}/index`, index, log].some((other) => isUnder(file, other)) &&
      !isProtectedName(posix.basename(file)) &&
      !isConflictCopy(file)
    );
  }

  private statOf(file: string): Stats | undefined {
    const stat = lstatSync(`${this.core.vault.root}/${file}`, { throwIfNoEntry: false });
    return stat?.isFile() ? stat : undefined;
  }

  private load(file: string): Page | undefined {
    const stat = this.statOf(file);
    if (!stat) return undefined;
    const known = this.parsed.get(file);
    if (known && isSame(known.version, stat)) return known.page;
    let page;
    try {
      page = parsePage(file, readText(`${this.core.vault.root}/${file}`) ?? '');
    } catch (error) {
      page = { ...parsePage(file, ''), fault: explain(error) };
    }
    const { ino, size, mtimeMs, ctimeMs } = stat;
    this.parsed.set(file, { version: { ino, size, mtimeMs, ctimeMs }, page });
    return page;
  }
}
