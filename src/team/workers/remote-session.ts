import { setMaxListeners } from 'node:events';
import { WorkerLost, type Bounds, type TurnSession } from '../../runs/turns.ts';
import { settlesWithin, unlessAborted } from '../../sdk/waiting.ts';
import type { AgentEvent, Image, SessionOptions, Tool, Turn, TurnResult, Usage } from '../../sdk/index.ts';
import { asAgentError } from '../../sdk/errors.ts';
import { NO_USAGE } from '../../sdk/meter.ts';
import { callTool } from '../../sdk/tools.ts';
import { TurnStream } from '../../sdk/turn.ts';
import { Line } from './line.ts';
import type { EngineMethods, SessionFacts, Spec, WorkerMethods } from './protocol.ts';

/** How long Stop waits for the worker's word. After that the session is withdrawn, which stops it once it hears. */
const STOP_WAIT_MS = 8000;

interface Current {
  stream: TurnStream;
  abort: AbortController;
  guard: Bounds['guard'];
  usage: Usage;
}

/** The engine's end of a session on a worker. Its tools, approvals and budgets stay here. */
export class RemoteSession implements TurnSession {
  readonly line: Line<EngineMethods, WorkerMethods>;
  private facts: SessionFacts = { id: '', model: '', auth: 'none', closed: false, worker: '' };
  private current?: Current;

  constructor(
    private readonly options: SessionOptions,
    private readonly host: { secrets(): string[]; flush(): void; withdraw(): void },
  ) {
    const methods: EngineMethods = {
      event: ({ event, facts }) => this.record(event, facts),
      tool: ({ at, input }) => this.runTool(options.tools?.[at], input),
      request: async (request) => (await options.onRequest?.(request, this.signal)) ?? { allow: false },
      guard: (usage) => this.current?.guard?.(usage),
      lost: (reason) => this.line.cut(reason),
    };
    this.line = new Line(methods, { ...host, onCut: (reason) => this.onCut(reason) });
  }

  get id() {
    return this.facts.id;
  }
  get backend() {
    return this.options.backend;
  }
  get model() {
    return this.facts.model;
  }
  get auth() {
    return this.facts.auth;
  }
  get closed() {
    return this.facts.closed;
  }
  get worker() {
    return this.facts.worker;
  }

  /** Resolves once a worker has started the CLI. It has not been told the prompt yet. */
  async open(spec: Spec): Promise<void> {
    const opening = this.line.call('open', spec);
    this.facts = await (this.options.signal ? unlessAborted(opening, this.options.signal) : opening);
  }

  send(text: string, bounds: Bounds & { images?: Image[] }): Turn {
    return this.begin({ text, ...bounds });
  }

  compact(bounds: Bounds): Turn {
    return this.begin(bounds);
  }

  async steer(text: string, { images }: { images?: Image[] } = {}): Promise<boolean> {
    return this.current !== undefined && this.line.call('steer', { text, images }).catch(() => false);
  }

  async interrupt(): Promise<void> {
    const { current } = this;
    if (!current) return;
    current.abort.abort();
    this.line.tell('interrupt');
    if (await settlesWithin(Promise.resolve(current.stream), STOP_WAIT_MS)) return;
    this.end({ status: 'interrupted' });
    await this.close();
  }

  async close(): Promise<void> {
    await this.interrupt();
    this.line.cut('was let go');
  }

  private get signal(): AbortSignal {
    return this.current?.abort.signal ?? AbortSignal.abort();
  }

  private begin({ guard, ...input }: Bounds & { text?: string; images?: Image[] }): Turn {
    const current = (this.current = { stream: new TurnStream(), abort: new AbortController(), guard, usage: NO_USAGE });
    setMaxListeners(0, current.abort.signal);
    this.line.call('turn', input).catch((error) => this.end({ status: 'failed', error: asAgentError(error) }));
    return current.stream;
  }

  private record(event: AgentEvent, facts = this.facts): void {
    const { current } = this;
    if (!current) return;
    this.facts = facts;
    if (event.type === 'usage') current.usage = event.usage;
    if (event.type === 'done') {
      this.current = undefined;
      current.abort.abort();
      // The worker knew only an amount. Here is the budget's name, and its notice.
      const { result } = event;
      if (result.error?.limit === 'usd') result.error = current.guard?.(result.usage) ?? result.error;
    }
    current.stream.push(event);
  }

  /** Ends the turn without the worker's word, counting what it is known to have spent. */
  private end(outcome: Pick<TurnResult, 'status' | 'error'>): void {
    const result = { text: '', usage: this.current?.usage ?? NO_USAGE, model: this.model, ...outcome };
    this.record({ type: 'done', result: result as TurnResult });
  }

  private async runTool(tool: Tool | undefined, input: Record<string, unknown>) {
    const { line, signal } = this;
    signal.throwIfAborted();
    const { isError, text, images } = await callTool(tool, input, {
      signal,
      ask: (request) => line.call('ask', request),
      wait(waiting) {
        line.tell('waiting', true);
        return waiting.finally(() => line.tell('waiting', false));
      },
    });
    if (isError) throw new Error(text);
    return images ? { text, images } : text;
  }

  private onCut(reason: string): Error {
    const { id, worker } = this;
    this.facts = { ...this.facts, closed: true };
    this.host.withdraw();
    // Until the session is open, no prompt has left, so another worker can take over.
    const error = id
      ? new WorkerLost('crash', `The worker ${worker} ${reason}. The work was not started again.`)
      : new WorkerLost('crash', `The worker ${reason} before it began.`, { transient: true });
    this.end({ status: 'failed', error });
    return error;
  }
}
