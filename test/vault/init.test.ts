import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import * as files from '../../src/platform/files.ts';
import { initVault } from '../../src/vault/init.ts';
import { filesIn } from '../support/cli.ts';
import { agentFiles, startEngine, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';
import { writeFiles } from '../support/world.ts';

/** The environment of a machine with just these programs, which leave a mark if they are started. */
function machineWith({ home, env }, programs) {
  for (const name of programs) {
    writeFiles(home, { [`bin/${name}`]: `#!/bin/sh\n: > '${home}/started'\n` });
    chmodSync(join(home, 'bin', name), 0o755);
  }
  return { ...env, PATH: join(home, 'bin'), HOMEBREW_PREFIX: home };
}

const adaptersOf = ({ fleet }) => fleet.all('agent').map((agent) => agent.adapter);

test.each([
  [['codex'], 'codex'],
  [['claude', 'codex'], 'claude-code'],
  [[], 'claude-code'],
])('with %j installed, the starter agents are on %s', async (programs, adapter) => {
  const world = await testWorld();
  const { vault } = initVault(world.work, machineWith(world, programs));
  expect(adaptersOf(vault)).toEqual(Array(4).fill(adapter));
  expect(vault.fleet.problems).toEqual([]);
  expect(existsSync(join(world.home, 'started'))).toBe(false);
});

test('the first task runs on Codex', async () => {
  const world = await testWorld();
  initVault(world.work, machineWith(world, ['codex']));
  const fleet = await startEngine(world);
  expect(await fleet.run('daily-briefing')).toMatchObject({ status: 'success', adapter: 'codex' });
});

test('a full disk leaves no half of a fleet, and the next init makes all of it', async () => {
  const world = await testWorld();
  const { writeText } = files;
  const full = vi.spyOn(files, 'writeText').mockImplementation((path, text) => {
    if (path.endsWith('permissions.json')) throw new Error('ENOSPC');
    writeText(path, text);
  });
  expect(() => initVault(world.work, world.env)).toThrow('ENOSPC');
  full.mockRestore();
  expect(filesIn(world.work)).toEqual({});
  expect(adaptersOf(initVault(world.work, world.env).vault)).toHaveLength(4);
});

test('an adopted fleet keeps its CLI', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('a'));
  expect(adaptersOf(initVault(world.work, machineWith(world, ['codex'])).vault)).toEqual(['claude-code']);
});
