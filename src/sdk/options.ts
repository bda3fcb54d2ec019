import type { AgentError } from './errors.ts';
import type { Answer, ApprovalRequest, Question, Usage, UserRequest } from './events.ts';
import type { Permissions } from './permissions/types.ts';
import type { PriceTable } from './prices.ts';
import type { Spare } from './process/spare.ts';

export type BackendName = 'claude' | 'codex';
export type JsonSchema = Record<string, unknown>;
export type Environment = Record<string, string | undefined>;

/** How to find a CLI and who it runs as. */
export interface CliOptions {
  /** A path or a program name. By default: PATH, then the places that installers use. */
  cliPath?: string;
  /** Laid over this process's environment; `undefined` removes a variable. */
  env?: Environment;
  /** Used for this process only. The CLI's saved login is not touched. */
  apiKey?: string;
  /** `subscription` removes API keys from the environment, so that the saved login pays. */
  auth?: 'inherit' | 'subscription';
}

/** Checked after every model request, so a turn can go over by that one request. */
export interface Limits {
  /** Model requests. */
  turns?: number;
  tokens?: number;
  usd?: number;
}

export interface ToolContext {
  /** Aborted when the turn stops. */
  signal: AbortSignal;
  /** Puts something to the session's `onRequest`. The deadline waits meanwhile. */
  ask(request: Omit<ApprovalRequest, 'id'> | Omit<Question, 'id'>): Promise<Answer>;
  /** Keeps the deadline from counting some other wait. */
  wait<T>(waiting: Promise<T>): Promise<T>;
}

export type ToolResult = string | { text: string; images: Image[] };

/** A function in your process that the agent can call. Rules name it `mcp__<server>__<name>`. */
export interface Tool {
  name: string;
  description: string;
  /** Input is checked against this before `run`, unless the tool is relayed from a `server`, which checks it itself. */
  inputSchema: JsonSchema;
  /** Set it to relay another server's tool, which the gate then treats as an MCP tool. Default: `flotilla`. */
  server?: string;
  /** What it throws is shown to the agent as the tool's error. */
  run(input: Record<string, unknown>, context: ToolContext): ToolResult | Promise<ToolResult>;
}

export type McpServer =
  | { type: 'stdio'; command: string; args?: string[]; env?: Record<string, string> }
  | { type: 'http' | 'sse'; url: string; headers?: Record<string, string> };

export interface Image {
  mediaType: 'image/png' | 'image/jpeg' | 'image/gif' | 'image/webp';
  /** Base64. */
  data: string;
}

export interface SessionOptions extends CliOptions {
  backend: BackendName;
  /** Any id that the CLI accepts. By default the CLI chooses. */
  model?: string;
  /** `low`, `medium`, `high`, `xhigh` or `max`; a level the model lacks becomes the nearest below. */
  effort?: string;
  cwd?: string;
  /** Added to the CLI's own system prompt. */
  systemPrompt?: string;
  permissions?: Permissions;
  /** False leaves the agent only your `tools`: no shell, files or web. */
  builtinTools?: boolean;
  tools?: Tool[];
  mcpServers?: Record<string, McpServer>;
  /** Every turn must end in an answer that fits. It arrives as `output`. */
  outputSchema?: JsonSchema;
  /** For the whole session; `send` takes limits for one turn. */
  limits?: Limits;
  /** For each turn, not counting time spent waiting for a person. */
  deadlineMs?: number;
  /** A turn fails after this long with no sign of life while no tool runs. Default: ten minutes. */
  silenceMs?: number;
  /** Adds to, and overrides, the built-in price table. */
  prices?: PriceTable;
  /** Answers approvals and questions. Without it, they are refused. */
  onRequest?: (request: UserRequest, signal: AbortSignal) => Answer | Promise<Answer>;
  /** The `id` of an earlier session. */
  resume?: string;
  /** With `resume`: continue in a new session and leave the earlier one as it is. */
  fork?: boolean;
  /** With `fork`: a turn's `checkpoint`. Later turns are left out. */
  forkAt?: string;
  /** Keeps a process started for the next session like this one. */
  spare?: Spare;
  /** Gives up on starting. To stop a turn, call `interrupt`. */
  signal?: AbortSignal;
}

export interface SendOptions {
  images?: Image[];
  limits?: Limits;
  /**
   * A limit of your own, asked before each model request. Return an error to stop the turn with it.
   * Here, a model with no price costs as much as the dearest in the table.
   */
  guard?: (usage: Usage) => AgentError | undefined;
}
