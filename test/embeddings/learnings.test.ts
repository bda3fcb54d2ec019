import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { lessonScores, writeLessons } from '../../bench/lessons.ts';
import { Catalog } from '../../src/learnings/catalog.ts';
import { inject } from '../../src/learnings/inject.ts';
import { askEngine, warmAddress } from '../../src/learnings/warm-client.ts';
import { writeFiles } from '../support/world.ts';
import { openStore, writeNotes } from '../learnings/support.ts';
import { flotilla, flotillaJson } from '../support/cli.ts';
import { agentFiles, startEngine, writeFleet } from '../support/fleet.ts';

test('one command turns on search by meaning, for recall and hooks', async () => {
  const { world, store, ids } = await openStore({
    cars: { title: 'Automobiles need their tyres inflated before a journey' },
    soup: { title: 'Simmer the broth slowly' },
    theirs: { title: 'Vehicles need wheels', project: 'other' },
  });
  const query = 'pump up the car tires for the road';
  const general = { projects: [] };
  writeFleet(world, agentFiles('clerk'));
  const { close } = await startEngine(world);
  expect(await ids(query, general)).toEqual([]);

  const on = await flotillaJson(world, ['learnings', 'semantic', 'on'], { env: globalThis.hubEnv });
  expect(on.value).toMatchObject({ semantic: true, model: 'Xenova/all-MiniLM-L6-v2' });
  const found = (await flotillaJson(world, ['recall', query])).value.map(({ id }) => id);
  expect([found[0], found.includes('theirs')]).toEqual(['cars', false]);

  // With its telemetry on, ONNX Runtime keeps a device id and events under the home folder.
  expect(readdirSync(world.home, { recursive: true }).filter((path) => /microsoft/i.test(path))).toEqual([]);

  // What a hook does: it has no model, and asks the engine, which embeds new notes by itself.
  const hook = new Catalog(world.env);
  world.defer(() => hook.close());
  await expect.poll(async () => (await inject(hook, query, general))?.ids).toEqual(['cars']);
  writeNotes(world, { dogs: { title: 'Walk the puppy daily' } });
  await expect
    .poll(async () => (await askEngine(hook, 'exercise for a dog', []))?.get('documents/dogs.md'))
    .toBeGreaterThan(0.3);
  await close();
  expect([warmAddress(hook), await inject(hook, query, general)]).toEqual([undefined, undefined]);

  writeLessons(store);
  await store.semantic().catchUp();
  const [wanted, ...unwanted] = Object.values(await lessonScores(store));
  expect(wanted).toBeGreaterThan(0.75);
  expect(Math.max(...unwanted)).toBeLessThanOrEqual(0.05);

  expect(await flotilla(world, ['learnings', 'semantic', 'on', '--model', on.value.folder])).toMatchObject({ code: 0 });
  writeFiles(on.value.folder, { 'onnx/model_quantized.onnx': 'damaged' });
  expect(await flotillaJson(world, ['recall', 'broth'])).toMatchObject({
    value: [{ id: 'soup' }],
    stderr: expect.stringContaining('without its model'),
  });
}, 600_000);

test('reranking puts the note that answers before one that only has the words, until it is off or broken', async () => {
  const { world, ids } = await openStore({
    words: {
      title: 'Staging database',
      key_insight: 'The staging database dashboard is green. Nobody asked for a port.',
    },
    answer: { title: 'Connecting', key_insight: 'The staging database listens on port 5544.' },
  });
  const query = 'which port is the staging database on';
  const rerank = (...args) => flotillaJson(world, ['learnings', 'rerank', ...args], { env: globalThis.hubEnv });
  expect(await ids(query)).toEqual(['words', 'answer']);

  const { folder } = (await rerank('on')).value;
  expect(await ids(query)).toEqual(['answer', 'words']);
  expect(await ids(query, { limit: 1 })).toEqual(['answer']);
  expect(await flotilla(world, ['learnings', 'semantic', 'on', '--model', folder])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no embedding model'),
  });

  writeFiles(folder, { 'onnx/model_quint8_avx2.onnx': 'damaged' });
  expect(await flotillaJson(world, ['recall', query])).toMatchObject({
    value: [{ id: 'words' }, { id: 'answer' }],
    stderr: expect.stringContaining('without its model'),
  });
  await rerank('off');
  expect(await ids(query)).toEqual(['words', 'answer']);
}, 600_000);

test('reranked notes come in the same order, and with the same scores, whatever the limit', async () => {
  const notes = Array.from({ length: 24 }, (_, at) => [
    `n${at}`,
    { title: `Database ${at} listens${' here'.repeat(at)}` },
  ]);
  const { world, store } = await openStore(Object.fromEntries(notes));
  expect(await flotilla(world, ['learnings', 'rerank', 'on'], { env: globalThis.hubEnv })).toMatchObject({ code: 0 });
  const [few, all] = [await store.recall('database', { limit: 5 }), await store.recall('database', { limit: 24 })];
  expect(all.slice(0, 5)).toEqual(few);
  expect(all).toEqual(all.toSorted((a, b) => b.score - a.score));
}, 600_000);
