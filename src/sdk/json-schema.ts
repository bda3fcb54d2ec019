import { validate } from '@cfworker/json-schema';
import { AgentError, messageOf } from './errors.ts';
import type { JsonSchema } from './options.ts';

/** What is wrong with `value`, or nothing if it fits. */
export function mismatch(schema: JsonSchema, value: unknown): string | undefined {
  const { errors } = validate(value, schema);
  const deepest = errors.at(-1);
  return deepest && `${deepest.instanceLocation}: ${deepest.error}`;
}

/** The same for an output schema, which is the user's and may itself be wrong. */
export function outputMismatch(schema: JsonSchema, value: unknown): string | undefined {
  try {
    return mismatch(schema, value);
  } catch (cause) {
    throw new AgentError('config', `The output schema is not valid: ${messageOf(cause)}`, { cause });
  }
}

/** The structured answer of a turn: the CLI's, or else the last message read as JSON. */
export function checkedAnswer(schema: JsonSchema, output: unknown, text: string): unknown {
  let answer = output;
  try {
    if (answer === undefined) answer = JSON.parse(/^\s*```\w*\n([\s\S]*)```\s*$/.exec(text)?.[1] ?? text);
  } catch (cause) {
    throw new AgentError('output', 'The agent gave no structured answer.', { cause });
  }
  const problem = outputMismatch(schema, answer);
  if (problem) throw new AgentError('output', `The answer does not fit the schema. ${problem}`);
  return answer;
}
