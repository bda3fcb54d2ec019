import { OWNER_MARK } from '../sdk/index.ts';
import type { RunLog } from '../vault/run-log.ts';
import type { Core } from './core.ts';
import type { RunRequest } from './request.ts';

export interface QueueRow {
  id: string;
  request: RunRequest;
  /** Present once it has started. */
  log?: RunLog;
}

/** Every run that has been promised and is not over, on disk and shared by all processes. */
export class Queue {
  /** Runs that are over, with the log of one that is not in the vault. A full disk may have undone their leaving. */
  private readonly leaving = new Map<string, RunLog | undefined>();

  constructor(private readonly core: Core) {
    core.db.define('queue', [
      `CREATE TABLE queue (id TEXT PRIMARY KEY, job TEXT, owner TEXT, request TEXT NOT NULL, log TEXT);
       CREATE UNIQUE INDEX one_at_a_time ON queue (job) WHERE log IS NOT NULL`,
    ]);
  }

  add(id: string, request: RunRequest): void {
    this.core.db.run(
      'INSERT OR IGNORE INTO queue VALUES (?, ?, ?, ?, NULL)',
      id,
      request.job ?? null,
      OWNER_MARK,
      JSON.stringify(request),
    );
  }

  has(id: string): boolean {
    return this.core.db.get('SELECT 1 FROM queue WHERE id = ?', id) !== undefined;
  }

  /** Whether a run of this job is queued or running in any process. One that is left for the next engine is neither. */
  holds(job: string): boolean {
    return (
      this.core.db.get('SELECT 1 FROM queue WHERE job = ? AND (owner IS NOT NULL OR log IS NOT NULL)', job) !==
      undefined
    );
  }

  /** Marks it as started, for good. False if another run of its job is running. */
  start(log: RunLog): boolean {
    return this.core.db.run('UPDATE OR IGNORE queue SET log = ? WHERE id = ?', JSON.stringify(log), log.run_id) > 0;
  }

  remove(id: string): void {
    this.leaving.set(id, undefined);
    this.core.db.run('DELETE FROM queue WHERE id = ?', id);
  }

  /** Leaves a run that has started to recovery, with its log so far. */
  release(log: RunLog): void {
    this.leaving.set(log.run_id, log);
    this.core.db.run('UPDATE queue SET owner = NULL, log = ? WHERE id = ?', JSON.stringify(log), log.run_id);
  }

  /** Leaves an owner's runs to whoever comes next. */
  abandon(owner: string): void {
    this.core.db.run('UPDATE queue SET owner = NULL WHERE owner = ?', owner);
  }

  /** Takes over the abandoned runs that had started, or those that had not. Oldest first. */
  adopt(started: boolean): QueueRow[] {
    const { db } = this.core;
    this.confirmLeaving();
    const abandoned = 'owner IS NULL AND (log IS NOT NULL) = ?';
    const select = () =>
      db.all<{ id: string; request: string; log: string | null }>(
        `SELECT * FROM queue WHERE ${abandoned} ORDER BY rowid`,
        Number(started),
      );
    if (select().length === 0) return [];
    return db.transaction(() => {
      const rows = select();
      db.run(`UPDATE queue SET owner = ? WHERE ${abandoned}`, OWNER_MARK, Number(started));
      return rows.map(({ id, request, log }) => ({
        id,
        request: JSON.parse(request) as RunRequest,
        log: log ? (JSON.parse(log) as RunLog) : undefined,
      }));
    });
  }

  private confirmLeaving(): void {
    const { db } = this.core;
    for (const [id, log] of this.leaving) {
      const row = db.get<{ started: number }>(
        'SELECT log IS NOT NULL AS started FROM queue WHERE id = ? AND owner = ?',
        id,
        OWNER_MARK,
      );
      if (row && log) this.release(log);
      else if (row)
        db.run(row.started ? 'UPDATE queue SET owner = NULL WHERE id = ?' : 'DELETE FROM queue WHERE id = ?', id);
      this.leaving.delete(id);
    }
  }
}
