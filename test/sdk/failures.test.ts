import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { availability } from '../../src/sdk/index.ts';
import { BACKENDS, eventsOf, fakeCli, isAlive, ofType, openSession, testWorld, until } from '../support/harness.ts';
import { startModel } from '../support/model.ts';
import { codexConfig, writeFiles } from '../support/world.ts';

const [CLAUDE, CODEX] = BACKENDS;
const BYPASS = { permissions: { mode: 'bypassPermissions' } };
const NO_RETRIES = { env: { CLAUDE_CODE_MAX_RETRIES: '0' } };
const OAUTH = {
  env: { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'dummy-oauth-token', CLAUDE_CODE_MAX_RETRIES: '0' },
};
const RESETS_AT = Math.floor(Date.now() / 1000) + 7200;

/** Starts a detached job that ignores SIGTERM, and a command that stays in the foreground. Gives their pids. */
async function startStubbornJobs(world, session) {
  world.model.script({
    shell: `setsid nohup sh -c 'trap "" TERM; echo $$ > detached.pid; while :; do sleep 1; done' >/dev/null 2>&1 & echo $$ > shell.pid; sleep 600`,
  });
  const turn = session.send('go');
  const pidIn = (name) =>
    existsSync(join(world.work, name)) ? Number(readFileSync(join(world.work, name), 'utf8')) : 0;
  await expect.poll(() => pidIn('detached.pid') && pidIn('shell.pid')).toBeGreaterThan(0);
  return { turn, detached: pidIn('detached.pid'), shell: pidIn('shell.pid') };
}

describe.each(BACKENDS)('failures on $name', (target) => {
  test('provider errors are typed, and the session goes on after them', async () => {
    const world = await testWorld();
    const session = await openSession(world, target, NO_RETRIES);
    const cases = [
      [{ status: 401 }, { code: 'auth', fix: expect.stringContaining('login'), transient: false }],
      [{ status: 429 }, { code: 'provider', transient: true }],
      [{ status: 500 }, { code: 'provider', transient: true }],
      [{ status: 529 }, { code: 'provider', transient: true }],
      [{ status: 400 }, { code: 'provider', transient: false }],
      [
        { text: 'cut short', drop: true },
        { code: 'provider', transient: true },
      ],
    ];
    for (const [step, error] of cases) {
      world.model.fallback = step;
      expect(await session.send('go'), JSON.stringify(step)).toMatchObject({ status: 'failed', error });
    }
    world.model.fallback = { text: 'Back again' };
    expect(await session.send('go')).toMatchObject({ status: 'completed', text: 'Back again' });
  });

  test('a stream that drops once, or a 429 with Retry-After, is retried with no doubled text', async () => {
    const world = await testWorld();
    const session = await openSession(world, target);
    for (const step of [
      { text: 'Wrong start', drop: true },
      { status: 429, headers: { 'retry-after': '1' } },
    ]) {
      world.model.script(step, { text: 'Whole answer' });
      const events = await eventsOf(session.send('go'));
      const sinceRetry = events.slice(events.findLastIndex((event) => event.type === 'retry') + 1);
      expect(['', 'Whole answer']).toContain(
        ofType(sinceRetry, 'text')
          .map((event) => event.text)
          .join(''),
      );
      expect(ofType(events, 'message')).toMatchObject([{ text: 'Whole answer' }]);
      expect(events.at(-1).result.status).toBe('completed');
    }
  });

  test('a refused connection fails rather than waiting for ever', async () => {
    const world = await testWorld();
    const gone = await startModel();
    await gone.close();
    writeFiles(world.home, { '.codex/config.toml': codexConfig(gone.url) });
    const session = await openSession(world, target, { env: { ...NO_RETRIES.env, ANTHROPIC_BASE_URL: gone.url } });
    expect(await session.send('go')).toMatchObject({ status: 'failed', error: { code: 'provider', transient: true } });
  });

  test.each([{ deadlineMs: 1000 }, { silenceMs: 1000 }])('a stalled stream times out: %o', async (options) => {
    const world = await testWorld();
    world.model.fallback = { text: 'and then', hang: true };
    expect(await (await openSession(world, target, options)).send('go')).toMatchObject({
      status: 'failed',
      error: { code: 'timeout' },
    });
  });

  test.each([randomUUID(), 'not-a-session'])(
    'resuming an unknown session is an error, not a new session',
    async (resume) => {
      await expect(openSession(await testWorld(), target, { resume })).rejects.toMatchObject({
        code: 'session_not_found',
      });
    },
  );

  test('a killed CLI is a crash, and leaves no process', async () => {
    const world = await testWorld();
    const session = await openSession(world, target, BYPASS);
    const { turn, detached, shell } = await startStubbornJobs(world, session);
    process.kill(session.process.pid, 'SIGKILL');

    expect(await turn).toMatchObject({
      status: 'failed',
      error: { code: 'crash', message: expect.stringContaining('SIGKILL') },
    });
    expect(session.closed).toBe(true);
    expect(await session.send('hello?')).toMatchObject({ error: { code: 'crash' } });
    await session.close();
    expect([detached, shell].map(isAlive)).toEqual([false, false]);
  });

  test('an interrupt ends the running command, and closing ends the whole tree', async () => {
    const world = await testWorld();
    const session = await openSession(world, target, BYPASS);
    const { turn, detached, shell } = await startStubbornJobs(world, session);
    await session.interrupt();
    expect((await turn).status).toBe('interrupted');
    await expect.poll(() => isAlive(shell)).toBe(false);
    await session.close();
    expect([detached, session.process.pid].map(isAlive)).toEqual([false, false]);
  });

  test('a CLI that has frozen is ended when it ignores the interrupt', async () => {
    const world = await testWorld();
    world.model.script({ text: 'and then', hang: true });
    const session = await openSession(world, target);
    const turn = session.send('go');
    await until(turn, 'text');
    process.kill(session.process.pid, 'SIGSTOP');
    await session.interrupt();
    expect([(await turn).status, session.closed, isAlive(session.process.pid)]).toEqual(['interrupted', true, false]);
  });

  test('a CLI that is too old, floods, or dies at the start says so', async () => {
    const world = await testWorld();
    const start = (source) => openSession(world, target, { cliPath: fakeCli(world, source) });
    const rejection =
      target === CLAUDE ? "error: unknown option '--setting-sources'" : "error: unrecognized subcommand 'app-server'";
    await expect(start(`console.error(${JSON.stringify(rejection)}); process.exit(2)`)).rejects.toMatchObject({
      code: 'outdated',
      message: expect.stringContaining('update'),
    });
    const old = `process.stdin.on('data', () => console.log(JSON.stringify({ id: '1', result: { userAgent: 'codex/0.99.0' } }) + '\\n' +
      JSON.stringify({ type: 'control_response', response: { request_id: '1', response: { claude_code_version: '2.1.99' } } })))`;
    await expect(start(old)).rejects.toMatchObject({
      code: 'outdated',
      message: expect.stringMatching(/\.99(\.0)? is too old/),
    });
    await expect(
      start(`console.log('a banner'); console.error('disk on fire'); process.exit(3)`),
    ).rejects.toMatchObject({ code: 'crash', stderr: expect.stringContaining('disk on fire') });
    await expect(start(`throw new Error('no such module')`)).rejects.toThrow(/code 1: Error: no such module$/);
    await expect(start(`console.log('{not json'); setInterval(() => {}, 1000)`)).rejects.toMatchObject({
      code: 'crash',
    });
    await expect(start(`const more = () => process.stdout.write('x'.repeat(1e6), more); more()`)).rejects.toMatchObject(
      { code: 'crash', message: expect.stringContaining('a line of over') },
    );
    expect(await availability(target.backend, { env: world.env, cliPath: join(world.root, 'absent') })).toMatchObject({
      ready: false,
      found: false,
      error: { code: 'not_found' },
    });
  });
});

