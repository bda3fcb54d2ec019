import { randomUUID } from 'node:crypto';
import { Fault } from '../platform/errors.ts';
import { machineSettings } from '../platform/machine.ts';
import { secretsIn, withoutStoredSecrets } from '../platform/redact.ts';
import { localTime, MINUTE } from '../platform/time.ts';
import { AgentError, askUserTool, capabilities, priceOf, startSession } from '../sdk/index.ts';
import type {
  AgentEvent,
  CliOptions,
  Image,
  Limits,
  SendOptions,
  Session,
  SessionOptions,
  Spare,
  Turn,
  TurnResult,
  Usage,
} from '../sdk/index.ts';
import { backendOf } from '../vault/advice.ts';
import { formatProblem } from '../vault/problem.ts';
import type { Agent } from '../vault/schemas/agent.ts';
import type { Adapter } from '../vault/schemas/shared.ts';
import type { Approvals } from './approvals.ts';
import type { Budgets } from './budgets.ts';
import { chooseCaps, chooseEffort, chooseModel, type ModelChoice } from './choices.ts';
import type { EventFilter, Extension, TurnContext, TurnOverrides } from './context.ts';
import type { Core } from './core.ts';
import type { Notices } from './notices.ts';
import type { Owners } from './owners.ts';
import type { Pauses } from './pauses.ts';
import { cwdOf, permissionsOf } from './permissions.ts';

/** For a usage limit that gives no reset time. */
const DEFAULT_LIMIT_WAIT_MS = 30 * MINUTE;

/** A turn's settings, resolved. */
export interface TurnPlan {
  options: SessionOptions;
  adapter: Adapter;
  choice: ModelChoice;
  caps: Limits;
  /** Those that take part. */
  extensions: Extension[];
  /** Granted servers that this turn cannot have. */
  skippedServers: { name: string; error: string }[];
}

export interface TurnInput {
  /** With no text, the turn compacts the conversation. */
  text?: string;
  images?: Image[];
  /** Gives up before the message is sent. After that, interrupt the session. */
  signal?: AbortSignal;
  onEvent?: (event: AgentEvent) => void;
}

/** What the engine needs of a session. */
export interface TurnSession extends Pick<
  Session,
  'id' | 'backend' | 'model' | 'auth' | 'closed' | 'steer' | 'interrupt' | 'close'
> {
  /** The name of the machine that it is on, if not this one. */
  worker?: string;
  send(text: string, options: Bounds & { images?: Image[] }): Turn;
  compact(bounds: Bounds): Turn;
}

export interface Bounds extends Omit<SendOptions, 'images'> {
  /** For a worker, which may be unable to ask `guard`: the dollars that it would allow now. */
  allowanceUsd?: number;
}

/** The machine that had the session is gone, so what it did is unknown. */
export class WorkerLost extends AgentError {}

/** Workers have logins of their own, and so usage limits of their own. */
const accountOf = (backend: string, { worker }: Agent) => (worker ? `${backend}@${worker}` : backend);

type SessionHost = (context: TurnContext, options: SessionOptions) => Promise<TurnSession> | undefined;

async function filtered([filter, ...others]: EventFilter[], event: AgentEvent): Promise<AgentEvent[]> {
  if (!filter) return [event];
  const passed = [];
  for (const next of await filter(event)) passed.push(...(await filtered(others, next)));
  return passed;
}

interface Parts {
  approvals: Approvals;
  budgets: Budgets;
  notices: Notices;
  owners: Owners;
  pauses: Pauses;
}

/** The one path for a turn of any kind: prompt, permissions, tools, budgets, usage limits and the ledger. */
export class Turns {
  /** Set by an engine that stays up. */
  spare?: Spare;
  private readonly extensions: Extension[] = [];
  private readonly hosts: SessionHost[] = [];

  constructor(
    private readonly core: Core,
    private readonly parts: Parts,
  ) {}

  register(extension: Extension): void {
    this.extensions.push(extension);
  }

  /** The agent's CLI, or its fallback while that is at its usage limit. Nothing, if both are. */
  availableAdapter(agent: Agent): Adapter | undefined {
    return [agent.adapter, agent.fallback_adapter].find(
      (candidate) => candidate && !this.parts.pauses.on(`backend:${accountOf(backendOf(candidate), agent)}`),
    );
  }

  /** Why the agent cannot take a turn now, if it cannot. */
  refusal(agent: Agent): Error | undefined {
    const { settingsErrors } = this.core.vault.fleet;
    if (settingsErrors.length > 0)
      return new Fault(
        'invalid',
        `Nothing runs until this is corrected:\n${settingsErrors.map(formatProblem).join('\n')}`,
      );
    if (!agent.enabled) return new Fault('refused', `${agent.name} is disabled. Set "enabled: true" in ${agent.file}.`);
    const account = accountOf(backendOf(agent.adapter), agent);
    const pause = this.availableAdapter(agent) ? undefined : this.parts.pauses.on(`backend:${account}`);
    const fix = `To try sooner, run \`flotilla resume ${account}\`.`;
    return (
      this.parts.budgets.exhausted([agent]) ??
      (pause &&
        new AgentError('usage_limit', pause.reason, { fix, resetsAt: pause.until ? new Date(pause.until) : undefined }))
    );
  }

  /** How to start this CLI for an agent, or for none in particular. */
  cliOptions(adapter: Adapter, agent?: Agent): CliOptions {
    const { env, vault } = this.core;
    const region = env.AWS_REGION ?? vault.fleet.settings.aws_region;
    return {
      cliPath: machineSettings(env)[`${backendOf(adapter)}_path`],
      auth: agent?.auth,
      env: { ...withoutStoredSecrets(env), AWS_REGION: region, ...agent?.env },
    };
  }

