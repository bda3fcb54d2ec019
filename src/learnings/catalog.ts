import { statSync } from 'node:fs';
import { join } from 'node:path';
import { KeywordIndex } from '../platform/keyword-index.ts';
import { Database } from '../platform/sqlite.ts';
import { makePrivateFolder, type Env } from '../platform/state.ts';
import { termsOf } from '../platform/terms.ts';
import { statusAt, type Summary } from './learning.ts';
import { learningSettings, learningsRoot, learningsState } from './place.ts';
import { goesBy, projectName } from './project.ts';

/** The search scope of notes that are not active. No project can have this name. */
export const WITHDRAWN = '/withdrawn';

const FIELD_WEIGHTS = { title: 2, insight: 1.5, body: 1, labels: 1.5, details: 1 };
export type Field = keyof typeof FIELD_WEIGHTS;

/** `toFixed`, `tofixed` and `to_fixed` are one entity. */
export const entityKey = (name: string): string =>
  termsOf(name.replace(/[\w]+/g, (word) => word.replaceAll('_', '').toLowerCase()))
    .flatMap((term) => (term.weak ? [] : term.text))
    .join(' ');

/** Changes whenever the file does. Empty if there is no such file. */
export function stampOf(file: string): string {
  try {
    const stat = statSync(file, { throwIfNoEntry: false });
    return stat?.isFile() ? `${stat.size}:${stat.ctimeMs}` : '';
  } catch {
    // A link that loops, or a folder that may not be entered.
    return '';
  }
}

/** Changes whenever this process or another changes the index. */
export const indexVersion = (db: Database): string =>
  JSON.stringify(db.get('SELECT total_changes(), data_version FROM pragma_data_version'));

/** The index of one store. Hooks load this on every prompt, so it imports nothing heavy. A note's key is its `path`. */
export class Catalog {
  readonly root: string;
  /** This machine's folder for the index and what goes with it. */
  readonly state: string;
  readonly db: Database;
  readonly keywords: KeywordIndex<Field>;

  constructor(
    readonly env: Env,
    readonly now: () => number = Date.now,
  ) {
    this.root = learningsRoot(env);
    this.state = learningsState(env, this.root);
    this.db = new Database(() => join(makePrivateFolder(this.state), 'index.db'), { durable: false });
    this.db.define('notes', [
      `CREATE TABLE notes (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, sidecar_stamp TEXT NOT NULL, id TEXT NOT NULL,
         scope TEXT NOT NULL, expires TEXT, session TEXT, place TEXT NOT NULL, meaning TEXT NOT NULL, labels TEXT NOT NULL,
         summary TEXT NOT NULL);
       CREATE INDEX notes_by_id ON notes (id);
       CREATE INDEX notes_by_place ON notes (scope, place);
       CREATE INDEX notes_by_session ON notes (session, place) WHERE session IS NOT NULL;
       CREATE INDEX notes_by_expiry ON notes (expires) WHERE expires IS NOT NULL;
       CREATE TABLE names (path TEXT, kind TEXT, name TEXT, label TEXT, type TEXT, PRIMARY KEY (path, kind, name)) WITHOUT ROWID;
       CREATE INDEX names_by_name ON names (kind, name);
       CREATE TABLE relations (path TEXT, source TEXT, target TEXT, type TEXT, PRIMARY KEY (path, source, target, type)) WITHOUT ROWID;
       CREATE INDEX relations_by_source ON relations (source);
       CREATE INDEX relations_by_target ON relations (target);
       CREATE TABLE vectors (meaning TEXT PRIMARY KEY, vector BLOB NOT NULL)`,
      // Read again, since words are weighed by their place.
      "UPDATE notes SET stamp = ''",
      'CREATE INDEX notes_by_stamp ON notes (path, stamp, sidecar_stamp)',
    ]);
    this.keywords = new KeywordIndex(this.db, 'notes', FIELD_WEIGHTS);
  }

  fileOf(path: string): string {
    return join(this.root, path);
  }

  summary(path: string): Summary | undefined {
    const row = this.db.get<{ summary: string }>('SELECT summary FROM notes WHERE path = ?', path);
    return row && this.revive(path, row.summary);
  }

  /** Its tags, entities and symptoms. */
  labels(path: string): string {
    return this.db.get<{ labels: string }>('SELECT labels FROM notes WHERE path = ?', path)?.labels ?? '';
  }

  /** From a row's `summary` column. */
  revive(path: string, json: string): Summary {
    const summary = JSON.parse(json) as Summary;
    return { ...summary, file: this.fileOf(path), status: statusAt(summary, this.now()) };
  }

  /** Every project that has an active note, and `''` for general notes. It hops along the index, one step each. */
  activeScopes(): string[] {
    const rows = this.db.all<{ scope: string | null }>(
      `WITH RECURSIVE hops (scope) AS (SELECT '' UNION ALL
         SELECT (SELECT min(scope) FROM notes WHERE scope > hops.scope) FROM hops WHERE scope IS NOT NULL)
       SELECT scope FROM hops`,
    );
    return rows.flatMap(({ scope }) => (scope === null || scope === WITHDRAWN ? [] : scope));
  }

  /** The projects that someone means by a name: the one they are in if it goes by it, or else all that do. */
  projectsNamed(written: string, here: string[]): string[] {
    const name = projectName(written);
    return here.includes(name)
      ? here.filter((own) => goesBy(own, name))
      : [...new Set([name, ...this.activeScopes().filter((scope) => goesBy(scope, name))])];
  }

  /** Those of these notes that semantic search has yet to reach. */
  unembedded(paths: string[]): Set<string> {
    const rows = this.db.all<{ path: string }>(
      `SELECT path FROM notes WHERE path IN (SELECT value FROM json_each(?))
       AND NOT EXISTS (SELECT 1 FROM vectors WHERE meaning = ? || notes.meaning)`,
      JSON.stringify(paths),
      learningSettings(this.env).model?.hash ?? '',
    );
    return new Set(rows.map(({ path }) => path));
  }

  version(): string {
    return indexVersion(this.db);
  }

  /** Whether the file is still as it was indexed. */
  isCurrent(path: string): boolean {
    const row = this.db.get<{ stamp: string }>('SELECT stamp FROM notes WHERE path = ?', path);
    return row?.stamp === stampOf(this.fileOf(path));
  }

  close(): void {
    this.db.close();
  }
}
