import { endTree, OWNER_MARK, startTimeOf, type ProcessTree } from '../sdk/index.ts';
import type { Core } from './core.ts';

/** Which Flotilla processes work on this vault, and what they started, so that a later one can clear up after a crash. */
export class Owners {
  private joined?: Promise<void>;

  constructor(private readonly core: Pick<Core, 'db'>) {
    core.db.define('owners', [
      `CREATE TABLE owners (mark TEXT PRIMARY KEY, pid INTEGER NOT NULL, started INTEGER);
       CREATE TABLE processes (mark TEXT PRIMARY KEY, owner TEXT NOT NULL, pid INTEGER, started INTEGER)`,
    ]);
    core.db.onReset(() => {
      if (!this.joined) return;
      this.joined = undefined;
      // At once, or a crash would leave its runs claimed for ever. If it fails, the next call tries again.
      this.join().catch(() => undefined);
    });
  }

  /** Must come before this process claims or starts anything. */
  join(): Promise<void> {
    return (this.joined ??= startTimeOf(process.pid)
      .then((started) => {
        this.core.db.run('INSERT OR IGNORE INTO owners VALUES (?, ?, ?)', OWNER_MARK, process.pid, started ?? null);
      })
      .catch((error: unknown) => {
        this.joined = undefined;
        throw error;
      }));
  }

  /** The mark alone finds a process on Linux and macOS; Windows needs its pid. */
  track({ mark, pid, started }: ProcessTree): void {
    if (process.platform === 'win32')
      this.core.db.run('INSERT INTO processes VALUES (?, ?, ?, ?)', mark, OWNER_MARK, pid ?? null, started ?? null);
  }

  /** Ends the leftovers of each owner that has died, calls `clear` for it, and forgets it. */
  async bury(clear: (owner: string) => void): Promise<void> {
    const { db } = this.core;
    for (const { mark, pid, started } of db.all<{ mark: string; pid: number; started: number | null }>(
      'SELECT * FROM owners WHERE mark != ?',
      OWNER_MARK,
    )) {
      // A pid can be reused, but not together with its start time.
      if ((await startTimeOf(pid)) === started) continue;
      const tracked = db.all<ProcessTree>('SELECT mark, pid, started FROM processes WHERE owner = ?', mark);
      await Promise.all([{ mark, started: started ?? undefined }, ...tracked].map((tree) => endTree(tree)));
      db.transaction(() => {
        if (db.run('DELETE FROM owners WHERE mark = ?', mark) === 0) return;
        db.run('DELETE FROM processes WHERE owner = ?', mark);
        clear(mark);
      });
    }
  }
}
