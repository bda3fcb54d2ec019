import { createHash } from 'node:crypto';
import type { Database } from '../platform/sqlite.ts';
import type { Env } from '../platform/state.ts';
import { indexVersion } from './catalog.ts';
import type { Embed } from './onnx.ts';
import { CANDIDATES, shortened, type Similarities } from './fusion.ts';
import { learningSettings, type Model } from './place.ts';

/** About what a model reads at once. A longer text gets a vector for each piece, and matches by its best. */
const PIECE = /\S[^]{0,999}(?=\s|$)|\S{1,1000}/g;
const MAX_CHARS = 12_000;
/** A vector is kept as bytes. No part of one of length 1 comes near a half, in hundreds of dimensions. */
const SCALE = 254;

type Vector = Float32Array | Int8Array;

export function dot(query: Vector, vectors: Vector, offset = 0): number {
  let sum = 0;
  for (let at = 0; at < query.length; at++) sum += (query[at] ?? 0) * (vectors[offset + at] ?? 0);
  return sum;
}

/** What a text's vectors are kept by, so that they outlive a renamed file and a rebuilt index. */
export const meaningHash = (text: string): string =>
  createHash('sha1').update(text.slice(0, MAX_CHARS)).digest('base64url');

/** Documents that can be searched by meaning. */
export interface Texts {
  env: Env;
  db: Database;
  /** A table or subquery with each document's `key`, `scope` and `meaning`, the hash of its text. */
  documents: string;
  /** A table of `meaning` and `vector`. */
  vectors: string;
  /** Leaves the documents of other scopes alone. */
  scopes?: string[];
  read(key: string): string | undefined;
}

export interface CatchUp {
  /** How many documents to embed at most. */
  most?: number;
  progress?: (done: number, total: number) => void;
}

/** A process loads the model once, for learnings, memories and wikis alike. */
let loaded: { model: Model; embed: Promise<Embed> } | undefined;

export const isSameModel = (one?: Model, other?: Model): boolean =>
  one?.hash === other?.hash && one?.folder === other?.folder;

/** Nothing while semantic search is off. It follows the settings, which another process may change. */
export function chosenModel(env: Env): Model | undefined {
  const { model } = learningSettings(env);
  if (!model) loaded = undefined;
  return model;
}

/** Search by meaning, with one model. */
export class Semantic {
  private table?: { version: string; rows: { key: string; scope: string; vectors: Int8Array }[] };
  private stopped = false;

  constructor(
    private readonly texts: Texts,
    readonly model: Model,
  ) {}

  /** Documents that have no vector yet. */
  missing(): { key: string; meaning: string }[] {
    return this.select('key, d.meaning', 'vector IS NULL');
  }

  /** Embeds the documents that are new or changed. Each is kept as it is done. */
  async catchUp({ most = Infinity, progress }: CatchUp = {}): Promise<void> {
    const { db, vectors } = this.texts;
    const missing = this.missing();
    let embedded = 0;
    for (const [at, { key, meaning }] of missing.entries()) {
      if (this.stopped || embedded >= most) return;
      progress?.(at, missing.length);
      const name = this.model.hash + meaning;
      if (db.get(`SELECT 1 FROM ${vectors} WHERE meaning = ?`, name)) continue;
      const text = this.texts.read(key);
      // It has changed since it was indexed, and comes again when it has been indexed again.
      if (text === undefined || meaningHash(text) !== meaning) continue;
      const values: number[] = [];
      for (const piece of text.slice(0, MAX_CHARS).match(PIECE) ?? ['']) values.push(...(await this.embed(piece)));
      const bytes = Int8Array.from(values, (value) => Math.max(-127, Math.min(127, Math.round(value * SCALE))));
      if (!this.stopped) db.run(`INSERT OR REPLACE INTO ${vectors} VALUES (?, ?)`, name, new Uint8Array(bytes.buffer));
      embedded++;
    }
  }

  /** Drops the vectors of other models, and of text that no document has any longer. */
  prune(): void {
    const { db, vectors, documents } = this.texts;
    db.run(`DELETE FROM ${vectors} WHERE meaning NOT IN (SELECT ? || meaning FROM ${documents})`, this.model.hash);
  }

  /** The documents nearest to a text, in these scopes or else in all. */
  async similar(text: string, scopes?: string[]): Promise<Similarities> {
    const query = await this.embed(shortened(text));
    const wanted = scopes && new Set(scopes);
    const scored: [string, number][] = [];
    for (const { key, scope, vectors } of this.rows()) {
      if (wanted && !wanted.has(scope)) continue;
      let best = -Infinity;
      for (let offset = 0; offset < vectors.length; offset += query.length)
        best = Math.max(best, dot(query, vectors, offset));
      scored.push([key, (best / SCALE - this.model.zero) / (1 - this.model.zero)]);
    }
    const floor =
      Float64Array.from(scored, ([, cosine]) => cosine)
        .sort()
        .at(-CANDIDATES) ?? 0;
    return new Map(scored.filter(([, cosine]) => cosine >= Math.max(floor, 0)).slice(0, CANDIDATES * 2));
  }

  stop(): void {
    this.stopped = true;
  }

  private async embed(text: string): Promise<Float32Array> {
    const { model, texts } = this;
    if (!loaded || !isSameModel(loaded.model, model)) {
      const embed = import('./onnx.ts').then(({ loadEmbedder }) => loadEmbedder(texts.env, model.folder));
      embed.catch(() => (loaded = undefined));
      loaded = { model, embed };
    }
    return (await loaded.embed)(text);
  }

  /** From the documents, each beside its vector if it has one. */
  private select<Row>(columns: string, condition: string): Row[] {
    const { db, documents, vectors, scopes } = this.texts;
    const within = scopes ? `AND scope IN (${scopes.map(() => '?').join()})` : '';
    return db.all(
      `SELECT ${columns} FROM ${documents} d LEFT JOIN ${vectors} v ON v.meaning = ? || d.meaning WHERE ${condition} ${within}`,
      ...[this.model.hash, ...(scopes ?? [])],
    );
  }

  /** Held in memory until this process or another changes the index. */
  private rows() {
    const version = indexVersion(this.texts.db);
    if (this.table?.version !== version) {
      const rows = this.select<{ key: string; scope: string; vector: Uint8Array }>(
        'key, scope, vector',
        'vector IS NOT NULL',
      );
      const signed = ({ buffer, byteOffset, length }: Uint8Array) => new Int8Array(buffer, byteOffset, length);
      this.table = { version, rows: rows.map(({ key, scope, vector }) => ({ key, scope, vectors: signed(vector) })) };
    }
    return this.table.rows;
  }
}
