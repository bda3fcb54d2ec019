import type { TurnEnd, TurnHost } from '../backend.ts';
import { AgentError } from '../errors.ts';
import type { ToolCall } from '../permissions/types.ts';
import { resetTimeIn } from '../reset-time.ts';
import type { Item, Notification, TurnError } from './protocol.ts';

export const LOGIN_FIX = 'Run `codex login`, or set OPENAI_API_KEY.';

type Params<Method> = Extract<Notification, { method: Method }>['params'];

const joined = (parts?: { text?: string }[] | null) => (parts ?? []).map((part) => part.text ?? '').join('\n');

/** Turns the notifications of one turn into events, and its completion into its end. Subagents have other threads. */
export class TurnReader {
  readonly id = Promise.withResolvers<string>();
  readonly end = Promise.withResolvers<TurnEnd>();
  /** The turn that each thread is in the middle of. */
  readonly unfinished = new Map<string, string>();
  /** Calls that passed the gate, and whether Codex has shown an item for them. */
  private readonly calls = new Map<string, { name: string; shown: boolean }>();
  private readonly turns = new Set<string>();
  private calledTools = false;
  private bareRequests = 0;
  private resetsAt?: Date;

  constructor(
    readonly host: TurnHost,
    private readonly threadId: string,
    private readonly model: string,
    /** The latest running total of each thread, which outlives the turn. */
    private readonly totals: Map<string, number>,
  ) {}

  async gate(call: ToolCall): Promise<string | undefined> {
    this.calledTools = true;
    const refusal = await this.host.gate(call);
    if (!refusal) this.calls.set(call.id, { name: call.name, shown: false });
    return refusal;
  }

  read(notification: Notification): void {
    const { method, params } = notification;
    const main = params.threadId === this.threadId;
    this.host.alive();
    switch (method) {
      case 'turn/started':
        this.turns.add(params.turn.id);
        this.unfinished.set(params.threadId ?? '', params.turn.id);
        return main ? this.id.resolve(params.turn.id) : undefined;
      case 'item/agentMessage/delta':
        return main ? this.host.emit({ type: 'text', text: params.delta }) : undefined;
      case 'item/reasoning/summaryTextDelta':
      case 'item/reasoning/textDelta':
        return main ? this.host.emit({ type: 'thinking', text: params.delta }) : undefined;
      case 'item/started':
        return this.started(params.item);
      case 'item/completed':
        return this.completed(params.item, main);
      case 'thread/tokenUsage/updated':
        return this.usage(params, main);
      case 'account/rateLimits/updated':
        return this.rateLimits(params);
      case 'error':
        return main && params.willRetry ? this.host.emit({ type: 'retry', reason: params.error.message }) : undefined;
      case 'turn/completed': {
        this.unfinished.delete(params.threadId ?? '');
        if (!main || !this.turns.has(params.turn.id)) return;
        const { id, status, error } = params.turn;
        const failure =
          status === 'failed'
            ? this.errorOf(error ?? { message: 'The turn failed.', codexErrorInfo: null })
            : undefined;
        return this.end.resolve({ checkpoint: id, interrupted: status === 'interrupted', error: failure });
      }
    }
  }

  private started(item: Item): void {
    const call = this.calls.get(item.id);
    if (call) call.shown = true;
    // The hook was verified when the thread opened; this catches it lapsing since.
    else if (item.type === 'commandExecution' || item.type === 'fileChange') {
      this.host.fail(new AgentError('gate', 'Codex started an action without asking the permission gate.'));
    }
  }

  private completed(item: Item, main: boolean): void {
    const result = (output: string, status = 'completed') =>
      this.host.emit({ type: 'tool_result', id: item.id, output, isError: status !== 'completed' });
    switch (item.type) {
      case 'agentMessage':
        return main && item.text ? this.host.emit({ type: 'message', text: item.text }) : undefined;
      case 'contextCompaction':
        return main ? this.host.emit({ type: 'compaction' }) : undefined;
      case 'commandExecution':
        return result(item.aggregatedOutput ?? '', item.status);
      case 'fileChange':
        return result(item.changes.map((change) => `${change.path}\n${change.diff}`).join('\n'), item.status);
      case 'mcpToolCall':
        return result(item.error?.message ?? joined(item.result?.content), item.status);
      case 'dynamicToolCall':
        return result(joined(item.contentItems), item.status);
      case 'webSearch':
        this.host.emit({
          type: 'tool_call',
          call: { id: item.id, name: 'WebSearch', input: { query: item.query } },
          summary: item.query,
        });
    }
    result('');
  }

  /** Arrives once a request's tools have returned. */
  private usage({ threadId, turnId, tokenUsage }: Params<'thread/tokenUsage/updated'>, main: boolean): void {
    const { total, last, modelContextWindow } = tokenUsage;
    // Codex repeats the latest count after a resume and when only the rate limits changed.
    const repeated = this.totals.get(threadId ?? '') === total.totalTokens;
    this.totals.set(threadId ?? '', total.totalTokens);
    if (repeated || !this.turns.has(turnId)) return;
    const { cachedInputTokens: cacheRead, cacheWriteInputTokens: cacheWrite = 0, outputTokens: output } = last;
    this.host.spend({ input: last.inputTokens - cacheRead - cacheWrite, output, cacheRead, cacheWrite }, this.model);
    if (main) {
      this.host.emit({ type: 'context', tokens: last.totalTokens, window: modelContextWindow ?? undefined });
      this.closeUnshownCalls();
    }
    // A request with no tool call is the answer, unless it is not the first such: code mode can loop with none.
    if (this.calledTools || !main || this.bareRequests++ > 0) this.host.mayContinue();
    if (main) this.calledTools = false;
  }

  /** A command or patch that the sandbox stops leaves no item. */
  private closeUnshownCalls(): void {
    for (const [id, { name, shown }] of this.calls) {
      const blocked = name === 'Bash' || name === 'apply_patch';
      if (!shown)
        this.host.emit({
          type: 'tool_result',
          id,
          output: blocked ? 'Failed, or was stopped by the sandbox.' : '',
          isError: blocked,
        });
    }
  }

  private rateLimits({ rateLimits: { primary, secondary } }: Params<'account/rateLimits/updated'>): void {
    const fullest = secondary && secondary.usedPercent >= (primary?.usedPercent ?? 0) ? secondary : primary;
    if (!fullest) return;
    const limited = fullest.usedPercent >= 100;
    const resetsAt = fullest.resetsAt ? new Date(fullest.resetsAt * 1000) : undefined;
    if (limited) this.resetsAt = resetsAt;
    this.host.emit({ type: 'rate_limit', limited, usedPercent: fullest.usedPercent, resetsAt });
  }

  private errorOf({ message, codexErrorInfo: info }: TurnError): AgentError {
    const [kind = '', details] = typeof info === 'string' ? [info] : (Object.entries(info ?? {})[0] ?? []);
    const status = details?.httpStatusCode ?? Number(/status:? (\d{3})/.exec(message)?.[1] ?? 0);
    if (/usageLimit|SpendLimit/.test(kind) || /hit your usage limit/i.test(message)) {
      return new AgentError('usage_limit', message, { resetsAt: this.resetsAt ?? resetTimeIn(message) });
    }
    if (kind === 'unauthorized' || status === 401) return new AgentError('auth', message, { fix: LOGIN_FIX });
    const connection =
      /Connection|Disconnected|Overloaded|internalServer|rateLimit/.test(kind) ||
      /stream disconnected|error sending request/i.test(message);
    return new AgentError('provider', message, {
      transient: status === 429 || status >= 500 || (connection && status < 400),
    });
  }
}
