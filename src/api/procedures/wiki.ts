import * as z from 'zod';
import type { Engine } from '../../engine/engine.ts';
import { explain } from '../../platform/errors.ts';
import type { RunRequest } from '../../runs/request.ts';
import { removeItem } from '../../vault/changes.ts';
import type * as Operations from '../../wiki/operations.ts';
import { lintTaskOf, placesOf } from '../../wiki/places.ts';
import { ingestRequest, queryRequest, refreshRequest } from '../../wiki/requests.ts';
import { procedure } from '../procedure.ts';
import { removeAgent } from '../removal.ts';
import { freshFleet } from './fresh.ts';

const MAX_QUESTION_CHARS = 10_000;
const keeper = z.string().min(1);
const item = { keeper, id: z.string().min(1) };
const texts = z.array(z.string().min(1)).default([]);

type Work<T> = (operations: typeof Operations, wiki: Operations.Wiki) => T;

async function using<T>(engine: Engine, name: string, work: Work<T>): Promise<Awaited<T>> {
  freshFleet(engine);
  return await work(await engine.wiki.operations(), await engine.wiki.open(name));
}

const changing = <T>(engine: Engine, name: string, work: Work<T>) =>
  using(engine, name, async (operations, wiki) => {
    try {
      return await work(operations, wiki);
    } finally {
      await operations.recheck(wiki);
    }
  });

const start = (engine: Engine, name: string, request: (wiki: Operations.Wiki) => Omit<RunRequest, 'trigger'>) =>
  using(engine, name, async (_operations, wiki) => ({
    run_id: await engine.startRun({ ...request(wiki), trigger: 'manual' }),
  }));

export const wikiProcedures = {
  'wiki.list': procedure(
    'The keepers, each with its places and its `status`, or else the `error` that stops it',
    {},
    (engine) =>
      Promise.all(
        engine.wiki.keepers().map(async ({ name, description, enabled, adapter, file, wiki_keeper }) => {
          const known: { status?: Awaited<ReturnType<typeof Operations.statusOf>>; error?: string } = await using(
            engine,
            name,
            async ({ statusOf }, wiki) => ({ status: await statusOf(wiki) }),
          ).catch((error: unknown) => ({ error: explain(error) }));
          const config_file = engine.vault.fleet.entry('agent', name).at('wiki_keeper').file;
          return { name, description, enabled, adapter, file, config_file, ...placesOf(wiki_keeper), ...known };
        }),
      ),
  ),

  'wiki.create': procedure(
    'Makes a keeper for a folder, or for the whole vault, with a nightly ingest and a weekly lint',
    {
      scope: z.string().default(''),
      watch: texts,
      exclude: texts,
      since: z.string().optional(),
      adapter: z.string().optional(),
      model: z.string().optional(),
    },
    async (engine, input) => {
      const { name, keeper: made, places } = (await engine.wiki.operations()).createKeeper(engine, input);
      return { name, file: made.file, ...places };
    },
  ),

  'wiki.remove': procedure(
    "Moves a keeper with its lint task, conversations and memory to the vault's `.trash`. Its wiki stays",
    { keeper },
    async (engine, input) => {
      freshFleet(engine);
      const { name } = engine.wiki.keeper(input.keeper);
      if (engine.vault.fleet.entries.task.has(lintTaskOf(name))) removeItem(engine.vault, 'task', lintTaskOf(name));
      await removeAgent(engine, name);
    },
  ),

  'wiki.ingest': procedure(
    "Queues an ingest. Its report is the run's `structured_output`",
    { keeper },
    (engine, input) => start(engine, input.keeper, ({ name }) => ingestRequest(name)),
  ),

  'wiki.refresh': procedure(
    'Queues a refresh of the summaries of `pages`, of `all`, or else of those that are due',
    { keeper, pages: texts, all: z.boolean().default(false) },
    (engine, { keeper: name, pages, all }) =>
      start(engine, name, (wiki) =>
        refreshRequest(wiki.name, { pages: pages.map((page) => wiki.find(page).file), all }),
      ),
  ),

  'wiki.query': procedure(
    "Queues a question. The cited answer is the run's result. A `quick` one is never filed",
    { keeper, question: z.string().trim().min(1).max(MAX_QUESTION_CHARS), quick: z.boolean().default(false) },
    (engine, { keeper: name, question, quick }) =>
      start(engine, name, (wiki) => queryRequest(wiki.name, quick ? `/quick ${question}` : question)),
  ),

  'wiki.lint': procedure(
    'Lints a wiki now, with no model call, and answers with the findings',
    { keeper },
    (engine, input) => using(engine, input.keeper, ({ lint }, wiki) => lint(wiki)),
  ),

  'wiki.search': procedure(
    'The pages that best match a text, with no model call',
    { keeper, text: z.string().max(MAX_QUESTION_CHARS), limit: z.int().min(1).max(1000).default(10) },
    (engine, input) =>
      using(engine, input.keeper, async ({ search }, wiki) => {
        const pages = await search(wiki, input.text, input.limit, ['topic', 'summary', 'synthesis']);
        return pages.map(({ file, name, type }) => ({ file, name, type }));
      }),
  ),

  'wiki.page': procedure('A page by its path, link or name', { keeper, page: z.string().min(1) }, (engine, input) =>
    using(engine, input.keeper, ({ viewOf }, wiki) => viewOf(wiki, input.page)),
  ),

  'wiki.review': procedure(
    'The review queue of one keeper or of all, the most pressing first. `fresh` checks the files again, and `decisions` leaves out housekeeping',
    { keeper: keeper.optional(), fresh: z.boolean().default(false), decisions: z.boolean().default(false) },
    async (engine, { keeper: name, fresh, decisions }) => {
      const queueOf = (one: string) =>
        using(engine, one, async ({ recheck, reviewOf }, wiki) => {
          if (fresh) await recheck(wiki);
          return reviewOf(wiki);
        });
      // A keeper that cannot be opened says why in `wiki.list`, and must not hide the others' queues.
      const queues = name ? [queueOf(name)] : engine.wiki.keepers().map((one) => queueOf(one.name).catch(() => []));
      return (await Promise.all(queues)).flat().filter(({ decision }) => decision || !decisions);
    },
  ),

  'wiki.dismiss': procedure('Takes an item out of the review queue for good', item, (engine, { keeper: name, id }) =>
    changing(engine, name, ({ dismiss }, wiki) => dismiss(wiki, id)),
  ),

  'wiki.fix': procedure(
    'Does the `accept`, `retry`, `link` or `reindex` that a review item calls for',
    item,
    (engine, { keeper: name, id }) => changing(engine, name, ({ fix }, wiki) => fix(wiki, id)),
  ),

  'wiki.resolve': procedure(
    'Settles a contradiction. `replaces` is words of the claim that the new one beats, if the page does not say',
    { ...item, keep: z.enum(['new', 'old', 'both']), replaces: z.string().optional() },
    (engine, { keeper: name, id, keep, replaces }) =>
      changing(engine, name, ({ resolve }, wiki) => resolve(wiki, id, keep, replaces)),
  ),

  'wiki.merge': procedure(
    'Merges one topic into another, and updates the links to it',
    { keeper, from: z.string().min(1), into: z.string().min(1) },
    (engine, { keeper: name, from, into }) => changing(engine, name, ({ merge }, wiki) => merge(wiki, from, into)),
  ),
};
