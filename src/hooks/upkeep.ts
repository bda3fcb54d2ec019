import { rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { LearningStore } from '../learnings/store.ts';
import { listFolder } from '../platform/files.ts';
import { VERSION } from '../platform/package.ts';
import type { Env } from '../platform/state.ts';
import { DAY } from '../platform/time.ts';
import { Books } from './drain/books.ts';
import { noteSignals } from './drain/provisional.ts';
import { logError } from './errors.ts';
import type { Harness } from './events.ts';
import { carryOut, hookProgram, planSupport } from './install/plan.ts';
import { readRecord } from './install/record.ts';
import { hooksFile } from './state.ts';

/** How long what a session was and was not shown is kept, for a resume and for `hooks gaps`. */
const SESSION_MS = 30 * DAY;

/** After an upgrade or a move of the package or of Node, the shim and the copied skills are renewed. */
function followUpgrade(harness: Harness, folder: string): void {
  const record = readRecord(folder);
  if (record && (record.version !== VERSION || record.program !== hookProgram() || record.node !== process.execPath))
    carryOut(dirname(folder), planSupport(harness, dirname(folder), record));
}

function sweep(env: Env): void {
  for (const { name } of listFolder(hooksFile(env, 'sessions'))) {
    const file = hooksFile(env, 'sessions', name);
    const written = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (written < Date.now() - (/\.(shown|misses)/.test(name) ? SESSION_MS : DAY)) rmSync(file, { force: true });
  }
}

/** What a hook has no time for. It calls `onIndexed` as soon as a waiting hook can go on. */
export async function upkeep(
  env: Env,
  { harness, folder, drains }: { harness: Harness; folder: string; drains: boolean },
  onIndexed: () => void,
): Promise<void> {
  const [store, books] = [new LearningStore(env), new Books(env)];
  const steps: (() => unknown)[] = [
    () => store.refresh(),
    () => noteSignals(books, store),
    () => followUpgrade(harness, folder),
    onIndexed,
    () => sweep(env),
    async () => drains && (await import('./drain/drain.ts')).drain(books, store, { background: true }),
  ];
  for (const step of steps) {
    try {
      await step();
    } catch (error) {
      logError(env, 'upkeep', error);
    }
  }
  store.close();
  books.close();
}
