import { statSync, type Stats } from 'node:fs';
import { join, posix } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { explain } from '../platform/errors.ts';
import { listFolder } from '../platform/files.ts';
import { searchable } from '../platform/search.ts';
import { localDay } from '../platform/time.ts';
import { isConflictCopy } from '../vault/names.ts';
import { readRunLog, recordOf, type RunLog } from '../vault/run-log.ts';
import type { Core } from './core.ts';

const TABLES = `
  CREATE TABLE run_folders (folder TEXT PRIMARY KEY, stamp REAL);
  CREATE TABLE runs (
    id INTEGER PRIMARY KEY, file TEXT NOT NULL UNIQUE, folder TEXT NOT NULL, stamp TEXT NOT NULL,
    run_id TEXT NOT NULL, agent TEXT NOT NULL, job TEXT NOT NULL, status TEXT NOT NULL, started INTEGER NOT NULL,
    day TEXT NOT NULL, tokens INTEGER NOT NULL, usd REAL NOT NULL, record TEXT NOT NULL);
  CREATE INDEX runs_by_folder ON runs (folder);
  CREATE INDEX runs_by_id ON runs (run_id);
  CREATE INDEX runs_by_time ON runs (started);
  CREATE INDEX runs_by_agent ON runs (agent, started);
  CREATE INDEX runs_by_job ON runs (job, started);
  CREATE INDEX runs_by_status ON runs (status, started);
  CREATE VIRTUAL TABLE run_text USING fts5 (text, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2');
  CREATE TABLE run_days (day TEXT, status TEXT, runs INTEGER, tokens INTEGER, usd REAL, PRIMARY KEY (day, status));
  CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN
    INSERT INTO run_days VALUES (new.day, new.status, 1, new.tokens, new.usd)
    ON CONFLICT DO UPDATE SET runs = runs + 1, tokens = tokens + new.tokens, usd = usd + new.usd;
  END;
  CREATE TRIGGER run_removed AFTER DELETE ON runs BEGIN
    UPDATE run_days SET runs = runs - 1, tokens = tokens - old.tokens, usd = usd - old.usd WHERE day = old.day AND status = old.status;
    DELETE FROM run_text WHERE rowid = old.id;
  END`;

/** Each job's count and latest run, so that a list of 500 tasks is one query. */
const JOBS = `
  CREATE TABLE run_jobs (job TEXT PRIMARY KEY, count INTEGER, started INTEGER, status TEXT) WITHOUT ROWID;
  INSERT INTO run_jobs SELECT job, count(*), max(started), status FROM runs GROUP BY job;
  CREATE TRIGGER job_run_added AFTER INSERT ON runs BEGIN
    INSERT INTO run_jobs VALUES (new.job, 1, new.started, new.status) ON CONFLICT DO UPDATE
    SET count = count + 1, started = max(started, new.started), status = iif(new.started >= started, new.status, status);
  END;
  CREATE TRIGGER job_run_removed AFTER DELETE ON runs BEGIN
    UPDATE run_jobs SET count = count - 1, (started, status) =
      (SELECT started, status FROM runs WHERE job = old.job ORDER BY started DESC LIMIT 1) WHERE job = old.job;
    DELETE FROM run_jobs WHERE job = old.job AND count = 0;
  END`;

/** The engine answers requests between slices, each this long reading logs and about as long storing them. */
const SLICE_MS = 15;
const MAX_SEARCHED_CHARS = 50_000;
/** A folder changed this recently may change again without its time changing. */
const SETTLED_MS = 2000;

/** The job that a log belongs to. Runs with no task are named for their kind and time, as `heartbeat-1797303600015`. */
const jobOf = ({ task, agent }: RunLog) =>
  /^[a-z-]+-\d{13}$/.test(task) ? `${task.slice(0, -14)}:${agent}` : `task:${task}`;

const wordsOf = ({ agent, task, error, result, tools, output, prompt }: RunLog) =>
  searchable(
    [agent, task, error, result, tools, output, prompt.split('## Task').at(-1)].join('\n').slice(0, MAX_SEARCHED_CHARS),
  );

const stampOf = (stat: Stats | undefined) => `${stat?.size} ${stat?.mtimeMs}`;

interface Found {
  log: RunLog;
  stamp: string;
}

declare module '../platform/bus.ts' {
  interface Events {
    /** Counted in folders of logs, which is in days. */
    'history.progress': { done: number; total: number };
  }
}

/** Keeps the index in step with the run logs on disk. */
export class HistoryIndex {
  stopped = false;

