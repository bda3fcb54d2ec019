import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Catalog } from '../../src/learnings/catalog.ts';
import { learningsRoot, learningsState } from '../../src/learnings/place.ts';
import { agentFiles, startEngine, writeFleet } from '../support/fleet.ts';
import { BACKENDS, testWorld } from '../support/harness.ts';
import { CENTS, useSamples, writeNotes } from './support.ts';

test.each(BACKENDS)('an agent on $name is given relevant lessons, and can ask for more', async (target) => {
  const world = await testWorld();
  useSamples(world);
  writeNotes(world, { theirs: { title: 'Invoice amounts are in yen', project: 'other' } });
  writeFleet(world, agentFiles('clerk', target), agentFiles('public', target, { learnings: false }));
  const { ask } = await startEngine(world);
  world.model.script({ tool: ['flotilla', 'recall_learnings'], input: { query: 'vitest timers' } }, { text: 'done' });
  await ask('clerk', 'Add up the invoice amounts');
  expect(world.model.requests[0].text).toContain('Store and add money as integer cents');
  expect(world.model.requests[0].text).not.toMatch(/in yen|useRealTimers/);
  expect(world.model.toolOutputs.join()).toContain('vi.useRealTimers()');
  await ask('public', 'Add up the invoice amounts');
  expect(world.model.last).not.toMatch(/integer cents|recall_learnings/);
});

test('a conversation is given a lesson once', async () => {
  const world = await testWorld();
  useSamples(world);
  writeFleet(world, agentFiles('clerk'));
  const { learnings } = (await startEngine(world)).engine;
  const given = async (conversation) => Boolean(await learnings.preface('invoice amounts', world.work, conversation));
  expect([await given('a'), await given('a'), await given('b')]).toEqual([true, false, true]);
});

test('a running engine notices a store appearing and being edited, and refuses a stale save', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('clerk'));
  const { call, eventsOf } = await startEngine(world);
  expect(await call('learnings.list')).toEqual({ total: 0, notes: [] });
  useSamples(world);
  await expect.poll(() => eventsOf('learnings.changed')).not.toEqual([]);
  const { version } = await call('learnings.get', { id: CENTS });
  writeNotes(world, { new: { title: 'Walrus' } });
  await expect.poll(() => call('learnings.recall', { query: 'walrus' })).toMatchObject([{ id: 'new' }]);
  await call('learnings.update', { id: CENTS, version, confidence: 'low' });
  await expect(call('learnings.update', { id: CENTS, version, title: 'Late' })).rejects.toThrow('has changed');
  expect(await call('learnings.list', { confidence: 'low', tags: ['money'] })).toMatchObject({ total: 1 });

  rmSync(learningsState(world.env, learningsRoot(world.env)), { recursive: true });
  writeNotes(world, { later: { title: 'Otter' } });
  const hook = new Catalog(world.env);
  world.defer(() => hook.close());
  await expect.poll(() => hook.keywords.search('walrus')).toHaveLength(1);
});
