import type { EventOf } from '../platform/bus.ts';
import { DAY, HOUR, iso } from '../platform/time.ts';
import type { Runtime } from '../runs/index.ts';
import { scopesOf } from '../runs/pauses.ts';
import { isAutomatic } from '../runs/request.ts';
import { settlesWithin } from '../sdk/waiting.ts';
import type { Fleet } from '../vault/fleet.ts';
import { isActive } from '../vault/schedule.ts';
import { Clock } from './clock.ts';
import { FileChanges } from './file-changes.ts';
import { FileTriggers } from './file-triggers.ts';
import { Followers } from './followers.ts';
import { GateMemory } from './gate-memory.ts';
import { claimHost, standbyReason, watchAgentFleet } from './host.ts';
import { JobStore } from './job-store.ts';
import { heartbeatJobs, occurrenceAfter, taskJobs, timingOf, type Job, type JobSource } from './jobs.ts';
import { Launcher } from './launcher.ts';

export { claimHost, standbyReason };
export type { Job };

/** Timers do not count time asleep, so the clock is looked at this often whatever is due. */
const LONGEST_SLEEP_MS = 30_000;
const TAKEOVER_SYNC_MS = 10_000;
const MAX_INACTIVE_OCCURRENCES = 2000;

/** Starts tasks, heartbeats and other features' jobs, on the one machine that is the vault's host. */
export class Scheduler {
  readonly store: JobStore;
  private readonly sources: JobSource[] = [taskJobs, heartbeatJobs];
  private readonly gates: GateMemory;
  private readonly launcher: Launcher;
  private readonly clock: Clock;
  private readonly triggers: FileTriggers;
  private readonly followers: Followers;
  private listed?: { fleet: Fleet; jobs: Map<string, Job> };
  private timer?: NodeJS.Timeout;
  private ticking: Promise<void> = Promise.resolve();
  private running = false;
  /** True from the first moment of `start`, and still while closing: runs end then too. */
  private serving = false;
  private standingBy = false;
  private claimed = false;
  private pruned = 0;
  private unwatch?: () => void;

  constructor(private readonly runtime: Runtime) {
    const files = new FileChanges(runtime);
    this.store = new JobStore(runtime);
    this.gates = new GateMemory(runtime);
    this.launcher = new Launcher(runtime, files, this.gates);
    this.clock = new Clock(runtime, this.store, this.launcher);
    this.triggers = new FileTriggers(runtime, { files, launcher: this.launcher, store: this.store }, () => this.wake());
    this.followers = new Followers(runtime, this.store, this.launcher);

    runtime.runner.holdFor = (request) => this.launcher.notNow(this.jobs.get(request.job ?? ''));

    const { bus } = runtime;
    bus.on('run.started', ({ run, request }) =>
      this.withJob(request.job, (job) => this.triggers.started(job, run.run_id)),
    );
    bus.on('run.event', (event) => this.triggers.note(event));
    bus.on('run.finished', (event) => this.finished(event));
    bus.on('pause.changed', ({ scope, paused }) => paused || this.store.forgetFailures(scope));
    for (const type of ['vault.changed', 'pause.changed', 'history.ready'] as const) bus.on(type, () => this.wake());
  }

  register(source: JobSource): void {
    this.sources.push(source);
  }

  get jobs(): Map<string, Job> {
    const { fleet } = this.runtime.vault;
    if (this.listed?.fleet !== fleet)
      this.listed = {
        fleet,
        jobs: new Map(this.sources.flatMap((source) => source(fleet)).map((job) => [job.request.job, job])),
      };
    return this.listed.jobs;
  }

  async start(): Promise<void> {
    this.serving = true;
    this.unwatch = watchAgentFleet(this.runtime);
    this.runtime.db.verify();
    this.claimIfFree();
    await this.runtime.recover();
    // Logs synced from another machine may show that an occurrence has run. A first build is not waited for.
    await settlesWithin(this.runtime.history.sync().catch(this.runtime.bus.report), 250);
    this.running = true;
    this.wake();
  }

  /** Does all that is due now. */
  tick(): Promise<void> {
    return (this.ticking = this.ticking.then(() => this.turn()).catch(this.runtime.bus.reportOnce));
  }

  /** Resolves when no trigger is in the middle of deciding. */
  async settled(): Promise<void> {
    await Promise.all([this.ticking, this.clock.settled(), this.triggers.settled()]);
  }

