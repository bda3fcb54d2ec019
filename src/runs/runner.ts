import { randomUUID } from 'node:crypto';
import { explain, Fault } from '../platform/errors.ts';
import { iso } from '../platform/time.ts';
import { OWNER_MARK } from '../sdk/index.ts';
import { recordOf, type RunLog } from '../vault/run-log.ts';
import type { RunRecord } from '../vault/schemas/run.ts';
import { PRIORITIES } from '../vault/schemas/task.ts';
import type { Agent } from '../vault/schemas/agent.ts';
import { agentFor, type TurnContext } from './context.ts';
import type { Core } from './core.ts';
import type { History } from './history.ts';
import { scopesOf, type Pauses } from './pauses.ts';
import type { Queue } from './queue.ts';
import { keptMessage } from './recovery.ts';
import { isAutomatic, type RunRequest } from './request.ts';
import { firstLog, Run, type RunBody } from './run.ts';
import type { Turns } from './turns.ts';

declare module '../platform/bus.ts' {
  interface Events {
    'run.queued': { run_id: string; request: RunRequest };
    /** Why it is not going on, or with no `reason`, that this no longer holds. */
    'run.held': { run_id: string; reason?: string };
    'run.started': { run: RunRecord; request: RunRequest };
    /** Emitted inside the transaction that ends the run, so what a listener stores is stored exactly once. */
    'run.finished': { run: RunRecord & { result: string }; request: RunRequest };
  }
}

export interface ActiveRun {
  run_id: string;
  agent: string;
  task?: string;
  source: string;
  /** `waiting`: for a person, another agent or a retry, and holding no place. */
  state: 'queued' | 'running' | 'waiting';
  since: string;
  /** What it waits for, if not just a free place or an answer. */
  held_by?: string;
  /** The label of the workers that it is for. */
  worker?: string;
}

interface Entry {
  id: string;
  request: RunRequest;
  queued: number;
  done: PromiseWithResolvers<RunLog>;
  parent?: TurnContext;
  run?: Run;
  /** Its log as it began. */
  claim?: RunLog;
  waits: number;
  /** Set while it has finished waiting and wants its place back. */
  resuming?: PromiseWithResolvers<undefined>;
  heldBy?: string;
  /** A run on a worker takes a place there, and none here. */
  worker?: string;
}

/** How often a held run looks again: a pause can expire, and another process can finish. */
const RECHECK_MS = 5000;

/** Starts queued runs by priority, within the concurrency limit, and never two of one job. */
export class Runner {
  /** Why the workers with a label cannot take another run, when they have `taken` of ours. */
  workersFull: (label: string, taken: number) => string | undefined = () => undefined;
  /** Why a run that starts by itself must go on waiting, beyond pauses and usage limits. The scheduler sets it. */
  holdFor?: (request: RunRequest) => string | undefined;
  private readonly entries = new Map<string, Entry>();
  private readonly bodies: ((run: Run) => RunBody | undefined)[] = [];
  private readonly winding = new Set<Promise<void>>();
  private recheck?: NodeJS.Timeout;
  private closed = false;

  constructor(
    private readonly core: Core,
    private readonly parts: { turns: Turns; history: History; queue: Queue; pauses: Pauses },
  ) {
    core.bus.on('pause.changed', () => this.wake());
    core.bus.on('vault.changed', () => this.wake());
    // Without its claim, a run could be joined by another of its job.
    core.db.onReset(() => {
      for (const { id, request, claim } of this.entries.values()) {
        parts.queue.add(id, request);
        if (claim) parts.queue.start(claim);
      }
    });
  }

  /** Lets a feature do some runs with its own code: `choose` gives the body for those, and nothing for the rest. */
  handle(choose: (run: Run) => RunBody | undefined): void {
    this.bodies.push(choose);
  }

