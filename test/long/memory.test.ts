import { expect, test } from 'vitest';
import { answer, factsIn, questionIn, rawOf } from '../memory/support.ts';
import { flotillaJson, startServe } from '../support/cli.ts';
import { agentFiles, writeFleet } from '../support/fleet.ts';
import { BACKENDS, testWorld } from '../support/harness.ts';
import { localClient } from '../../src/api/local.ts';
import { createEngine } from '../../src/engine/engine.ts';

test('200 captures from two processes during a reflection, with a kill in the middle, lose no acknowledged fact', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('scout', BACKENDS[0], { memory: true, memory_token_budget: 5000 }));
  const serve = await startServe(world);
  const here = createEngine({ root: world.work, env: world.env });
  world.defer(() => here.close());
  const agent = here.vault.fleet.get('agent', 'scout');
  const capture = (text) => here.memory.memories.capture(agent, { text, source: 'heartbeat' });
  await capture('From before.');

  const [asked, release] = [Promise.withResolvers(), Promise.withResolvers()];
  const keepAll = (request) => {
    const facts = Object.values(factsIn(questionIn(request))).filter((fact) => !fact.fixed);
    return { answer: answer({ facts: facts.map(({ id, text }) => ({ text, section: 'observations', from: [id] })) }) };
  };
  world.model.script(async (request) => {
    asked.resolve();
    await release.promise;
    return keepAll(request);
  });
  await serve.client.call('memory.reflect', { agent: 'scout' });
  await asked.promise;

  const acknowledged = ['From before.'];
  let served = 0;
  async function throughEngine(text) {
    await serve.client.call('memory.add', { agent: 'scout', text });
    if (++served === 25) release.resolve();
    if (served === 50) serve.child.kill('SIGKILL');
  }
  // The engine's share is sent all at once, and this process's as fast as the lock allows.
  const texts = Array.from({ length: 200 }, (_none, n) => `Fact number ${n}.`);
  const remote = texts.slice(0, 100).map((text) =>
    throughEngine(text).then(
      () => acknowledged.push(text),
      () => undefined,
    ),
  );
  for (const text of texts.slice(100)) {
    await capture(text);
    acknowledged.push(text);
    await new Promise((resolve) => setTimeout(resolve));
  }
  await Promise.all([...remote, serve.done]);

  async function expectNoneLost() {
    const working = (await localClient(here).call('memory.get', { agent: 'scout' })).facts.map(({ text }) => text);
    const raw = rawOf(world);
    expect(acknowledged.filter((text) => !working.includes(text) || raw.split(`] ${text}\n`).length !== 2)).toEqual([]);
  }
  expect([serve.child.signalCode, acknowledged.length > 150]).toEqual(['SIGKILL', true]);
  await expectNoneLost();

  // The killed engine's CLI may still be asking, and must not take this answer.
  world.model.script(Object.assign(keepAll, { when: 'Fact number 199.' }));
  const { value } = await flotillaJson(world, ['reflect', 'scout']);
  expect(value.status, value.error).toBe('success');
  await expectNoneLost();
});
