import type { Command } from 'commander';
import type { Filter } from '../../learnings/filter.ts';
import { projectsAt } from '../../learnings/project.ts';
import { LearningStore } from '../../learnings/store.ts';
import { explain, Fault } from '../../platform/errors.ts';
import { isDamage } from '../../platform/sqlite.ts';
import type { Shell } from '../command.ts';
import { note } from '../output.ts';

type Words = 'project' | 'corpus' | 'category' | 'confidence' | 'entity' | 'session' | 'since' | 'until' | 'status';
type Fields = 'title' | 'insight' | 'body' | 'forgetAfter' | 'entities' | 'model';
type Flags = 'all' | 'full' | 'force' | 'general' | 'dryRun' | 'reset';
export type Options = Partial<
  Record<Words | Fields, string> & Record<Flags, boolean> & { tag: string[]; limit: number }
>;

export interface Session {
  shell: Shell;
  store: LearningStore;
  /** The command's arguments, as typed. */
  args: string[];
  options: Options;
  /** The current folder's. */
  projects: string[];
}

export type Action = (session: Session) => unknown;

/** Commands that read no note through the index, or that must work whatever state the store is in. */
const WITHOUT_INDEX = new Set<unknown>(['reindex', 'folder', 'mcp', 'off', 'slots', 'export', 'consolidate']);

/** Runs an action on the store, with edits made by hand taken in. */
export async function withStore(shell: Shell, command: Command, action: Action): Promise<void> {
  const options = command.opts<Options>();
  if (options.general && options.project) throw new Fault('usage', 'Give --project or --general, not both.');
  const store = new LearningStore(process.env);
  store.onFault = (error) => void note(`The search goes on without its model. ${explain(error)}`, 'yellow');
  const session = { shell, store, args: command.args, options, projects: projectsAt(process.cwd(), process.env) };
  const run = async () => {
    if (![command.name(), command.parent?.name()].some((name) => WITHOUT_INDEX.has(name)))
      await shell.progress((report) => store.refresh({ progress: (...done) => report('Indexing notes', ...done) }));
    await action(session);
  };
  try {
    // A damaged index has been emptied by the time it says so.
    await run().catch((error: unknown) => (isDamage(error) ? run() : Promise.reject(error as Error)));
  } finally {
    store.close();
  }
}

/** Empty if no filter was asked for. */
export async function filterOf(
  { tag, category, confidence, entity, session, since, until, status }: Options,
  more: Filter = {},
): Promise<Filter> {
  const given = {
    tags: tag,
    category,
    confidence: confidence?.toLowerCase(),
    entity,
    session,
    since,
    until,
    status,
    ...more,
  };
  const set = Object.entries(given).filter(([, value]) => value);
  return set.length > 0 ? (await import('../../learnings/corpus.ts')).checkedFilter(Object.fromEntries(set)) : {};
}

/** Embeds what is new. */
export async function embedAll({ shell, store }: Session): Promise<void> {
  await shell.progress(async (report) =>
    store.semantic()?.catchUp({ progress: (done, total) => report('Embedding notes', done, total) }),
  );
}
