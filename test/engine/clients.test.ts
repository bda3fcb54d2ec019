import { expect, test } from 'vitest';
import { flotilla, startCli, startServe } from '../support/cli.ts';
import { agentFiles, taskFile, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';

async function served() {
  const world = await testWorld();
  writeFleet(world, agentFiles('a'), agentFiles('b'), taskFile('t', 'a'), taskFile('u', 'b'));
  return { world, ...(await startServe(world)) };
}

test('a request that is too large is refused in words', async () => {
  const { client } = await served();
  const call = client.call('agents.ask', { agent: 'a', prompt: 'é'.repeat(17_000_000) });
  await expect(call).rejects.toThrow('at most 32 MB');
});

test('a command says what it is waiting for while the engine is suspended, and goes on when it is back', async () => {
  const { world, child } = await served();
  child.kill('SIGSTOP');
  world.defer(() => child.kill('SIGCONT'));
  const listing = startCli(world, ['list', 'tasks', '--agent', 'B', '--json']);
  await expect.poll(() => listing.stderr).toContain(`process ${child.pid}`);
  child.kill('SIGCONT');
  expect(JSON.parse((await listing.done).stdout)).toMatchObject([{ task_id: 'u' }]);
});

test('--vault may name the fleet folder itself, and a filter that would do nothing is refused', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('a'));
  expect((await flotilla(world, ['--vault', '_fleet', 'list', 'agents'])).stdout).toMatch(/^a +enabled/m);
  expect(await flotilla(world, ['list', 'agents', '--search', 'a'])).toMatchObject({ code: 2, stdout: '' });
});
