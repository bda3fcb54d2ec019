import { rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { explain } from '../platform/errors.ts';
import { listFolder } from '../platform/files.ts';
import { formatRunLog, readRunLog, recordOf, type RunLog } from '../vault/run-log.ts';
import type { Budgets } from './budgets.ts';
import type { Core } from './core.ts';
import type { History } from './history.ts';
import type { Owners } from './owners.ts';
import type { Queue } from './queue.ts';

interface Parts {
  owners: Owners;
  queue: Queue;
  budgets: Budgets;
  history: History;
}

export const keptMessage = (id: string, error: unknown): string =>
  `The log of run ${id.slice(0, 8)} is kept until it can be written. ${explain(error)}`;

/** Clears up after processes that died: ends what they started, counts what they spent, and completes their logs. */
export async function recover(core: Core, { owners, queue, budgets, history }: Parts): Promise<void> {
  const { vault, db, bus } = core;
  const spent = new Map<string | undefined, Pick<RunLog, 'tokens_used' | 'cost_usd' | 'cost_estimated'>>();
  await owners.join();
  await owners.bury((owner) => {
    queue.abandon(owner);
    for (const row of budgets.adopt(owner))
      spent.set(row.runId, { tokens_used: row.totalTokens, cost_usd: row.costUsd, cost_estimated: true });
  });
  budgets.flush();
  for (const { id, request, log: claimed } of queue.adopt(true)) {
    if (!claimed) continue;
    try {
      const path = join(vault.root, claimed.file);
      const onDisk = claimed.status === 'running' ? readRunLog(vault.root, claimed.file) : undefined;
      const latest = onDisk ?? claimed;
      const log: RunLog =
        latest.status === 'running'
          ? {
              ...latest,
              ...spent.get(id),
              status: 'interrupted',
              error: 'Flotilla ended before the run did. It was not started again.',
            }
          : latest;
      if (log !== onDisk) vault.record(claimed.file, formatRunLog(log));
      // An atomic write that was cut short leaves its temporary file.
      for (const { name } of listFolder(dirname(path)))
        if (name.startsWith(`${basename(path)}.`)) rmSync(join(dirname(path), name), { force: true });
      history.put(log);
      db.transaction(() => {
        queue.remove(id);
        bus.emit({ type: 'run.finished', run: { ...recordOf(log), result: log.result }, request });
      });
    } catch (error) {
      bus.reportOnce(keptMessage(id, error));
      queue.release(claimed);
    }
  }
}
