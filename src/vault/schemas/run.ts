import * as z from 'zod';
import {
  anything,
  block,
  choice,
  defaulted,
  flag,
  instant,
  lenient,
  list,
  listOf,
  mapOf,
  number,
  optional,
  text,
  type Reader,
} from '../fields.ts';

export const RUN_STATUSES = [
  'running',
  'success',
  'failure',
  'timeout',
  'stopped',
  'cancelled',
  'interrupted',
  'pending_approval',
] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

/** A log is a record, so one odd value must not hide the rest of it. */
const noted = <T>(reader: Reader<T>, about: string) => optional(lenient(reader), about);

const serverError = {
  type: 'map',
  read(value: unknown) {
    const { name = '', message = '', error = message } = mapOf(text).read(value);
    return { name, error };
  },
};

const approvalSchema = z.object({
  tool: defaulted(text, 'unknown', ''),
  command: optional(text, ''),
  reason: optional(text, ''),
  status: defaulted(choice(['pending', 'approved', 'rejected']), 'pending', ''),
  resolvedAt: optional(text, ''),
  note: optional(text, ''),
});

const denialSchema = z.object({
  tool: defaulted(text, 'unknown', ''),
  command: optional(text, ''),
  reason: optional(text, ''),
});

export const runSchema = z.object({
  run_id: noted(text, "Default: the file's name"),
  agent: noted(text, 'Who ran'),
  task: noted(text, 'The task, or `heartbeat-…`, `manual-…` and so on'),
  status: noted(
    choice(RUN_STATUSES),
    '`stopped`: a limit or budget. `cancelled`: by you. `interrupted`: the engine died',
  ),
  trigger: noted(text, '`manual`, `schedule`, `catch-up`, `files`, `after` or `agent`'),
  scheduled_for: noted(instant, 'The occurrence that it ran for'),
  parent_run: noted(text, 'The run that led to this one'),
  started: noted(instant, 'When it left the queue'),
  completed: noted(instant, 'When it ended'),
  duration_seconds: noted(number, 'Time between the two'),
  adapter: noted(text, 'The CLI that ran it'),
  worker: noted(text, 'The worker that ran it, if not this machine'),
  auth: noted(text, 'Who paid: `api-key`, `subscription` or `provider`'),
  session_id: noted(text, "The CLI's own id for the session"),
  model: noted(text, 'The model asked for'),
  model_source: noted(choice(['task', 'agent', 'settings', 'cli-default']), 'Which layer chose it'),
  resolved_concrete_model: noted(text, 'The model that answered'),
  effort: noted(text, 'The effort asked for'),
  tokens_used: noted(number, 'All tokens, cached ones included'),
  cost_usd: noted(number, 'Absent for a model with no price'),
  cost_estimated: noted(flag, 'True when the cost comes from the price table'),
  max_budget_usd: noted(number, 'The cap in force'),
  max_turns: noted(number, 'The cap in force'),
  limit_hit: noted(choice(['budget', 'turns', 'tokens']), 'The cap that stopped it'),
  attempts: noted(number, 'Present when it was retried'),
  error: noted(text, 'Why it did not succeed'),
  error_code: noted(text, 'The same, for programs'),
  quiet: noted(flag, 'True when the agent had nothing to report'),
  mcp_server_errors: noted(listOf(serverError), 'Servers that failed: `name`, `error`'),
  denied: noted(listOf(block(denialSchema)), 'Refused calls: `tool`, `command`, `reason`'),
  approvals: noted(
    listOf(block(approvalSchema)),
    'What a person was asked: `tool`, `command`, `reason`, `status`, `resolvedAt`, `note`',
  ),
  structured_output: optional(anything, 'The answer, for a task with `output_schema`'),
  exit_code: noted(number, '0 for a success'),
  tags: noted(list, "The agent's and the task's"),
});

type Defaults = {
  run_id: string;
  agent: string;
  task: string;
  status: RunStatus;
  started: string;
  duration_seconds: number;
  model: string;
  exit_code: number | null;
  tags: string[];
};

export type RunRecord = Partial<Omit<z.output<typeof runSchema>, keyof Defaults>> & Defaults & { file: string };
