import { iso, MINUTE } from '../platform/time.ts';
import type { Runtime } from '../runs/index.ts';
import type { JobState, JobStore } from './job-store.ts';
import { latestOccurrence, occurrenceAfter, timingOf, type Job } from './jobs.ts';
import type { Launcher, Obstacle } from './launcher.ts';

/** Later than this, an occurrence was missed rather than slow to be noticed. */
const GRACE_MS = 2 * MINUTE;

/** Fires jobs by the clock. It compares the wall clock with a cursor on disk, so sleep and restarts need no handling. */
export class Clock {
  private readonly firing = new Map<string, Promise<void>>();
  private readonly nextByKey = new Map<string, { from: string; next?: number }>();

  constructor(
    private readonly runtime: Runtime,
    private readonly store: JobStore,
    private readonly launcher: Launcher,
  ) {}

  /** Where a job stands, given what was stored for it. */
  stateOf(job: Job, stored: JobState | undefined): JobState {
    const timing = timingOf(job);
    if (stored?.timing === timing) return stored;
    const now = this.runtime.now();
    const ran = this.lastRun(job);
    // A new job owes what it has missed since its last run, and a changed one owes nothing. A one-time job owes its run.
    const owesFrom = job.runAt !== undefined ? (ran ?? 0) : stored ? now : Math.min(ran ?? now, now);
    const sameOnce = job.runAt !== undefined && stored?.cursor === job.runAt;
    return { job: job.request.job, timing, cursor: sameOnce ? stored.cursor : owesFrom };
  }

  /** The next occurrence that has not been dealt with. It may be in the past. */
  next(job: Job, { job: key, timing, cursor }: JobState): number | undefined {
    const from = `${timing} ${cursor}`;
    let known = this.nextByKey.get(key);
    if (known?.from !== from)
      this.nextByKey.set(key, (known = { from, next: job.enabled ? occurrenceAfter(job, cursor) : undefined }));
    return known.next;
  }

  /** Fires what is due, and gives the time of the next thing that will be. */
  tick(jobs: Job[]): number {
    const { db, history, bus } = this.runtime;
    const stored = this.store.states();
    const now = this.runtime.now();
    // Only the logs can say whether a job that we have never seen has already run.
    const known = jobs.filter(
      (job) => (job.schedule ?? job.runAt) && (history.ready || stored.get(job.request.job)?.timing === timingOf(job)),
    );
    const states = known.map((job) => ({ job, state: this.stateOf(job, stored.get(job.request.job)) }));
    const changed = states.filter(({ state }) => state !== stored.get(state.job));
    if (changed.length > 0) db.transaction(() => changed.forEach(({ state }) => this.store.save(state)));

    let soonest = Infinity;
    for (const { job, state } of states) {
      const next = this.next(job, state) ?? Infinity;
      soonest = Math.min(soonest, next > now ? next : (occurrenceAfter(job, now) ?? Infinity));
      if (next > now || this.firing.has(state.job)) continue;
      const due = latestOccurrence(job, state.cursor, now) ?? next;
      this.firing.set(
        state.job,
        this.fire(job, due, next)
          .catch(bus.reportOnce)
          .finally(() => this.firing.delete(state.job)),
      );
    }
    return soonest;
  }

  /** Resolves when no occurrence is waiting for its gate. */
  async settled(): Promise<void> {
    await Promise.all(this.firing.values());
  }

  private lastRun(job: Job): number | undefined {
    const runs = [job.lastRun, this.runtime.history.lastStart(job.request.job)].filter((time) => time !== undefined);
    return runs.length > 0 ? Math.max(...runs) : undefined;
  }

  /** `due` is the latest occurrence owed, and `first` the earliest; however many there were, at most one runs. */
  private async fire(job: Job, due: number, first: number): Promise<void> {
    const { db, runner, queue } = this.runtime;
    const { job: key } = job.request;
    const now = this.runtime.now();
    const late = now - due > GRACE_MS;
    // Another machine may have run it, or a person may have.
    const ran = this.lastRun(job) ?? 0;
    if (ran >= due && (late || (ran <= now && !queue.holds(key)))) return void this.store.claim(key, due);

    const deferred = this.store.skips(key, 1)[0]?.at === iso(due);
    const missed =
      late && !job.catch_up && !deferred ? { reason: 'Missed while the engine was not running.' } : undefined;
    const gates = missed ?? this.launcher.obstacle(job) ?? (await this.launcher.gates(job));
    db.transaction(() => {
      // A gate takes time, in which the job may have been paused or started.
      const obstacle: Obstacle | undefined = 'reason' in gates ? gates : this.launcher.obstacle(job);
      // A one-time job has no next chance, so it waits instead.
      if (obstacle?.held && job.runAt !== undefined) return this.store.skip(key, due, `Waiting. ${obstacle.reason}`);
      if (!this.store.claim(key, due)) return;
      if (obstacle) return this.store.skip(key, due, obstacle.reason);
      if (first < due && !late) this.store.skip(key, first, 'Missed while the engine was not running.');
      runner.submit({ ...job.request, ...gates, trigger: late ? 'catch-up' : 'schedule', scheduledFor: iso(due) });
    });
  }
}