  /** When each job will next fire by the clock: null if it will not. A one-time job that is still owed keeps its time. */
  nextRuns(): Map<string, string | null> {
    const stored = this.store.states();
    const pauses = this.runtime.pauses.list().map((pause) => pause.scope);
    const now = this.runtime.now();
    const nextOf = (job: Job) => {
      const { agent, job: key } = job.request;
      if (
        !job.enabled ||
        !(job.schedule ?? job.runAt) ||
        scopesOf(agent, key).some((scope) => scope && pauses.includes(scope))
      )
        return undefined;
      const state = stored.get(key);
      // Whatever a recurring job is owed, its next time is the first from now, or from its cursor if the clock went back.
      let next = job.schedule
        ? occurrenceAfter(job, Math.max(now, state?.timing === timingOf(job) ? state.cursor : now))
        : this.clock.next(job, this.clock.stateOf(job, state));
      if (next !== undefined && next <= now && !job.catch_up) next = undefined;
      for (
        let tries = 0;
        job.schedule && next !== undefined && !isActive(job.active_hours, next, job.timezone);
        tries++
      ) {
        next = tries < MAX_INACTIVE_OCCURRENCES ? occurrenceAfter(job, next) : undefined;
      }
      return next;
    };
    return new Map(
      [...this.jobs]
        .map(([key, job]) => [key, nextOf(job)] as const)
        .map(([key, next]) => [key, next === undefined ? null : iso(next)]),
    );
  }

  async close(): Promise<void> {
    this.running = false;
    this.unwatch?.();
    clearTimeout(this.timer);
    this.launcher.close();
    this.triggers.close();
    await this.settled();
  }

  private wake(ms = 0): void {
    clearTimeout(this.timer);
    if (this.running) this.timer = setTimeout(() => void this.tick(), ms);
  }

  private async turn(): Promise<void> {
    const { runtime } = this;
    if (!this.running) return;
    this.wake(LONGEST_SLEEP_MS);
    await runtime.recover();
    this.claimIfFree();
    const stoodBy = this.standingBy;
    this.standingBy = Boolean(standbyReason(runtime));
    if (this.standingBy) return this.triggers.check([]);
    // Only its logs say what the last host has run.
    if (stoodBy) await settlesWithin(runtime.history.sync().catch(runtime.bus.report), TAKEOVER_SYNC_MS);
    this.tendQueue();
    await this.triggers.settled();
    const jobs = [...this.jobs.values()];
    const soonest = this.clock.tick(jobs);
    this.wake(Math.min(soonest - runtime.now(), LONGEST_SLEEP_MS));
    await Promise.all([this.followers.release(this.jobs), this.triggers.check(jobs)]);
    this.prune();
  }

  private claimIfFree(): void {
    try {
      if (!this.claimed && this.runtime.vault.fleet.host === undefined) claimHost(this.runtime);
      this.claimed = true;
    } catch (error) {
      this.runtime.bus.reportOnce(error);
    }
  }

  /** Takes on what an earlier process left queued, and cancels what is no longer wanted. */
  private tendQueue(): void {
    const { queue, runner } = this.runtime;
    for (const { id, request } of queue.adopt(false)) {
      runner.enter(id, request);
      if (request.trigger === 'agent') void runner.stop(id, 'The turn that asked for it has ended.');
    }
    runner.wake();
    for (const { id, request } of runner.queued()) {
      if (isAutomatic(request) && this.jobs.get(request.job ?? '')?.enabled === false)
        void runner.stop(id, 'It was disabled while it was queued.');
    }
  }

  private prune(): void {
    const { history, vault, bus } = this.runtime;
    const { settings, settingsErrors } = vault.fleet;
    const now = this.runtime.now();
    if (!settings.run_log_retention_days || settingsErrors.length > 0 || now - this.pruned < HOUR) return;
    this.pruned = now;
    history.prune(now - settings.run_log_retention_days * DAY).catch(bus.report);
  }

  private withJob(key: string | undefined, use: (job: Job) => void): void {
    const job = key && this.jobs.get(key);
    if (job) use(job);
  }

  private finished({ run, request }: EventOf<'run.finished'>): void {
    const { job: key } = request;
    if (!key) return;
    this.withJob(key, (job) => this.triggers.finished(job, run));
    if (run.status === 'success') {
      this.store.forgetFailures(key);
      this.gates.succeeded(request);
      if (this.serving && request.task)
        this.followers.owe(
          [...this.jobs.values()].filter((job) => job.enabled && job.after === request.task),
          run,
        );
    }
    // A usage limit has a pause of its own, and a run that hits its cap every time only burns money.
    const failed =
      ['failure', 'timeout', 'stopped'].includes(run.status) &&
      run.error_code !== 'usage_limit' &&
      !/budget of/.test(run.error ?? '');
    const limit = this.runtime.vault.fleet.settings.pause_after_failures;
    if (failed && isAutomatic(request) && limit > 0 && this.store.failed(key) >= limit) {
      const reason = `Paused after ${limit} failures in a row. The last: ${run.error}`;
      if (this.runtime.pauses.pause(key, reason))
        this.runtime.notices.post(
          `failing:${run.run_id}`,
          `${key}: ${reason} Once it is fixed, run \`flotilla resume ${key}\`.`,
        );
    }
    if (this.followers.waiting()) this.wake();
  }
}