  constructor(private readonly core: Core) {
    core.index.define('runs', [TABLES, JOBS]);
  }

  put(log: RunLog): void {
    this.store([log.file], [{ log, stamp: stampOf(this.statOf(log.file)) }]);
  }

  remove(files: string[]): void {
    this.store(files, []);
  }

  /** Newest first. Only folders whose time has changed are looked into, unless it is `thorough`. */
  async sync(thorough: boolean): Promise<void> {
    const { index, vault, bus } = this.core;
    const top = `${vault.folder}/runs`;
    const known = new Map(
      index
        .all<{ folder: string; stamp: number | null }>('SELECT * FROM run_folders')
        .map((row) => [row.folder, row.stamp]),
    );
    const present = listFolder(join(vault.root, top)).flatMap((entry) =>
      entry.isDirectory() ? [`${top}/${entry.name}`] : [],
    );
    const stale = [...new Set([top, ...present, ...known.keys()])]
      .map((folder) => ({ folder, stamp: this.statOf(folder)?.mtimeMs ?? 0 }))
      .filter(({ folder, stamp }) => thorough || stamp !== known.get(folder))
      .sort((a, b) => (a.folder < b.folder ? 1 : -1));
    const began = Date.now();
    for (const [done, { folder, stamp }] of stale.entries()) {
      if (Date.now() - began > SLICE_MS) bus.emit({ type: 'history.progress', done, total: stale.length });
      await this.syncFolder(folder);
      if (this.stopped) return;
      index.run('INSERT OR REPLACE INTO run_folders VALUES (?, ?)', folder, began - stamp > SETTLED_MS ? stamp : null);
    }
  }

  private async syncFolder(folder: string): Promise<void> {
    const { index, vault, bus } = this.core;
    const indexed = new Map(
      index
        .all<{ file: string; stamp: string }>('SELECT file, stamp FROM runs WHERE folder = ?', folder)
        .map((row) => [row.file, row.stamp]),
    );
    const logs = listFolder(join(vault.root, folder)).filter(
      ({ name }) => /^[^.].*\.md$/.test(name) && !isConflictCopy(name),
    );
    const files = [...new Set([...indexed.keys(), ...logs.map(({ name }) => `${folder}/${name}`)])];
    while (files.length > 0 && !this.stopped) {
      const [changed, found]: [string[], Found[]] = [[], []];
      for (let file, until = performance.now() + SLICE_MS; performance.now() < until && (file = files.pop());) {
        try {
          const stat = this.statOf(file);
          if (stampOf(stat) === indexed.get(file)) continue;
          changed.push(file);
          const log = stat && readRunLog(vault.root, file);
          if (log) found.push({ log, stamp: stampOf(stat) });
        } catch (error) {
          bus.report(new Error(`${file} is left out of the history. ${explain(error)}`));
        }
      }
      if (changed.length > 0) this.store(changed, found);
      await breathe();
    }
  }

  private store(removed: string[], added: Found[]): void {
    const { index } = this.core;
    index.transaction(() => {
      index.run('DELETE FROM runs WHERE file IN (SELECT value FROM json_each(?))', JSON.stringify(removed));
      const first = index.get<{ id: number }>('SELECT ifnull(max(id), 0) + 1 AS id FROM runs')?.id ?? 1;
      added.forEach(({ log, stamp }, at) => {
        const started = Date.parse(log.started);
        // Our own runs are in the ledger; only Agent Fleet's costs are counted from their logs.
        const [tokens, usd] = log.trigger ? [0, 0] : [log.tokens_used ?? 0, log.cost_usd ?? 0];
        index.run(
          'INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)',
          ...[first + at, log.file, posix.dirname(log.file), stamp, log.run_id, log.agent, jobOf(log), log.status],
          ...[started, localDay(started), tokens, usd, JSON.stringify(recordOf(log))],
        );
      });
      // All together, since a statement with a trigger makes the text index write out what it holds in memory.
      added.forEach(({ log }, at) =>
        index.run('INSERT INTO run_text (rowid, text) VALUES (?, ?)', first + at, wordsOf(log)),
      );
      // A log that is moved while its run goes on leaves a copy that would be running for ever.
      index.run(`DELETE FROM runs WHERE status = 'running'
        AND EXISTS (SELECT 1 FROM runs AS ended WHERE ended.run_id = runs.run_id AND +ended.status != 'running')`);
    });
  }

  private statOf(file: string): Stats | undefined {
    return statSync(`${this.core.vault.root}/${file}`, { throwIfNoEntry: false });
  }
}
