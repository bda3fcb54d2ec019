import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { Collection } from '../learnings/collection.ts';
import type { Database } from '../platform/sqlite.ts';
import { iso } from '../platform/time.ts';
import type { Entry } from './archive.ts';
import { idOf } from './fact.ts';
import type { Store } from './store.ts';

export interface Recalled {
  id: string;
  text: string;
  /** When it was last said. A line that the owner typed may have no time. */
  at?: string;
  source?: string;
  run_id?: string;
  file: string;
  in_working: boolean;
}

/** A file with facts in it. `stamp` changes when they do. */
interface Holder {
  file: string;
  stamp: string;
  read: () => Partial<Entry>[];
}

const FILES_AT_ONCE = 50;

const hash = (text: string) => createHash('sha1').update(text).digest('base64url');

/** The archive, and working memory for the facts that were typed into it. */
function holdersOf(store: Store): Holder[] {
  const { archive, working } = store;
  const days = archive.files().map((name) => {
    const stat = statSync(join(archive.folder, name), { throwIfNoEntry: false });
    return { file: store.file(`raw/${name}`), stamp: `${stat?.size} ${stat?.mtimeMs}`, read: () => archive.read(name) };
  });
  const read = () =>
    working.facts.map(({ fact: { text, source, date = '' } }) => ({ text, source, at: Date.parse(date) }));
  return [...days, { file: store.file(), stamp: hash(working.toString()), read }];
}

/** Search over all that an agent has remembered. Each search first reads the files that have changed. */
export class Recall {
  private readonly facts: Collection<'text'>;

  constructor(private readonly index: Database) {
    this.facts = new Collection(index, 'memory', { text: 1 });
    index.define('memory', [
      `CREATE TABLE memory_files (agent TEXT, file TEXT, stamp TEXT NOT NULL, PRIMARY KEY (agent, file));
       CREATE TABLE memory_facts (key TEXT, agent TEXT, file TEXT, at REAL, text TEXT, source TEXT, run TEXT, PRIMARY KEY (key, file));
       CREATE INDEX memory_facts_by_file ON memory_facts (agent, file)`,
      // Read again, for search by meaning.
      'DELETE FROM memory_files; DELETE FROM memory_facts',
    ]);
  }

  /** Best first, each fact once, and none that has been forgotten. */
  async search(store: Store, query: string, limit: number): Promise<Recalled[]> {
    await this.sync(store);
    const { forgotten, working, agent, core } = store;
    const keys = await this.facts.search(query, {
      limit: 2 * (limit + forgotten.size),
      scopes: [agent.name],
      core,
      read: (key) => this.latest(key),
    });
    const found = new Map<string, Recalled>();
    for (const key of keys) {
      const row = this.latest(key);
      const id = idOf(row?.text ?? '');
      const in_working = working.find(id) !== undefined;
      if (!row || found.has(id) || (forgotten.has(id) && !in_working)) continue;
      const { text, file, at, source, run } = row;
      found.set(id, {
        id,
        text,
        at: at ? iso(at) : undefined,
        source: source ?? undefined,
        run_id: run ?? undefined,
        file,
        in_working,
      });
    }
    return [...found.values()].slice(0, limit);
  }

  /** Where a fact was last said. */
  private latest(key: string) {
    return this.index.get<{ file: string; at: number | null; text: string; source: string | null; run: string | null }>(
      'SELECT file, at, text, source, run FROM memory_facts WHERE key = ? ORDER BY at DESC, file LIMIT 1',
      key,
    );
  }

  private async sync(store: Store): Promise<void> {
    const { name } = store.agent;
    const rows = this.index.all<{ file: string; stamp: string }>(
      'SELECT file, stamp FROM memory_files WHERE agent = ?',
      name,
    );
    const stamps = new Map(rows.map(({ file, stamp }) => [file, stamp]));
    const holders = holdersOf(store);
    const stale = holders.filter(({ file, stamp }) => stamps.get(file) !== stamp);
    for (const { file } of holders) stamps.delete(file);
    for (const [file, stamp] of stamps) if (stamp) stale.push({ file, stamp: '', read: () => [] });
    while (stale.length > 0) {
      this.index.transaction(() => this.reread(name, stale.splice(0, FILES_AT_ONCE)));
      await breathe();
    }
  }

  /** A fact said on many days is one document, which lasts while any file holds it. */
  private reread(agent: string, holders: Holder[]): void {
    const { index } = this;
    const isHeld = (key: string) => index.get('SELECT 1 FROM memory_facts WHERE key = ?', key) !== undefined;
    const removed = new Set(
      holders.flatMap(({ file }) =>
        index
          .all<{ key: string }>('DELETE FROM memory_facts WHERE agent = ? AND file = ? RETURNING key', agent, file)
          .map(({ key }) => key),
      ),
    );
    const added = [];
    for (const { file, stamp, read } of holders) {
      for (const { text = '', at, source = null, run = null } of read()) {
        const key = hash(`${agent}\n${text}`);
        if (!removed.has(key) && !isHeld(key)) added.push({ key, scope: agent, fields: { text } });
        index.run(
          'INSERT OR REPLACE INTO memory_facts VALUES (?, ?, ?, ?, ?, ?, ?)',
          key,
          agent,
          file,
          at || null,
          text,
          source,
          run,
        );
      }
      index.run('INSERT OR REPLACE INTO memory_files VALUES (?, ?, ?)', agent, file, stamp);
    }
    this.facts.remove([...removed].filter((key) => !isHeld(key)));
    this.facts.put(added);
  }
}
