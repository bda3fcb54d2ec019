import type { LearningStore } from '../learnings/store.ts';
import type { Bus } from '../platform/bus.ts';
import { Fault } from '../platform/errors.ts';
import { Secrets } from '../platform/secrets.ts';
import { withWorkspace } from './database/workspace.ts';
import { hasJoined, joinedUrl, URL_SECRET } from './secret.ts';
import { withBooks } from './sharing/books.ts';
import { share } from './sharing/choose.ts';
import { syncLearnings, type SyncOptions } from './sharing/sync.ts';

/** Keeps the URL as this machine's secret, once it has been seen to work, and fetches the workspace's notes. */
export const join = (store: LearningStore, url: string, { bus, ...options }: SyncOptions & { bus?: Bus }) =>
  withWorkspace(url, async (workspace) => {
    const { name } = await workspace.identity();
    await new Secrets({ env: store.env, bus }).set(URL_SECRET, url);
    return { workspace: name, ...(await syncLearnings(workspace, store, options)) };
  });

/** The notes that were received stay. Sharing ends, so that joining again publishes nothing. */
export async function leave(store: LearningStore, bus?: Bus): Promise<{ left: boolean }> {
  const { env } = store;
  const left = await new Secrets({ env, bus }).remove(URL_SECRET);
  if (hasJoined(env))
    throw new Fault('conflict', `The variable FLOTILLA_SECRET_${URL_SECRET} is set. Unset it to leave.`);
  if (left) await withBooks(store, (books) => books.unshare(books.projects()));
  return { left };
}

/** Syncs now, after starting to share a project if one is given. */
export const syncNow = async (store: LearningStore, { project, ...options }: SyncOptions & { project?: string } = {}) =>
  withWorkspace(await joinedUrl(store.env), async (workspace) => ({
    ...(project === undefined ? {} : { projects: await share(workspace, store, project) }),
    ...(await syncLearnings(workspace, store, options)),
  }));
