import * as z from 'zod';
import {
  AgentError,
  type AgentEvent,
  type Session,
  type SessionOptions,
  type Tool,
  type ToolContext,
  type Usage,
} from '../../sdk/index.ts';
import { Line } from './line.ts';
import { specSchema, type EngineMethods, type SessionFacts, type Spec, type WorkerMethods } from './protocol.ts';

export interface SessionHost {
  name: string;
  secrets(): string[];
  flush(): void;
  start(spec: Spec, hooks: Pick<SessionOptions, 'tools' | 'onRequest' | 'signal'>): Promise<Session>;
  /** `busy` or `working` may have changed. */
  changed(): void;
  /** The engine has let go, or is gone. */
  ended(reason: string): void;
  done(event: Extract<AgentEvent, { type: 'done' }>): void;
}

/** The worker's end of a session. */
export class HostedSession {
  readonly line: Line<WorkerMethods, EngineMethods>;
  /** From its claim to the end of its first turn, and during each later one. */
  working = true;
  private readonly abort = new AbortController();
  private starting?: Promise<Session>;
  private turn?: Promise<void>;
  private toolContext?: ToolContext;
  private readonly waits: PromiseWithResolvers<undefined>[] = [];
  private asking = 0;
  private stopped?: { error: AgentError };

  constructor(private readonly host: SessionHost) {
    const methods: WorkerMethods = {
      open: (spec) => this.open(spec),
      turn: (input) => (this.turn = this.run(input)),
      steer: async ({ text, images }) => (await this.session()).steer(text, { images }),
      interrupt: async () => (await this.session()).interrupt(),
      ask: async (request) => (await this.toolContext?.ask(request)) ?? { allow: false },
      waiting: (on) => this.setWaiting(on),
    };
    this.line = new Line(methods, {
      secrets: () => host.secrets(),
      flush: () => host.flush(),
      onCut(reason) {
        host.ended(reason);
        return new Error(`The engine ${reason}.`);
      },
    });
  }

  /** Whether it takes a slot. As on the engine, one that waits for a person or another agent does not. */
  get busy(): boolean {
    return this.working && this.asking + this.waits.length === 0;
  }

  /** Ends the CLI and all that it started. */
  async close(): Promise<void> {
    this.abort.abort();
    await Promise.allSettled([this.starting?.then((session) => session.close()), this.turn]);
  }

  private session(): Promise<Session> {
    return this.starting ?? Promise.reject(new AgentError('config', 'The session is not open.'));
  }

  private async open(given: unknown): Promise<SessionFacts> {
    const parsed = specSchema.safeParse(given);
    if (!parsed.success) throw new AgentError('config', `The worker refused the run. ${z.prettifyError(parsed.error)}`);
    this.starting ??= this.host.start(parsed.data, {
      signal: this.abort.signal,
      tools: parsed.data.tools.map((tool, at) => this.relayed(tool, at)),
      onRequest: (request) => {
        this.asking++;
        this.host.changed();
        return this.line.call('request', request).finally(() => this.asking--);
      },
    });
    return this.factsOf(await this.starting);
  }

  private relayed(described: Spec['tools'][number], at: number): Tool {
    return {
      ...described,
      run: (input, context) => {
        this.toolContext = context;
        return this.line.call('tool', { at, input });
      },
    };
  }

  private async run({ text, images, limits, allowanceUsd }: Parameters<WorkerMethods['turn']>[0]): Promise<void> {
    const session = await this.session();
    const bounds = { limits, guard: (usage: Usage) => this.guard(session, usage, allowanceUsd ?? Infinity) };
    const turn = text === undefined ? session.compact(bounds) : session.send(text, { ...bounds, images });
    this.working = true;
    this.stopped = undefined;
    this.host.changed();
    for await (const event of turn) {
      if (event.type !== 'done') this.line.tell('event', { event });
      else this.finish(session, event);
    }
  }

  private finish(session: Session, event: Extract<AgentEvent, { type: 'done' }>): void {
    if (event.result.status === 'interrupted' && this.stopped)
      event.result = { ...event.result, status: 'failed', ...this.stopped };
    // A turn that we cut short is explained by `lost`.
    const cutShort = this.abort.signal.aborted && event.result.status !== 'completed';
    if (!cutShort) this.line.tell('event', { event, facts: this.factsOf(session) });
    this.working = false;
    this.host.done(event);
    this.host.changed();
  }

  /** The allowance holds with no connection. The engine's answer comes later, and knows what others spent meanwhile. */
  private guard(session: Session, usage: Usage, allowanceUsd: number): AgentError | undefined {
    if ((usage.costUsd ?? 0) >= allowanceUsd - 1e-9)
      return new AgentError('budget', `Reached the $${allowanceUsd.toFixed(2)} that was left to spend.`, {
        limit: 'usd',
      });
    this.line
      .call('guard', usage)
      .then((error) => {
        this.stopped ??= error && { error };
        return error && session.interrupt();
      })
      .catch(() => undefined);
    return undefined;
  }

  private setWaiting(on: boolean): void {
    if (on) {
      const wait = Promise.withResolvers<undefined>();
      this.waits.push(wait);
      void this.toolContext?.wait(wait.promise);
    } else this.waits.pop()?.resolve(undefined);
    this.host.changed();
  }

  private factsOf({ id, model, auth, closed }: Session): SessionFacts {
    return { id, model, auth, closed, worker: this.host.name };
  }
}
