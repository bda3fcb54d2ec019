import { appendFileSync, existsSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { DatabaseSync, StatementSync } from 'node:sqlite';
import { explain, Fault } from './errors.ts';

export type SqlValue = string | number | null | Uint8Array;

/** Loaded on first use: most commands never open a database. */
const sqlite = () => process.getBuiltinModule('node:sqlite');

export interface DatabaseOptions {
  /** False for an index: it is not flushed to disk at each commit, and no copy is kept if it is damaged. */
  durable: boolean;
}

/** SQLite's own words, since not every error carries its code. */
const DAMAGE =
  /^(database disk image is malformed|file is not a database|malformed database schema|unsupported file format|fts5: corrupt|invalid fts5 file format|vtable constructor failed)/;
const SUFFIXES = ['', '-wal', '-shm'];

/** The call that met the damage fails with this. The next finds an empty database. */
class Damage extends Fault {}

export const isDamage = (error: unknown): boolean => error instanceof Damage;

/** Tells a file from another that has taken its name. */
export const identityOf = (path: string): bigint | undefined =>
  statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;

/**
 * A SQLite file that several processes may share. Rows are typed by the caller, who wrote the query.
 * One that is found damaged, at any time, is started afresh.
 */
export class Database {
  /** How long to wait for another process's lock. Set it before the first use. */
  patienceMs = 30_000;
  private connection?: DatabaseSync;
  private readonly statements = new Map<string, StatementSync>();
  private readonly parts = new Map<string, string[]>();
  private readonly resetListeners: (() => void)[] = [];
  private lossListener?: (keptAs: string) => void;
  private identity?: bigint;
  private connecting = false;
  private depth = 0;
  private closed = false;

  constructor(
    private readonly path: () => string,
    private readonly options: DatabaseOptions,
  ) {}

  /** Declares one feature's tables. Each step runs once, in order, so a released step is never edited. */
  define(part: string, steps: string[]): void {
    this.parts.set(part, steps);
    if (this.connection) this.migrate();
  }

  /** Called when it has been started afresh under this process. */
  onReset(listener: () => void): void {
    this.resetListeners.push(listener);
  }

  /** Called once for each damaged file that was set aside. No process can use the new one until its writes are stored. */
  onLoss(listener: (keptAs: string) => void): void {
    this.lossListener = listener;
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.guarded(() => this.statement(sql).all(...values) as Row[]);
  }

  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    return this.guarded(() => this.statement(sql).get(...values) as Row | undefined);
  }

  /** Gives the number of rows changed. */
  run(sql: string, ...values: SqlValue[]): number {
    return this.guarded(() => Number(this.statement(sql).run(...values).changes));
  }

  /** All or nothing, and alone among writers. An inner call joins the outer one. */
  transaction<T>(work: () => T): T {
    if (this.depth > 0) return work();
    return this.guarded(() => {
      const connection = this.open();
      connection.exec('BEGIN IMMEDIATE');
      this.depth++;
      try {
        const result = work();
        connection.exec('COMMIT');
        return result;
      } catch (error) {
        if (connection.isTransaction) connection.exec('ROLLBACK');
        throw error;
      } finally {
        this.depth--;
      }
    });
  }

  /** Reads the whole file, so that damage is dealt with now rather than in the middle of some work. */
  verify(): void {
    try {
      if (this.get<{ quick_check: string }>('PRAGMA quick_check(1)')?.quick_check !== 'ok') this.reset();
    } catch (error) {
      if (!isDamage(error)) throw error;
    }
  }

  /** If the file has been deleted while it was open, writes a durable one again whole, and starts an index afresh. */
  keepOnDisk(): void {
    if (!this.connection || identityOf(this.path()) === this.identity) return;
    if (!this.options.durable) return this.reset();
    const copy = `${this.path()}.copy`;
    rmSync(copy, { force: true });
    this.run('VACUUM INTO ?', copy);
    this.discard();
    renameSync(copy, this.path());
  }

  /** Deletes an index's files. The next use starts an empty one. */
  discard(): void {
    this.disconnect();
    for (const suffix of SUFFIXES) rmSync(this.path() + suffix, { force: true });
  }

  close(): void {
    this.closed = true;
    this.disconnect();
  }

  private guarded<T>(use: () => T): T {
    // What a rolled-back transaction goes on to do must not be committed piece by piece.
    if (this.depth > 0 && !this.connection?.isTransaction)
      throw new Fault('unavailable', `${this.path()} could not be written. Check that its disk has space.`);
    try {
      return use();
    } catch (error) {
      if (error instanceof Error && error.message === 'database or disk is full')
        throw Object.assign(error, { code: 'ENOSPC', path: this.path() });
      if (this.depth > 0 || this.connecting || !DAMAGE.test(explain(error))) throw error;
      this.reset();
      throw new Damage('unavailable', `${this.path()} was damaged, and has been started afresh. Try again.`);
    }
  }

  private reset(): void {
    const path = this.path();
    // Another process may have found the damage first, and put a good file in its place.
    const ours = [this.identity, undefined].includes(identityOf(path));
    if (ours && this.options.durable) {
      const keptAs = `${path}.damaged-${Date.now()}`;
      for (const suffix of SUFFIXES) if (existsSync(path + suffix)) renameSync(path + suffix, keptAs + suffix);
      // It marks the loss, also of a file that had been deleted.
      if (!existsSync(keptAs)) appendFileSync(keptAs, '');
    }
    if (ours) this.discard();
    else this.disconnect();
    for (const listener of this.resetListeners) listener();
  }

  /** By the files on disk, since a crash or a full disk can come between setting one aside and saying so. */
  private announceLosses(path: string): void {
    for (const name of this.lossListener ? readdirSync(dirname(path)) : []) {
      const isKept = /^(.*)\.damaged-\d+$/.exec(name)?.[1] === basename(path);
      if (!isKept || this.get('SELECT 1 FROM versions WHERE part = ?', name)) continue;
      this.transaction(() => {
        if (this.run('INSERT OR IGNORE INTO versions VALUES (?, 0)', name))
          this.lossListener?.(join(dirname(path), name));
      });
    }
  }

  private disconnect(): void {
    this.statements.clear();
    this.connection?.close();
    this.connection = undefined;
  }

  private statement(sql: string): StatementSync {
    let statement = this.statements.get(sql);
    if (!statement) this.statements.set(sql, (statement = this.open().prepare(sql)));
    return statement;
  }

  private open(): DatabaseSync {
    if (this.closed) throw new Fault('unavailable', 'The engine has stopped.');
    try {
      return this.connection ?? this.connect();
    } catch (error) {
      // An index that a newer version wrote is of no more use than a damaged one.
      if (!DAMAGE.test(explain(error)) && (this.options.durable || !(error instanceof Fault)))
        throw new Fault('unavailable', `${this.path()} cannot be opened: ${explain(error)}`);
      this.reset();
      return this.connection ?? this.connect();
    }
  }

  private connect(): DatabaseSync {
    const path = this.path();
    const connection = (this.connection = new (sqlite().DatabaseSync)(path, { timeout: this.patienceMs }));
    this.identity = identityOf(path);
    this.connecting = true;
    try {
      connection.exec(`PRAGMA journal_mode = WAL; PRAGMA temp_store = MEMORY; PRAGMA synchronous = ${this.options.durable ? 'FULL' : 'NORMAL'};
        CREATE TABLE IF NOT EXISTS versions (part TEXT PRIMARY KEY, steps INTEGER NOT NULL)`);
      this.migrate();
      this.announceLosses(path);
      return connection;
    } catch (error) {
      this.disconnect();
      throw error;
    } finally {
      this.connecting = false;
    }
  }

  private migrate(): void {
    const applied = (part: string) =>
      this.get<{ steps: number }>('SELECT steps FROM versions WHERE part = ?', part)?.steps ?? 0;
    const behind = [...this.parts].filter(([part, steps]) => applied(part) !== steps.length);
    if (behind.length === 0) return;
    this.transaction(() => {
      for (const [part, steps] of behind) {
        if (applied(part) > steps.length) throw new Fault('unavailable', 'A newer Flotilla wrote it. Update Flotilla.');
        for (const step of steps.slice(applied(part))) this.open().exec(step);
        this.run('INSERT OR REPLACE INTO versions VALUES (?, ?)', part, steps.length);
      }
    });
  }
}

/** A lock that the system releases when its process dies. Gives the function that releases it, or nothing if it is held. */
export function tryLock(path: string): (() => void) | undefined {
  const connection = new (sqlite().DatabaseSync)(path, { timeout: 0 });
  try {
    connection.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return () => connection.close();
  } catch (error) {
    connection.close();
    if (/locked|busy/i.test(explain(error))) return undefined;
    if (!DAMAGE.test(explain(error))) throw error;
    rmSync(path);
    return tryLock(path);
  }
}
