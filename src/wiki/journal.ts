import type { Database } from '../platform/sqlite.ts';
import type { Plan } from './plan.ts';
import type { Reading } from './reading.ts';
import type { Wiki } from './wiki.ts';

/** How far an ingest has got, on disk, so that one that is killed or out of budget goes on where it stopped. */
export class Journal {
  private readonly db: Database;
  /** The state file names the wiki: it outlives a renamed keeper, and differs once the scope does. */
  private readonly key: string;

  constructor(wiki: Wiki) {
    this.db = wiki.core.db;
    this.key = wiki.places.state;
    this.db.define('wiki', [
      `CREATE TABLE wiki_readings (wiki TEXT, source TEXT, part TEXT, reading TEXT NOT NULL, PRIMARY KEY (wiki, source, part));
       CREATE TABLE wiki_plans (wiki TEXT PRIMARY KEY, plan TEXT NOT NULL);
       CREATE TABLE wiki_lines (wiki TEXT, source TEXT, hashes TEXT NOT NULL, PRIMARY KEY (wiki, source))`,
    ]);
  }

  /** Under whatever name, since a source may be renamed while it is half read. */
  reading(part: string): Reading | undefined {
    const sql = 'SELECT reading FROM wiki_readings WHERE wiki = ? AND part = ?';
    const row = this.db.get<{ reading: string }>(sql, this.key, part);
    return row && (JSON.parse(row.reading) as Reading);
  }

  keepReading(source: string, part: string, reading: Reading): Reading {
    const sql = 'INSERT OR IGNORE INTO wiki_readings VALUES (?, ?, ?, ?)';
    this.db.run(sql, this.key, source, part, JSON.stringify(reading));
    return reading;
  }

  halfRead(): Set<string> {
    const rows = this.db.all<{ source: string }>('SELECT source FROM wiki_readings WHERE wiki = ?', this.key);
    return new Set(rows.map(({ source }) => source));
  }

  /** Drops the half-read sources that are no longer waiting. */
  keepOnly(sources: string[]): void {
    const sql = 'DELETE FROM wiki_readings WHERE wiki = ? AND source NOT IN (SELECT value FROM json_each(?))';
    this.db.run(sql, this.key, JSON.stringify(sources));
  }

  /** The hashes of the lines that a source had when it was last filed. */
  linesRead(source: string): Set<string> {
    const sql = 'SELECT hashes FROM wiki_lines WHERE wiki = ? AND source = ?';
    return new Set(this.db.get<{ hashes: string }>(sql, this.key, source)?.hashes.split(' '));
  }

  forgetLines(source: string): void {
    this.db.run('DELETE FROM wiki_lines WHERE wiki = ? AND source = ?', this.key, source);
  }

  /** The plan that was begun and not finished. */
  unfinished(): Plan | undefined {
    const row = this.db.get<{ plan: string }>('SELECT plan FROM wiki_plans WHERE wiki = ?', this.key);
    return row && (JSON.parse(row.plan) as Plan);
  }

  begin(plan: Plan): void {
    this.db.run('INSERT INTO wiki_plans VALUES (?, ?)', this.key, JSON.stringify(plan));
  }

  finish({ source, lines }: Plan, archived: boolean): void {
    this.db.transaction(() => {
      this.db.run('DELETE FROM wiki_plans WHERE wiki = ?', this.key);
      this.db.run('DELETE FROM wiki_readings WHERE wiki = ? AND source = ?', this.key, source);
      if (archived) this.forgetLines(source);
      else if (lines)
        this.db.run('INSERT OR REPLACE INTO wiki_lines VALUES (?, ?, ?)', this.key, source, lines.join(' '));
    });
  }
}
