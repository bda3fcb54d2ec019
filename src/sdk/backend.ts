import type { AgentError } from './errors.ts';
import type { AgentEvent, Tokens } from './events.ts';
import type { BackendName, CliOptions, Environment, Image, SessionOptions } from './options.ts';
import type { Policy, ToolCall } from './permissions/types.ts';
import type { CliProcess } from './process/cli-process.ts';
import type { Recipe } from './process/spare.ts';

/** Who pays: a key, the CLI's saved login, another provider such as Bedrock, or no one yet. */
export type AuthSource = 'api-key' | 'subscription' | 'provider' | 'none';

export interface Model {
  id: string;
  name: string;
  description: string;
  efforts: string[];
  isDefault: boolean;
}

export interface Capabilities {
  /** Whether shell commands run in the CLI's sandbox on this machine. */
  sandbox: boolean;
  /** False where cost is estimated from the price table. */
  reportsCost: boolean;
  mcpTransports: readonly string[];
  /** False where a resumed session keeps the `tools` that it started with. */
  changesToolsOnResume: boolean;
}

/** What a CLI says of itself, without a model call. */
export interface Probe {
  path: string;
  version: string;
  auth: AuthSource;
  models: Model[];
}

/** All that differs between the CLIs. */
export interface Backend {
  name: BackendName;
  title: string;
  loginFix: string;
  capabilities(env: Environment): Capabilities;
  probe(options: CliOptions): Promise<Probe>;
  recipe(options: SessionOptions, policy: Policy): Recipe;
  start(options: SessionOptions, policy: Policy): Promise<Driver>;
}

export interface Prompt {
  text: string;
  images: Image[];
}

/** One live CLI session. A turn's promise rejects only when the process is lost. */
export interface Driver {
  readonly id: string;
  readonly model: string;
  readonly auth: AuthSource;
  readonly process: CliProcess;
  send(prompt: Prompt, host: TurnHost): Promise<TurnEnd>;
  compact(host: TurnHost): Promise<TurnEnd>;
  steer(prompt: Prompt): Promise<void>;
  interrupt(): Promise<void>;
  close(): Promise<void>;
}

/** What a driver may ask of the turn in progress. None of these throws. */
export interface TurnHost {
  emit(event: AgentEvent): void;
  /** A sign of life that is no event. */
  alive(): void;
  /** Stops the turn with this error. */
  fail(error: AgentError): void;
  /** Resolves to the reason for refusing the call, or to nothing if it may run. */
  gate(call: ToolCall): Promise<string | undefined>;
  runTool(name: string, input: Record<string, unknown>): Promise<{ text: string; images?: Image[]; isError: boolean }>;
  /** Counts one finished model request. */
  spend(tokens: Tokens, model: string): void;
  /** Call when another request is about to follow. Stops the turn, and returns false, if a limit is reached. */
  mayContinue(): boolean;
}

export interface TurnEnd {
  error?: AgentError;
  interrupted?: boolean;
  /** The structured answer, where the CLI delivers it apart from the text. */
  output?: unknown;
  /** The CLI's own account of the turn, which replaces our running estimate. */
  billed?: Tokens & { costUsd: number };
  checkpoint?: string;
}
