import type { Core } from '../runs/core.ts';
import { isAutomatic, type RunRequest } from '../runs/request.ts';

/** What each gate command printed for the last run that succeeded, so that it can go on from there and lose nothing. */
export class GateMemory {
  constructor(private readonly core: Core) {
    core.db.define('gates', [
      'CREATE TABLE gates (job TEXT PRIMARY KEY, scope TEXT NOT NULL, shown TEXT NOT NULL, handled TEXT NOT NULL)',
    ]);
  }

  /** Empty if there is none, or if the command or its folder has changed since. */
  handled(job: string, scope: string): string {
    const row = this.core.db.get<{ handled: string }>(
      'SELECT handled FROM gates WHERE job = ? AND scope = ?',
      job,
      scope,
    );
    return row?.handled ?? '';
  }

  opened(job: string, scope: string, output: string): void {
    this.core.db.run('INSERT OR REPLACE INTO gates VALUES (?, ?, ?, ?)', job, scope, output, this.handled(job, scope));
  }

  /** Only a run that was told the output has dealt with it. */
  succeeded(request: RunRequest): void {
    const { db } = this.core;
    const { job = '', input = '' } = request;
    const row = db.get<{ shown: string }>('SELECT shown FROM gates WHERE job = ?', job);
    if (row && isAutomatic(request) && input.endsWith(row.shown))
      db.run('UPDATE gates SET handled = shown WHERE job = ?', job);
  }
}
