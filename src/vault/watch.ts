import { realpathSync, watch, type FSWatcher } from 'node:fs';
import { posix } from 'node:path';
import { listFolder } from '../platform/files.ts';
import { holdsSources, roleOf } from './layout.ts';
import type { Vault } from './vault.ts';

/** Editors save in several steps; wait for the last. */
const SETTLE_MS = 50;
/** Network drives and some sync tools give no events. */
const RESCAN_MS = 30_000;

/** Keeps a vault fresh, with one watcher for each folder rather than each file. Gives the function that stops it. */
export function watchVault(vault: Vault, report: (error: unknown) => void): () => void {
  const watchers = new Map<string, FSWatcher>();
  let changed: Set<string> | undefined = new Set();
  let settling: NodeJS.Timeout | undefined;

  function attach(folder: string, reached = new Set<string>()): void {
    try {
      // Links can lead round in a circle.
      const real = realpathSync(vault.path(folder));
      if (reached.has(real)) return;
      reached.add(real);
      watchers.set(
        folder,
        watch(real, (_event, name) => notice(folder, name)).on('error', () => detach(folder)),
      );
      for (const entry of listFolder(real)) {
        const path = posix.join(folder, entry.name);
        if ((entry.isDirectory() || entry.isSymbolicLink()) && holdsSources(path) && !roleOf(path))
          attach(path, reached);
      }
    } catch {
      // Gone already, or the system is out of watches: the rescan covers it.
    }
  }

  function detach(folder: string): void {
    watchers.get(folder)?.close();
    watchers.delete(folder);
  }

  function notice(folder: string, name: string | null): void {
    const path = posix.join(folder, name ?? '');
    if (roleOf(path)) changed?.add(`${vault.folder}/${path}`);
    // A folder may have come or gone, with all that is in it.
    else if (!name || (holdsSources(path) && !/\.(md|json)\W/i.test(name))) changed = undefined;
    else return;
    settling ??= setTimeout(settle, SETTLE_MS);
  }

  function settle(): void {
    const files = changed;
    [changed, settling] = [new Set(), undefined];
    try {
      if (!files) {
        // A folder that was replaced needs a new watcher under the same name.
        for (const folder of [...watchers.keys()]) detach(folder);
        attach('');
      }
      vault.refresh(files);
    } catch (error) {
      report(error);
    }
  }

  attach('');
  const rescan = setInterval(() => notice('', null), RESCAN_MS);
  return () => {
    clearInterval(rescan);
    clearTimeout(settling);
    for (const folder of [...watchers.keys()]) detach(folder);
  };
}