  /** Queues a run on disk and gives its id. Throws if it cannot be promised. The process must have joined the owners. */
  submit(request: RunRequest, parent?: TurnContext): string {
    if (this.closed) throw new Fault('unavailable', 'The engine is shutting down.');
    const { queue, turns } = this.parts;
    const refusal = turns.refusal(this.agentOf(request) ?? this.core.vault.fleet.get('agent', request.agent));
    const canWait = isAutomatic(request) && refusal && 'code' in refusal && refusal.code === 'usage_limit';
    if (refusal && !canWait) throw refusal;
    const trouble = this.core.vault.whyUnwritable();
    if (trouble) throw new Fault('unavailable', `Nothing runs while no log can be written. ${trouble}`);
    if (request.job && queue.holds(request.job))
      throw new Fault('conflict', `${request.task ?? request.job} is already queued or running.`);
    const id = randomUUID();
    queue.add(id, request);
    this.enter(id, request, parent);
    return id;
  }

  /** Takes on a run that is in the queue already. */
  enter(id: string, request: RunRequest, parent?: TurnContext): void {
    this.entries.set(id, { id, request, parent, queued: this.core.now(), done: Promise.withResolvers(), waits: 0 });
    this.core.bus.emit({ type: 'run.queued', run_id: id, request });
    this.wake();
  }

  /** The finished log of a run that is not over yet. */
  finished(id: string): Promise<RunLog> | undefined {
    return this.entries.get(id)?.done.promise;
  }

  /** The log so far of a run that has started. */
  live(id: string): Promise<RunLog> | undefined {
    return this.entries.get(id)?.run?.masked();
  }

  active(): ActiveRun[] {
    return [...this.entries.values()].map(
      ({ id, request: { agent, task, source }, run, queued, heldBy, ...entry }) => ({
        run_id: id,
        agent,
        task,
        source,
        state: !run ? 'queued' : entry.waits > 0 || entry.resuming ? 'waiting' : 'running',
        since: run?.log.started ?? iso(queued),
        held_by: heldBy,
        worker: entry.worker,
      }),
    );
  }

  /** The runs that have not started. */
  queued(): { id: string; request: RunRequest }[] {
    return [...this.entries.values()].filter(({ run }) => !run);
  }

  /** A run that is still queued gets a log too. */
  stop(id: string, reason = 'Stopped on request.'): Promise<RunLog> {
    const entry = this.entries.get(id);
    if (!entry) throw new Fault('not_found', `No run "${id}" is queued or running.`);
    if (entry.run) entry.run.stop('cancelled', reason);
    else this.begin(entry, firstLog(this.core, id, entry.request), reason);
    return entry.done.promise;
  }

