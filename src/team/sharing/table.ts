import { OWN, type Workspace } from '../database/workspace.ts';
import type { State } from './books.ts';

export interface Row extends State {
  key: string;
  version: number;
}

/** Every note's state, without its text. */
export const listRows = (workspace: Workspace): Promise<Row[]> =>
  workspace.query<Row>(`SELECT key, version, hash, archived FROM flotilla.notes WHERE ${OWN}`);

export interface Stored {
  row: Row;
  body: string;
}

/** These rows with their text, by key. One that has changed since it was listed is left out. */
export async function fetchRows(workspace: Workspace, rows: Row[]): Promise<Map<string, Stored>> {
  if (rows.length === 0) return new Map();
  const found = await workspace.query<Row & { body: string }>(
    `SELECT key, version, hash, archived, body
     FROM flotilla.notes JOIN unnest($1::text[], $2::int[]) AS wanted (key, version) USING (key, version) WHERE ${OWN}`,
    rows.map(({ key }) => key),
    rows.map(({ version }) => version),
  );
  return new Map(found.map(({ body, ...row }) => [row.key, { row, body }]));
}

export interface Change extends Row {
  /** The version that it replaces, or 0. */
  over: number;
  body: string;
}

/** Stores each change unless someone else was first, and gives the keys of those stored. */
export async function publish(workspace: Workspace, changes: Change[]): Promise<Set<string>> {
  if (changes.length === 0) return new Set();
  const stored = await workspace.query<{ key: string }>(
    `WITH changes AS (
       SELECT * FROM json_to_recordset($1) AS given (key text, version int, hash text, archived bool, body text, "over" int))
     INSERT INTO flotilla.notes (key, version, hash, archived, body)
     SELECT key, version, hash, archived, body FROM changes ORDER BY key
     ON CONFLICT (workspace, key) DO UPDATE
       SET version = excluded.version, hash = excluded.hash, archived = excluded.archived, body = excluded.body
       WHERE notes.version = (SELECT "over" FROM changes WHERE key = excluded.key)
     RETURNING key`,
    JSON.stringify(changes),
  );
  return new Set(stored.map(({ key }) => key));
}
