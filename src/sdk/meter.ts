import { AgentError } from './errors.ts';
import type { Tokens, Usage } from './events.ts';
import type { Limits } from './options.ts';

export const NO_TOKENS: Readonly<Tokens> = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
export const NO_USAGE: Readonly<Usage> = { ...NO_TOKENS, totalTokens: 0, requests: 0, costUsd: 0, estimated: false };

export const totalOf = (tokens: Tokens): number => tokens.input + tokens.output + tokens.cacheRead + tokens.cacheWrite;

export const isAmount = (value: number): boolean => Number.isFinite(value) && value >= 0;

/** One count that is not a number would make every later total, and so every limit, meaningless. */
export function countable({ input, output, cacheRead, cacheWrite }: Tokens): Tokens {
  const count = (value: number) => (isAmount(value) ? value : 0);
  return { input: count(input), output: count(output), cacheRead: count(cacheRead), cacheWrite: count(cacheWrite) };
}

export const addTokens = (a: Tokens, b: Tokens): Tokens => ({
  input: a.input + b.input,
  output: a.output + b.output,
  cacheRead: a.cacheRead + b.cacheRead,
  cacheWrite: a.cacheWrite + b.cacheWrite,
});

export const addUsage = (a: Usage, b: Usage): Usage => ({
  ...addTokens(a, b),
  totalTokens: a.totalTokens + b.totalTokens,
  requests: a.requests + b.requests,
  costUsd: a.costUsd === undefined || b.costUsd === undefined ? undefined : a.costUsd + b.costUsd,
  estimated: a.estimated || b.estimated,
});

/** The error for the first limit that `usage` has reached, if any. */
export function limitReached(usage: Usage, limits: Limits = {}): AgentError | undefined {
  const checks = [
    ['usd', usage.costUsd ?? 0, `$${limits.usd}`],
    ['tokens', usage.totalTokens, `${limits.tokens} tokens`],
    ['turns', usage.requests, `${limits.turns} turns`],
  ] as const;
  const reached = checks.find(([limit, used]) => used >= (limits[limit] ?? Infinity));
  return reached && new AgentError('budget', `Reached the limit of ${reached[2]}.`, { limit: reached[0] });
}
