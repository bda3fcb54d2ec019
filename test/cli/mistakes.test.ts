import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { channelFile } from '../channels/platforms/index.ts';
import { BIN, filesIn, flotilla } from '../support/cli.ts';
import { agentFiles, taskFile, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';

test.each([
  ['agents', 'Did you mean `flotilla list agents`?'],
  ['approve 12', 'Did you mean `flotilla approvals approve`?'],
  ['config --json sett a b', 'There is no command "flotilla config sett". Did you mean `flotilla config set`?'],
  ['list', 'Give one of: agents, tasks'],
  ['ask a what is --this', 'put -- before the text.\nUsage: flotilla ask'],
  ['run a', 'a is an agent. Give it a prompt: flotilla ask a TEXT'],
  ['init _fleet/tasks', 'is part of a fleet'],
  ['init _fleet/tasks/t.md', 'is a file'],
])('`flotilla %s` says what to do, and changes nothing', async (line, advice) => {
  const world = await testWorld();
  writeFleet(world, agentFiles('a'), taskFile('t', 'a'));
  const before = filesIn(world.work);
  expect(await flotilla(world, line.split(' '))).toMatchObject({ code: 2, stderr: expect.stringContaining(advice) });
  expect(filesIn(world.work)).toEqual(before);
});

test.runIf(existsSync('/dev/full'))('output that cannot be written is a failure', async () => {
  const { env } = await testWorld();
  const line = `node "${BIN}" completion bash > /dev/full`;
  expect(spawnSync('sh', ['-c', line], { env, encoding: 'utf8' })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('could not be written'),
  });
});

test('a result that waits for an engine, and a working folder that is missing, are pointed out', async () => {
  const world = await testWorld();
  const channel = channelFile({ type: 'telegram', users: { owner: '1', friend: '2' } });
  writeFleet(world, agentFiles('scout'), agentFiles('lost', {}, { cwd: 'gone' }), channel);
  writeFleet(world, taskFile('t', 'scout', { channel: 'bot' }));
  const [run, doctor] = await Promise.all([flotilla(world, ['run', 't']), flotilla(world, ['doctor'])]);
  expect(run.stderr).toContain('The result goes to bot once `flotilla serve` is running.');
  expect(doctor.stdout).toMatch(/! agent lost: .*gone, is not on this machine/);
});

test('init makes no fleet in the home folder or inside another vault, unless it is named', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('a'), { 'Notes/a.md': '' });
  for (const cwd of [world.home, join(world.work, 'Notes')]) {
    expect((await flotilla(world, ['init'], { cwd })).code).toBe(2);
    expect(existsSync(join(cwd, '_fleet'))).toBe(false);
  }
  expect((await flotilla(world, ['init', '.'], { cwd: join(world.work, 'Notes') })).stdout).toContain('Created');
});