  /** Interrupts what is running. What is queued stays on disk for the next engine. */
  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.recheck);
    for (const { run, done } of this.entries.values()) {
      run?.stop('interrupted', 'The engine was shut down.');
      if (run) continue;
      done.promise.catch(() => undefined);
      done.reject(new Fault('unavailable', 'The engine stopped before the run started. It stays queued.'));
    }
    await Promise.all(this.winding);
    if (this.entries.size > 0) this.parts.queue.abandon(OWNER_MARK);
  }

  /** Later, so that the transaction that queued a run has committed before it starts. */
  wake(): void {
    if (this.entries.size > 0) queueMicrotask(() => this.pump());
  }

  private pump(): void {
    clearTimeout(this.recheck);
    if (this.closed) return;
    const entries = [...this.entries.values()];
    const taken = new Map<string | undefined, number>();
    const take = ({ worker }: Entry) => taken.set(worker, (taken.get(worker) ?? 0) + 1);
    for (const entry of entries) if (entry.run && entry.waits === 0 && !entry.resuming) take(entry);
    // Work that someone is in the middle of comes before new work.
    const rank = (entry: Entry) =>
      entry.resuming || entry.parent ? PRIORITIES.length : PRIORITIES.indexOf(entry.request.priority ?? 'medium');
    for (const entry of entries.filter(({ run, resuming }) => !run || resuming).sort((a, b) => rank(b) - rank(a))) {
      if (!entry.run) entry.worker = this.agentOf(entry.request)?.worker;
      const places = taken.get(entry.worker) ?? 0;
      const full = !entry.worker && places >= this.core.vault.fleet.settings.max_concurrent_runs;
      if (!full && this.tryToStart(entry, places)) take(entry);
    }
    if (entries.some((entry) => entry.heldBy && !entry.run)) this.recheck = setTimeout(() => this.pump(), RECHECK_MS);
  }

  private agentOf({ agent: name, task: id }: RunRequest): Agent | undefined {
    const { fleet } = this.core.vault;
    const task = id === undefined ? undefined : fleet.find('task', id);
    const agent = fleet.find('agent', task?.agent ?? name);
    return agent && agentFor(agent, task);
  }

  private tryToStart(entry: Entry, taken: number): boolean {
    const { request, resuming, worker } = entry;
    if (resuming) {
      entry.resuming = undefined;
      resuming.resolve(undefined);
      return true;
    }
    const { pauses, turns, queue } = this.parts;
    const log = firstLog(this.core, entry.id, request);
    let reason;
    try {
      const agent = this.agentOf(request);
      const limited = agent && !turns.availableAdapter(agent) ? 'Its CLI is at its usage limit.' : undefined;
      reason = isAutomatic(request)
        ? (pauses.on(...scopesOf(request.agent, request.job))?.reason ?? limited ?? this.holdFor?.(request))
        : undefined;
      reason ??= worker && this.workersFull(worker, taken);
      reason ??= queue.start(log) ? undefined : 'Its previous run is still going.';
      if (reason && !queue.has(entry.id)) return this.drop(entry);
    } catch (error) {
      reason = explain(error);
    }
    this.hold(entry, reason);
    if (!reason) this.begin(entry, log);
    return !reason;
  }

  /** For a run whose transaction was undone, as by a full disk. Its trigger is then still owed. */
  private drop({ id, done }: Entry): false {
    this.entries.delete(id);
    done.promise.catch(() => undefined);
    done.reject(new Fault('unavailable', 'The run could not be queued. Check that the disk has space.'));
    return false;
  }

  private hold(entry: Entry, reason: string | undefined): void {
    if (entry.heldBy === reason) return;
    entry.heldBy = reason;
    this.core.bus.emit({ type: 'run.held', run_id: entry.id, reason });
  }

  private begin(entry: Entry, log: RunLog, cancelledFor?: string): void {
    const { bus } = this.core;
    entry.claim = { ...log };
    const run = (entry.run = new Run(this.core, this.parts, entry.request, log, {
      parent: entry.parent,
      wait: (waiting, why) => this.standAside(entry, waiting, why),
    }));
    if (cancelledFor) run.stop('cancelled', cancelledFor);
    else bus.emit({ type: 'run.started', run: recordOf(log), request: entry.request });
    const winding = this.see(entry, run)
      .catch(bus.report)
      .finally(() => this.winding.delete(winding));
    this.winding.add(winding);
  }

  private async see(entry: Entry, run: Run): Promise<void> {
    const { queue } = this.parts;
    const { id, request } = entry;
    await run.execute(() => this.bodies.map((choose) => choose(run)).find(Boolean));
    const saved = await run.save().catch((error: unknown) => this.core.bus.reportOnce(keptMessage(id, error)));
    const log =
      saved ??
      (await run
        .masked()
        .catch(() => ({ ...firstLog(this.core, id, request), status: 'failure' as const, file: run.log.file })));
    this.entries.delete(id);
    entry.done.resolve(log);
    this.wake();
    this.core.db.transaction(() => {
      // The vault cannot be written. The result stays with the claim, and recovery writes it when it can.
      if (!saved) return queue.release(log);
      queue.remove(id);
      this.core.bus.emit({ type: 'run.finished', run: { ...recordOf(log), result: log.result }, request });
      // Nothing was done, so the work is still owed once the limit lifts.
      if (log.error_code === 'usage_limit' && isAutomatic(request) && !run.recorder.acted) this.requeue(request);
    });
    await run.closed();
  }

  private requeue(request: RunRequest): void {
    const id = randomUUID();
    this.parts.queue.add(id, request);
    this.enter(id, request);
  }

  private async standAside<T>(entry: Entry, waiting: Promise<T>, why?: string): Promise<T> {
    entry.waits++;
    this.hold(entry, why);
    this.wake();
    try {
      return await waiting;
    } finally {
      this.hold(entry, undefined);
      const signal = entry.run?.signal;
      if (--entry.waits === 0 && signal && !signal.aborted) {
        const place = (entry.resuming ??= Promise.withResolvers());
        signal.addEventListener('abort', () => place.resolve(undefined), { once: true });
        this.wake();
        await place.promise;
      }
    }
  }
}
