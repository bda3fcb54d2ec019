import { existsSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Bus } from '../platform/bus.ts';
import { Fault } from '../platform/errors.ts';
import { listFolder, readText, whyUnwritable, writeText } from '../platform/files.ts';
import { isInside } from '../sdk/permissions/paths.ts';
import { agentFleetData } from './agent-fleet.ts';
import { FLEET_FOLDER } from './find.ts';
import { Fleet } from './fleet.ts';
import { holdsSources, roleOf } from './layout.ts';
import { sourceOf, type Source } from './source.ts';

declare module '../platform/bus.ts' {
  interface Events {
    /** Agents, tasks, skills, channels, servers or settings have changed. */
    'vault.changed': { files: string[] };
  }
}

/** A vault's fleet files, each read once and again only when it changes. Loading never writes. */
export class Vault {
  /** The fleet folder, relative to `root`. */
  readonly folder: string;
  private readonly sources = new Map<string, Source>();
  private readonly stamps = new Map<string, string>();
  private readonly inherited: Source;
  private current?: Fleet;

  constructor(
    readonly root: string,
    private readonly bus?: Bus,
  ) {
    const { settings, folder } = agentFleetData(root);
    this.inherited = settings;
    this.folder = folder && !existsSync(join(root, FLEET_FOLDER)) ? folder : FLEET_FOLDER;
  }

  get fleet(): Fleet {
    if (!this.current) {
      // With no stamps, which most commands would never use. The first refresh compares the texts instead.
      for (const file of this.files('')) {
        const source = this.hasRole(file) ? sourceOf(file, () => this.textOf(file)) : undefined;
        if (source) this.sources.set(file, source);
      }
      this.current = new Fleet(this.folder, new Map(this.sources), this.inherited);
    }
    return this.current;
  }

  /** The absolute path of something in the fleet folder. */
  path(...parts: string[]): string {
    return join(this.root, this.folder, ...parts);
  }

  /** Writes one of Flotilla's records. It will not make a second vault where the first was renamed or unplugged. */
  record(file: string, text: string): void {
    if (!existsSync(this.path())) throw new Fault('unavailable', `${this.path()} is gone. Put it back.`);
    writeText(join(this.root, file), text);
  }

  /** Why no run could be logged just now, if none could. */
  whyUnwritable(): string | undefined {
    return whyUnwritable(existsSync(this.path('runs')) ? this.path('runs') : this.path());
  }

  /** Reads those of these files that have changed. With none given, it looks at them all. */
  refresh(files?: Iterable<string>): void {
    if (!this.current) return;
    const changed = [...(files ?? new Set([...this.sources.keys(), ...this.files('')]))].filter((file) =>
      this.read(file),
    );
    if (changed.length === 0) return;
    this.current = new Fleet(this.folder, new Map(this.sources), this.inherited);
    this.bus?.emit({ type: 'vault.changed', files: changed });
  }

  /** The fleet as it would be with these texts in these files. `null` stands for a removed file. */
  preview(texts: ReadonlyMap<string, string | null>): Fleet {
    const sources = new Map(this.fleet.sources);
    for (const [file, text] of texts) {
      const source = sourceOf(file, () => text ?? undefined);
      if (source) sources.set(file, source);
      else sources.delete(file);
    }
    return new Fleet(this.folder, sources, this.inherited);
  }

  private hasRole(file: string): boolean {
    return roleOf(file.slice(this.folder.length + 1)) !== undefined;
  }

  /** A folder is here only to say why it cannot be listed. */
  private textOf(file: string): string | undefined {
    const path = `${this.root}/${file}`;
    return file.endsWith('/') ? void listFolder(path) : readText(path);
  }

  /** Whether the file's text differs from what we had. */
  private read(file: string): boolean {
    if (!this.hasRole(file)) return false;
    const before = this.sources.get(file);
    const source = sourceOf(file, () => {
      const stat = statSync(`${this.root}/${file}`, { throwIfNoEntry: false });
      const stamp = `${stat?.ino} ${stat?.size} ${stat?.mtimeMs} ${stat?.ctimeMs}`;
      const good = before?.problem ? undefined : before;
      if (good && this.stamps.get(file) === stamp) return good;
      this.stamps.set(file, stamp);
      const text = this.textOf(file);
      return good && good.text === text ? good : text;
    });
    if (source?.text === before?.text && source?.problem?.message === before?.problem?.message) return false;
    if (source) this.sources.set(file, source);
    else for (const known of [this.sources, this.stamps]) known.delete(file);
    return true;
  }

  /** `links` are the folders that were left by a link on the way here. One that cannot be listed stands for its files. */
  private files(folder: string, links: string[] = []): string[] {
    const here = folder ? `${this.folder}/${folder}` : this.folder;
    let entries;
    try {
      entries = listFolder(`${this.root}/${here}`);
    } catch (error) {
      if (!folder) throw error;
      return [`${here}/`];
    }
    return entries.flatMap((entry) => {
      const path = folder ? `${folder}/${entry.name}` : entry.name;
      const target = entry.isSymbolicLink() ? linkedFolder(this.path(path)) : undefined;
      if (!target && !entry.isDirectory()) return `${here}/${entry.name}`;
      const loops = target && [realpathSync(this.path(folder)), ...links].some((from) => isInside(from, target));
      return holdsSources(path) && !loops
        ? this.files(path, target ? [...links, realpathSync(this.path(folder))] : links)
        : [];
    });
  }
}

/** Nothing, for a link that leads to a file, nowhere or to itself. */
function linkedFolder(path: string): string | undefined {
  return existsSync(path) && statSync(path).isDirectory() ? realpathSync(path) : undefined;
}
