/*
 * Measures recall on a labelled set:  npx tsx bench/recall-quality.ts FOLDER [--model NAME|FOLDER] [--rerank] [--keep FOLDER]
 *
 * FOLDER holds CoSQA (`code_idx_map.txt` and `cosqa-retrieval-*.json`), or a `queries.json` of [{ "query", "ids" }]
 * beside `documents/*.md` or a `documents.json` of [{ "id", "body", ...frontmatter }]. Each document becomes a note in a
 * scratch store and each query goes through the product's own recall. A CoSQA function is a note's body, with no title,
 * tags or insight. `--keep` reuses a store and its vectors.
 *
 * It also counts the prompts that get an injection: the set's own queries, the everyday prompts of data/lessons.json
 * against the set, and the set's queries against those lessons, to which they are taken to be off-topic.
 */
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { prepareModel, prepareReranker } from '../src/learnings/model.ts';
import { saveLearningSettings } from '../src/learnings/settings.ts';
import { LearningStore } from '../src/learnings/store.ts';
import { formatNote } from '../src/vault/edit.ts';
import { injectionRate, lessons, lessonScores, writeLessons } from './lessons.ts';
import { figure } from './measure.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { model: { type: 'string' }, rerank: { type: 'boolean' }, keep: { type: 'string' } },
});
const [data] = positionals;
if (!data) throw new Error('Give the folder of a labelled set.');
const json = (name) => JSON.parse(readFileSync(join(data, name), 'utf8'));
const scratch = values.keep ?? mkdtempSync(join(tmpdir(), 'recall-'));
const storeIn = (name) =>
  new LearningStore({
    ...process.env,
    FLOTILLA_HOME: join(scratch, 'state'),
    GLOBAL_LEARNINGS_PATH: join(scratch, name),
  });
const [store, small] = [storeIn('set'), storeIn('lessons')];

const documents = join(store.root, 'documents');
const isCosqa = existsSync(join(data, 'code_idx_map.txt'));
if (!existsSync(documents)) {
  mkdirSync(documents, { recursive: true });
  if (existsSync(join(data, 'documents'))) cpSync(join(data, 'documents'), documents, { recursive: true });
  else {
    const notes = isCosqa
      ? Object.entries(json('code_idx_map.txt')).map(([body, id]) => ({ id: String(id), body }))
      : json('documents.json');
    for (const { body, ...keys } of notes) writeFileSync(join(documents, `${keys.id}.md`), formatNote(keys, body));
  }
}
const queries = isCosqa
  ? readdirSync(data)
      .filter((name) => /^cosqa-retrieval.*\.json$/.test(name))
      .flatMap(json)
      .map(({ doc, retrieval_idx }) => ({ query: doc, ids: [String(retrieval_idx)] }))
  : json('queries.json');

saveLearningSettings(store.env, {
  model: values.model && (await prepareModel(store.env, values.model, console.error)),
  reranker: values.rerank ? await prepareReranker(store.env, undefined, console.error) : undefined,
});
writeLessons(small);
store.rebuild();
for (const each of [store, small]) await each.semantic()?.catchUp();

const places = [];
const began = performance.now();
for (const { query, ids } of queries) {
  const found = (await store.recall(query, { limit: 10 })).map(({ id }) => id);
  places.push(ids.map((id) => found.indexOf(id) + 1 || Infinity));
}
figure('A query', (performance.now() - began) / queries.length, { unit: 'ms' });
const mean = (score) => places.reduce((sum, place) => sum + score(place), 0) / places.length;
for (const depth of [1, 5, 10])
  figure(
    `Recall at ${depth}`,
    mean((all) => all.filter((place) => place <= depth).length / all.length),
  );
figure(
  'Reciprocal rank, to 10',
  mean((all) => 1 / Math.min(...all)),
);

const prompts = queries.map(({ query }) => query);
figure("The set's queries that get an injection from the set", await injectionRate(store, prompts));
figure('Everyday prompts that get an injection from the set', await injectionRate(store, lessons.everyday));
figure("The set's queries that get an injection from the lessons", await injectionRate(small, prompts));
for (const [what, value] of Object.entries(await lessonScores(small))) figure(`Lessons, ${what}`, value);

for (const each of [store, small]) each.close();
if (!values.keep) rmSync(scratch, { recursive: true });