describe('usage limits', () => {
  test('on Claude, with the reset time', async () => {
    const world = await testWorld();
    const headers = (status) => ({
      'anthropic-ratelimit-unified-status': status,
      'anthropic-ratelimit-unified-reset': RESETS_AT,
      'anthropic-ratelimit-unified-representative-claim': 'seven_day',
    });
    world.model.script({ headers: headers('allowed') });
    world.model.fallback = { status: 429, headers: headers('rejected') };
    const session = await openSession(world, CLAUDE, OAUTH);
    expect(session.auth).toBe('subscription');
    expect(ofType(await eventsOf(session.send('go')), 'rate_limit')).toMatchObject([{ limited: false }]);
    expect(await session.send('go')).toMatchObject({
      status: 'failed',
      error: { code: 'usage_limit', resetsAt: new Date(RESETS_AT * 1000) },
    });
  });

  test('on Codex, with and without one', async () => {
    const world = await testWorld();
    const limit = (resets_at) => ({ status: 429, error: { type: 'usage_limit_reached', resets_at } });
    world.model.script(
      {
        headers: {
          'x-codex-primary-used-percent': '42',
          'x-codex-primary-window-minutes': '300',
          'x-codex-primary-reset-at': RESETS_AT,
        },
      },
      limit(RESETS_AT),
      limit(),
    );
    const session = await openSession(world, CODEX);
    expect(ofType(await eventsOf(session.send('go')), 'rate_limit')[0]).toMatchObject({
      limited: false,
      usedPercent: 42,
    });
    const { error, usage } = await session.send('go');
    expect([error.code, usage.totalTokens]).toEqual(['usage_limit', 0]);
    expect(Math.abs(error.resetsAt - RESETS_AT * 1000)).toBeLessThanOrEqual(60_000);
    expect((await session.send('go')).error).toMatchObject({ code: 'usage_limit', resetsAt: undefined });
  });

  test('a limit that Claude labels a success is not one, and a CLI that stays after its result is ended', async () => {
    const world = await testWorld();
    const cliPath = fakeCli(
      world,
      `process.on('SIGTERM', () => {}); setInterval(() => {}, 1000);
      const response = { claude_code_version: '9.0.0', hooks_applied: true, applied: { model: 'm' } };
      process.stdin.on('data', (lines) => String(lines).trim().split('\\n').map(JSON.parse).forEach(({ type, request_id }) => console.log(JSON.stringify(
        type === 'user' ? { type: 'result', subtype: 'success', is_error: false, result: "You've hit your weekly limit" } : { type: 'control_response', response: { request_id, response } }))))`,
    );
    const sessions = await Promise.all(Array.from({ length: 20 }, () => openSession(world, CLAUDE, { cliPath })));
    for (const session of sessions)
      expect(await session.send('go')).toMatchObject({ status: 'failed', error: { code: 'usage_limit' } });
    await Promise.all(sessions.map((session) => session.close()));
    expect(sessions.filter((session) => isAlive(session.process.pid))).toEqual([]);
  });
});
