import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { overview } from '../../learnings/browse.ts';
import { learningsRoot } from '../../learnings/place.ts';
import { saveLearningSettings } from '../../learnings/settings.ts';
import { explain, Fault } from '../../platform/errors.ts';
import type { Shell } from '../command.ts';
import { counted, note, say } from '../output.ts';
import { embedAll, type Session } from './session.ts';

const listed = (counts: { name: string; count: number }[]) =>
  counts
    .slice(0, 8)
    .map(({ name, count }) => `${name} ${count}`)
    .join(', ') || 'none';

export function status({ shell, store }: Session): void {
  shell.print(
    overview(store),
    ({ folder, active, statuses, projects, confidence, semantic, reranker, problems, warnings }) => {
      say(`${counted(active, 'active learning')} in ${folder}`, 'bold');
      say(`Withdrawn:   ${listed(statuses.filter(({ name }) => name !== 'active'))}`);
      say(`Projects:    ${listed(projects)}`);
      say(`Confidence:  ${listed(confidence)}`);
      const pending = semantic?.pending ? `, ${counted(semantic.pending, 'note')} still to embed` : '';
      say(
        `Search:      ${semantic ? `keywords and meaning (${semantic.model})${pending}` : 'keywords. For meaning too: flotilla learnings semantic on'}`,
      );
      if (reranker) say(`Reranked by: ${reranker}`);
      for (const { file, message } of problems) say(`${file} is not recalled. ${message}`, 'yellow');
      for (const { file, message } of warnings) say(`${file}: ${message}`, 'yellow');
    },
  );
}

export async function ingest({ shell, store, args, options: { project, dryRun } }: Session): Promise<void> {
  const { ingest } = await import('../../learnings/ingest.ts');
  const results = await shell.progress((report) =>
    ingest(store, {
      paths: args,
      cwd: process.cwd(),
      project,
      dryRun,
      progress: (...done) => report('Reading files', ...done),
    }),
  );
  const having = (outcome: string) => results.filter((result) => result.outcome === outcome);
  shell.print(results, () => {
    for (const { title } of having('added')) say(`+ ${title}`);
    for (const { source, error } of having('failed')) say(`${source}: ${error}`, 'red');
    say(
      `${dryRun ? 'Would add' : 'Added'} ${counted(having('added').length, 'learning')}; ${having('known').length} already known.`,
    );
  });
  if (having('failed').length > 0) process.exitCode = 1;
}

export async function consolidate({ shell, store, options: { dryRun } }: Session): Promise<void> {
  const { consolidate, MAX_LINES } = await import('../../learnings/consolidate.ts');
  shell.print(await consolidate(store.env, process.cwd(), dryRun), ({ file, sources, added, left_out }) => {
    if (sources.length === 0) return say('No deleted worktree of this repository has left memories.');
    for (const source of sources) note(`From ${source}`);
    for (const entry of added) say(entry);
    say(`${dryRun ? 'Would add' : 'Added'} ${counted(added.length, 'item')} to ${file}.`);
    if (left_out > 0)
      say(`${left_out} more did not fit in ${MAX_LINES} lines. Shorten the file, then run this again.`, 'yellow');
  });
}

export async function exportAll({ shell, store, args: [target = ''], options }: Session): Promise<void> {
  const { exportStore } = await import('../../learnings/backup.ts');
  shell.print(await exportStore(store, target, options.force), ({ file, files }) =>
    say(`Wrote ${counted(files, 'file')} to ${file}.`),
  );
}

export async function importAll({ shell, store, args: [file = ''], options }: Session): Promise<void> {
  const { importStore } = await import('../../learnings/backup.ts');
  shell.print(await importStore(store, file, options.force), ({ added, same, conflicts }) => {
    say(`Imported ${counted(added, 'file')}; ${same} already here.`);
    for (const kept of conflicts) say(`Kept your ${kept}, which differs. --force replaces it.`, 'yellow');
  });
}

export async function semanticOn(session: Session): Promise<void> {
  const { shell, store, options } = session;
  const { prepareModel } = await import('../../learnings/model.ts');
  const model = await shell.progress((report) => prepareModel(store.env, options.model, report));
  saveLearningSettings(store.env, { model });
  await embedAll(session);
  store.semantic()?.prune();
  shell.print({ semantic: true, model: model.name, folder: model.folder }, () => {
    say(`Semantic search is on, with ${model.name}.`);
    note('It serves learnings, agent memory and wikis.');
    note('Hooks use it while an engine is running (flotilla serve), and keywords otherwise.');
  });
}

export function semanticOff({ shell, store }: Session): void {
  saveLearningSettings(store.env, { model: undefined });
  shell.print({ semantic: false }, () => say('Semantic search is off.'));
}

export async function rerankOn({ shell, store, options }: Session): Promise<void> {
  const { prepareReranker } = await import('../../learnings/model.ts');
  const reranker = await shell.progress((report) => prepareReranker(store.env, options.model, report));
  saveLearningSettings(store.env, { reranker });
  shell.print({ rerank: true, model: reranker.name, folder: reranker.folder }, () =>
    say(`Recall is reranked by ${reranker.name}.`),
  );
}

export function rerankOff({ shell, store }: Session): void {
  saveLearningSettings(store.env, { reranker: undefined });
  shell.print({ rerank: false }, () => say('Reranking is off.'));
}

export function folder({ shell, store: { env, root }, args: [chosen], options }: Session): void {
  if (chosen || options.reset) {
    if (env.GLOBAL_LEARNINGS_PATH)
      throw new Fault('conflict', 'GLOBAL_LEARNINGS_PATH is set, and decides. Unset it first.');
    try {
      if (chosen) mkdirSync(join(chosen, 'documents'), { recursive: true });
    } catch (error) {
      throw new Fault('invalid', `Notes cannot be kept in ${chosen}. Choose another folder. ${explain(error)}`);
    }
    saveLearningSettings(env, { folder: chosen && resolve(chosen) });
  }
  shell.print({ folder: learningsRoot(env) }, ({ folder }) => {
    say(folder);
    if (folder !== root)
      note(`Notes in ${root} stay there: move them, or export and import them. Restart a running engine.`);
  });
}

export const mcp = async ({ store }: Session): Promise<void> =>
  (await import('../../learnings/mcp-server.ts')).serveMcp(store, process.cwd());

/** A vault that was named must exist. */
function vaultIfAny(shell: Shell): string | null {
  try {
    return shell.root;
  } catch (error) {
    if (shell.vaultOption || process.env.FLOTILLA_VAULT) throw error;
    return null;
  }
}

const reindexVault = (shell: Shell) =>
  shell.withEngine((engine) =>
    shell.progress(async (report) => {
      const stop = await engine.subscribe((event) => {
        if (event.type === 'history.progress') report('Reading run logs', event.done, event.total);
      });
      await engine.call('reindex').finally(stop);
    }),
  );

export async function reindex(session: Session): Promise<void> {
  const { shell, store } = session;
  const vault = vaultIfAny(shell);
  const { changed } = await shell.progress((report) =>
    store.rebuild({ progress: (...done) => report('Indexing notes', ...done) }),
  );
  const learnings = changed.length;
  await embedAll(session).catch(store.onFault);
  if (vault) await reindexVault(shell);
  const { problems } = overview(store);
  shell.print({ learnings, vault, problems }, () => {
    say(`Indexed ${counted(learnings, 'learning')}${vault ? `, and the vault at ${vault}` : ''}.`);
    for (const { file, message } of problems) say(`${file} is not recalled. ${message}`, 'yellow');
  });
}
