import { join } from 'node:path';
import type { Catalog } from '../../learnings/catalog.ts';
import { Database } from '../../platform/sqlite.ts';
import { makePrivateFolder } from '../../platform/state.ts';

/** A note's state, in the workspace or here. */
export interface State {
  hash: string;
  archived: boolean;
}

/** The state that a note last had on both sides. */
export interface Link extends State {
  key: string;
  version: number;
  path: string;
  /** Of the file then, so that an unchanged one is not read. */
  stamp: string;
  /** What the file gave then. Masking can make it differ from `hash`. */
  own: string;
}

/** What this machine shares, and how far each note has been synced. */
export class Books {
  readonly db: Database;

  constructor({ state }: Catalog) {
    this.db = new Database(() => join(makePrivateFolder(state), 'team.db'), { durable: true });
    this.db.define('team', [
      `CREATE TABLE workspace (id TEXT NOT NULL);
       CREATE TABLE projects (name TEXT PRIMARY KEY);
       CREATE TABLE links (key TEXT PRIMARY KEY, link TEXT NOT NULL);
       CREATE TABLE skipped (note TEXT PRIMARY KEY, reason TEXT NOT NULL)`,
    ]);
  }

  /** What was chosen for one workspace is never published to another. */
  enter(id: string): void {
    if (this.db.get('SELECT 1 FROM workspace WHERE id = ?', id)) return;
    this.db.transaction(() => {
      for (const table of ['workspace', 'projects', 'links', 'skipped']) this.db.run(`DELETE FROM ${table}`);
      this.db.run('INSERT INTO workspace VALUES (?)', id);
    });
  }

  projects(): string[] {
    return this.db.all<{ name: string }>('SELECT name FROM projects ORDER BY name').map(({ name }) => name);
  }

  share(names: string[]): void {
    for (const name of names) this.db.run('INSERT OR IGNORE INTO projects VALUES (?)', name);
  }

  /** Gives those that were shared. */
  unshare(names: string[]): string[] {
    return names.filter((name) => this.db.run('DELETE FROM projects WHERE name = ?', name) > 0);
  }

  links(): Map<string, Link> {
    const rows = this.db.all<{ key: string; link: string }>('SELECT key, link FROM links');
    return new Map(rows.map(({ key, link }) => [key, JSON.parse(link) as Link]));
  }

  save(links: Link[]): void {
    if (links.length === 0) return;
    this.db.transaction(() => {
      for (const link of links)
        this.db.run('INSERT OR REPLACE INTO links VALUES (?, ?)', link.key, JSON.stringify(link));
    });
  }

  setSkipped(skipped: { note: string; reason: string }[]): void {
    if (skipped.length === 0 && !this.db.get('SELECT 1 FROM skipped')) return;
    this.db.transaction(() => {
      this.db.run('DELETE FROM skipped');
      for (const { note, reason } of skipped) this.db.run('INSERT OR REPLACE INTO skipped VALUES (?, ?)', note, reason);
    });
  }

  summary() {
    return {
      projects: this.projects(),
      notes: this.db.get<{ count: number }>('SELECT count(*) AS count FROM links')?.count ?? 0,
      skipped: this.db.all<{ note: string; reason: string }>('SELECT note, reason FROM skipped LIMIT 100'),
    };
  }
}

export async function withBooks<T>(store: Catalog, use: (books: Books) => T): Promise<Awaited<T>> {
  const books = new Books(store);
  try {
    return await use(books);
  } finally {
    books.db.close();
  }
}
