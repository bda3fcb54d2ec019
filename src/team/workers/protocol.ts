import * as z from 'zod';
import type {
  AgentError,
  AgentEvent,
  Answer,
  AuthSource,
  Image,
  Limits,
  ToolContext,
  ToolResult,
  Usage,
  UserRequest,
} from '../../sdk/index.ts';
import { PERMISSION_MODES } from '../../sdk/permissions/types.ts';

/** Raised whenever an engine and a worker of different releases would misunderstand each other. */
export const PROTOCOL = 1;

/** These become arguments of the CLI. */
const word = z.string().regex(/^[^\s-]\S*$/);
const id = z.guid();
const list = z.array(z.string());
const jsonSchema = z.record(z.string(), z.unknown());
const price = z.looseObject({ input: z.number(), output: z.number() });

/** All that an engine may ask of a worker's CLI. It has no place for a key, a variable, a program or a server. */
export const specSchema = z.strictObject({
  protocol: z.literal(PROTOCOL, 'The engine and this worker speak different protocols. Give them the same Flotilla.'),
  cwd: z.string().optional(),
  /** Skills' scripts and references, by their path in the worker's first folder. */
  files: z.array(z.strictObject({ path: z.string(), text: z.string(), executable: z.boolean() })),
  tools: z.array(
    z.strictObject({ name: z.string(), description: z.string(), inputSchema: jsonSchema, server: word.optional() }),
  ),
  permissions: z.strictObject({
    mode: z.enum(PERMISSION_MODES),
    allow: list,
    ask: list,
    deny: list,
    network: z.boolean(),
    writablePaths: list,
  }),
  options: z.strictObject({
    backend: z.enum(['claude', 'codex']),
    auth: z.enum(['inherit', 'subscription']).optional(),
    model: word.optional(),
    effort: word.optional(),
    systemPrompt: z.string().optional(),
    builtinTools: z.boolean().optional(),
    outputSchema: jsonSchema.optional(),
    deadlineMs: z.number().optional(),
    silenceMs: z.number().optional(),
    prices: z.record(z.string(), price).optional(),
    resume: id.optional(),
    fork: z.boolean().optional(),
    forkAt: word.optional(),
  }),
});

export type Spec = z.output<typeof specSchema>;

export interface SessionFacts {
  id: string;
  model: string;
  auth: AuthSource;
  closed: boolean;
  worker: string;
}

/** What an engine asks of its session on a worker. */
export interface WorkerMethods {
  open(spec: Spec): Promise<SessionFacts>;
  /** With no text, it compacts. Its events follow as `event`, down to `done`. */
  turn(input: { text?: string; images?: Image[]; limits?: Limits; allowanceUsd?: number }): Promise<void>;
  steer(input: { text: string; images?: Image[] }): Promise<boolean>;
  interrupt(): Promise<void>;
  /** For the engine's tools: their `ask`, and the start and end of their `wait`. */
  ask(request: Parameters<ToolContext['ask']>[0]): Promise<Answer>;
  waiting(on: boolean): void;
}

/** What that session asks of the engine. */
export interface EngineMethods {
  event(input: { event: AgentEvent; facts?: SessionFacts }): void;
  /** `at` is its place in the spec. A name could be masked on its way. */
  tool(input: { at: number; input: Record<string, unknown> }): Promise<ToolResult>;
  request(request: UserRequest): Promise<Answer>;
  /** Before each model request. Gives the error to stop with, if a budget is used up. */
  guard(usage: Usage): AgentError | undefined;
  /** The worker has given the session up. */
  lost(reason: string): void;
}
