import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '../platform/errors.ts';
import { redactValue } from '../platform/redact.ts';
import { iso, MINUTE } from '../platform/time.ts';
import { unlessAborted } from '../sdk/waiting.ts';
import { AgentError, type AgentEvent, type TurnResult } from '../sdk/index.ts';
import { formatRunLog, runLogPath, type RunLog } from '../vault/run-log.ts';
import { agentFor, type TurnContext, type TurnOverrides } from './context.ts';
import type { Core } from './core.ts';
import type { History } from './history.ts';
import { prompt } from './prompts.ts';
import { Recorder } from './recorder.ts';
import type { RunRequest } from './request.ts';
import { WorkerLost, type Turns, type TurnSession } from './turns.ts';

declare module '../platform/bus.ts' {
  interface Events {
    'run.event': { run_id: string; event: AgentEvent };
  }
}

/** What a run does, if not one turn on its prompt. It gives the result, or throws. */
export type RunBody = (run: Run) => Promise<string>;

const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 5 * MINUTE;
/** How much of a run's output a crash can cost. */
const SAVE_EVERY_MS = 10_000;
const QUIET = /^\W*(all[ _]quiet|heartbeat_ok)\W*$/i;

/** The log of a run that is about to start. */
export function firstLog({ vault, now }: Core, id: string, request: RunRequest): RunLog {
  const started = now();
  const identity = {
    run_id: id,
    agent: request.agent,
    task: request.task ?? `${request.source}-${started}`,
    started: iso(started),
  };
  return {
    ...identity,
    status: 'running',
    trigger: request.trigger,
    scheduled_for: request.scheduledFor,
    parent_run: request.parentRun,
    duration_seconds: 0,
    model: 'default',
    exit_code: null,
    tags: [],
    file: runLogPath(vault.folder, identity),
    ...{ result: '', tools: '', output: '', prompt: '', stderr: '' },
  };
}

/** One run, from its first log to its last. */
export class Run {
  readonly recorder: Recorder;
  private turnContext?: TurnContext;
  private readonly abort = new AbortController();
  private readonly closing: Promise<void>[] = [];
  private session?: TurnSession;
  private stopped?: Pick<RunLog, 'status' | 'error'>;
  private saving: Promise<unknown> = Promise.resolve();
  private saveTimer?: NodeJS.Timeout;

  constructor(
    private readonly core: Core,
    private readonly parts: { turns: Turns; history: History },
    readonly request: RunRequest,
    log: RunLog,
    private readonly place: Pick<TurnContext, 'wait' | 'parent'>,
  ) {
    this.recorder = new Recorder(log, core.now);
  }

  get log(): RunLog {
    return this.recorder.log;
  }

  /** Aborted when the run is stopped. */
  get signal(): AbortSignal {
    return this.abort.signal;
  }

  /** Throws if the agent or the task has gone, or has been broken, since the run was queued. */
  get context(): TurnContext {
    const { fleet } = this.core.vault;
    const { agent, task: taskId, source } = this.request;
    const task = this.turnContext || taskId === undefined ? undefined : fleet.get('task', taskId);
    return (this.turnContext ??= {
      agent: agentFor(fleet.get('agent', task?.agent ?? agent), task),
      task,
      source,
      runId: this.log.run_id,
      spentUsd: 0,
      ...this.place,
    });
  }

  /** Never rejects: whatever goes wrong ends up in the log. */
  async execute(body: (run: Run) => RunBody | undefined): Promise<void> {
    const { log } = this;
    try {
      const { agent, task, source } = this.context;
      Object.assign(log, {
        agent: agent.name,
        tags: [...new Set([...agent.tags, ...(task?.tags ?? []), ...(source === 'heartbeat' ? [source] : [])])],
      });
      this.signal.throwIfAborted();
      const refusal = this.parts.turns.refusal(agent);
      if (refusal) throw refusal;
      log.result = await (body(this) ?? onePrompt)(this);
      Object.assign(log, { status: 'success', exit_code: 0, quiet: QUIET.test(log.result) || undefined });
    } catch (error) {
      if (this.stopped) Object.assign(log, this.stopped);
      else if (error instanceof WorkerLost) Object.assign(log, { status: 'interrupted', error: error.message });
      else this.recorder.fail(error);
    }
    clearTimeout(this.saveTimer);
    log.completed = iso(this.core.now());
    log.duration_seconds = Math.round((Date.parse(log.completed) - Date.parse(log.started)) / 100) / 10;
  }

