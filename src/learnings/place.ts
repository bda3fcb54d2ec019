import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { explain, Fault, isMissing } from '../platform/errors.ts';
import { stateHome, type Env } from '../platform/state.ts';

/** This machine's choices. They are not in a vault, because hooks run without one. */
export interface LearningSettings {
  /** The store, in place of `~/.learnings`. */
  folder?: string;
  /** The embedding model, while semantic search is on. */
  model?: Model;
  /** The cross-encoder, while reranking is on. */
  reranker?: LocalModel;
}

export interface LocalModel {
  name: string;
  folder: string;
}

export interface Model extends LocalModel {
  /** Of its weights: one model's vectors mean nothing to another. */
  hash: string;
  /** The cosine that it gives to unrelated texts. */
  zero: number;
}

export const homeOf = (env: Env): string => env.HOME || env.USERPROFILE || homedir();

export const settingsFile = (env: Env): string => join(stateHome(env), 'learnings', 'settings.json');

export function learningSettings(env: Env): LearningSettings {
  try {
    return { ...(JSON.parse(readFileSync(settingsFile(env), 'utf8').trim() || '{}') as LearningSettings) };
  } catch (error) {
    if (isMissing(error)) return {};
    throw new Fault('invalid', `${settingsFile(env)} cannot be read: ${explain(error)} Correct it or delete it.`);
  }
}

/** The folder that holds `documents/`. */
export function learningsRoot(env: Env): string {
  const folder = env.GLOBAL_LEARNINGS_PATH || learningSettings(env).folder || '~/.learnings';
  return resolve(folder.replace(/^~(?=$|[/\\])/, () => homeOf(env)));
}

/** Where one store's index is kept: on this machine, so that syncing the notes never copies a live database. */
export function learningsState(env: Env, root: string): string {
  // FNV-1a, since loading node:crypto would be a tenth of a hook's time.
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(root)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return join(stateHome(env), 'learnings', hash.toString(16));
}