  /** The values that must not reach a log. */
  secrets(agent: Agent): string[] {
    return [
      ...secretsIn({ ...this.core.env, ...agent.env }),
      ...this.extensions.flatMap((extension) => extension.secrets?.() ?? []),
    ];
  }

  async plan(context: TurnContext, overrides: TurnOverrides = {}): Promise<TurnPlan> {
    const { agent } = context;
    const { settings } = this.core.vault.fleet;
    const { approvals } = this.parts;
    const adapter = this.availableAdapter(agent) ?? agent.adapter;
    const backend = backendOf(adapter);
    const cli = this.cliOptions(adapter, agent);
    const choice = chooseModel(
      { agent: { ...agent, model: overrides.model ?? agent.model }, task: overrides.model ? undefined : context.task },
      settings,
      adapter,
    );
    const bare = overrides.systemPrompt !== undefined;
    const extensions = bare ? [] : this.extensions;
    const sections = await Promise.all(extensions.map(async (extension) => extension.section?.(context)));
    const skipped: TurnPlan['skippedServers'] = [];
    const unavailable = (name: string, error: string) => void skipped.push({ name, error });
    const tools = await Promise.all(extensions.map(async (extension) => extension.tools?.(context, unavailable) ?? []));

    const permissions = permissionsOf(this.core, agent);
    // A command that was allowed inside one CLI's sandbox is not allowed outside it on the other.
    if (adapter !== agent.adapter && !capabilities(backend, cli).sandbox)
      permissions.allow = permissions.allow?.filter((rule) => !/^(bash|\*)/i.test(rule));
    const options: SessionOptions = {
      ...cli,
      backend,
      model: choice.model,
      effort: chooseEffort(context, settings),
      cwd: cwdOf(this.core, agent),
      systemPrompt: overrides.systemPrompt ?? [agent.prompt, ...sections].filter(Boolean).join('\n\n'),
      permissions,
      builtinTools: overrides.builtinTools,
      tools: [...tools.flat(), ...(approvals.attended && !bare ? [askUserTool] : []), ...(overrides.tools ?? [])],
      outputSchema: overrides.outputSchema,
      silenceMs: settings.chat_watchdog_minutes * MINUTE,
      prices: settings.prices,
      onRequest: (request, signal) => approvals.ask(context, request, signal),
      spare: this.spare,
    };
    return { options, adapter, choice, caps: chooseCaps(context, settings), extensions, skippedServers: skipped };
  }

  /** Supplies some sessions in place of a local CLI: `start` gives the session for those, and nothing for the rest. */
  host(start: SessionHost): void {
    this.hosts.push(start);
  }

  async start(context: TurnContext, options: SessionOptions): Promise<TurnSession> {
    await this.parts.owners.join();
    for (const host of this.hosts) {
      const elsewhere = host(context, options);
      if (elsewhere) return elsewhere;
    }
    const session = await startSession(options);
    this.parts.owners.track(session.process);
    return session;
  }

  /** One turn within the caps and budgets, counted in the ledger whatever its outcome. */
  async send(
    context: TurnContext,
    session: TurnSession,
    { caps, extensions, options }: TurnPlan,
    { text, images, signal, onEvent }: TurnInput,
  ): Promise<TurnResult> {
    const { budgets } = this.parts;
    const id = randomUUID();
    // A session refuses a dollar limit on a model with no price. The guard keeps it instead, at the highest price.
    const unpriced =
      caps.usd !== undefined &&
      !priceOf(session.model, options.prices) &&
      !capabilities(session.backend, options).reportsCost;
    const bounds = {
      limits: unpriced ? { ...caps, usd: undefined } : caps,
      guard: (usage: Usage) => budgets.overspent(context, { id, usd: usage.costUsd ?? 0 }),
      allowanceUsd: session.worker === undefined ? undefined : budgets.allowance(context),
    };
    const filters = extensions.flatMap((extension) => extension.filter?.(context) ?? []);
    const prefaces =
      text === undefined
        ? []
        : await Promise.all(extensions.map(async (extension) => extension.preface?.(context, text)));
    signal?.throwIfAborted();
    const turn =
      text === undefined
        ? session.compact(bounds)
        : session.send([...prefaces, text].filter(Boolean).join('\n\n'), { ...bounds, images });
    let result: TurnResult | undefined;
    try {
      for await (const event of turn) {
        if (event.type === 'usage') budgets.progress(id, context, session.model, event.usage);
        for (const passed of await filtered(filters, event)) {
          if (passed.type === 'done') result = passed.result;
          onEvent?.(passed);
        }
      }
    } catch (error) {
      // A turn that no one is following must not go on.
      await session.interrupt();
      throw error;
    } finally {
      const { model, usage } = await turn;
      budgets.settle(id, context, model, usage);
    }
    result ??= await turn;
    if (result.error?.code === 'usage_limit')
      this.pauseAccount(accountOf(session.backend, context.agent), result.error);
    return result;
  }

  private pauseAccount(account: string, { resetsAt }: AgentError): void {
    const now = this.core.now();
    const until = resetsAt && resetsAt.getTime() > now ? resetsAt.getTime() : now + DEFAULT_LIMIT_WAIT_MS;
    const reason = `${account} is at its usage limit until ${localTime(until)}.`;
    if (this.parts.pauses.pause(`backend:${account}`, reason, until))
      this.parts.notices.post(`limit:${account}:${until}`, `${reason} Its work waits until then.`);
  }
}
