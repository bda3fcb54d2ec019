import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { addressFile, nodeTransport } from '../../src/api/address.ts';
import { serve } from '../../src/api/serve.ts';
import { serviceDefinition } from '../../src/cli/service-definition.ts';
import { flotilla, flotillaJson, startCli, startServe } from '../support/cli.ts';
import { agentFiles, taskFile, writeFleet } from '../support/fleet.ts';
import { BACKENDS, fakeCli, isAlive, testWorld } from '../support/harness.ts';
import { writeFiles } from '../support/world.ts';

async function servedHere() {
  const world = await testWorld();
  writeFleet(world, agentFiles('a'));
  const served = await serve({ root: world.work, env: world.env, port: 0 });
  world.defer(served.close);
  return { world, ...served, ...served.address };
}

test('the API is on loopback, needs the token everywhere, and refuses a foreign Host or Origin', async () => {
  const { world, url, token } = await servedHere();
  const authorization = `Bearer ${token}`;
  const status = async (path, method, headers, body) => {
    const abort = new AbortController();
    const response = await nodeTransport(`${url}/api/${path}`, { method, headers, body, signal: abort.signal });
    abort.abort();
    return response.status;
  };
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(statSync(addressFile(world.env, world.work)).mode & 0o077).toBe(0);
  for (const route of [
    ['overview', 'POST'],
    ['events', 'GET'],
  ]) {
    const attempts = [
      {},
      { authorization: 'Bearer wrong' },
      { authorization, host: 'example.com' },
      { authorization, origin: 'https://example.com' },
      { authorization, origin: 'null' },
      { authorization, origin: url },
    ];
    expect(await Promise.all(attempts.map((headers) => status(...route, headers)))).toEqual([
      401, 401, 403, 403, 403, 200,
    ]);
  }
  expect(await status('constructor', 'POST', { authorization })).toBe(404);
  expect(await status('tasks.run', 'POST', { authorization }, '{"task": 5}')).toBe(400);
  expect(await status('tasks.run', 'POST', { authorization }, '{')).toBe(400);
  expect(await status('tasks.run', 'POST', { authorization, 'content-length': String(2 ** 30) })).toBe(413);
});

test('an event-stream client that does not read is dropped', async () => {
  const { url, token, engine } = await servedHere();
  const socket = connect(new URL(url).port, '127.0.0.1').on('error', () => undefined);
  socket.write(`GET /api/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${token}\r\n\r\n`);
  await new Promise((resolve) => socket.once('readable', resolve));
  for (let n = 0; n < 100; n++) engine.bus.emit({ type: 'notice', at: '', message: 'x'.repeat(500_000) });
  socket.resume();
  await expect.poll(() => socket.destroyed).toBe(true);
  expect(socket.bytesRead).toBeLessThan(40_000_000);
});

test('commands go through the one running engine: run, approve, answer, status, stop, logs, pause', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('a'), taskFile('t', 'a'));
  const engine = await startServe(world);
  const json = async (...args) => (await flotillaJson(world, args)).value;
  const nextApproval = async () => {
    await expect.poll(() => engine.client.call('approvals.list')).toHaveLength(1);
    return (await json('approvals'))[0].id;
  };
  expect(await json('serve', '--no-open')).toMatchObject({
    url: expect.stringContaining(engine.url),
    already_running: true,
  });

  world.model.script(
    { shell: 'touch made' },
    { tool: ['flotilla', 'ask_user'], input: { question: 'Which?' } },
    { text: 'Going on', hang: true },
  );
  const run = startCli(world, ['run', 't']);
  await json('approvals', 'approve', await nextApproval());
  await json('approvals', 'answer', await nextApproval(), 'The', 'blue', 'one');
  await expect.poll(() => run.stdout).toBe('Going');
  expect([existsSync(join(world.work, 'made')), world.model.toolOutputs[1]]).toEqual([
    true,
    expect.stringContaining('The blue one'),
  ]);
  expect((await flotilla(world, ['status'])).stdout).toMatch(/Active\n.* running {2}a: t/);
  expect(await json('logs', 't')).toMatchObject({ status: 'running', output: 'Going' });
  expect(await json('stop', 't')).toMatchObject({ status: 'cancelled' });
  expect((await run.done).code).toBe(1);

  await json('pause', 'a');
  engine.child.kill('SIGTERM');
  expect((await engine.done).code).toBe(0);
  expect(await json('status')).toMatchObject({ serving: false, pauses: [{ scope: 'agent:a' }] });
  expect(engine.stdout + engine.stderr).not.toContain(engine.token);
});

