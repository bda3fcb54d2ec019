import * as z from 'zod';
import type { Engine } from '../../engine/engine.ts';
import type { LearningStore } from '../../learnings/store.ts';
import { procedure } from '../procedure.ts';

const membership = () => import('../../team/membership.ts');
const choosing = () => import('../../team/sharing/choose.ts');
const conflicts = () => import('../../team/sharing/conflicts.ts');
const project = { project: z.string() };

async function changing<T>({ learnings, team, bus }: Engine, change: (store: LearningStore) => Promise<T>): Promise<T> {
  try {
    return await change(await learnings.fresh());
  } finally {
    team.sync();
    bus.emit({ type: 'team.changed' });
  }
}

export const teamProcedures = {
  'team.status': procedure('The workspace, its workers, and what this machine shares', {}, async ({ team }) =>
    (await import('../../team/status.ts')).teamStatus(team),
  ),

  'team.join': procedure(
    "Keeps a Postgres URL as this machine's secret, and fetches its notes",
    { url: z.string() },
    (engine, { url }) => changing(engine, async (store) => (await membership()).join(store, url, { bus: engine.bus })),
  ),

  'team.leave': procedure('Forgets the URL. Received notes stay', {}, (engine) =>
    changing(engine, async (store) => (await membership()).leave(store, engine.bus)),
  ),

  'team.sync': procedure(
    'Syncs shared learnings now. With `project`, shares that project from now on',
    { project: z.string().optional() },
    (engine, input) => changing(engine, async (store) => (await membership()).syncNow(store, input)),
  ),

  'team.preview': procedure('The files that sharing a project would publish', project, async ({ learnings }, input) =>
    (await choosing()).notesOf(await learnings.fresh(), input.project),
  ),

  'team.unshare': procedure("Stops publishing a project's notes", project, (engine, input) =>
    changing(engine, async (store) => (await choosing()).unshare(store, input.project)),
  ),

  'team.conflicts': procedure('Shared learnings that were changed both here and elsewhere', {}, async ({ learnings }) =>
    (await conflicts()).describeConflicts(await learnings.store()),
  ),

  'team.resolve': procedure(
    'Settles a conflict. The other version is kept in `conflicts/settled/`',
    { name: z.string(), keep: z.enum(['mine', 'theirs']) },
    (engine, { name, keep }) =>
      changing(engine, async (store) => (await conflicts()).resolveConflict(store, name, keep)),
  ),
};
