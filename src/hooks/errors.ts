import { rmSync, statSync, renameSync } from 'node:fs';
import { explain } from '../platform/errors.ts';
import type { Env } from '../platform/state.ts';
import { glimpse } from './scrub.ts';
import { appendLog, hooksFile, readLog } from './state.ts';

interface Logged {
  at: string;
  source: string;
  message: string;
}

const MAX_BYTES = 256 * 1024;
const logsOf = (env: Env) => [hooksFile(env, 'errors.old.jsonl'), hooksFile(env, 'errors.jsonl')] as const;

/** Keeps a fault that had no one to tell. */
export function logError(env: Env, source: string, error: unknown): void {
  const [old, log] = logsOf(env);
  appendLog(log, { at: new Date().toISOString(), source, message: glimpse(explain(error), 600) } satisfies Logged);
  if (statSync(log).size > MAX_BYTES) renameSync(log, old);
}

/** Latest first, with repeats counted. `clear` then forgets them. */
export function listErrors(env: Env, clear = false): (Logged & { count: number })[] {
  const errors = new Map<string, Logged & { count: number }>();
  for (const error of logsOf(env).flatMap((log) => readLog<Logged>(log, MAX_BYTES))) {
    const key = `${error.source} ${error.message}`;
    errors.set(key, { ...error, count: (errors.get(key)?.count ?? 0) + 1 });
  }
  if (clear) for (const log of logsOf(env)) rmSync(log, { force: true });
  return [...errors.values()].sort((a, b) => b.at.localeCompare(a.at));
}

/** Why a CLI cannot be used, less the long list of places where it was looked for. */
export const withoutSearchPath = (error: unknown): string => explain(error).replace(/ Searched: .*?\.(?= [A-Z]|$)/, '');
