import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { Fault } from '../platform/errors.ts';
import type { Env } from '../platform/state.ts';

export const FLEET_FOLDER = '_fleet';

/** Agent Fleet can be told to use another folder, so its settings mark a vault too. */
const isVault = (folder: string) =>
  [FLEET_FOLDER, '.obsidian/plugins/agent-fleet/data.json'].some((mark) => existsSync(join(folder, mark)));

/** The real path of the vault: the one given, else `FLOTILLA_VAULT`, else the nearest at or above `cwd`. */
export function findVault(given: string | undefined, env: Env, cwd = process.cwd()): string {
  const named = given ?? (env.FLOTILLA_VAULT || undefined);
  let folder = resolve(cwd, named ?? '.');
  while (!isVault(folder)) {
    if (named !== undefined && !existsSync(folder)) throw new Fault('usage', `The vault ${folder} does not exist.`);
    if (named !== undefined && basename(folder) !== FLEET_FOLDER)
      throw new Fault('usage', `${folder} has no ${FLEET_FOLDER} folder. Run \`flotilla init\` there to create one.`);
    if (dirname(folder) === folder)
      throw new Fault('usage', 'There is no vault here. Run `flotilla init` to create one, or name one with --vault.');
    folder = dirname(folder);
  }
  return realpathSync.native(folder);
}
