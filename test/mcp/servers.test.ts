import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { plain, serverKey, toolKeys } from '../../src/mcp/names.ts';
import { agentFiles, startEngine, writeFleet } from '../support/fleet.ts';
import { isAlive, testWorld } from '../support/harness.ts';
import { EVERYTHING, serverFile, startRemote, UNRULY } from '../support/mcp-remote.ts';
import { writeFiles } from '../support/world.ts';

const unruly = (keys) => serverFile('odd', { command: 'node', args: [UNRULY], ...keys });
const name = { name: 'odd' };

async function setUp(keys, { agent, env } = {}) {
  const world = await testWorld();
  writeFleet(world, unruly(keys), agentFiles('clerk', {}, { mcp_servers: ['odd'], ...agent }));
  const fleet = await startEngine(world, { env });
  const { mcp, vault, turns } = fleet.engine;
  const use = (tool, input = {}, signal) => mcp.servers.call(vault.fleet.get('mcp', 'odd'), tool, input, signal);
  const value = async (tool) => JSON.parse((await use(tool)).text);
  const plan = () =>
    turns.plan({ agent: vault.fleet.get('agent', 'clerk'), source: 'manual', spentUsd: 0, wait: (it) => it });
  const relayed = async () => (await plan()).options.tools.filter((tool) => tool.server);
  return { ...fleet, world, use, value, plan, relayed };
}

test('one process serves every run, with its own secrets and none of the engine', async () => {
  const env = { API_KEY: 'short', FLOTILLA_SECRET_OTHER: 'not-for-this-one' };
  const { value, world, relayed } = await setUp({ env: { MODE: 'dry' }, env_secret_keys: ['API_KEY'] }, { env });
  const [first, second] = await Promise.all([value('about'), value('about'), relayed()]);
  await relayed();
  expect([second.pid, (await value('about')).pid]).toEqual([first.pid, first.pid]);
  expect(first).toMatchObject({ cwd: world.work, env: { MODE: 'dry', API_KEY: 'short', HOME: world.home } });
  expect(Object.keys(first.env).filter((key) => /ANTHROPIC|SCRIPTED|SECRET/.test(key))).toEqual([]);
});

test('a package launcher starts outside the vault, where an agent cannot plant code for it', async () => {
  const { value, world, engine } = await setUp();
  writeFiles(world.root, { npx: `#!/bin/sh\nexec node ${UNRULY} "$@"\n` });
  chmodSync(join(world.root, 'npx'), 0o755);
  writeFleet(world, unruly({ command: '../npx', args: ['@scope/pkg', './notes', '~/x'] }), {
    '@scope/pkg/index.js': '',
  });
  engine.vault.refresh();
  const { cwd, args } = await value('about');
  expect(cwd.startsWith(world.env.FLOTILLA_HOME)).toBe(true);
  expect(args).toEqual(['@scope/pkg', join(world.work, 'notes'), join(world.home, 'x')]);
});

test('a crash is explained without the key, and the next call starts it again', async () => {
  const { use, value, call } = await setUp(
    { env_secret_keys: ['API_KEY'] },
    { env: { API_KEY: 'a-key-of-some-length' } },
  );
  const { pid } = await value('about');
  await expect(use('crash')).rejects.toThrow('It stopped, saying "Error: the key [redacted] was refused".');
  expect(await call('mcp.list')).toMatchObject([{ status: 'down', agents: ['clerk'] }]);
  expect(await call('doctor')).toContainEqual(expect.objectContaining({ check: 'MCP server odd', status: 'warning' }));
  expect((await value('about')).pid).not.toBe(pid);
  expect(await call('mcp.list')).toMatchObject([{ status: 'ok', error: null }]);
});

