import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { ActiveTurn } from './active-turn.ts';
import type { AuthSource, Driver, TurnEnd } from './backend.ts';
import { BACKENDS } from './backends.ts';
import { environmentOf } from './environment.ts';
import { AgentError } from './errors.ts';
import type { Usage } from './events.ts';
import { outputMismatch } from './json-schema.ts';
import { addUsage, limitReached, NO_USAGE } from './meter.ts';
import type { BackendName, Limits, SendOptions, SessionOptions } from './options.ts';
import { buildPolicy } from './permissions/policy.ts';
import type { Policy } from './permissions/types.ts';
import { priceOf } from './prices.ts';
import type { ProcessTree } from './process/tree.ts';
import type { Turn } from './turn.ts';

/**
 * Starts a CLI and checks that the permission gate is in force. No model is called until `send`.
 * Rejects with an `AgentError`. Close the session when you are done with it.
 */
export async function startSession(given: SessionOptions): Promise<Session> {
  const options = { ...given, cwd: resolve(given.cwd ?? '.') };
  if (!Object.hasOwn(BACKENDS, options.backend)) {
    throw new AgentError('config', `Unknown backend "${options.backend}".`, { fix: 'Use claude or codex.' });
  }
  if (!statSync(options.cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new AgentError('config', `The working directory ${options.cwd} does not exist.`);
  }
  // A schema in a draft that cannot be checked fails now, and not once the answer is paid for.
  if (options.outputSchema) outputMismatch(options.outputSchema, {});
  const refusal = limitReached(NO_USAGE, options.limits);
  if (refusal) throw refusal;
  const policy = policyOf(options);
  const session = new Session(await BACKENDS[options.backend].start(options, policy), policy, options);
  const unpriced = unpricedLimit(session.model, options, options.limits);
  if (!unpriced) return session;
  await session.close();
  throw unpriced;
}

/** Leaves `options.spare` with a process for the next session like this one. */
function refill(options: SessionOptions): void {
  try {
    options.spare?.fill(BACKENDS[options.backend].recipe(options, policyOf(options)));
  } catch {
    // `startSession` will meet the same fault, and report it.
  }
}

/** The policy that a session with these options runs under on this machine, for `decide`. */
export function policyOf(options: SessionOptions): Policy {
  const env = environmentOf(options);
  return buildPolicy(options, env, BACKENDS[options.backend].capabilities(env).sandbox);
}

function unpricedLimit(model: string, options: SessionOptions, limits?: Limits): AgentError | undefined {
  const { reportsCost } = BACKENDS[options.backend].capabilities({});
  if (limits?.usd === undefined || reportsCost || priceOf(model, options.prices)) return undefined;
  return new AgentError('config', `A dollar limit cannot be kept: there is no price for the model ${model}.`, {
    fix: 'Add the model to `prices`, choose a model that has a price, or remove the dollar limit.',
  });
}

/** A conversation with one agent, in one CLI process. It runs one turn at a time. */
export class Session {
  #turn?: ActiveTurn;
  #spent: Usage = NO_USAGE;

  // Really private, so that printing a session does not print its environment.
  readonly #driver: Driver;
  readonly #policy: Policy;
  readonly #options: SessionOptions;

  /** Use `startSession`. */
  constructor(driver: Driver, policy: Policy, options: SessionOptions) {
    this.#driver = driver;
    this.#policy = policy;
    this.#options = options;
  }

  /** The provider's own id: pass it as `resume`, or to the CLI itself. */
  get id(): string {
    return this.#driver.id;
  }

  get backend(): BackendName {
    return this.#options.backend;
  }

  /** The concrete model, once aliases and defaults are resolved. */
  get model(): string {
    return this.#driver.model;
  }

  get auth(): AuthSource {
    return this.#driver.auth;
  }

  /** Store this to end leftovers with `endTree` after your own process has crashed. */
  get process(): ProcessTree {
    return this.#driver.process.tree;
  }

  get busy(): boolean {
    return this.#turn !== undefined;
  }

  /** True after `close`, or once the process is lost. Start a session with `resume` to go on. */
  get closed(): boolean {
    return this.#driver.process.gone;
  }

  /** Starts a turn. The text stays text: `@path`, `/command` and `$skill` are not expanded. Throws if a turn is running. */
  send(text: string, { images = [], ...bounds }: SendOptions = {}): Turn {
    return this.begin((turn) => this.#driver.send({ text, images }, turn), bounds, this.#options.outputSchema);
  }

  /** Summarises the conversation to free context. */
  compact(bounds: Omit<SendOptions, 'images'> = {}): Turn {
    return this.begin((turn) => this.#driver.compact(turn), bounds);
  }

  /** Adds a message to the running turn. Resolves to false if there is none: `send` it instead. */
  async steer(text: string, { images = [] }: Pick<SendOptions, 'images'> = {}): Promise<boolean> {
    if (!this.#turn) return false;
    return this.#driver.steer({ text, images }).then(
      () => true,
      () => false,
    );
  }

  /** Stops the running turn and its commands. The session stays usable unless the CLI had to be ended. */
  async interrupt(): Promise<void> {
    await this.#turn?.stop();
  }

  /** A new session, in its own process, that starts from this one's history. */
  fork(overrides: Partial<SessionOptions> = {}): Promise<Session> {
    return startSession({ ...this.#options, forkAt: undefined, ...overrides, resume: this.id, fork: true });
  }

  /** Ends the CLI and every process that it started. */
  async close(): Promise<void> {
    await this.interrupt();
    await this.#driver.close();
    // Only now, so that the two do not compete.
    if (this.auth !== 'none') refill(this.#options);
  }

  private begin(
    start: (turn: ActiveTurn) => Promise<TurnEnd>,
    { limits, guard }: SendOptions = {},
    schema?: SessionOptions['outputSchema'],
  ) {
    if (this.#turn) throw new AgentError('config', 'A turn is running.', { fix: 'Await it, or use steer().' });
    const [driver, policy, options] = [this.#driver, this.#policy, this.#options];
    const limit = (usage: Usage) =>
      unpricedLimit(driver.model, options, limits) ??
      limitReached(usage, limits) ??
      guard?.(usage) ??
      limitReached(addUsage(this.#spent, usage), options.limits);
    const turn = (this.#turn = new ActiveTurn({ driver, policy, options, limit }));
    void turn
      .run(() => start(turn), schema)
      .then((result) => {
        this.#spent = addUsage(this.#spent, result.usage);
        this.#turn = undefined;
        turn.stream.push({ type: 'done', result });
      });
    return turn.stream;
  }
}
