import type pg from 'pg';
import { Fault } from '../../platform/errors.ts';

/** A workspace is a database role, which sees only its own rows. FORCE binds the table's owner too. */
const isolated = (table: string) => `
  ALTER TABLE flotilla.${table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
  CREATE POLICY own ON flotilla.${table} USING (workspace = current_user);
  GRANT SELECT, INSERT, UPDATE, DELETE ON flotilla.${table} TO PUBLIC;`;

const WORKSPACE = 'workspace name NOT NULL DEFAULT current_user';

/** Each runs once, in order, so a released step is never edited. */
const STEPS = [
  `CREATE TABLE flotilla.workers (${WORKSPACE}, id uuid, name text NOT NULL, labels text[] NOT NULL, mode text NOT NULL,
     slots integer NOT NULL, running integer NOT NULL, version text NOT NULL, seen timestamptz NOT NULL,
     PRIMARY KEY (workspace, id));
   CREATE TABLE flotilla.sessions (${WORKSPACE}, id uuid, worker uuid, grace integer,
     engine_seen timestamptz NOT NULL DEFAULT now(), worker_seen timestamptz, PRIMARY KEY (workspace, id));
   CREATE TABLE flotilla.frames (${WORKSPACE}, session uuid, sender text, seq integer, body text NOT NULL,
     PRIMARY KEY (workspace, session, sender, seq),
     FOREIGN KEY (workspace, session) REFERENCES flotilla.sessions ON DELETE CASCADE);
   CREATE TABLE flotilla.notes (${WORKSPACE}, key text, version integer NOT NULL, hash text NOT NULL,
     archived boolean NOT NULL, body text NOT NULL, PRIMARY KEY (workspace, key));
   ${['workers', 'sessions', 'frames', 'notes'].map(isolated).join('')}`,
];

/** The record of the schema. `id` tells this database from any other. */
const BOOTSTRAP = `CREATE SCHEMA flotilla;
  CREATE TABLE flotilla.installation (id uuid NOT NULL DEFAULT gen_random_uuid(), steps integer NOT NULL);
  INSERT INTO flotilla.installation (steps) VALUES (0);
  GRANT USAGE ON SCHEMA flotilla TO PUBLIC;
  GRANT SELECT ON flotilla.installation TO PUBLIC`;

/** Brings the schema up to date, inside the caller's transaction, and gives the database's id. */
export async function migrate(client: pg.ClientBase, steps = STEPS): Promise<string> {
  await client.query("SELECT pg_advisory_xact_lock(hashtext('flotilla'))");
  const asOwner = (sql: string) =>
    client.query(sql).catch((error: pg.DatabaseError) => {
      if (error.code !== '42501') throw error;
      throw new Fault(
        'refused',
        "Flotilla's tables are missing or out of date, and this role may not change them. Run `flotilla team migrate` with an administrator's URL.",
      );
    });
  const found = await client.query("SELECT FROM pg_namespace WHERE nspname = 'flotilla'");
  if (found.rowCount === 0) await asOwner(BOOTSTRAP);
  const { rows } = await client.query<{ id: string; steps: number }>('SELECT id, steps FROM flotilla.installation');
  const [{ id, steps: applied } = { id: '', steps: 0 }] = rows;
  if (applied > steps.length)
    throw new Fault('unavailable', 'A newer Flotilla has set up this database. Update Flotilla.');
  if (applied < steps.length)
    await asOwner([...steps.slice(applied), `UPDATE flotilla.installation SET steps = ${steps.length}`].join(';'));
  return id;
}
