import { Fault } from '../platform/errors.ts';
import type { Env } from '../platform/state.ts';
import { hooksFile, parseLine, readIfThere, writeJson } from './state.ts';

const DEFAULTS = {
  backend: 'auto',
  claude_model: 'sonnet',
  codex_model: '',
  daily_runs: 20,
  daily_usd: 2,
  recall_notes: 3,
  recall_chars: 1500,
  repeat_after_compaction: false,
};

export type Settings = typeof DEFAULTS;

export const MEANINGS: Record<keyof Settings, string> = {
  backend: "The CLI that drains: claude, codex, or auto for the session's own and then the other",
  claude_model: 'The model that drains on Claude Code',
  codex_model: "The model that drains on Codex. Empty: Codex's default",
  daily_runs: 'The most model calls that the drain makes in a day',
  daily_usd: 'The drain starts no call once it has spent this in a day',
  recall_notes: 'The most notes injected at once',
  recall_chars: 'The most characters of notes injected at once',
  repeat_after_compaction: 'Whether a note may be injected again once the conversation has been compacted',
};

const fileOf = (env: Env) => hooksFile(env, 'settings.json');

function check(key: string, value: unknown, where = ''): void {
  const refuse = (message: string) => new Fault(where ? 'invalid' : 'usage', where + message);
  if (!Object.hasOwn(DEFAULTS, key))
    throw refuse(`There is no setting ${key}. Use ${Object.keys(DEFAULTS).join(', ')}.`);
  const type = typeof DEFAULTS[key as keyof Settings];
  if (typeof value !== type || (typeof value === 'number' && value < 0))
    throw refuse(
      `${key} must be ${type === 'number' ? 'a number, 0 or more' : type === 'boolean' ? 'true or false' : 'text'}.`,
    );
  if (key === 'backend' && !['auto', 'claude', 'codex'].includes(value as string))
    throw refuse('backend must be auto, claude or codex.');
}

function saved(env: Env): Partial<Settings> {
  const values = parseLine<Partial<Settings>>(readIfThere(fileOf(env))?.trim() || '{}');
  if (!values) throw new Fault('invalid', `${fileOf(env)} is not a JSON object. Correct it or delete it.`);
  return values;
}

export function readSettings(env: Env): Settings {
  const values = saved(env);
  for (const [key, value] of Object.entries(values)) check(key, value, `${fileOf(env)}: `);
  return { ...DEFAULTS, ...values };
}

export function readSetting(env: Env, key: string): Settings[keyof Settings] {
  const value = readSettings(env)[key as keyof Settings];
  check(key, value);
  return value;
}

/** Takes the value as it is typed at a terminal. */
export function changeSetting(env: Env, key: string, text: string): void {
  const literal = typeof DEFAULTS[key as keyof Settings] !== 'string';
  const value = !literal
    ? text
    : /^(true|false)$/.test(text)
      ? text === 'true'
      : /^\d*\.?\d+$/.test(text)
        ? Number(text)
        : text;
  check(key, value);
  writeJson(fileOf(env), { ...saved(env), [key]: value });
}
