import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { VERSION } from '../../platform/package.ts';
import { secretsIn } from '../../platform/redact.ts';
import { knownSecrets } from '../../platform/secrets.ts';
import { Database } from '../../platform/sqlite.ts';
import { makePrivateFolder, stateHome, type Env } from '../../platform/state.ts';
import { Owners } from '../../runs/owners.ts';
import { settlesWithin } from '../../sdk/waiting.ts';
import { Spare, startSession, type TurnResult } from '../../sdk/index.ts';
import { coalesced, repeated } from '../coalesce.ts';
import { TICK_MS, type Workspace } from '../database/workspace.ts';
import { confine, placeFiles, type Confines } from './confine.ts';
import { HostedSession } from './hosted-session.ts';
import { SessionQueue } from './queue.ts';
import { forget, report } from './roster.ts';
import { Switchboard } from './switchboard.ts';

export interface WorkerSettings extends Confines {
  name: string;
  labels: string[];
  slots: number;
  /** How long it or an engine may go unheard before the other gives their session up. */
  graceSeconds: number;
}

export type WorkerEvent =
  | { type: 'started'; backend: string; cwd?: string }
  | { type: 'refused'; error: unknown }
  | { type: 'done'; result: TurnResult };

/** Takes sessions with its labels from the workspace's queue, and runs them on this machine's CLIs. */
export class Worker {
  private readonly id = randomUUID();
  private readonly sessions = new Map<string, HostedSession>();
  /** Given up, and still ours in the database until their engine deletes them. */
  private dropped = new Set<string>();
  private readonly closing = new Set<Promise<void>>();
  private readonly queue: SessionQueue;
  private readonly switchboard: Switchboard;
  private readonly db: Database;
  private readonly owners: Owners;
  private readonly spare = new Spare();
  private readonly idle = Promise.withResolvers<undefined>();
  private stopping = false;
  private left = false;
  private told = '';
  private readonly reportNow = coalesced(() => this.report());
  private readonly beat = repeated(async () => this.left || this.reportNow());
  private readonly takeNow = coalesced(() => this.claim());
  private readonly take = repeated(this.takeNow);

  constructor(
    private readonly workspace: Workspace,
    private readonly settings: WorkerSettings,
    private readonly env: Env,
    private readonly tell: (event: WorkerEvent) => void,
  ) {
    this.queue = new SessionQueue(workspace);
    this.switchboard = new Switchboard(workspace, 'worker');
    this.db = new Database(() => join(makePrivateFolder(stateHome(env)), 'worker.db'), { durable: true });
    this.owners = new Owners({ db: this.db });
  }

  /** Rejects if the workspace cannot be used now. Later outages are waited out. */
  async start(): Promise<void> {
    await this.owners.join();
    await this.owners.bury(() => undefined);
    await Promise.all([this.queue.sweep(), forget(this.workspace, { ...this.settings, id: this.id })]);
    await this.takeNow();
    await this.reportNow();
    this.workspace.on('tick', this.beat).on('tick', this.take);
    this.workspace.on('news', (topic) => topic === 'jobs' && this.take()).watch();
  }

  /** Takes no more, and resolves once no turn is going. */
  async drain(): Promise<void> {
    this.stopping = true;
    await this.takeNow().catch(() => undefined);
    this.changed();
    await this.idle.promise;
  }

  /** Interrupts what is still going. It waits for the database to have every result, unless `impatient` settles. */
  async close(impatient: Promise<unknown>): Promise<void> {
    this.stopping = true;
    await Promise.all([...this.sessions.values()].map((session) => session.close()));
    for (const { line } of this.sessions.values()) line.tell('lost', 'was stopped');
    await Promise.all([...this.closing, this.spare.close()]);
    const stored = Promise.withResolvers<undefined>();
    const store = () => void this.switchboard.drain().then(() => stored.resolve(undefined), String);
    this.workspace.on('tick', store);
    store();
    await Promise.race([stored.promise, impatient.then(() => settlesWithin(stored.promise, TICK_MS))]);
    this.left = true;
    const leaving = this.reportNow().then(() => forget(this.workspace, { ...this.settings, id: this.id }));
    await settlesWithin(
      leaving.then(() => this.workspace.announce('workers')),
      TICK_MS,
    );
    this.db.close();
  }

  private count(state: 'busy' | 'working'): number {
    return [...this.sessions.values()].filter((session) => session[state]).length;
  }

  private async claim(): Promise<void> {
    const { labels, slots, graceSeconds } = this.settings;
    for (let found = true; found;) {
      found = false;
      for (const label of labels) {
        await this.adopt();
        if (this.stopping || this.count('busy') >= slots) return;
        if (await this.queue.claim(label, this.id, graceSeconds)) found = true;
      }
    }
  }

  private async adopt(): Promise<void> {
    const ours = await this.queue.claimedBy(this.id);
    for (const id of ours) if (!this.sessions.has(id) && !this.dropped.has(id)) this.host(id);
    this.dropped = new Set(ours.filter((id) => this.dropped.has(id)));
  }

  private host(id: string): void {
    const { settings, env, spare } = this;
    const session: HostedSession = new HostedSession({
      name: settings.name,
      secrets: () => [...secretsIn(env), ...knownSecrets(env)],
      flush: this.switchboard.flush,
      changed: () => this.changed(),
      done: this.tell,
      ended: (reason) => this.drop(id, session, reason),
      start: async (spec, hooks) => {
        try {
          const options = confine(spec, settings, env);
          placeFiles(spec, settings);
          const started = await startSession({ ...options, ...hooks, spare });
          this.owners.track(started.process);
          this.tell({ type: 'started', backend: options.backend, cwd: options.cwd });
          return started;
        } catch (error) {
          this.tell({ type: 'refused', error });
          throw error;
        }
      },
    });
    this.sessions.set(id, session);
    this.switchboard.plug(id, session.line);
    this.switchboard.poll();
    this.changed();
  }

  private drop(id: string, session: HostedSession, reason: string): void {
    // An engine that only slept reads this when it wakes.
    session.line.tell('lost', `gave up, because the engine ${reason}`);
    this.sessions.delete(id);
    this.dropped.add(id);
    this.switchboard.unplug(id);
    const closing = session.close().finally(() => this.closing.delete(closing));
    this.closing.add(closing);
    this.changed();
  }

  private changed(): void {
    this.beat();
    if (!this.stopping) this.take();
    else if (this.count('working') === 0) this.idle.resolve(undefined);
  }

  private async report(): Promise<void> {
    const { name, labels, maxMode: mode, slots } = this.settings;
    const load = { slots: this.stopping ? 0 : slots, running: this.count('working') };
    await report(this.workspace, { id: this.id, name, labels, mode, version: VERSION, ...load });
    if (this.told === JSON.stringify(load)) return;
    this.told = JSON.stringify(load);
    await this.workspace.announce('workers');
  }
}
