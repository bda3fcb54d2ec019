import { existsSync } from 'node:fs';
import * as browse from '../../learnings/browse.ts';
import { confidenceKeys } from '../../learnings/compose.ts';
import { sidecarsOf } from '../../learnings/files.ts';
import { injectedBlock } from '../../learnings/inject.ts';
import { tierOf, type Learning, type Summary } from '../../learnings/learning.ts';
import { fullText } from '../../learnings/tools.ts';
import { Fault } from '../../platform/errors.ts';
import { readText } from '../../platform/files.ts';
import { textOrStdin } from '../command.ts';
import { counted, note, say, table } from '../output.ts';
import { embedAll, filterOf, type Options, type Session } from './session.ts';

/** An agent that reads this through a pipe must not learn it again. */
export function sayWhole(notes: Learning[]): void {
  const text = notes.map((learning) => fullText(learning)).join('\n\n---\n\n');
  if (text) say(process.stdout.isTTY ? text : injectedBlock(text));
}

function sayBriefly({ id, title, key_insight, project, confidence }: Summary): void {
  say(title, 'bold');
  if (key_insight && key_insight !== title) say(`  ${key_insight}`);
  say(`  ${id} · ${project ?? 'general'} · ${tierOf(confidence)} confidence\n`, 'dim');
}

function whyNothing({ store }: Session, query: string, confined: boolean): string {
  if (!store.db.get('SELECT 1 FROM notes'))
    return `There are no learnings in ${store.root} yet. Add one with \`flotilla learn\`, or have your sessions do it: flotilla hooks install`;
  const elsewhere = confined && store.keywords.search(query, { limit: 1, scopes: store.activeScopes() }).length > 0;
  return elsewhere ? 'Nothing matches here, but something does in another project. Add --all.' : 'Nothing matches.';
}

export async function recall(session: Session): Promise<void> {
  const { shell, store, args, options, projects: here } = session;
  const query = args.join(' ');
  if (!query.trim()) throw new Fault('usage', 'Give some words to search for.');
  const filter = await filterOf(options);
  const corpus = options.corpus && (await import('../../learnings/corpus.ts')).readCorpus(store.root, options.corpus);
  const members = corpus && new Set((await browse.select(store, corpus)).map(({ file }) => file));
  const test = browse.testOf(store, filter);
  const only =
    members || Object.keys(filter).length > 0
      ? (hit: Summary) => test(hit) && (!members || members.has(hit.file))
      : undefined;
  const projects = options.project
    ? store.projectsNamed(options.project, here)
    : options.all || corpus
      ? undefined
      : here;
  // The same fault is met again, and told, by the search itself.
  await embedAll(session).catch(() => undefined);
  const hits = await store.recall(query, { limit: options.limit, projects, only });
  const whole = options.full ? hits.map((hit) => ({ ...store.read(hit.file), score: hit.score })) : undefined;
  shell.print(whole ?? hits, () => {
    if (whole) sayWhole(whole);
    else hits.forEach(sayBriefly);
    if (hits.length > 0) return;
    note(whyNothing(session, query, Boolean(projects && !only)));
  });
}

const keysFrom = ({ title, insight, tag, category, confidence, forgetAfter, project, general }: Options) => ({
  title,
  key_insight: insight,
  tags: tag,
  category,
  confidence,
  forget_after: forgetAfter,
  project: general ? null : project,
});

function contents(file: string): string {
  const text = readText(file);
  if (text !== undefined) return text;
  if (existsSync(file))
    throw new Fault('usage', `"${file}" is not a file. To add a folder of notes: flotilla learnings ingest FOLDER`);
  const hint = /\s/.test(file) ? ' To learn those words, put --title before them.' : '';
  throw new Fault('not_found', `There is no file "${file}".${hint}`);
}

async function learnFile({ store, options }: Session, file: string) {
  const text = file === '-' ? await textOrStdin(file) : contents(file);
  const beside = sidecarsOf(file)
    .map((name) => (name === file ? undefined : readText(name)))
    .find(Boolean);
  const { confidence, ...given } = keysFrom(options);
  const keys = { ...given, ...confidenceKeys(confidence), project_id: given.project === undefined ? undefined : null };
  return store.add(text, {
    sidecar: options.entities ? contents(options.entities) : beside,
    keys: Object.values(keys).some((value) => value !== undefined) ? keys : undefined,
    replace: options.force,
  });
}

export async function learn(session: Session): Promise<void> {
  const { shell, store, args, options, projects } = session;
  const { title = '', insight = title, body, general, project = projects[0] } = options;
  if (!args[0] && !title) throw new Fault('usage', 'Give a markdown file, or --title and --insight.');
  const learning = args[0]
    ? await learnFile(session, args[0])
    : await store.create({
        ...keysFrom(options),
        title,
        key_insight: insight,
        body,
        project: general ? undefined : project,
        provenance: { source_tool: 'manual' },
      });
  shell.print(learning, ({ added, id, file, project, status }) => {
    say(`${added ? 'Learned' : 'Already known as'} ${id}, for ${project ?? 'every project'}.`);
    note(
      status === 'active'
        ? file
        : `It is ${status}, so it is not recalled. To change that: flotilla learnings restore ${id}`,
    );
  });
}

export async function list({ shell, store, args, options }: Session): Promise<void> {
  const all = await browse.select(store, await filterOf(options, { query: args.join(' '), project: options.project }));
  shell.print(all.slice(0, options.limit), (notes) => {
    if (notes.length === 0) return note('No learnings match.');
    table(notes, {
      id: ({ id }) => id,
      made: ({ created }) => created?.slice(0, 10),
      project: ({ project }) => project,
      ...(options.status
        ? { status: ({ status }: Summary) => status }
        : { confidence: ({ confidence }: Summary) => tierOf(confidence) }),
      title: ({ title }) => title,
    });
    if (all.length > notes.length) note(`${all.length - notes.length} more. Raise --limit to see them.`);
  });
}

export const show = ({ shell, store, args }: Session): void =>
  shell.print(
    args.map((id) => browse.detail(store, id)),
    sayWhole,
  );

export async function edit({ shell, store, args: [id = ''], options }: Session): Promise<void> {
  if (Object.keys(options).length === 0)
    throw new Fault('usage', 'Say what to change, such as --insight TEXT. Or edit the file itself.');
  shell.print(await store.update(id, keysFrom(options), options.body), ({ file }) => say(`Saved ${file}.`));
}

export const archive = ({ shell, store, args: [id = '', by] }: Session): void =>
  shell.print(store.retire(id, { by }), (learning) =>
    say(`${learning.id} is ${learning.status}. To undo: flotilla learnings restore ${learning.id}`),
  );

export const restore = ({ shell, store, args: [id = ''] }: Session): void =>
  shell.print(store.restore(id), (learning) => say(`${learning.id} is ${learning.status}.`));

export const duplicates = ({ shell, store }: Session): void =>
  shell.print(browse.duplicates(store), (groups) => {
    for (const group of groups) {
      for (const { title } of group) say(title);
      say(`  flotilla learnings merge ${group.map(({ id }) => id).join(' ')}\n`, 'dim');
    }
    note(`${counted(groups.length, 'group')} of notes that say nearly the same.`);
  });

export async function merge({ shell, store, args: [keep = '', ...others] }: Session): Promise<void> {
  shell.print(await browse.merge(store, keep, others), ({ id }) =>
    say(`${id} now stands for ${counted(others.length, 'other note')}.`),
  );
}
