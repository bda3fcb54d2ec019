import { existsSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { Fault } from '../platform/errors.ts';
import { listFolder } from '../platform/files.ts';
import { matchAll } from '../platform/search.ts';
import { isDamage, type SqlValue } from '../platform/sqlite.ts';
import { readRunLog, type RunLog } from '../vault/run-log.ts';
import type { RunRecord } from '../vault/schemas/run.ts';
import type { Core } from './core.ts';
import { HistoryIndex } from './history-index.ts';

declare module '../platform/bus.ts' {
  interface Events {
    /** The index has caught up with the logs for the first time. */
    'history.ready': object;
  }
}

export interface RunFilter {
  agent?: string;
  task?: string;
  status?: string;
  /** Words in the result, output, tools, error or task. */
  search?: string;
  since?: number;
  until?: number;
  limit?: number;
  offset?: number;
}

export interface DayTotals {
  day: string;
  status: string;
  runs: number;
  /** Only of runs that are not in the ledger. */
  tokens: number;
  usd: number;
}

interface JobSummary {
  job: string;
  count: number;
  /** These two are of its latest run. */
  started: number;
  status: string;
}

const PRUNED_AT_ONCE = 200;

/** Questions about past runs, answered from the index. */
export class History {
  /** False until the index has caught up once. Until then, older runs may be missing from answers. */
  ready = false;
  private readonly index: HistoryIndex;
  private resets = 0;
  private syncing?: Promise<void>;

  constructor(private readonly core: Core) {
    this.index = new HistoryIndex(core);
    core.index.onReset(() => {
      this.resets++;
      const wasReady = this.ready;
      this.ready = false;
      if (wasReady) queueMicrotask(() => void this.sync().catch(core.bus.report));
    });
  }

  /** Picks up logs that were added, changed or removed by anyone else. */
  sync(thorough = false): Promise<void> {
    return (this.syncing ??= this.catchUp(thorough).finally(() => (this.syncing = undefined)));
  }

  /** Also reads old logs that were edited in place, and mends damage that no query has met yet. */
  async rebuild(): Promise<void> {
    await this.syncing;
    this.core.index.verify();
    await this.sync(true);
  }

  async close(): Promise<void> {
    this.index.stopped = true;
    await this.syncing?.catch(() => undefined);
  }

  /** The log is safe on disk already, so a failure here is only reported. */
  put(log: RunLog): void {
    try {
      this.index.put(log);
    } catch (error) {
      this.core.bus.report(error);
    }
  }

  /** Newest first. */
  list({ agent, task, status, search, since, until, limit = 50, offset = 0 }: RunFilter = {}): RunRecord[] {
    const tests: [string, SqlValue | undefined][] = [
      ['agent = ?', agent],
      ['job = ?', task && `task:${task}`],
      ['status = ?', status],
      ['started >= ?', since],
      ['started < ?', until],
      ['id IN (SELECT rowid FROM run_text WHERE run_text MATCH ?)', search ? matchAll(search) : undefined],
    ];
    const used = tests.filter(([, value]) => value !== undefined);
    const where = ['1', ...used.map(([test]) => test)].join(' AND ');
    const page = `SELECT id FROM runs WHERE ${where} ORDER BY started DESC, id DESC LIMIT ? OFFSET ?`;
    const rows = this.core.index.all<{ record: string }>(
      `SELECT record FROM runs WHERE id IN (${page}) ORDER BY started DESC, id DESC`,
      ...used.map(([, value]) => value ?? null),
      limit,
      offset,
    );
    return rows.map(({ record }) => JSON.parse(record) as RunRecord);
  }

  /** By its id or the start of it, or else the latest run of the task with that name. */
  get(id: string): RunLog {
    const byId = this.core.index.all<{ file: string; run_id: string }>(
      'SELECT file, run_id FROM runs WHERE run_id >= ? AND run_id < ? ORDER BY run_id LIMIT 2',
      id,
      `${id}\uFFFF`,
    );
    const exact = byId.find((row) => row.run_id === id) ?? this.list({ task: id, limit: 1 })[0];
    if (!exact && byId.length > 1)
      throw new Fault('usage', `More than one run starts with "${id}". Give more of its id.`);
    const file = (exact ?? byId[0])?.file;
    const log = file && readRunLog(this.core.vault.root, file);
    if (!log) throw new Fault('not_found', `There is no run "${id}". See \`flotilla list runs\`.`);
    return log;
  }

  /** When a job last ran. */
  lastStart(job: string): number | undefined {
    return this.core.index.get<JobSummary>('SELECT started FROM run_jobs WHERE job = ?', job)?.started;
  }

  /** Of every job that has run. */
  summaries(): Map<string, JobSummary> {
    return new Map(this.core.index.all<JobSummary>('SELECT * FROM run_jobs').map((row) => [row.job, row]));
  }

  countSince(job: string, instant: number): number {
    const sql = 'SELECT count(*) AS count FROM runs WHERE job = ? AND started > ?';
    return this.core.index.get<JobSummary>(sql, job, instant)?.count ?? 0;
  }

  days(from: string): DayTotals[] {
    return this.core.index.all<DayTotals>('SELECT * FROM run_days WHERE day >= ? AND runs > 0', from);
  }

  /** Deletes logs from before an instant, except each job's latest, which says that it has run. Gives how many. */
  async prune(before: number): Promise<number> {
    await this.sync();
    // A note of the user's own among the logs names no agent, and is never ours to delete.
    const sql = `SELECT file FROM runs AS old WHERE started < ? AND status != 'running' AND agent != 'unknown'
      AND started < (SELECT max(started) FROM runs WHERE job = old.job)`;
    const old = this.core.index.all<{ file: string }>(sql, before).map(({ file }) => file);
    const { root } = this.core.vault;
    for (let at = 0; at < old.length && !this.index.stopped; at += PRUNED_AT_ONCE) {
      const files = old.slice(at, at + PRUNED_AT_ONCE);
      for (const file of files) rmSync(join(root, file), { force: true });
      this.index.remove(files);
      for (const folder of new Set(files.map((file) => dirname(join(root, file)))))
        if (existsSync(folder) && listFolder(folder).length === 0) rmdirSync(folder);
      await breathe();
    }
    return old.length;
  }

  /** Goes round again if the index was started afresh on the way. */
  private async catchUp(thorough: boolean): Promise<void> {
    for (let before, rounds = 0; before !== this.resets; rounds++) {
      before = this.resets;
      await this.index.sync(thorough).catch((error: unknown) => {
        if (!isDamage(error) || rounds > 1) throw error;
      });
    }
    if (this.ready || this.index.stopped) return;
    this.ready = true;
    this.core.bus.emit({ type: 'history.ready' });
  }
}
