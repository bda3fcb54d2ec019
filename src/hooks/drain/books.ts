import { join } from 'node:path';
import { Database, tryLock } from '../../platform/sqlite.ts';
import { makePrivateFolder, type Env } from '../../platform/state.ts';
import { DAY, localDay } from '../../platform/time.ts';
import type { Harness } from '../events.ts';
import { waiting } from '../inbox.ts';
import { hooksFile } from '../state.ts';
import type { Grouping } from './groupings.ts';

/** A transcript is set aside after this many failures in a row. */
const MAX_FAILURES = 3;

/** A transcript, and how far it has been read. SQLite's booleans are numbers. */
export interface Entry {
  transcript: string;
  harness: Harness;
  session: string;
  cwd: string;
  subagent: number;
  ended: number;
  background: number;
  offset: number;
  failures: number;
  failed_at: number | null;
  error: string | null;
}

export interface Cost {
  key: string;
  runs: number;
  tokens: number;
  cost_usd: number;
  /** Whether any of it comes from the price table. */
  estimated: boolean;
  created: number;
  updated: number;
  retired: number;
}

/** The drain's durable state: its queue, and what each model call cost. */
export class Books {
  readonly db = new Database(() => this.file('drain.db'), { durable: true });

  constructor(
    readonly env: Env,
    readonly now: () => number = Date.now,
  ) {
    this.db.define('drain', [
      `CREATE TABLE transcripts (transcript TEXT PRIMARY KEY, harness TEXT, session TEXT, cwd TEXT, subagent INTEGER,
         ended INTEGER, background INTEGER, queued INTEGER, offset INTEGER DEFAULT 0, failures INTEGER DEFAULT 0,
         failed_at INTEGER, error TEXT);
       CREATE TABLE runs (id INTEGER PRIMARY KEY, day TEXT, transcript TEXT, harness TEXT, model TEXT, outcome TEXT,
         tokens INTEGER DEFAULT 0, cost_usd REAL DEFAULT 0, estimated INTEGER DEFAULT 0,
         created INTEGER DEFAULT 0, updated INTEGER DEFAULT 0, retired INTEGER DEFAULT 0);
       CREATE INDEX runs_by_day ON runs (day);
       CREATE TABLE distilled (signal TEXT PRIMARY KEY) WITHOUT ROWID;
       CREATE TABLE notes (file TEXT PRIMARY KEY, session TEXT, provisional INTEGER, at INTEGER);
       CREATE TABLE commits (sha TEXT PRIMARY KEY, session TEXT, cwd TEXT, at INTEGER, reverted INTEGER);
       CREATE TABLE rests (backend TEXT PRIMARY KEY, until INTEGER, reason TEXT)`,
    ]);
    // What was spent today is lost with the file, so the daily caps would start again from nothing.
    this.db.onLoss(() => {
      for (const backend of ['claude', 'codex'])
        this.rest(backend, now() + DAY, `The record of spending was damaged, so ${backend} rests for a day.`);
    });
  }

  /** Gives the function that releases it, or nothing while another drain runs. */
  lock(): (() => void) | undefined {
    return tryLock(this.file('drain.lock'));
  }

  /** Takes in what the hooks have queued. Only under the lock, or a drain that is ending would unqueue it. */
  takeIn(): void {
    for (const { item, done } of waiting(this.env, 'queue')) {
      this.db.run(
        `INSERT INTO transcripts (transcript, harness, session, cwd, subagent, ended, background, queued)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, 1)
         ON CONFLICT DO UPDATE SET cwd = ?4, ended = ?6, background = ?7, queued = 1`,
        ...[item.transcript, item.harness, item.session, item.cwd],
        ...[item.subagent, item.ended, item.background].map(Number),
      );
      done();
    }
  }

  /** A person's own sessions first, since the day's calls may not reach all. */
  queued(): Entry[] {
    return this.db.all(
      'SELECT * FROM transcripts WHERE queued AND failures < ? ORDER BY subagent, rowid',
      MAX_FAILURES,
    );
  }

  setAside(): Pick<Entry, 'transcript' | 'harness' | 'failures' | 'error'>[] {
    return this.db.all(
      'SELECT transcript, harness, failures, error FROM transcripts WHERE failures >= ?',
      MAX_FAILURES,
    );
  }