test.each(BACKENDS)(
  'after a crash on $name, the run reads interrupted, is paid for, and leaves no process',
  async (target) => {
    const world = await testWorld();
    writeFleet(
      world,
      agentFiles('a', target, { permission_mode: 'bypassPermissions' }),
      taskFile('t', 'a', { run_at: '2020-01-01' }),
    );
    world.model.script(
      {
        shell: `setsid nohup sh -c 'trap "" TERM; echo $$ > job.pid; while :; do sleep 1; done' >/dev/null 2>&1 & sleep 0.2`,
      },
      { text: 'and then', hang: true },
    );
    const first = await startServe(world);
    await expect
      .poll(
        async () =>
          world.model.requests.length === 2 &&
          existsSync(join(world.work, 'job.pid')) &&
          (await first.client.call('runs.get', { run_id: 't' })).output,
      )
      .toBe('and');
    const job = Number(readFileSync(join(world.work, 'job.pid'), 'utf8'));
    first.child.kill('SIGKILL');
    await first.done;

    const { client } = await startServe(world);
    expect(isAlive(job)).toBe(false);
    expect(await client.call('runs.list')).toMatchObject([{ status: 'interrupted', tokens_used: 110 }]);
    expect((await client.call('overview')).days.at(-1).tokens).toBe(110);
    expect(world.model.requests).toHaveLength(2);
  },
);

describe('the service', () => {
  test.runIf(process.platform === 'linux')(
    'is installed and removed through systemctl, with no key in its file',
    async () => {
      const world = await testWorld();
      writeFleet(world, agentFiles('a'));
      const calls = join(world.root, 'calls');
      fakeCli(
        world,
        `process.getBuiltinModule('fs').appendFileSync(${JSON.stringify(calls)}, process.argv.slice(2, 4).join(' ') + '\\n')`,
        'fake/systemctl',
      );
      const options = { env: { PATH: join(world.root, 'fake') } };
      const { file } = (await flotillaJson(world, ['service', 'install'], options)).value;
      expect(readFileSync(file, 'utf8')).toContain(`"serve" "--no-open" "--vault" "${world.work}"`);
      expect(readFileSync(file, 'utf8')).not.toContain('dummy');
      expect((await flotillaJson(world, ['service'])).value).toMatchObject({ installed: true, running: false });
      await flotilla(world, ['service', 'uninstall'], options);
      expect([existsSync(file), readFileSync(calls, 'utf8')]).toEqual([
        false,
        '--user daemon-reload\n--user enable\n--user restart\n--user disable\n',
      ]);
    },
  );

  test.skipIf(process.platform === 'win32')(
    'on Windows, has Node load its variables and its log before the program',
    async () => {
      const env = { PATH: 'C:\\Program Files\\"é"', FLOTILLA_HOME: '/state', ANTHROPIC_API_KEY: 'dummy' };
      const target = { name: 'n', command: ['node.exe', 'flotilla.js'], home: 'C:\\h', state: 'C:\\s', env, uid: 0 };
      const { text, preload } = serviceDefinition('win32', target);
      expect(text.replaceAll('&#34;', '')).toContain(`node.exe --require ${preload.file} flotilla.js`);

      const { work: cwd } = await testWorld();
      writeFiles(cwd, { 'service.cjs': preload.text });
      const program = 'process.stderr.write(JSON.stringify(process.env))';
      execFileSync(process.execPath, ['--require', join(cwd, 'service.cjs'), '-e', program], {
        cwd,
        env: { PATH: 'other' },
      });
      // Here a backslash is only a letter of the log's name.
      expect(JSON.parse(readFileSync(join(cwd, 'C:\\s\\engine.log'), 'utf8'))).toEqual({
        PATH: env.PATH,
        FLOTILLA_HOME: '/state',
      });
    },
  );

  test.each([
    ['linux', '"/R&D 100%% $$HOME <x>"'],
    ['darwin', '<string>/R&#38;D 100% $HOME &#60;x&#62;</string>'],
    ['win32', '&#34;/R&#38;D 100% $HOME &#60;x&#62;&#34;'],
  ])('keeps an odd path whole on %s', (platform, expected) => {
    expect(
      serviceDefinition(platform, {
        name: 'n',
        command: ['node', '/R&D 100% $HOME <x>'],
        home: '/h',
        state: '/s',
        env: {},
        uid: 1,
      }).text,
    ).toContain(expected);
  });
});
