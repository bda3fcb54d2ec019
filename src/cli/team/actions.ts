import type { Command } from 'commander';
import { explain, Fault } from '../../platform/errors.ts';
import { createWorkspace } from '../../team/database/admin.ts';
import { withWorkspace } from '../../team/database/workspace.ts';
import * as membership from '../../team/membership.ts';
import { hasJoined, joinedUrl, NOT_JOINED } from '../../team/secret.ts';
import * as choosing from '../../team/sharing/choose.ts';
import { describeConflicts, resolveConflict } from '../../team/sharing/conflicts.ts';
import type { Synced, SyncOptions } from '../../team/sharing/sync.ts';
import { statusOf } from '../../team/status.ts';
import type { Shell } from '../command.ts';
import { withStore, type Action, type Session } from '../learnings/session.ts';
import { counted, note, say, table, when } from '../output.ts';
import { withProgress } from '../progress.ts';
import { readSecret } from '../read-secret.ts';

const onStore = (action: Action) => (shell: Shell, command: Command) => withStore(shell, command, action);

const syncing = <T>(work: (options: SyncOptions) => Promise<T>) =>
  withProgress((report) => work({ progress: (done, total) => report('Syncing learnings', done, total) }));

function showProblems({ conflicts, skipped }: Pick<Synced, 'conflicts' | 'skipped'>): void {
  if (conflicts > 0)
    note(`${counted(conflicts, 'conflict')}; both versions are kept. See \`flotilla team conflicts\`.`, 'yellow');
  for (const { note: name, reason } of skipped) note(`Not synced: ${name}. ${reason}`, 'yellow');
}

function showSynced(synced: Synced): void {
  say(`Published ${counted(synced.published, 'note')}, and received ${synced.received}.`);
  showProblems(synced);
}

/** As named, or else the one that the current folder is in. */
function projectOf({ args: [written], projects: [here] }: Session): string {
  const project = written ?? here;
  if (project === undefined) throw new Fault('usage', 'This folder is in no project. Name one.');
  return project;
}

export const status = onStore(async ({ shell, store }) => {
  const value = hasJoined(store.env)
    ? await withWorkspace(await joinedUrl(store.env), (workspace) => statusOf(workspace, store))
    : await statusOf(undefined, store);
  if (value.trouble) process.exitCode = 1;
  shell.print(value, ({ joined, workspace, trouble, workers, projects, notes }) => {
    if (!joined) return say(NOT_JOINED);
    say(trouble ?? `Workspace ${workspace}`, trouble ? 'red' : 'bold');
    say(`${counted(notes, 'shared learning')}. You publish ${projects.join(', ') || 'no project'}.`);
    showProblems(value);
    if (workers.length === 0) return void (trouble || say('No worker is online.'));
    table(workers, {
      worker: ({ name }) => name,
      labels: ({ labels }) => labels.join(', '),
      running: ({ running, slots }) => `${running} of ${slots}`,
      'up to': ({ mode }) => mode,
      state: ({ online, seen, slots }) => (!online ? `last seen ${when(seen)}` : slots ? 'online' : 'stopping'),
    });
  });
});

export const join = onStore(async ({ shell, store }) => {
  const url = await readSecret("The workspace's Postgres URL");
  shell.print(await syncing((options) => membership.join(store, url, options)), (joined) => {
    say(`Joined ${joined.workspace}, and received ${counted(joined.received, 'note')}.`);
    showProblems(joined);
    note('In a repository, `flotilla team share` publishes its learnings. `flotilla worker --label NAME` takes runs.');
  });
});

export const leave = onStore(async ({ shell, store }) =>
  shell.print(await membership.leave(store), ({ left }) =>
    say(left ? 'Left. The notes that you received stay, in documents/team.' : 'This machine is in no workspace.'),
  ),
);

export const share = onStore(async (session) => {
  const { shell, store } = session;
  const project = projectOf(session);
  if (session.options.dryRun)
    return shell.print(choosing.notesOf(store, project), ({ projects, files }) => {
      for (const file of files) say(file);
      note(`${counted(files.length, 'note')} of ${projects.join(' and ')} would be published, and all later ones.`);
    });
  shell.print(await syncing((options) => membership.syncNow(store, { ...options, project })), (synced) => {
    say(`Sharing ${synced.projects?.join(' and ')}.`);
    showSynced(synced);
  });
});

export const unshare = onStore(async (session) =>
  session.shell.print(await choosing.unshare(session.store, projectOf(session)), (projects) =>
    say(`No longer publishing ${projects.join(' and ')}. Members keep the notes that they have.`),
  ),
);

export const sync = onStore(async ({ shell, store }) =>
  shell.print(await syncing((options) => membership.syncNow(store, options)), showSynced),
);

/** The change itself has been made, so a failure here only delays it. */
export const syncAfterChange = onStore(({ store }) =>
  syncing((options) => membership.syncNow(store, options)).then(showProblems, (error: unknown) =>
    note(`${explain(error)} Shared learnings will follow later.`, 'yellow'),
  ),
);

export const conflicts = onStore(async ({ shell, store }) =>
  shell.print(await describeConflicts(store), (all) => {
    for (const { name, title, diff } of all) {
      say(`${name}: ${title}`, 'bold');
      say(diff);
    }
    note(
      all.length > 0 ? 'Theirs is in use. Settle each with: flotilla team resolve NAME mine|theirs' : 'No conflicts.',
    );
  }),
);

export async function resolve(shell: Shell, command: Command): Promise<void> {
  const [name, keep] = command.args as [string, 'mine' | 'theirs'];
  await withStore(shell, command, ({ store }) => resolveConflict(store, name, keep));
  shell.print({ name, keep }, () => say(`Kept ${keep}. The other version is in conflicts/settled.`));
  if (hasJoined(process.env)) await syncAfterChange(shell, command);
}

const ADMIN_URL = "An administrator's Postgres URL, which is not kept";

export async function create(shell: Shell, command: Command): Promise<void> {
  const [name = ''] = command.args;
  const { newPassword } = command.opts<{ newPassword?: boolean }>();
  const url = await createWorkspace(await readSecret(ADMIN_URL), name.toLowerCase(), newPassword);
  shell.print({ workspace: name, url }, () => say(url));
  note('It is shown only now. Give it to `flotilla team join` on each machine.');
}

export async function migrate(shell: Shell): Promise<void> {
  await withWorkspace(await readSecret(ADMIN_URL), (workspace) => workspace.identity());
  shell.print({ up_to_date: true }, () => say("Flotilla's tables are up to date."));
}