  /** How many transcripts wait, taken in or not. */
  backlog(): number {
    const paths = new Set(
      [...this.queued(), ...waiting(this.env, 'queue').map(({ item }) => item)].map((entry) => entry.transcript),
    );
    for (const { transcript } of this.setAside()) paths.delete(transcript);
    return paths.size;
  }

  retry(): void {
    this.db.run('UPDATE transcripts SET failures = 0');
  }

  advance(entry: Entry, offset: number, more: boolean, signals: string[] = []): void {
    this.db.transaction(() => {
      for (const signal of signals) this.db.run('INSERT OR IGNORE INTO distilled VALUES (?)', signal);
      this.db.run(
        'UPDATE transcripts SET offset = ?, queued = ?, failures = 0, failed_at = NULL, error = NULL WHERE transcript = ?',
        ...[offset, Number(more), entry.transcript],
      );
    });
    entry.offset = offset;
  }

  isDistilled(signal: string): boolean {
    return this.db.get('SELECT 1 FROM distilled WHERE signal = ?', signal) !== undefined;
  }

  fail({ transcript }: Entry, error: string): void {
    this.db.run(
      'UPDATE transcripts SET failures = failures + 1, failed_at = ?, error = ? WHERE transcript = ?',
      ...[this.now(), error, transcript],
    );
  }

  /** Booked before the call, so that one cut short by a crash still counts. Gives the function that fills it in. */
  openRun({ transcript, harness }: Entry, model: string) {
    const row = this.db.get<{ id: number }>(
      "INSERT INTO runs (day, transcript, harness, model, outcome) VALUES (?, ?, ?, ?, 'interrupted') RETURNING id",
      ...[localDay(this.now()), transcript, harness, model],
    );
    return (fields: Partial<Omit<Cost, 'key' | 'runs'> & { outcome: string }>): void => {
      const columns = Object.keys(fields).map((name) => `${name} = ?`);
      const values = Object.values(fields).map((value) => (typeof value === 'boolean' ? Number(value) : value));
      this.db.run(`UPDATE runs SET ${columns.join()} WHERE id = ?`, ...values, row?.id ?? null);
    };
  }

  cost(by: Grouping, days: number): Cost[] {
    const sums = ['tokens', 'cost_usd', 'created', 'updated', 'retired'].map((name) => `sum(${name}) AS ${name}`);
    const rows = this.db.all<Cost>(
      `SELECT ${by} AS key, count(*) AS runs, max(estimated) AS estimated, ${sums.join()} FROM runs WHERE day >= ?
       GROUP BY 1 ORDER BY ${by === 'day' ? 'key' : 'cost_usd'} DESC`,
      localDay(this.now() - (days - 1) * DAY),
    );
    return rows.map((row) => ({ ...row, estimated: Boolean(row.estimated) }));
  }

  /** A call that the provider turned away does not count. */
  total(fromDay = ''): { runs: number; cost_usd: number } {
    const sql =
      "SELECT count(*) AS runs, total(cost_usd) AS cost_usd FROM runs WHERE day >= ? AND outcome != 'unavailable'";
    return { runs: 0, cost_usd: 0, ...this.db.get<object>(sql, fromDay) };
  }

  today(): { runs: number; cost_usd: number } {
    return this.total(localDay(this.now()));
  }

  /** Keeps background drains off a CLI for a while. */
  rest(backend: string, until: number, reason: string): void {
    this.db.run('INSERT OR REPLACE INTO rests VALUES (?, ?, ?)', backend, until, reason);
  }

  restingBecause(backend: string): string | undefined {
    return this.db.get<{ reason: string }>(
      'SELECT reason FROM rests WHERE backend = ? AND until > ?',
      backend,
      this.now(),
    )?.reason;
  }

  /** Records where a note came from. A provisional one was written without a model. */
  noteFrom(session: string, file: string, provisional: boolean): void {
    this.db.run('INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?)', file, session, Number(provisional), this.now());
  }

  notesFrom(session: string): { file: string; provisional: number; at: number }[] {
    return this.db.all('SELECT file, provisional, at FROM notes WHERE session = ?', session);
  }

  close(): void {
    this.db.close();
  }

  private file(name: string): string {
    return join(makePrivateFolder(hooksFile(this.env)), name);
  }
}
