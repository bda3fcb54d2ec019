import type { AgentEvent, SessionOptions, Tool } from '../sdk/index.ts';
import type { Agent } from '../vault/schemas/agent.ts';
import type { Task } from '../vault/schemas/task.ts';

/** Whose turn it is, and why. */
export interface TurnContext {
  agent: Agent;
  task?: Task;
  /** `task`, `heartbeat`, `manual`, `chat` and so on. */
  source: string;
  /** The run, or else the conversation. */
  runId?: string;
  conversation?: string;
  /** The turn that handed this work over. Its caps and budgets bind here too. */
  parent?: TurnContext;
  /** Dollars that count against its cap: its finished turns, and those of the agents that it asked. */
  spentUsd: number;
  /** Wraps a wait for a person or another agent, during which a run gives up its place. `why` is shown. */
  wait<T>(waiting: Promise<T>, why?: string): Promise<T>;
}

export type EventFilter = (event: AgentEvent) => AgentEvent[] | Promise<AgentEvent[]>;

/** How a feature takes part in every turn. Sections appear in the order of registration. */
export interface Extension {
  section?(context: TurnContext): string | undefined | Promise<string | undefined>;
  /** `unavailable` reports a granted server that this turn has to do without. */
  tools?(context: TurnContext, unavailable: (server: string, error: string) => void): Tool[] | Promise<Tool[]>;
  /** Text to put before one message, for what depends on the message or has changed since the session began. */
  preface?(context: TurnContext, text: string): string | undefined | Promise<string | undefined>;
  /** Gives a filter for one turn's events. It may hold some back or change them, but must pass `done` on. */
  filter?(context: TurnContext): EventFilter | undefined;
  /** Values that must not reach a log. */
  secrets?(): string[];
}

/** What a caller may change about a turn. With `systemPrompt`, the agent's prompt and all extensions are left out. */
export type TurnOverrides = Pick<SessionOptions, 'systemPrompt' | 'builtinTools' | 'outputSchema' | 'model' | 'tools'>;

/** The agent as it does this task, which may put it on another worker. */
export const agentFor = (agent: Agent, task: Task | undefined): Agent =>
  task?.worker ? { ...agent, worker: task.worker } : agent;

export const lineage = (context: TurnContext): TurnContext[] => [
  context,
  ...(context.parent ? lineage(context.parent) : []),
];
