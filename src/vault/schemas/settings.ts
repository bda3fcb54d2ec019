import * as z from 'zod';
import type { Price } from '../../sdk/index.ts';
import {
  block,
  choice,
  defaulted,
  dollars,
  flag,
  integer,
  mapOf,
  optional,
  required,
  seconds,
  text,
} from '../fields.ts';
import { budgets, caps, effort, model } from './shared.ts';

const priceSchema = z.object({
  input: required(dollars, ''),
  output: required(dollars, ''),
  cache_read: optional(dollars, ''),
  cache_write: optional(dollars, ''),
});

const price = {
  type: 'price',
  read(value: unknown): Price {
    const { input, output, cache_read, cache_write } = block(priceSchema).read(value);
    return { input, output, cacheRead: cache_read, cacheWrite: cache_write };
  },
};

export const settingsSchema = z.object({
  default_model: defaulted(model, 'default', "For agents with no model. It is skipped for the other vendor's CLI"),
  default_effort: optional(effort, 'For agents with no effort'),
  max_concurrent_runs: defaulted(integer(1, 64), 2, 'Runs at one time'),
  ...caps,
  ...budgets,
  // Enough for a day of real use, and little enough that a forgotten heartbeat is an annoyance.
  daily_budget_usd: defaulted(dollars, 10, 'Dollars for a calendar day, over every kind of turn. 0 means no budget'),
  prices: defaulted(
    mapOf(price),
    {},
    'Dollars per million tokens by model id: `input`, `output`, and optionally `cache_read`, `cache_write`',
  ),
  catch_up: defaulted(flag, true, 'For tasks that do not say'),
  pause_after_failures: defaulted(integer(0), 3, 'Failures in a row that pause a schedule. 0 never does'),
  approval_timeout: defaulted(seconds, 3600, 'After this, an unanswered approval is denied'),
  run_log_retention_days: optional(
    integer(1),
    "Older run logs are deleted, except each task's latest. Unset keeps them all",
  ),
  aws_region: optional(text, 'For Bedrock, where `AWS_REGION` is not set'),
  notification_level: defaulted(choice(['all', 'failures-only', 'none']), 'all', 'Which finished runs are announced'),
  show_status_bar: defaulted(flag, true, "Whether Obsidian's status bar shows the fleet"),
  chat_watchdog_minutes: defaulted(integer(1), 10, 'A turn that is silent for this long is ended'),
  max_concurrent_channel_sessions: defaulted(
    integer(1),
    5,
    'CLI processes kept warm for conversations, and turns at once on one channel',
  ),
  channel_idle_timeout_minutes: defaulted(integer(1), 15, 'How long an idle one is kept'),
  channel_rate_limit_per_conversation: defaulted(integer(1), 20, 'Messages accepted in one window'),
  channel_rate_limit_window_minutes: defaulted(integer(1), 5, 'That window'),
});

export type Settings = z.output<typeof settingsSchema>;
