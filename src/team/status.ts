import { explain } from '../platform/errors.ts';
import type { Workspace } from './database/workspace.ts';
import type { LearningStore } from '../learnings/store.ts';
import type { Team } from './index.ts';
import { withBooks } from './sharing/books.ts';
import { listConflicts } from './sharing/conflicts.ts';
import { listWorkers, type WorkerInfo } from './workers/roster.ts';

/** What is known of a workspace. While it cannot be reached, `trouble` says why. */
export async function statusOf(workspace: Workspace | undefined, store: LearningStore) {
  const status = {
    joined: workspace !== undefined,
    workspace: null as string | null,
    trouble: null as string | null,
    workers: [] as WorkerInfo[],
    ...(workspace ? await withBooks(store, (books) => books.summary()) : { projects: [], notes: 0, skipped: [] }),
    conflicts: listConflicts(store).length,
  };
  try {
    if (workspace)
      Object.assign(status, { workspace: (await workspace.identity()).name, workers: await listWorkers(workspace) });
  } catch (error) {
    status.trouble = explain(error);
  }
  return status;
}

export const teamStatus = async (team: Team) => statusOf((await team.workers.get())?.workspace, await team.store());

export async function findings(team: Team) {
  const { workspace, trouble, workers, conflicts } = await teamStatus(team);
  const check = 'workspace';
  if (trouble) return [{ check, status: 'warning' as const, message: trouble, fix: 'Local work goes on meanwhile.' }];
  const message = `${workspace}; workers online: ${workers.filter(({ online }) => online).length}.`;
  return conflicts > 0
    ? [
        {
          check,
          status: 'warning' as const,
          message: 'Shared learnings conflict.',
          fix: 'Run `flotilla team conflicts`.',
        },
      ]
    : [{ check, status: 'ok' as const, message }];
}
