import { setMaxListeners } from 'node:events';
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { explain } from '../platform/errors.ts';
import { iso, MINUTE } from '../platform/time.ts';
import type { Runtime } from '../runs/index.ts';
import { Failure, type Incoming, type Listener } from './adapter.ts';
import { CATCH_UP_MS, type Inbox } from './inbox.ts';
import { openAdapter } from './platforms.ts';
import { backoffMs, Sender } from './sender.ts';

export interface LinkState {
  status: 'connecting' | 'connected' | 'reconnecting' | 'needs-auth' | 'stopped';
  /** What is wrong, with its fix. */
  detail?: string;
  bot?: string;
  since: string;
}

/** What is done with what a link hears. */
export interface Receiver extends Pick<Listener, 'command' | 'press'> {
  message(message: Incoming): void;
}

/** Covers Slack's late retries, and a clock that is a little off. */
const OVERLAP_MS = 10 * MINUTE;
/** A connection that lasted this long was a good one, so the delay starts again from the shortest. */
const STEADY_MS = 30_000;

/** A fault on this side, such as a full disk, must not be taken for the platform's. */
function storing(work: () => void): void {
  try {
    work();
  } catch (error) {
    throw new Failure('later', `Messages cannot be stored, so they wait. ${explain(error)}`);
  }
}

/** Keeps one channel connected, and makes up for the time that it was not. */
export class Link {
  state: LinkState;
  private current?: Sender;
  private abort = new AbortController();
  private running: Promise<void> = Promise.resolve();
  private failures = 0;

  constructor(
    private readonly core: Runtime,
    private readonly inbox: Inbox,
    readonly name: string,
    private readonly receiver: Receiver,
  ) {
    this.state = { status: 'stopped', since: iso(core.now()) };
  }

  /** Only while it is connected. */
  get sender(): Sender | undefined {
    return this.state.status === 'connected' ? this.current : undefined;
  }

  /** Aborted when it is stopped or started again. */
  get signal(): AbortSignal {
    return this.abort.signal;
  }

  start(): void {
    this.abort.abort();
    const { signal } = (this.abort = new AbortController());
    this.failures = 0;
    this.set({ status: 'connecting' });
    this.running = this.running.then(() => this.keep(signal)).catch(this.core.bus.report);
  }

  stop(): Promise<void> {
    this.abort.abort();
    this.set({ status: 'stopped' });
    return this.running;
  }

  /** Trying a bad token again would only get this address banned. */
  refuse({ message }: Failure): void {
    this.abort.abort();
    this.set({ status: 'needs-auth', detail: message });
    if (this.inbox.cursor(this.name))
      this.core.notices.post(
        `channel:${this.name}:${this.state.since.slice(0, 10)}`,
        `${this.name} has stopped. ${message}`,
      );
  }

  private set(state: Omit<LinkState, 'since'>): void {
    const since = state.status === this.state.status ? this.state.since : iso(this.core.now());
    this.state = { bot: this.state.bot, ...state, since };
    this.core.bus.emit({ type: 'channels.changed', channel: this.name });
  }

  private async keep(signal: AbortSignal): Promise<void> {
    let sender: Sender | undefined;
    while (!signal.aborted) {
      const began = performance.now();
      const connection = new AbortController();
      // Each waiting chat and each request listens.
      setMaxListeners(0, signal, connection.signal);
      const end = () => connection.abort();
      signal.addEventListener('abort', end);
      let failure = new Failure('later', 'The connection was closed.');
      try {
        const { vault, env } = this.core;
        sender ??= new Sender(await openAdapter(this.core, vault.fleet.get('channel', this.name)), env);
        this.current = sender;
        await sender.adapter.listen(this.listener(sender, connection.signal), connection.signal);
      } catch (error) {
        // With no adapter yet, it is the secret that is missing, or locked away for now.
        failure = sender?.failure(error) ?? (error instanceof Failure ? error : new Failure('later', explain(error)));
      }
      end();
      signal.removeEventListener('abort', end);
      if (signal.aborted) return;
      if (failure.kind === 'auth') return this.refuse(failure);
      if (this.sender && performance.now() - began > STEADY_MS) this.failures = 0;
      this.set({ status: 'reconnecting', detail: failure.message });
      await sleep(Math.max(failure.retryMs ?? 0, backoffMs(this.failures++)), undefined, { signal }).catch(
        () => undefined,
      );
    }
  }

  private listener(sender: Sender, signal: AbortSignal): Listener {
    const { receiver } = this;
    // New messages wait for the missed ones, so that a conversation keeps its order.
    const caughtUp = Promise.withResolvers<void>();
    signal.addEventListener('abort', () => caughtUp.resolve());
    const take = async (message: Incoming) => {
      await caughtUp.promise;
      signal.throwIfAborted();
      storing(() => receiver.message(message));
      this.failures = 0;
    };
    return {
      command: (message) => receiver.command(message),
      press: (message) => receiver.press(message),
      message: take,
      connected: async (bot, missed, rest) => {
        const [since, now] = [this.missedSince(), this.core.now()];
        let detail: string | undefined;
        const messages = await (since === undefined ? undefined : missed?.(since))?.catch((error: unknown) => {
          const failure = sender.failure(error);
          if (failure.kind !== 'refused') throw failure;
          detail = `Messages sent while it was away cannot be read. ${failure.message}`;
        });
        signal.throwIfAborted();
        const unfinished = rest && messages && since !== undefined;
        storing(() =>
          this.core.db.transaction(() => {
            for (const message of (messages ?? []).toSorted((a, b) => a.at - b.at)) receiver.message(message);
            this.inbox.heard(this.name, now);
            if (unfinished) this.inbox.owe(this.name, since);
          }),
        );
        this.set({ status: 'connected', bot, detail });
        caughtUp.resolve();
        if (!unfinished) return;
        try {
          await rest(since, take);
          if (!signal.aborted) this.inbox.owe(this.name, null);
        } catch {
          // It stays owed, so the next connection looks as far back. That is no reason to end this one.
        }
      },
    };
  }

  /** Nothing from before the first connection is answered, or from before another machine handed the vault over. */
  private missedSince(): number | undefined {
    const cursor = this.inbox.cursor(this.name);
    const handedOver = statSync(this.core.vault.path('host.md'), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (!cursor) return undefined;
    return Math.max(cursor.owed ?? cursor.heard - OVERLAP_MS, cursor.began, handedOver, this.core.now() - CATCH_UP_MS);
  }
}
