import * as z from 'zod';
import { explain } from '../../platform/errors.ts';
import {
  choice,
  defaulted,
  fail,
  flag,
  fromText,
  instant,
  integer,
  lenient,
  list,
  optional,
  required,
  seconds,
  text,
  toInstant,
  type Reader,
} from '../fields.ts';
import { schedule } from '../schedule.ts';
import { caps, effort, model, reference, tags, timing, workerLabel } from './shared.ts';

export const PRIORITIES = ['low', 'medium', 'high', 'critical'] as const;

const jsonSchema: Reader<Record<string, unknown>> = {
  type: 'JSON Schema',
  read(value) {
    let schema = value;
    try {
      if (typeof value === 'string') schema = JSON.parse(value);
    } catch (error) {
      fail(`is not JSON (${explain(error)}). Correct it, or write the schema as indented keys.`);
    }
    const isObject = typeof schema === 'object' && schema !== null && 'type' in schema && schema.type === 'object';
    return isObject
      ? (schema as Record<string, unknown>)
      : fail('must describe an object: start it with "type": "object".');
  },
};

/** Stays as typed until the task's time zone is known. */
const wallTime = fromText('date and time', (value) => {
  toInstant(value);
  return value;
});

export const taskSchema = z.object({
  task_id: required(text, 'What commands call it'),
  agent: required(reference, 'Who does it'),
  type: defaulted(
    choice(['immediate', 'once', 'recurring'], { manual: 'immediate', 'one-time': 'once' }),
    'immediate',
    '`immediate` has no clock',
  ),
  enabled: defaulted(flag, true, 'A disabled task runs only by hand'),
  schedule: optional(schedule, 'When a `recurring` task runs'),
  run_at: optional(wallTime, 'When a `once` task runs'),
  catch_up: optional(flag, 'Run once for occurrences missed while the engine was off. Default: from settings'),
  on_change: defaulted(list, [], 'Globs. Run when one of these files changes'),
  after: optional(reference, 'Run after this task succeeds, with its result as input'),
  ...timing,
  priority: defaulted(choice(PRIORITIES, { normal: 'medium' }), 'medium', 'Its place in the queue'),
  model: optional(model, "Default: the agent's"),
  effort: optional(effort, "Default: the agent's"),
  worker: optional(workerLabel, "Default: the agent's"),
  timeout: optional(seconds, "Default: the agent's"),
  max_retries: optional(integer(0, 10), "Default: the agent's"),
  ...caps,
  output_schema: optional(jsonSchema, 'The answer must fit it, or the run fails'),
  tags,
  created: optional(lenient(instant), 'When it was made'),
  last_run: optional(instant, 'Left by Agent Fleet. Later runs are counted from their logs'),
  run_count: optional(lenient(integer(0)), 'The same'),
});

export type Task = Omit<z.output<typeof taskSchema>, 'catch_up'> & { file: string; prompt: string; catch_up: boolean };
