import { existsSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { obsidianLists } from '../../src/cli/obsidian.ts';
import { filesIn, flotilla, flotillaJson } from '../support/cli.ts';
import { agentFiles, startEngine, taskFile, writeFleet } from '../support/fleet.ts';
import { BACKENDS, testWorld } from '../support/harness.ts';
import { PROJECT, writeFiles } from '../support/world.ts';

test('install copies three files, keeps the rest, and records how to start the engine outside the vault', async () => {
  const world = await testWorld();
  const vault = join(world.root, 'R&D Vault');
  writeFiles(vault, { '.config/app.json': '{}', '.config/plugins/flotilla/main.js': 'old', 'Note.md': 'text' });
  const { code, value } = await flotillaJson(world, ['obsidian', 'install', '--vault', vault]);
  expect([code, value.installed]).toEqual([0, [join(vault, '.config/plugins/flotilla')]]);
  const built = filesIn(join(PROJECT, 'dist/obsidian'));
  expect(Object.keys(built).sort()).toEqual(['main.js', 'manifest.json', 'styles.css']);
  expect(filesIn(value.installed[0])).toEqual(built);
  expect(Object.keys(filesIn(vault))).toHaveLength(5);
  expect(JSON.parse(built['manifest.json']).version).toBe(value.version);
  expect(Buffer.byteLength(built['main.js'])).toBeLessThanOrEqual(400_000);

  const launch = readFileSync(value.launch_file, 'utf8');
  expect(value.launch_file.startsWith(world.home)).toBe(true);
  expect(statSync(value.launch_file).mode & 0o777).toBe(0o600);
  expect(JSON.parse(launch)).toMatchObject({ node: process.execPath, env: { FLOTILLA_HOME: world.env.FLOTILLA_HOME } });
  expect(launch).not.toContain('dummy');
});

test("with no one to ask, it lists Obsidian's vaults and installs nothing", async () => {
  const world = await testWorld();
  expect((await flotilla(world, ['obsidian', 'install'])).stderr).toMatch(/lists no vault/);
  const [older, gone] = [join(world.root, 'older'), join(world.root, 'gone')];
  mkdirSync(older);
  const vaults = { a: { path: older, ts: 1 }, b: { path: world.work, ts: 2 }, c: { path: gone, ts: 3 } };
  writeFiles('/', { [obsidianLists(process.platform, {}, world.home)[0]]: JSON.stringify({ vaults }) });
  const { code, stderr } = await flotilla(world, ['obsidian', 'install']);
  expect([code, stderr]).toEqual([2, expect.stringContaining(`1. ${world.work}\n  2. ${older}\n`)]);
  expect((await flotilla(world, ['obsidian', 'install', '--vault', gone])).code).toBe(2);
  expect([filesIn(world.work), filesIn(older), existsSync(gone)]).toEqual([{}, {}, false]);
});

test('schedules and channels are held for as long as Agent Fleet is enabled', async () => {
  const world = await testWorld();
  const enable = (...ids) => writeFleet(world, { '.obsidian/community-plugins.json': JSON.stringify(ids) });
  writeFleet(world, agentFiles('ada', BACKENDS[0]), taskFile('hourly', 'ada', { schedule: '0 * * * *' }));
  enable('agent-fleet', 'flotilla');
  const fleet = await startEngine(world, { at: '2027-01-04T08:30:00Z' });
  await fleet.settle();
  await fleet.travel('2027-01-04T09:00:01Z');
  expect(await fleet.runs()).toEqual([]);
  expect((await fleet.call('overview')).standby).toMatch(/Agent Fleet is enabled/);

  enable('flotilla');
  // Channels reconnect on this event.
  await expect
    .poll(() => fleet.eventsOf('vault.changed').flatMap(({ files }) => files))
    .toContain('.obsidian/community-plugins.json');
  await fleet.settle();
  await fleet.travel('2027-01-04T10:00:01Z');
  expect([(await fleet.runs()).length, (await fleet.call('overview')).standby]).toEqual([1, null]);
});

test.each(['obsidian', 'dashboard'])(
  'the %s bundle calls nothing that only Node 26 and the newest browsers have',
  (name) => {
    const code = readFileSync(join(PROJECT, 'dist', name, 'main.js'), 'utf8');
    expect(code.match(/\.getOrInsert\w*\(|RegExp\.escape\(|Promise\.try\(|Error\.isError\(|Temporal\.\w/g)).toBeNull();
  },
);