test('a call that never ends times out, and is not repeated', async () => {
  const { use, engine } = await setUp({ call_timeout: 0.05 });
  await expect(use('hold')).rejects.toThrow('may or may not have acted');
  const held = () => use('held').then(({ text }) => text, String);
  await expect.poll(held).toBe('1');
  await expect.poll(() => engine.mcp.servers.list()[0].status).toBe('ok');
});

test('a server that floods is ended, and the next call starts it again', async () => {
  const { use, value } = await setUp();
  const notice = `${JSON.stringify({ jsonrpc: '2.0', method: 'notifications/message', params: { level: 'info', data: 1 } })}\n`;
  for (const [text, times, said] of [
    ['x', 1e6, 'It sent a message of over 64 MB.'],
    [notice + '\n'.repeat(50), 500, 'lines without a pause'],
  ]) {
    const { pid } = await value('about');
    await expect(use('pour', { text, times })).rejects.toThrow(said);
    await expect.poll(() => isAlive(pid)).toBe(false);
  }
  const image = { type: 'image', mimeType: 'image/png', data: 'A'.repeat(4e6) };
  expect((await use('reply', { content: [image, image, image] })).images).toHaveLength(3);
});

test.each([
  ['babbling', 'lines without a pause'],
  ['wordy', 'enabled_tools'],
  ['endless', 'Its answer is not valid MCP'],
  ['senseless', 'Its answer is not valid MCP'],
])('a run goes on without a %s server, and says why', async (HABIT, said) => {
  const { plan } = await setUp({ env: { HABIT } });
  expect((await plan()).skippedServers).toEqual([{ name: 'odd', error: expect.stringContaining(said) }]);
});

