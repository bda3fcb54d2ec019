import { setTimeout as after } from 'node:timers/promises';
import type { Bus } from '../platform/bus.ts';
import { explain } from '../platform/errors.ts';
import { KeywordIndex, type SearchDocument, type SearchHit } from '../platform/keyword-index.ts';
import type { Database } from '../platform/sqlite.ts';
import type { Env } from '../platform/state.ts';
import { CANDIDATES, fuse } from './fusion.ts';
import { chosenModel, meaningHash, Semantic } from './semantic.ts';

/** How long a search waits for new documents to be embedded. The rest are done behind it, while the process lasts. */
const PATIENCE_MS = 3000;
/** With no word in common, a document this far from the query is no match. Unrelated texts have 0. */
const MIN_COSINE = 0.15;

export interface CollectionSearch<Field extends string> {
  limit: number;
  scopes: string[];
  /** Whose settings say whether semantic search is on, and who is told if it fails. */
  core: { env: Env; bus: Bus };
  /** A document's fields as they were put, which are not kept here. */
  read: (key: string) => SearchDocument<Field>['fields'] | undefined;
}

/** Recall over documents that are not learnings: by keywords, and by meaning too while semantic search is on. */
export class Collection<Field extends string> {
  private readonly keywords: KeywordIndex<Field>;
  private embedding = Promise.resolve();

  /** As for a `KeywordIndex`. */
  constructor(
    private readonly db: Database,
    private readonly name: string,
    private readonly weights: Record<Field, number>,
  ) {
    this.keywords = new KeywordIndex(db, name, weights);
    db.define(`${name}_meanings`, [
      `CREATE TABLE ${name}_meanings (key TEXT PRIMARY KEY, scope TEXT NOT NULL, meaning TEXT NOT NULL) WITHOUT ROWID;
       CREATE TABLE ${name}_vectors (meaning TEXT PRIMARY KEY, vector BLOB NOT NULL)`,
    ]);
  }

  /** Adds or replaces. */
  put(documents: SearchDocument<Field>[]): void {
    const sql = `INSERT OR REPLACE INTO ${this.name}_meanings VALUES (?, ?, ?)`;
    this.db.transaction(() => {
      this.keywords.put(documents);
      for (const { key, scope = '', fields } of documents)
        this.db.run(sql, key, scope, meaningHash(this.textOf(fields)));
    });
  }

  remove(keys: string[]): void {
    this.db.transaction(() => {
      this.keywords.remove(keys);
      for (const key of keys) this.db.run(`DELETE FROM ${this.name}_meanings WHERE key = ?`, key);
    });
  }

  /** The keys of the best documents, best first. A model that fails costs the search its meaning, and no more. */
  async search(query: string, search: CollectionSearch<Field>): Promise<string[]> {
    const { limit, scopes, core } = search;
    const matches = (depth: number) => this.keywords.search(query, { limit: depth, scopes });
    try {
      const semantic = this.semantic(search);
      if (semantic && query.trim()) {
        await this.catchUp(semantic);
        const similar = await semantic.similar(query);
        return ranked(matches(Math.max(limit, CANDIDATES)), similar, semantic.missing()).slice(0, limit);
      }
    } catch (error) {
      core.bus.report(`The search goes on without its model. ${explain(error)}`);
    }
    return matches(limit).map(({ key }) => key);
  }

  private semantic({ core: { env }, scopes, read }: CollectionSearch<Field>): Semantic | undefined {
    const { db, name } = this;
    const model = chosenModel(env);
    const tables = { documents: `${name}_meanings`, vectors: `${name}_vectors` };
    return model && new Semantic({ env, db, ...tables, scopes, read: (key) => this.textOf(read(key)) }, model);
  }

  private async catchUp(semantic: Semantic): Promise<void> {
    if (semantic.missing().length === 0) return;
    this.embedding = this.embedding
      .then(() => semantic.catchUp())
      .then(() => semantic.prune())
      // The engine has stopped, or else the search itself meets the same fault and tells of it.
      .catch(() => undefined);
    await Promise.race([this.embedding, after(PATIENCE_MS, undefined, { ref: false })]);
  }

  private textOf(fields: SearchDocument<Field>['fields'] = {}): string {
    return Object.keys(this.weights)
      .flatMap((field) => fields[field as Field] || [])
      .join('\n');
  }
}

function ranked(hits: SearchHit[], similar: Map<string, number>, waiting: { key: string }[]): string[] {
  const byWords = new Set(hits.map(({ key }) => key));
  return [...fuse(hits, similar, new Set(waiting.map(({ key }) => key)))]
    .filter(([key]) => byWords.has(key) || (similar.get(key) ?? 0) >= MIN_COSINE)
    .sort((a, b) => b[1] - a[1])
    .map(([key]) => key);
}
