import type { LearningStore } from '../learnings/store.ts';
import { explain, Fault } from '../platform/errors.ts';
import { Secrets } from '../platform/secrets.ts';
import type { TurnContext } from '../runs/context.ts';
import type { Runtime } from '../runs/index.ts';
import type { SessionOptions } from '../sdk/index.ts';
import type { Problem } from '../vault/problem.ts';
import { Following } from './following.ts';
import { NOT_JOINED, URL_SECRET } from './secret.ts';
import type { Mirror } from './sharing/mirror.ts';
import type { Dispatcher } from './workers/dispatcher.ts';

declare module '../platform/bus.ts' {
  interface Events {
    /** The workers, the connection to Postgres or the shared learnings have changed. */
    'team.changed': object;
  }
}

const LOOK_EVERY_MS = 5000;

/** An engine's workers and shared learnings. It loads nothing unless a Postgres URL is set. */
export class Team {
  /** A vault's own secret puts its workers in another workspace than the machine's. */
  readonly workers: Following<Dispatcher>;
  readonly mirror: Following<Mirror>;
  private unusable?: string;
  /** Set in an engine that stays up. */
  private looking?: NodeJS.Timeout;

  constructor(
    private readonly runtime: Runtime,
    readonly store: () => Promise<LearningStore>,
  ) {
    const { env, turns, runner } = runtime;
    this.workers = new Following(new Secrets(runtime), async (workspace) => {
      const { Dispatcher } = await import('./workers/dispatcher.ts');
      return new Dispatcher(runtime, workspace);
    });
    this.mirror = new Following(new Secrets({ env }), async (workspace) => {
      const { Mirror } = await import('./sharing/mirror.ts');
      return new Mirror(runtime, workspace, await store(), () => this.sync());
    });
    runner.workersFull = (label, taken) => this.full(label, taken);
    turns.host((context, options) => {
      const { worker } = context.agent;
      return worker === undefined ? undefined : this.startOn(worker, context, options);
    });
  }

  start(): void {
    const { bus } = this.runtime;
    bus.on('learnings.changed', () => this.sync());
    bus.on('secrets.changed', () => {
      this.sync();
      if (this.workers.current) this.workers.get().catch(bus.report);
    });
    // `flotilla team join` and `leave` need no vault, so they cannot tell its engine.
    let joined = this.mirror.isSet;
    this.looking = setInterval(() => {
      try {
        if (joined === this.mirror.isSet) return;
        joined = !joined;
        bus.emit({ type: 'secrets.changed', name: URL_SECRET });
      } catch (error) {
        bus.reportOnce(error);
      }
    }, LOOK_EVERY_MS);
    this.sync();
  }

  /** Brings shared learnings up to date in the background, in an engine that stays up. */
  sync(): void {
    if (!this.looking) return;
    this.mirror
      .get()
      .then((mirror) => mirror?.sync())
      .catch(this.runtime.bus.report);
  }

  problems(): Problem[] {
    const { fleet } = this.runtime.vault;
    const remote = [...fleet.all('agent'), ...fleet.all('task')].filter(({ worker }) => worker);
    const warn = (file: string, message: string): Problem => ({ severity: 'warning', file, message });
    return remote.flatMap((item) => {
      const agent = 'env' in item ? item : fleet.find('agent', item.agent);
      return [
        ...(this.workers.isSet ? [] : [warn(item.file, `It needs a ${item.worker} worker. ${NOT_JOINED}`)]),
        ...(Object.keys(agent?.env ?? {}).length > 0
          ? [
              warn(
                item.file,
                "An agent's env is not sent to a worker. Set these variables where the worker is started.",
              ),
            ]
          : []),
      ];
    });
  }

  async findings() {
    if (!this.workers.isSet) return [];
    return (await import('./status.ts')).findings(this);
  }

  async close(): Promise<void> {
    clearInterval(this.looking);
    await Promise.all([this.workers.close(), this.mirror.close()]);
  }

  private full(label: string, taken: number): string | undefined {
    const { workers } = this;
    // With no URL the run starts, and fails with the reason.
    if (!workers.current && !workers.isSet) return undefined;
    const reason = workers.current ? workers.current.full(label, taken) : (this.unusable ?? 'Connecting to Postgres.');
    if (reason)
      workers.get().then(
        () => (this.unusable = undefined),
        (error: unknown) => (this.unusable = explain(error)),
      );
    return reason;
  }

  private async startOn(label: string, context: TurnContext, options: SessionOptions) {
    const dispatcher = await this.workers.get();
    if (!dispatcher) throw new Fault('unavailable', `This needs a ${label} worker. ${NOT_JOINED}`);
    return dispatcher.start(context, options, label);
  }
}