test.each([
  ['http', 'application/json'],
  ['http', 'text/event-stream'],
  ['sse', 'text/event-stream'],
])('an answer with no end is cut off, over %s as %s', async (transport, type) => {
  const piece = Buffer.alloc(1e6, 'x');
  const server = createServer((_request, response) => {
    const more = (error) => error || response.write(piece, more);
    response.writeHead(200, { 'content-type': type }).write('data: ', more);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { world, call } = await setUp();
  world.defer(() => server.close());
  writeFleet(world, serverFile('odd', { transport, url: `http://127.0.0.1:${server.address().port}/mcp` }));
  await expect(call('mcp.tools', name)).rejects.toThrow('It sent a message of over 64 MB.');
});

test('a stopped run leaves its call, and the server to the others', async () => {
  const { use, value } = await setUp();
  const stop = new AbortController();
  const holding = use('hold', {}, stop.signal);
  await expect.poll(() => value('held')).toBe(1);
  stop.abort(new Error('Stopped.'));
  await expect(holding).rejects.toThrow('Stopped.');
  expect(await value('held')).toBe(1);
});

test('changing the file, or closing the engine, ends the server and all that it started', async () => {
  const { value, world, engine, close } = await setUp();
  const first = await value('about');
  writeFleet(world, unruly({ env: { MODE: 'new' } }));
  engine.vault.refresh();
  await expect.poll(() => isAlive(first.pid)).toBe(false);
  const pids = [(await value('about')).pid, await value('daemon')];
  await close();
  expect(pids.filter(isAlive)).toEqual([]);
});

test('results are made fit for a model', async () => {
  const { use } = await setUp();
  const image = { type: 'image', mimeType: 'image/png', data: 'AAAA' };
  const content = [
    { type: 'resource', resource: { uri: 'a://1', text: 'Inside.' } },
    { type: 'resource_link', name: 'More', uri: 'a://2' },
    { ...image, type: 'audio', mimeType: 'audio/wav' },
    image,
  ];
  expect(await use('reply', { content, structuredContent: { n: 1 } })).toEqual({
    text: 'Inside.\n[More](a://2)\n[Some audio/wav is left out.]\n{"n":1}',
    images: [{ mediaType: 'image/png', data: 'AAAA' }],
    isError: false,
  });
  const { text } = await use('reply', { content: [{ type: 'text', text: 'é'.repeat(100_007) }] });
  expect(text).toMatch(/^é{100000}\n\[Cut: 7 more/);
  expect(await use('refuse')).toMatchObject({ isError: true, text: expect.stringContaining('Not like that.') });
});

test('awkward tool names get portable ones, which no rule can be dodged by', async () => {
  const { relayed, call } = await setUp(
    { disabled_tools: ['crash'] },
    { agent: { permissions: { deny: ['mcp__odd__*_record'] } } },
  );
  const tools = await relayed();
  const odd = tools.filter((tool) => /files|user|delete|crash/.test(tool.name));
  const answers = await Promise.all(odd.map(async (tool) => (await tool.run({}, {})).text));
  expect(answers).toEqual(['"files.read"', '"get-user"', '"get_user"']);
  expect((await call('mcp.tools', name)).map(({ rule }) => rule)).toContain('mcp__odd__files_read');
});

test('any names come out short, portable and distinct', async () => {
  const text = fc.oneof(
    fc.string({ minLength: 1, maxLength: 90, unit: 'grapheme' }),
    fc.stringMatching(/^[aA._-]{1,3}$/),
  );
  await fc.assert(
    fc.property(text, fc.uniqueArray(text), (server, names) => {
      const wired = toolKeys(server, names).map((key) => `${serverKey(server)}__${key}`);
      for (const name of wired) expect(name).toMatch(/^[\w-]{1,64}$/);
      expect(new Set(wired.map(plain)).size).toBe(names.length);
    }),
    { seed: 9 },
  );
});

test('a grant that is withdrawn stops the tools that a session already has', async () => {
  const { relayed, call } = await setUp();
  const [about] = await relayed();
  await call('mcp.grant', { ...name, agent: 'clerk', granted: false });
  await expect(about.run({}, {})).rejects.toThrow('no longer available to you');
  expect(await relayed()).toEqual([]);
});

test('a broken or ambiguous file is reported, and a disabled one is left out', async () => {
  const { world, plan, call } = await setUp({ enabled: false }, { agent: { mcp_servers: '*' } });
  const twin = { command: 'node', args: [UNRULY] };
  writeFleet(
    world,
    serverFile('broken', { transport: 'http' }),
    serverFile('a-b', twin),
    serverFile('a_b', twin),
    serverFile('flotilla', twin),
  );
  const errors = (await call('problems.list')).filter(({ severity }) => severity === 'error');
  expect(errors).toHaveLength(4);
  const { options, skippedServers } = await plan();
  expect(skippedServers.map(({ name }) => name)).toEqual(['a-b', 'a_b', 'broken', 'flotilla']);
  expect(options.tools.filter((tool) => tool.server)).toEqual([]);
});

test.for([
  ['sse', 'sse', '/sse'],
  ['http', 'streamableHttp', '/mcp'],
])('the reference server over %s works, also after it restarts', async ([transport, mode, path]) => {
  const { world, use, call } = await setUp();
  const spare = await startRemote(world);
  spare.close();
  const { port } = new URL(spare.url);
  async function start() {
    const child = spawn(process.execPath, [EVERYTHING, mode], {
      env: { PORT: port },
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    world.defer(() => child.kill());
    for (let said = ''; !said.includes(port);) said += await once(child.stderr, 'data');
    return child;
  }
  const stop = (child) => child.kill() && once(child, 'close');
  const first = await start();
  writeFleet(world, serverFile('odd', { transport, url: `http://127.0.0.1:${port}${path}` }));
  expect(await call('mcp.tools', name)).toContainEqual(expect.objectContaining({ rule: 'mcp__odd__echo' }));
  expect((await use('echo', { message: 'one' })).text).toBe('Echo: one');
  await stop(first);
  const second = await start();
  expect((await use('echo', { message: 'two' })).text).toBe('Echo: two');
  await stop(second);
  await start();
  expect(await call('mcp.tools', name)).not.toEqual([]);
});
