import type { TurnEnd, TurnHost } from '../backend.ts';
import { AgentError } from '../errors.ts';
import type { Tokens } from '../events.ts';
import { addTokens, NO_TOKENS, totalOf } from '../meter.ts';
import { resetTimeIn } from '../reset-time.ts';
import type { ApiUsage, Block, Message, Result, StreamEvent, SystemMessage } from './protocol.ts';

export const LOGIN_FIX = 'Run `claude auth login`, or set ANTHROPIC_API_KEY.';

/** The CLI's own refusal, to the end of its first sentence. The output of a command that failed starts with its exit code. */
const NO_SANDBOX = /^Sandbox is required .*?(?=\. |\.?$)/s;

const tokensOf = (usage: ApiUsage): Tokens => ({
  input: usage.input_tokens ?? 0,
  output: usage.output_tokens ?? 0,
  cacheRead: usage.cache_read_input_tokens ?? 0,
  cacheWrite: usage.cache_creation_input_tokens ?? 0,
});

const textOf = (content: string | Block[] = ''): string =>
  typeof content === 'string'
    ? content
    : content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');

/** Turns the messages of one turn into events, and its results into its end. */
export class TurnReader {
  readonly end = Promise.withResolvers<TurnEnd>();
  /** Our messages that no result has answered yet. A steering message can bring a result of its own. */
  readonly unanswered = new Set<string>();
  /** The tools, by call, that passed the gate and have no result yet. */
  readonly approved = new Map<string, string>();
  model?: string;
  /** Calls that are waiting at the gate. */
  gating = 0;
  interrupting = false;
  /** The CLI has lost its sandbox, and will refuse every command until it is restarted. */
  sandboxLost = false;
  private readonly counted = new Set<string>();
  private streaming?: { model: string; usage: ApiUsage };
  private billed?: TurnEnd['billed'];
  private contextTokens = 0;
  private checkpoint?: string;
  private apiError?: string;
  private rejection?: { resetsAt?: Date };

  constructor(readonly host: TurnHost) {}

  read(message: Message): void {
    switch (message.type) {
      case 'stream_event':
        return message.parent_tool_use_id ? undefined : this.stream(message.event);
      case 'assistant':
        return this.assistant(message);
      case 'user':
        return this.toolResults(message.message.content);
      case 'system':
        return this.system(message);
      case 'rate_limit_event': {
        const { status, resetsAt: seconds, utilization, isUsingOverage } = message.rate_limit_info;
        const resetsAt = seconds ? new Date(seconds * 1000) : undefined;
        const limited = status === 'rejected' && !isUsingOverage;
        this.rejection = limited ? { resetsAt } : undefined;
        return this.host.emit({ type: 'rate_limit', limited, resetsAt, usedPercent: utilization && utilization * 100 });
      }
      case 'result':
        return this.result(message);
    }
  }

  private stream(event: StreamEvent): void {
    if (event.type === 'content_block_delta') {
      if (event.delta.text) this.host.emit({ type: 'text', text: event.delta.text });
      else if (event.delta.thinking) this.host.emit({ type: 'thinking', text: event.delta.thinking });
      else this.host.alive();
    } else if (event.type === 'message_start') {
      this.finishRequest();
      this.counted.add(event.message.id);
      this.streaming = event.message;
      this.model = event.message.model;
    } else if (event.type === 'message_delta') this.finishRequest(event.usage);
  }

  /** A request that was cut short is paid for too, as far as it got. */
  private finishRequest(final: ApiUsage = {}): void {
    if (!this.streaming) return;
    const known = Object.entries(final).filter(([, count]) => count);
    const tokens = tokensOf({ ...this.streaming.usage, ...Object.fromEntries(known) });
    this.contextTokens = totalOf(tokens);
    this.host.spend(tokens, this.streaming.model);
    this.streaming = undefined;
  }

  private assistant({ message, error, uuid, parent_tool_use_id }: Extract<Message, { type: 'assistant' }>): void {
    if (error) return void (this.apiError = error);
    // Subagents and non-streaming retries have no stream events.
    if (!this.counted.has(message.id) && message.model !== '<synthetic>') {
      this.counted.add(message.id);
      this.host.spend(tokensOf(message.usage), message.model);
    }
    if (parent_tool_use_id) return;
    this.checkpoint = uuid;
    const text = textOf(message.content);
    if (text) this.host.emit({ type: 'message', text });
  }