  /** One turn in a fresh session, retried while that is safe. Throws unless it completes. */
  async turn(text: string, overrides: TurnOverrides = {}): Promise<TurnResult> {
    const { agent, task } = this.context;
    const allowed = task?.max_retries ?? agent.max_retries;
    this.recorder.acted = false;
    for (let retries = 0; ;) {
      try {
        return await this.attempt(text, overrides);
      } catch (error) {
        if (!(error instanceof AgentError) || this.recorder.acted || this.signal.aborted) throw error;
        const fallback = error.code === 'usage_limit' && this.parts.turns.availableAdapter(agent);
        if (!fallback && !(error.transient && retries < allowed)) throw error;
        this.log.attempts = (this.log.attempts ?? 1) + 1;
        this.onEvent({ type: 'retry', reason: error.message });
        if (!fallback)
          await this.place.wait(
            sleep(Math.min(FIRST_RETRY_MS * 4 ** retries++, LONGEST_RETRY_MS), undefined, { signal: this.signal }),
          );
      }
    }
  }

  stop(status: 'cancelled' | 'interrupted', reason: string): void {
    this.stopped ??= { status, error: reason };
    this.abort.abort();
    void this.session?.interrupt();
  }

  /** Resolves once none of its processes is left. */
  async closed(): Promise<void> {
    await Promise.all(this.closing);
  }

  /** The log as it stands, with secrets masked. */
  masked(): Promise<RunLog> {
    const { file, ...log } = this.recorder.current;
    const secrets = this.turnContext ? this.parts.turns.secrets(this.turnContext.agent) : [];
    return redactValue(log, secrets).then((masked) => ({ ...masked, file }));
  }

  /** Writes the log. Saves happen in order, so an early one never lands on a later one. */
  save(): Promise<RunLog> {
    const saved = this.saving.then(async () => {
      const log = await this.masked();
      this.core.vault.record(log.file, formatRunLog(log));
      this.parts.history.put(log);
      return log;
    });
    this.saving = saved.catch(() => undefined);
    return saved;
  }

  private async attempt(text: string, overrides: TurnOverrides): Promise<TurnResult> {
    const { turns } = this.parts;
    const { context, log } = this;
    const plan = await unlessAborted(turns.plan(context, overrides), this.signal);
    const { options, adapter, choice, caps, skippedServers } = plan;
    const chosen = {
      adapter,
      model: choice.model ?? 'default',
      model_source: choice.source,
      effort: options.effort,
      max_budget_usd: caps.usd,
      max_turns: caps.turns,
    };
    Object.assign(log, chosen satisfies Partial<RunLog>, {
      prompt: `${options.systemPrompt}\n\n## Task\n\n${text}`.trim(),
    });
    for (const { name, error } of skippedServers) this.onEvent({ type: 'mcp_error', server: name, error });
    this.signal.throwIfAborted();

    // The log is on disk before the model hears anything. Writing it while the CLI starts costs no time.
    const starting = turns.start(context, {
      ...options,
      deadlineMs: (context.task?.timeout ?? context.agent.timeout) * 1000,
      signal: this.signal,
    });
    const [started, saved] = await Promise.allSettled([starting, new Promise(setImmediate).then(() => this.save())]);
    if (started.status === 'rejected') throw started.reason;
    const session = (this.session = started.value);
    try {
      if (saved.status === 'rejected') throw saved.reason;
      this.signal.throwIfAborted();
      Object.assign(log, { auth: session.auth, session_id: session.id, worker: session.worker });
      const result = await turns.send(context, session, plan, {
        text,
        signal: this.signal,
        onEvent: (event) => this.onEvent(event),
      });
      if (result.status !== 'completed') throw result.error ?? new Error('The turn was interrupted.');
      return result;
    } finally {
      this.closing.push(session.close().catch(this.core.bus.report));
    }
  }

  private onEvent(event: AgentEvent): void {
    this.recorder.record(event);
    this.core.bus.emit({ type: 'run.event', run_id: this.log.run_id, event });
    this.saveTimer ??= setTimeout(() => {
      this.saveTimer = undefined;
      this.save().catch(this.core.bus.reportOnce);
    }, SAVE_EVERY_MS);
  }
}

const onePrompt: RunBody = async (run) => {
  const { agent, task, source } = run.context;
  const { input } = run.request;
  const beat = source === 'heartbeat' ? agent.heartbeat?.prompt : undefined;
  const text = task?.prompt ?? run.request.prompt ?? (beat && prompt('heartbeat', { instruction: beat }));
  if (!text?.trim())
    throw new Fault(
      'invalid',
      `There is nothing to do. Write the prompt${task ? ` below the frontmatter of ${task.file}` : ''}.`,
    );
  const result = await run.turn(input ? `${text}\n\n${prompt('trigger-input', { input })}` : text, {
    outputSchema: task?.output_schema,
  });
  run.log.structured_output = result.output;
  return result.output === undefined ? result.text : JSON.stringify(result.output);
};
