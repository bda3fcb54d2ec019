import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '../../platform/errors.ts';
import type { TurnContext } from '../../runs/context.ts';
import type { Runtime } from '../../runs/index.ts';
import type { TurnSession } from '../../runs/turns.ts';
import { settlesWithin } from '../../sdk/waiting.ts';
import type { SessionOptions } from '../../sdk/index.ts';
import { coalesced, repeated } from '../coalesce.ts';
import { TICK_MS, type Workspace } from '../database/workspace.ts';
import { SessionQueue } from './queue.ts';
import { RemoteSession } from './remote-session.ts';
import { listWorkers, type WorkerInfo } from './roster.ts';
import { specOf } from './spec.ts';
import { Switchboard } from './switchboard.ts';

/** A start that takes longer than this is waiting for something. */
const USUAL_START_MS = 5000;

const noWorker = (label: string) =>
  `No worker with the label ${label} is online. Start one with \`flotilla worker --label ${label}\`.`;

/** An engine's way to its workers. */
export class Dispatcher {
  private workers?: WorkerInfo[];
  private readonly queue: SessionQueue;
  private readonly switchboard: Switchboard;
  private readonly sessions = new Set<RemoteSession>();
  /** Sessions that are over, until the database has been told. */
  private readonly ended = new Set<string>();
  private readonly withdraw = coalesced(async () => {
    for (const id of this.ended) await this.queue.withdraw(id).then(() => this.ended.delete(id));
  });
  private readonly tidy = repeated(this.withdraw);

  /** The workers, read afresh. */
  readonly list = coalesced(async () => {
    const gist = () => JSON.stringify(this.workers?.map((worker) => ({ ...worker, seen: undefined })));
    const before = gist();
    const workers = (this.workers = await listWorkers(this.workspace));
    if (gist() !== before) this.changed();
    return workers;
  });

  constructor(
    private readonly runtime: Runtime,
    readonly workspace: Workspace,
  ) {
    this.queue = new SessionQueue(workspace);
    this.switchboard = new Switchboard(workspace, 'engine');
    const look = repeated(this.list);
    workspace.on('tick', look).on('tick', this.tidy);
    workspace.on('news', (topic) => topic === 'workers' && look()).on('status', () => this.changed());
    workspace.watch();
  }

  /** Why a run must stay in the engine's own queue, where it survives a restart and keeps its priority. */
  full(label: string, taken: number): string | undefined {
    if (this.workspace.trouble) return this.workspace.trouble;
    if (!this.workers) return 'Connecting to Postgres.';
    const slots = this.slots(label);
    return slots === 0 ? noWorker(label) : taken >= slots ? `Waiting for a free ${label} worker.` : undefined;
  }

  async start(context: TurnContext, options: SessionOptions, label: string): Promise<TurnSession> {
    const { vault, turns } = this.runtime;
    // Someone is waiting for a chat's answer, and is better told.
    if (!context.runId && this.slots(label, await this.list()) === 0) throw new Fault('unavailable', noWorker(label));
    const secrets = () => turns.secrets(context.agent);
    const spec = await specOf(vault, context.agent, options, secrets());
    const id = randomUUID();
    const session: RemoteSession = new RemoteSession(options, {
      secrets,
      flush: this.switchboard.flush,
      withdraw: () =>
        void offering.then(() => {
          this.sessions.delete(session);
          this.switchboard.unplug(id);
          this.ended.add(id);
          this.tidy();
        }),
    });
    this.sessions.add(session);
    const offering = this.offer(label, id, session);
    const opening = session.open(spec);
    try {
      const soon = await settlesWithin(opening, USUAL_START_MS);
      await (soon ? opening : context.wait(opening, `Waiting for a ${label} worker to take it.`));
      return session;
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    for (const { line } of this.sessions) line.cut('was in a workspace that this engine has left');
    // If the database is away, the workers notice our silence.
    await new Promise(setImmediate);
    await settlesWithin(this.withdraw(), TICK_MS);
    await this.workspace.close();
  }

  private async offer(label: string, id: string, session: RemoteSession): Promise<void> {
    while (!session.closed) {
      try {
        await this.queue.offer(label, id);
        return this.switchboard.plug(id, session.line);
      } catch {
        await sleep(TICK_MS);
      }
    }
  }

  private slots(label: string, workers = this.workers ?? []): number {
    return workers.reduce((sum, { online, labels, slots }) => sum + (online && labels.includes(label) ? slots : 0), 0);
  }

  private changed(): void {
    this.runtime.runner.wake();
    this.runtime.bus.emit({ type: 'team.changed' });
  }
}