  private toolResults(content: string | Block[]): void {
    for (const block of typeof content === 'string' ? [] : content) {
      if (block.type !== 'tool_result') continue;
      const { tool_use_id: id, is_error: isError = false } = block;
      const output = textOf(block.content);
      const refused = isError && this.approved.get(id) === 'Bash' && NO_SANDBOX.exec(output);
      this.approved.delete(id);
      this.host.emit({ type: 'tool_result', id, output, isError });
      if (!refused) continue;
      this.sandboxLost = true;
      const details = { fix: 'If it happens again, run `flotilla doctor`.', transient: true };
      this.host.fail(new AgentError('gate', `The command did not run. ${refused[0]}.`, details));
    }
  }

  private system(message: SystemMessage): void {
    if (message.subtype === 'api_retry') this.host.emit({ type: 'retry', reason: message.error ?? 'unknown' });
    if (message.subtype === 'compact_boundary')
      this.host.emit({ type: 'compaction', tokensBefore: message.compact_metadata.pre_tokens });
    if (message.subtype !== 'init') return;
    for (const { name, status, error } of message.mcp_servers) {
      if (status === 'failed' || status === 'needs-auth')
        this.host.emit({ type: 'mcp_error', server: name, error: error ?? status });
    }
  }

  private result(result: Result): void {
    this.finishRequest();
    // `total_cost_usd` and `modelUsage` accumulate over the session. Without this field, our estimate stands.
    const byModel = result.model_usage_since_last_result ?? {};
    for (const used of Object.values(byModel)) {
      const {
        inputTokens: input,
        outputTokens: output,
        cacheReadInputTokens: cacheRead,
        cacheCreationInputTokens: cacheWrite,
      } = used;
      const tokens = addTokens(this.billed ?? NO_TOKENS, { input, output, cacheRead, cacheWrite });
      this.billed = { ...tokens, costUsd: (this.billed?.costUsd ?? 0) + used.costUSD };
    }
    for (const uuid of result.user_message_uuids ?? this.unanswered) this.unanswered.delete(uuid);
    if (this.unanswered.size > 0 && !this.interrupting) return;
    if (this.contextTokens > 0) {
      this.host.emit({ type: 'context', tokens: this.contextTokens, window: byModel[this.model ?? '']?.contextWindow });
    }
    const interrupted = result.terminal_reason?.startsWith('aborted');
    const error = interrupted ? undefined : this.errorOf(result);
    this.end.resolve({
      interrupted,
      error,
      output: result.structured_output,
      billed: this.billed,
      checkpoint: this.checkpoint,
    });
  }

  /** An API failure has the subtype `success`. */
  private errorOf(result: Result): AgentError | undefined {
    const message = result.errors?.join(' ') || result.result || result.subtype;
    const status = result.api_error_status ?? 0;
    const limitNotice = /^You['’]ve (hit|reached) your [\w -]*limit|^You['’]re out of .*usage/i.test(message);
    // With no model request behind it, such a notice cannot be the agent's own answer.
    if (!result.is_error && !((limitNotice || this.rejection) && this.contextTokens === 0 && !this.billed))
      return undefined;
    if (result.subtype === 'error_max_budget_usd') return new AgentError('budget', message, { limit: 'usd' });
    if (result.subtype === 'error_max_structured_output_retries') return new AgentError('output', message);
    if (this.rejection || limitNotice || this.apiError === 'billing_error') {
      return new AgentError('usage_limit', message, { resetsAt: this.rejection?.resetsAt ?? resetTimeIn(message) });
    }
    if (this.apiError === 'authentication_failed' || status === 401)
      return new AgentError('auth', message.replace(/\s*·\s*Please run \/login\s*$/, '.'), { fix: LOGIN_FIX });
    const transient =
      status === 429 || status >= 500 || this.apiError === 'server_error' || this.apiError === 'rate_limit';
    return new AgentError('provider', message, { transient });
  }
}
