import { expect, test } from 'vitest';
import { flotilla, flotillaJson } from '../support/cli.ts';
import { agentFiles } from '../support/fleet.ts';
import { BACKENDS } from '../support/harness.ts';
import { writeFiles } from '../support/world.ts';
import { openWiki, page, TOPICS } from '../wiki/support.ts';

test('agent memory and the wiki search by meaning while semantic search is on', async () => {
  const { world, fleet, call, write } = await openWiki({
    ...agentFiles('scout', BACKENDS[0], { memory: true }),
    ...agentFiles('rival', BACKENDS[0], { memory: true }),
    [`${TOPICS}/fleet.md`]: page('Fleet', { prose: 'Automobiles need their tyres inflated before a journey.' }),
    [`${TOPICS}/broth.md`]: page('Broth', { prose: 'Simmer it slowly.' }),
  });
  const FACT = 'The physician prescribed antibiotics.';
  for (const text of [FACT, 'Invoices go out on Fridays.']) await fleet.call('memory.add', { agent: 'scout', text });
  await fleet.call('memory.add', { agent: 'rival', text: 'A nurse handed over some pills.' });
  const pages = async (text) => (await call('search', { text })).map(({ file }) => file.slice(TOPICS.length + 1));
  const facts = async (query) => (await fleet.call('memory.search', { agent: 'scout', query })).map(({ text }) => text);
  const both = async () => [await pages('pump up car tires'), await facts('what medicine did a doctor give?')];
  const semantic = (state) => flotillaJson(world, ['learnings', 'semantic', state], { env: globalThis.hubEnv });
  expect(await both()).toEqual([[], []]);

  const { folder } = (await semantic('on')).value;
  await expect.poll(both, { timeout: 60_000 }).toEqual([['fleet.md'], [FACT]]);
  expect([await pages('quantum chromodynamics'), await facts('quantum chromodynamics')]).toEqual([[], []]);

  write({ [`${TOPICS}/fleet.md`]: page('Fleet', { prose: 'Walk the puppy daily.' }) });
  await expect.poll(() => pages('exercise for a dog'), { timeout: 60_000 }).toEqual(['fleet.md']);
  expect(await pages('pump up car tires')).toEqual([]);

  await semantic('off');
  expect(await pages('exercise for a dog')).toEqual([]);
  await semantic('on');
  await fleet.call('memory.forget', { agent: 'scout', fact: FACT });
  expect(await facts('what medicine did a doctor give?')).toEqual([]);

  await fleet.close();
  writeFiles(folder, { 'onnx/model_quantized.onnx': 'damaged' });
  expect(await flotilla(world, ['memory', 'search', 'scout', 'invoices'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Fridays'),
    stderr: expect.stringContaining('without its model'),
  });
}, 600_000);
