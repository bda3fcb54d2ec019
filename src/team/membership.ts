import type { LearningStore } from '../learnings/store.ts';
import { Fault } from '../platform/errors.ts';
import { Secrets } from '../platform/secrets.ts';
import { withWorkspace } from './database/workspace.ts';
import { hasJoined, joinedUrl, URL_SECRET } from './secret.ts';
import { share } from './sharing/choose.ts';
import { syncLearnings, type SyncOptions } from './sharing/sync.ts';

/** Keeps the URL as this machine's secret, once it has been seen to work, and fetches the workspace's notes. */
export const join = (store: LearningStore, url: string, options?: SyncOptions) =>
  withWorkspace(url, async (workspace) => {
    const { name } = await workspace.identity();
    await new Secrets({ env: store.env }).set(URL_SECRET, url);
    return { workspace: name, ...(await syncLearnings(workspace, store, options)) };
  });

/** The notes that were received stay. */
export async function leave({ env }: LearningStore): Promise<{ left: boolean }> {
  const left = await new Secrets({ env }).remove(URL_SECRET);
  if (hasJoined(env))
    throw new Fault('conflict', `The variable FLOTILLA_SECRET_${URL_SECRET} is set. Unset it to leave.`);
  return { left };
}

/** Syncs now, after starting to share a project if one is given. */
export const syncNow = async (store: LearningStore, { project, ...options }: SyncOptions & { project?: string } = {}) =>
  withWorkspace(await joinedUrl(store.env), async (workspace) => ({
    ...(project === undefined ? {} : { projects: await share(workspace, store, project) }),
    ...(await syncLearnings(workspace, store, options)),
  }));
