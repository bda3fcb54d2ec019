import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Driver, TurnEnd, TurnHost } from './backend.ts';
import { Countdown } from './countdown.ts';
import { settlesWithin } from './waiting.ts';
import { AgentError, asAgentError, messageOf } from './errors.ts';
import type { AgentEvent, Answer, Tokens, TurnResult, Usage, UserRequest } from './events.ts';
import { checkedAnswer } from './json-schema.ts';
import { addUsage, countable, isAmount, NO_USAGE, totalOf } from './meter.ts';
import type { SessionOptions, ToolContext } from './options.ts';
import { decide } from './permissions/decide.ts';
import { describe } from './permissions/describe.ts';
import { parseRule } from './permissions/rules.ts';
import { Turnstile } from './permissions/turnstile.ts';
import type { Policy, ToolCall } from './permissions/types.ts';
import { costOf, highestPrice, priceOf } from './prices.ts';
import { callTool, fullName } from './tools.ts';
import { TurnStream } from './turn.ts';
import { Volume } from './volume.ts';

/** How long a CLI gets to honour an interrupt before its process is ended. */
const INTERRUPT_GRACE_MS = 3000;
const DEFAULT_SILENCE_MS = 10 * 60_000;
const STOPPED: Answer = { allow: false, reason: 'The turn was stopped.' };

export interface TurnSetup {
  driver: Driver;
  policy: Policy;
  options: SessionOptions;
  /** The error to stop with once this much has been used, if any. */
  limit(usage: Usage): AgentError | undefined;
}

/** The rules of a turn that hold on every backend: the gate, limits, deadline and structured answer. */
export class ActiveTurn implements TurnHost {
  readonly stream = new TurnStream();
  private readonly abort = new AbortController();
  private readonly stopped = Promise.withResolvers<Answer>();
  private readonly finished = Promise.withResolvers<undefined>();
  private readonly runningTools = new Set<string>();
  private readonly passes = new Map<string, () => void>();
  private readonly volume = new Volume();
  private readonly deadline: Countdown;
  private readonly silence: NodeJS.Timeout;
  private usage: Usage = NO_USAGE;
  /** Like `usage.costUsd`, but a model with no price counts at the highest. */
  private worstCost = 0;
  private failure?: AgentError;
  private text = '';
  private over = false;

  constructor(private readonly setup: TurnSetup) {
    const { deadlineMs = Infinity, silenceMs = DEFAULT_SILENCE_MS } = setup.options;
    const timeOut = (message: string) => this.fail(new AgentError('timeout', message));
    setMaxListeners(0, this.abort.signal);
    this.deadline = new Countdown(deadlineMs, () => timeOut(`Timed out after ${deadlineMs / 1000} s.`));
    this.silence = setTimeout(
      () => {
        if (this.runningTools.size > 0) this.silence.refresh();
        else timeOut(`The CLI was silent for ${silenceMs / 1000} s.`);
      },
      Math.min(silenceMs, 2 ** 31 - 1),
    );
  }

  /** Runs the turn to its result, which the caller then announces. */
  async run(start: () => Promise<TurnEnd>, schema: SessionOptions['outputSchema']): Promise<TurnResult> {
    const refusal = this.setup.limit(NO_USAGE);
    const end = refusal
      ? { error: refusal }
      : await start().catch((error): TurnEnd => ({ error: asAgentError(error) }));
    const result = this.resultOf(end, schema);
    this.over = true;
    for (const leave of this.passes.values()) leave();
    this.deadline.hold();
    clearTimeout(this.silence);
    this.cancel();
    this.finished.resolve(undefined);
    return result;
  }

  /** Stops the turn: as a failure if given one, else as an interruption. */
  async stop(failure?: AgentError): Promise<void> {
    if (this.abort.signal.aborted) return this.finished.promise;
    this.failure = failure;
    // A CLI that cannot take the interrupt is ended just below.
    this.setup.driver.interrupt().catch(() => undefined);
    this.cancel();
    if (!(await settlesWithin(this.finished.promise, INTERRUPT_GRACE_MS))) await this.setup.driver.close();
    return this.finished.promise;
  }

  fail(error: AgentError): void {
    void this.stop(error);
  }

  alive(): void {
    if (!this.over) this.silence.refresh();
  }

  emit(event: AgentEvent): void {
    if (this.over) return;
    this.alive();
    const excess = this.volume.add(event);
    if (excess) return this.fail(excess);
    if (event.type === 'message') this.text = event.text;
    if (event.type === 'tool_call') this.runningTools.add(event.call.id);
    if (event.type === 'tool_result') this.passes.get(event.id)?.();
    // A refused call already has its result, and the CLI's echo of it adds nothing.
    if (event.type === 'tool_result' && !this.runningTools.delete(event.id)) return;
    this.stream.push(event);
  }

