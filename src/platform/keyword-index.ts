import { planQuery, type QueryTerm, type Vocabulary } from './keyword-query.ts';
import { analyse, openingCovered, phraseScore } from './keyword-text.ts';
import { accumulate, BLOCK, Blocks, pack, postingsOf, Top, unpack } from './postings.ts';
import type { Database } from './sqlite.ts';

export interface SearchDocument<Field extends string> {
  key: string;
  /** A search may be confined to some scopes: a project, an agent, a wiki. */
  scope?: string;
  fields: Partial<Record<Field, string>>;
}

export interface SearchHit {
  key: string;
  score: number;
  /** The query's terms that the document has, function words aside. */
  matched: string[];
}

export interface Ranked {
  hits: SearchHit[];
  /** For each term of the query, the share of all documents that have it, and how many documents there are. */
  shares: Map<string, number>;
  total: number;
}

export interface SearchOptions {
  limit?: number;
  /** Unset searches them all. */
  scopes?: string[];
  /** In a large collection, may miss a document that has only the query's commonest words. It guesses at no word. */
  hurried?: boolean;
}

/** How much more a document scores when the query has every word of its title. */
const WHOLE_TITLE = 0.3;
/** Limits that keep a search quick however long the query and however common its words. The rarest words go first. */
const MAX_TERMS = 96;
const MAX_POSTINGS = 150_000;
/** In a hurry: postings read in full for each document of the collection, and at the least. */
const HURRIED_SHARE = 0.2;
const MIN_POSTINGS = 2000;
const MIN_CANDIDATES = 25;

/** How many postings it takes to score. */
const costOf = ({ count, standIns }: QueryTerm) => standIns.reduce((sum, other) => sum + other.count, count);

const scopeTerm = (scope: string) => `@${Buffer.from(scope).toString('base64url')}`;

/**
 * Ranked keyword search (BM25 with field weights) over any collection. It keeps its own postings because FTS5 must
 * visit every row that has a common word, and gives no weight to a word that half of a small collection shares.
 */
export class KeywordIndex<Field extends string> {
  /**
   * `name` prefixes its tables. `weights` says how much a word counts in each field, the body being 1,
   * and lists them as they are read. The field `title`, if there is one, comes first.
   */
  constructor(
    private readonly db: Database,
    private readonly name: string,
    private readonly weights: Record<Field, number>,
  ) {
    db.define(`${name}_keywords`, [
      `CREATE TABLE ${name}_texts (id INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, length REAL NOT NULL, terms TEXT NOT NULL);
       CREATE TABLE ${name}_postings (term TEXT, block INTEGER, count INTEGER NOT NULL, data BLOB NOT NULL, UNIQUE (term, block));
       CREATE TABLE ${name}_totals (count INTEGER NOT NULL, length REAL NOT NULL);
       INSERT INTO ${name}_totals VALUES (0, 0)`,
    ]);
  }

  /** Adds or replaces. One call with many documents is far quicker than many calls. */
  put(documents: SearchDocument<Field>[]): void {
    const { db, name } = this;
    const latest = new Map(documents.map((document) => [document.key, document]));
    db.transaction(() => {
      this.remove([...latest.keys()]);
      const added = new Blocks();
      let id = this.lastId();
      let total = 0;
      for (const { key, scope = '', fields } of latest.values()) {
        const weighed = Object.entries<number>(this.weights).map(([field, weight]): [string, number] => [
          fields[field as Field] ?? '',
          weight,
        ]);
        const { frequencies, length, terms } = analyse(weighed, scopeTerm(scope));
        db.run(`INSERT INTO ${name}_texts VALUES (?, ?, ?, ?)`, ++id, key, length, terms);
        for (const [term, frequency] of frequencies) added.add(term, id, pack(id, frequency, length));
        total += length;
      }
      this.rewrite(added, (old, postings) => {
        const joined = new Uint32Array(old.length + postings.length);
        joined.set(old);
        joined.set(postings, old.length);
        return joined;
      });
      db.run(`UPDATE ${name}_totals SET count = count + ?, length = length + ?`, latest.size, total);
    });
  }

  remove(keys: string[]): void {
    const { db, name } = this;
    db.transaction(() => {
      const removed = new Blocks();
      for (const key of keys) {
        const [row] = db.all<{ id: number; length: number; terms: string }>(
          `DELETE FROM ${name}_texts WHERE key = ? RETURNING id, length, terms`,
          key,
        );
        if (!row) continue;
        for (const term of new Set(row.terms.split(' '))) removed.add(term, row.id, row.id % BLOCK);
        db.run(`UPDATE ${name}_totals SET count = count - 1, length = length - ?`, row.length);
      }
      this.rewrite(removed, (old, places) => {
        const gone = new Set(places);
        return old.filter((posting) => !gone.has(posting >>> 20));
      });
    });
  }

  clear(): void {
    const { db, name } = this;
    db.transaction(() => {
      for (const table of ['texts', 'postings']) db.run(`DELETE FROM ${name}_${table}`);
      db.run(`UPDATE ${name}_totals SET count = 0, length = 0`);
    });
  }

  /** The best documents for any text, best first. Nothing in the text is syntax. */
  search(query: string, options: SearchOptions = {}): SearchHit[] {
    return this.rank(query, options).hits;
  }

