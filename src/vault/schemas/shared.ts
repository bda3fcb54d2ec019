import { explain } from '../../platform/errors.ts';
import { parseRule } from '../../sdk/permissions/rules.ts';
import {
  choice,
  defaulted,
  dollars,
  fail,
  fromText,
  fromWords,
  integer,
  list,
  listOf,
  number,
  optional,
  text,
  timeZone,
  type Reader,
} from '../fields.ts';
import { activeHours } from '../schedule.ts';

export const ADAPTERS = ['claude-code', 'codex'] as const;
export type Adapter = (typeof ADAPTERS)[number];

const knownAdapter = choice(ADAPTERS, { claude: 'claude-code', 'openai-codex': 'codex' });
export const adapter = fromText(knownAdapter.type, (value) =>
  /^pi(-coding-agent)?$/i.test(value)
    ? fail('is Pi, which Flotilla does not run. Use claude-code or codex.')
    : knownAdapter.read(value),
);

export const effort = choice(['minimal', 'low', 'medium', 'high', 'xhigh', 'max', 'ultra', 'ultracode']);

/** The CLIs' own names are lower case. Other ids, such as an ARN or a local model, are kept as typed. */
export const model = fromWords('text', (value) =>
  /^(default|subscription|opus|sonnet|haiku|fable|(claude|gpt)-[\w.-]+)$/i.test(value) ? value.toLowerCase() : value,
);

export const workerLabel = fromText('label', (value) =>
  /^[\w-]{1,50}$/.test(value) ? value.toLowerCase() : fail('must be one word of a–z, digits, - and _, such as gpu.'),
);

/** The name of another item, which people may write as a link. */
export const reference: Reader<string> = {
  type: 'name',
  read: (value) => text.read(Array.isArray(value) ? value.flat(2).join(', ') : value).replace(/^\[\[(.*)\]\]$/, '$1'),
};
export const references = listOf(reference);

const rule = fromText('rule', (value) => {
  try {
    // Copied from a web page, a rule with a no-break space would quietly match nothing.
    return parseRule(value.replaceAll('\u00A0', ' ')).text;
  } catch (error) {
    return fail(`has a rule that cannot be enforced. ${explain(error)}`);
  }
});
export const rules = listOf(rule, 'list of rules');

export const tags = defaulted(list, [], 'Labels');

export const caps = {
  max_budget_usd: optional(number, 'Dollars for one run. 0 removes an inherited cap'),
  max_turns: optional(integer(), 'Model requests for one run. 0 removes an inherited cap'),
  max_tokens: optional(integer(), 'Tokens for one run. 0 removes an inherited cap'),
};

export const budgets = {
  daily_budget_usd: optional(dollars, 'Dollars for a calendar day, over every kind of turn. 0 means no budget'),
  monthly_budget_usd: optional(dollars, 'The same for a calendar month'),
};

/** What tasks and heartbeats have in common. */
export const timing = {
  timezone: optional(timeZone, "For the schedule and active hours. Default: this machine's"),
  active_hours: optional(activeHours, 'Such as `08:00-20:00`. Outside them an occurrence is skipped'),
  gate_files: defaulted(list, [], 'Globs. Skip unless one of these files has changed since the last success'),
  gate_command: optional(text, 'Skip unless this shell command exits with 0. What it prints is given to the agent'),
  channel: optional(reference, 'The channel that gets the result'),
  channel_target: optional(text, "The chat id there. Default: the channel's first allowed user"),
};
