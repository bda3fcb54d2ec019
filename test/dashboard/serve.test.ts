import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { signInLink } from '../../src/api/serve.ts';
import { apiServer } from '../../src/api/server.ts';
import { flotilla, flotillaJson, startServe } from '../support/cli.ts';
import { agentFiles, startEngine, taskFile, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';
import { writeFiles } from '../support/world.ts';

const redeem = (link, body = JSON.stringify({ code: link.split('#code=')[1] })) =>
  fetch(`${new URL(link).origin}/api/sign-in`, { method: 'POST', body });

test('an engine with no terminal logs no code or token, and each further serve gives a link that signs in once', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('scout'));
  const serve = await startServe(world);
  expect(serve.stdout).toContain(`${serve.url}. For a link`);
  const [link] = /http:\S+/.exec((await flotilla(world, ['serve'])).stdout);
  expect(await (await redeem(link)).json()).toMatchObject({ token: serve.token });
  expect((await redeem(link)).status).toBe(401);

  const again = await flotillaJson(world, ['serve', '--no-open']);
  expect((await redeem(again.value.sign_in_url)).status).toBe(200);
  expect(serve.stdout + serve.stderr + again.stdout + again.stderr).not.toContain(serve.token);

  const page = await fetch(serve.url);
  expect(page.headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(await page.text()).toContain('main.js');
  expect((await fetch(`${serve.url}/flotilla.js`)).status).toBe(404);
});

test('a code needs the token, lasts ten minutes, and nothing else stands in for one', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('scout'));
  const { engine, travel } = await startEngine(world, { at: '2027-03-01T09:00:00Z' });
  const server = apiServer(engine, 'dummy');
  await once(server.listen(0, '127.0.0.1'), 'listening');
  world.defer(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;

  await expect(signInLink({ url, token: 'wrong' })).rejects.toThrow('no sign-in link');
  const [early, late] = [await signInLink({ url, token: 'dummy' }), await signInLink({ url, token: 'dummy' })];
  for (const body of ['', 'null', '[]', '{"code":""}', '{"code":{}}'])
    expect((await redeem(url, body)).status).toBe(401);
  await travel('2027-03-01T09:09:00Z');
  expect((await redeem(early)).status).toBe(200);
  await travel('2027-03-01T09:11:00Z');
  expect((await redeem(late)).status).toBe(401);
});

test('a link opens a note by path or name, and nothing hidden or outside the vault', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('scout'), {
    'Notes/Café plan.md': 'near',
    'Old/Notes/Café plan.md': 'far',
    '.obsidian/data.json': '{}',
  });
  writeFiles(world.root, { 'outside.md': 'private' });
  symlinkSync(join(world.root, 'outside.md'), join(world.work, 'linked.md'));
  const { call } = await startEngine(world);
  for (const target of ['Notes/Café plan.md', 'Notes/Café plan#Costs', 'café plan'])
    expect(await call('files.read', { target })).toMatchObject({ file: 'Notes/Café plan.md', text: 'near' });
  for (const target of ['../outside.md', join(world.root, 'outside.md'), 'linked', 'Notes', 'a\0b'])
    await expect(call('files.read', { target })).rejects.toThrow('The vault has no note');
  await expect(call('files.read', { target: '.obsidian/data.json' })).rejects.toThrow('is hidden');
});

test('search takes words in any order, case or accent, and lists names first', async () => {
  const world = await testWorld();
  writeFleet(
    world,
    agentFiles('aide', {}, { prompt: 'Mind the café.' }),
    agentFiles('cafe'),
    taskFile('stock', 'aide', { prompt: 'Count the café’s cups.' }),
  );
  const { call } = await startEngine(world);
  const found = async (query) => (await call('search', { query })).map(({ id }) => id);
  expect(await found('CAFÉ')).toEqual(['cafe', 'aide', 'stock']);
  expect(await found('cups count')).toEqual(['stock']);
  expect(await found('"(*')).toEqual([]);
});