  /** The same, with what is needed to judge whether the hits are any good. */
  rank(query: string, { limit = 10, scopes, hurried }: SearchOptions = {}): Ranked {
    const { db, name } = this;
    const totals = this.totals();
    if (totals.count === 0) return { hits: [], shares: new Map(), total: 0 };
    const { terms, words } = planQuery(query, this.vocabulary(), hurried);

    const scores = new Float32Array(this.lastId() + 1);
    const order = ['word', 'joined', 'weak'];
    const found = terms
      .filter((term) => costOf(term) > 0)
      .sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind) || costOf(a) - costOf(b));
    const score = (term: QueryTerm, among?: number[]) => {
      const tally = {
        scores,
        meanLength: totals.length / totals.count,
        // Function words reorder what real words found. They find nothing themselves, unless they are all that was asked.
        onlyFound: term.kind === 'weak' && words.length > 0,
        earned: term.standIns.length > 0 ? new Float32Array(scores.length) : undefined,
      };
      for (const { text, weight } of [term, ...term.standIns])
        for (const [first, all] of this.postings(text))
          accumulate(tally, first, among ? postingsOf(among, first, all) : all, weight);
    };
    /** Scores every document for as many terms as there is room for, and gives the terms that are left. */
    const scan = (some: QueryTerm[], room: number) =>
      some.filter((term, at) => {
        if (at > 0 && costOf(term) > room) return true;
        room -= costOf(term);
        score(term);
        return false;
      });

    // Rare terms choose the candidates. Common ones, which are most of the work, then put those in order.
    const wanted = Math.max(limit, MIN_CANDIDATES);
    const room = hurried ? Math.max(totals.count * HURRIED_SHARE, MIN_POSTINGS) : MAX_POSTINGS;
    let left = scan(found.slice(0, MAX_TERMS), Math.min(room, MAX_POSTINGS));
    let ids = this.best(scores, wanted * (left.length > 0 ? 2 : 1), scopes);
    if (ids.length < wanted && left.length > 0) {
      left = scan(left, MAX_POSTINGS);
      ids = this.best(scores, wanted * 2, scopes);
    }
    for (const term of left) score(term, ids);
    ids = ids.sort((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0)).slice(0, wanted);

    const typed = found.filter((term) => term.kind === 'word');
    const hits = ids.flatMap((id) => {
      const row = db.get<{ key: string; terms: string }>(`SELECT key, terms FROM ${name}_texts WHERE id = ?`, id);
      if (!row) return [];
      const matched = new Map(
        typed.filter(({ text }) => row.terms.includes(` ${text} `)).map(({ text, weight }) => [text, weight]),
      );
      const earned = (scores[id] ?? 0) + phraseScore(row.terms, words, matched);
      const covered = 'title' in this.weights ? openingCovered(row.terms, matched) : 0;
      return { key: row.key, score: earned * (1 + WHOLE_TITLE * covered), matched: [...matched.keys()] };
    });
    return {
      hits: hits.sort((a, b) => b.score - a.score).slice(0, limit),
      shares: new Map(
        terms.filter((term) => term.kind === 'word').map((term) => [term.text, term.count / totals.count]),
      ),
      total: totals.count,
    };
  }

  vocabulary(): Vocabulary {
    const { db, name } = this;
    const counts = `SELECT term, total(count) AS count FROM ${name}_postings
      WHERE term IN (SELECT value FROM json_each(?)) GROUP BY term`;
    const longer = `SELECT DISTINCT term FROM ${name}_postings WHERE term > ?1 AND term < ?1 || '~' LIMIT 4`;
    return {
      total: this.totals().count,
      counts: (terms) =>
        new Map(
          db
            .all<{ term: string; count: number }>(counts, JSON.stringify(terms))
            .map(({ term, count }) => [term, count]),
        ),
      longer: (start) => db.all<{ term: string }>(longer, start).map(({ term }) => term),
    };
  }

  /** The ids with the highest scores, in no order. */
  private best(scores: Float32Array, limit: number, scopes?: string[]): number[] {
    const top = new Top(scores, limit);
    if (!scopes) for (let id = 0; id < scores.length; id++) top.offer(id);
    for (const scope of new Set(scopes))
      for (const [first, postings] of this.postings(scopeTerm(scope))) top.offerAll(first, postings);
    return top.trim();
  }

  private postings(term: string): [first: number, postings: Uint32Array][] {
    return this.db
      .all<{ block: number; data: Uint8Array }>(`SELECT block, data FROM ${this.name}_postings WHERE term = ?`, term)
      .map(({ block, data }) => [block * BLOCK, unpack(data)]);
  }

  private rewrite(changes: Blocks, change: (old: Uint32Array, values: number[]) => Uint32Array): void {
    const { db, name } = this;
    for (const [block, terms] of changes.blocks) {
      for (const [term, values] of terms) {
        const where = 'WHERE term = ? AND block = ?';
        const old = db.get<{ data: Uint8Array }>(`SELECT data FROM ${name}_postings ${where}`, term, block);
        const postings = change(old ? unpack(old.data) : new Uint32Array(), values);
        const row = [postings.length, new Uint8Array(postings.buffer), term, block];
        if (postings.length === 0) db.run(`DELETE FROM ${name}_postings ${where}`, term, block);
        else if (old) db.run(`UPDATE ${name}_postings SET count = ?, data = ? ${where}`, ...row);
        else db.run(`INSERT INTO ${name}_postings (count, data, term, block) VALUES (?, ?, ?, ?)`, ...row);
      }
    }
  }

  private totals(): { count: number; length: number } {
    return this.db.get(`SELECT count, length FROM ${this.name}_totals`) ?? { count: 0, length: 0 };
  }

  private lastId(): number {
    return this.db.get<{ id: number | null }>(`SELECT max(id) AS id FROM ${this.name}_texts`)?.id ?? 0;
  }
}
