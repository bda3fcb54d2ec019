import type pg from 'pg';
import { PgBoss } from 'pg-boss';
import { Fault } from '../../platform/errors.ts';
import { OWN, type Workspace } from '../database/workspace.ts';

/** A job holds only its session's id, and is never tried again: a second try could do the work twice. */
const ONCE = { retryLimit: 0 };

const through = (client: pg.ClientBase) => ({
  db: { executeSql: (text: string, values?: unknown[]) => client.query(text, values) },
});

/** Sessions that wait for a worker, on pg-boss: one queue for each label, in a schema that is the workspace's own. */
export class SessionQueue {
  private starting?: Promise<PgBoss>;
  private readonly queues = new Set<string>();

  constructor(private readonly workspace: Workspace) {
    workspace.once('close', () => void this.starting?.then((boss) => boss.stop({ graceful: false })).catch(String));
  }

  /** Safe to repeat after a failure. */
  async offer(label: string, id: string): Promise<void> {
    const boss = await this.ready(label);
    await this.workspace.transaction(async (client) => {
      const added = await client.query('INSERT INTO flotilla.sessions (id) VALUES ($1) ON CONFLICT DO NOTHING', [id]);
      if (added.rowCount) await boss.send(label, {}, { id, ...ONCE, ...through(client) });
    });
    await this.workspace.announce('jobs');
  }

  /**
   * Takes the next job, if there is one, and names the worker in its session. The two are one transaction, so a
   * worker that misses the answer still finds the session in `claimedBy`.
   */
  async claim(label: string, worker: string, graceSeconds: number): Promise<boolean> {
    const boss = await this.ready(label);
    return this.workspace.transaction(async (client) => {
      const [job] = await boss.fetch(label, through(client));
      if (!job) return false;
      await boss.deleteJob(label, job.id, through(client));
      await client.query(
        `UPDATE flotilla.sessions SET worker = $2, grace = $3, worker_seen = now() WHERE ${OWN} AND id = $1`,
        [job.id, worker, graceSeconds],
      );
      return true;
    });
  }

  async claimedBy(worker: string): Promise<string[]> {
    const sql = `SELECT id FROM flotilla.sessions WHERE ${OWN} AND worker = $1`;
    return (await this.workspace.query<{ id: string }>(sql, worker)).map(({ id }) => id);
  }

  /** Deletes a session with all that was said in it. A job that is left leads to no session. */
  async withdraw(id: string): Promise<void> {
    await this.workspace.query(
      `WITH ended AS (DELETE FROM flotilla.sessions WHERE ${OWN} AND id = $1 RETURNING id)
       SELECT pg_notify($2, 'worker' || id) FROM ended`,
      id,
      await this.workspace.channel(),
    );
  }

  /** Deletes what engines that died have left. One that only sleeps has a week to read its answer. */
  async sweep(): Promise<void> {
    await this.workspace.query(
      `DELETE FROM flotilla.sessions WHERE ${OWN} AND engine_seen < now() - interval '7 days'`,
    );
  }

  private async ready(label: string): Promise<PgBoss> {
    const boss = await (this.starting ??= this.start().catch((error: unknown) => {
      this.starting = undefined;
      throw error;
    }));
    if (!this.queues.has(label)) await boss.createQueue(label);
    this.queues.add(label);
    return boss;
  }

  private async start(): Promise<PgBoss> {
    const { workspace } = this;
    const schema = `flotilla_${(await workspace.identity()).id}`;
    const db = { executeSql: (text: string, values?: unknown[]) => workspace.execute(text, values) };
    const foreign = 'SELECT FROM pg_namespace WHERE nspname = $1 AND pg_get_userbyid(nspowner) != current_user';
    if ((await workspace.query(foreign, schema)).length > 0)
      throw new Fault('refused', `The schema ${schema} belongs to another role. Have an administrator drop it.`);
    // Jobs are deleted as they are taken, so there is nothing for pg-boss to maintain.
    const idle = { supervise: false, schedule: false, registerInstance: false, openTelemetry: { enabled: false } };
    // The workspace keeps the reason for a failure.
    const boss = new PgBoss({ db, schema, ...idle }).on('error', () => undefined);
    return boss.start().catch(async (error: unknown) => {
      await boss.stop({ graceful: false });
      throw error;
    });
  }
}