  async gate(call: ToolCall): Promise<string | undefined> {
    const { id } = call;
    let outcome: Omit<Extract<AgentEvent, { type: 'decision' }>, 'type' | 'id'>;
    try {
      const { summary, detail } = describe(call);
      this.emit({ type: 'tool_call', call, summary });
      const { verdict, reason, rule, suggestions: rules } = decide(this.setup.policy, call);
      outcome = { allowed: verdict === 'allow', asked: false, reason, rule };
      if (verdict === 'ask') {
        const answer = await this.ask({ kind: 'approval', id, tool: call.name, summary, detail, reason, rules });
        if (answer.allow && answer.always) this.setup.policy.allow.push(...rules.map(parseRule));
        const said = answer.allow ? 'Approved.' : (answer.reason ?? 'The user declined.');
        outcome = { allowed: answer.allow, asked: true, reason: `${reason} ${said}`, rule };
      }
      if (outcome.allowed) await this.takeTurn(call);
      if (this.abort.signal.aborted) outcome = { ...outcome, allowed: false, reason: 'The turn was stopped.' };
    } catch (error) {
      outcome = { allowed: false, asked: false, reason: `The permission check failed: ${messageOf(error)}` };
    }
    this.emit({ type: 'decision', id, ...outcome });
    if (outcome.allowed) return undefined;
    this.emit({ type: 'tool_result', id, output: outcome.reason, isError: true });
    return outcome.reason;
  }

  runTool(name: string, input: Record<string, unknown>): ReturnType<TurnHost['runTool']> {
    const tool = this.setup.options.tools?.find((candidate) => fullName(candidate) === name);
    const context: ToolContext = {
      signal: this.abort.signal,
      ask: (what) => this.ask({ ...what, id: randomUUID() }),
      wait: (waiting) => this.wait(waiting),
    };
    return callTool(tool, input, context);
  }

  spend(reported: Tokens, model: string): void {
    const tokens = countable(reported);
    const { prices } = this.setup.options;
    const price = priceOf(model, prices);
    const costUsd = price && costOf(tokens, price);
    this.worstCost += costUsd ?? costOf(tokens, highestPrice(prices));
    this.usage = addUsage(this.usage, {
      ...tokens,
      totalTokens: totalOf(tokens),
      requests: 1,
      costUsd,
      estimated: true,
    });
    this.emit({ type: 'usage', usage: this.usage });
  }

  mayContinue(): boolean {
    const reached = this.setup.limit({ ...this.usage, costUsd: this.worstCost });
    if (reached) this.fail(reached);
    return !this.abort.signal.aborted;
  }

  private async takeTurn({ id, name }: ToolCall): Promise<void> {
    if (name !== 'Bash' && name !== 'apply_patch') return;
    const leave = await this.wait(
      new Turnstile(this.setup.options.backend, this.setup.policy).enter(this.abort.signal),
    );
    if (this.over || this.passes.has(id)) leave();
    else this.passes.set(id, leave);
  }

  private async ask(request: UserRequest): Promise<Answer> {
    const { onRequest } = this.setup.options;
    if (this.abort.signal.aborted) return STOPPED;
    this.emit({ type: 'request', request });
    const answer = onRequest
      ? await this.wait(Promise.race([onRequest(request, this.abort.signal), this.stopped.promise]))
      : { allow: false as const, reason: 'No one is there to ask.' };
    this.emit({ type: 'answer', request, answer });
    return answer;
  }

  private wait<T>(waiting: Promise<T>): Promise<T> {
    this.deadline.hold();
    return waiting.finally(() => this.deadline.release());
  }

  private cancel(): void {
    this.stopped.resolve(STOPPED);
    this.abort.abort();
  }

  private resultOf(end: TurnEnd, schema: SessionOptions['outputSchema']): TurnResult {
    const { billed, checkpoint } = end;
    // An aborted request is missing from the CLI's account, so the larger of the two is the true one.
    const trusted = billed && Object.values(billed).every(isAmount) && totalOf(billed) >= this.usage.totalTokens;
    const usage = trusted ? { ...this.usage, ...billed, totalTokens: totalOf(billed), estimated: false } : this.usage;
    const outcome = { text: this.text, usage, model: this.setup.driver.model, checkpoint };
    if (this.failure) return { ...outcome, status: 'failed', error: this.failure };
    if (this.abort.signal.aborted || end.interrupted) return { ...outcome, status: 'interrupted' };
    if (end.error) return { ...outcome, status: 'failed', error: end.error };
    try {
      return { ...outcome, status: 'completed', output: schema && checkedAnswer(schema, end.output, this.text) };
    } catch (error) {
      return { ...outcome, status: 'failed', error: asAgentError(error) };
    }
  }
}
