import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { availability, capabilities, listModels, PRICES } from '../../src/sdk/index.ts';
import { locate } from '../../src/sdk/process/locate.ts';
import { resetTimeIn } from '../../src/sdk/reset-time.ts';
import { strictSchema } from '../../src/sdk/codex/strict-schema.ts';
import { priceOf } from '../../src/sdk/prices.ts';
import { BACKENDS, fakeCli, openSession, testWorld } from '../support/harness.ts';
import { codexConfig, writeFiles } from '../support/world.ts';

const [CLAUDE, CODEX] = BACKENDS;
const SAVED_LOGIN = JSON.stringify({ auth_mode: 'apikey', OPENAI_API_KEY: 'dummy-saved-login' });

/** A world in which Codex wants an OpenAI login, and neither CLI has one. */
async function loggedOut() {
  const world = await testWorld();
  writeFiles(world.home, { '.codex/config.toml': codexConfig(world.model.url, 'requires_openai_auth = true') });
  delete world.env.ANTHROPIC_API_KEY;
  return world;
}

async function keyUsed(world, target, options) {
  const session = await openSession(world, target, options);
  await session.send('go');
  return [world.model.requests.at(-1).key, session.auth];
}

describe.each(BACKENDS)('$name', (target) => {
  test('says whether it is ready, and lists its models, with no model call', async () => {
    const world = await loggedOut();
    const { env } = world;
    expect(await availability(target.backend, { env })).toMatchObject({
      ready: false,
      found: true,
      loggedIn: false,
      error: { code: 'auth', fix: expect.stringContaining('login') },
    });
    expect(await availability(target.backend, { env, apiKey: 'dummy-given' })).toMatchObject({
      ready: true,
      auth: 'api-key',
      version: expect.stringMatching(/^\d+\.\d+\.\d+$/),
    });
    const models = await listModels(target.backend, { env });
    expect(models.filter((model) => model.isDefault)).toMatchObject([
      { efforts: expect.arrayContaining(['low', 'high']) },
    ]);
    expect(capabilities(target.backend, { env })).toMatchObject({
      reportsCost: target === CLAUDE,
      sandbox: target === CODEX || process.platform === 'darwin',
    });
    expect(world.model.requests).toEqual([]);
  });

  test('with no login fails as auth', async () => {
    const world = await loggedOut();
    const error = await openSession(world, target).then(
      async (session) => (await session.send('go')).error,
      (thrown) => thrown,
    );
    expect(error).toMatchObject({ code: 'auth' });
  });

  test('takes an apiKey, and any model id', async () => {
    const world = await loggedOut();
    expect(await keyUsed(world, { ...target, model: 'my-local-model' }, { apiKey: 'dummy-given' })).toEqual([
      'dummy-given',
      'api-key',
    ]);
    expect(world.model.requests[0].body.model).toBe('my-local-model');
    expect(existsSync(join(world.home, '.codex/auth.json'))).toBe(false);
  });
});

test('Codex takes OPENAI_API_KEY without touching the saved login, unless the agent is on its subscription', async () => {
  const world = await loggedOut();
  writeFiles(world.home, { '.codex/auth.json': SAVED_LOGIN });
  const env = { OPENAI_API_KEY: 'dummy-from-env' };
  expect((await keyUsed(world, CODEX, { env }))[0]).toBe('dummy-from-env');
  expect((await keyUsed(world, CODEX, { env, auth: 'subscription' }))[0]).toBe('dummy-saved-login');
  expect(readFileSync(join(world.home, '.codex/auth.json'), 'utf8')).toBe(SAVED_LOGIN);
});

test("Claude logs in as the user's settings say, and on a subscription gets no API key from anywhere", async () => {
  const world = await loggedOut();
  writeFiles(world.home, { '.claude/settings.json': JSON.stringify({ apiKeyHelper: 'echo dummy-from-helper' }) });
  expect(await keyUsed(world, CLAUDE)).toEqual(['dummy-from-helper', 'api-key']);
  const env = { ANTHROPIC_API_KEY: 'dummy-inherited', CLAUDE_CODE_OAUTH_TOKEN: 'dummy-oauth' };
  expect(await keyUsed(world, CLAUDE, { env, auth: 'subscription' })).toEqual(['dummy-oauth', 'subscription']);
});

test('Claude uses Foundry through its environment', async () => {
  const world = await loggedOut();
  const env = {
    CLAUDE_CODE_USE_FOUNDRY: '1',
    ANTHROPIC_FOUNDRY_BASE_URL: world.model.url,
    ANTHROPIC_FOUNDRY_API_KEY: 'dummy-foundry',
  };
  expect(await keyUsed(world, CLAUDE, { env })).toEqual(['dummy-foundry', 'provider']);
});

describe('prices', () => {
  test('a dollar limit is refused on a model with no price, until it is given one', async () => {
    const world = await testWorld();
    const target = { backend: 'codex', model: 'my-local-model' };
    await expect(openSession(world, target, { limits: { usd: 1 } })).rejects.toMatchObject({
      code: 'config',
      message: expect.stringContaining('no price'),
    });
    expect((await (await openSession(world, target)).send('go')).usage.costUsd).toBeUndefined();
    const priced = await openSession(world, target, {
      limits: { usd: 1 },
      prices: { 'my-local-model': { input: 1000, output: 0 } },
    });
    expect((await priced.send('go')).usage).toMatchObject({ costUsd: 0.1, estimated: true });
  });

  test("the table agrees with Claude's own account for each model that it offers", async () => {
    const world = await testWorld();
    world.model.fallback = { usage: { input: 3000, output: 700, cached: 20_000 } };
    for (const model of ['opus', 'sonnet', 'haiku', 'fable']) {
      const turn = (await openSession(world, { backend: 'claude', model })).send('go');
      const estimates = [];
      for await (const event of turn) if (event.type === 'usage') estimates.push(event.usage.costUsd);
      expect((await turn).usage).toMatchObject({ costUsd: expect.closeTo(estimates[0], 8), estimated: false });
    }
  });

  test.each(['us.anthropic.claude-opus-5-v1:0', 'claude-opus-5@20260101', 'claude-opus-5[1m]'])(
    '%s has the price of its model',
    (id) => {
      expect(priceOf(id)).toBe(PRICES['claude-opus-5']);
    },
  );
});

describe('finding a CLI', () => {
  const BARE = { PATH: '/nonexistent', HOMEBREW_PREFIX: '/nonexistent' };

  test.each([
    '.nvm/versions/node/v22.1.0/bin',
    '.local/share/fnm/node-versions/v22.1.0/installation/bin',
    '.volta/bin',
    '.local/bin',
    'brew/bin',
  ])('in %s, with a bare PATH', async (folder) => {
    const world = await testWorld();
    fakeCli(world, '', 'home/.nvm/versions/node/v9.0.0/bin/other');
    const path = fakeCli(world, '', `home/${folder}/claude`);
    expect(locate('claude', { ...BARE, HOME: world.home, HOMEBREW_PREFIX: join(world.home, 'brew') }, '').command).toBe(
      path,
    );
  });

  test('never in a relative PATH entry, and the error lists the places searched', async () => {
    const { home } = await testWorld();
    expect(() => locate('claude', { ...BARE, PATH: 'node_modules/.bin:/nonexistent', HOME: home }, '')).toThrow(
      /Searched: \/nonexistent, .*\.volta/,
    );
  });

  test('behind an npm .cmd shim, whose real target starts with no shell', async () => {
    const { root } = await testWorld();
    const folder = join(root, 'R&D Vault');
    writeFiles(folder, {
      'codex.cmd':
        '@ECHO off\r\nSET "_prog=%dp0%\\node.exe"\r\nendLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\\node_modules\\tool\\cli.js" %*\r\n',
      'node_modules/tool/cli.js': '',
    });
    expect(locate('codex', { PATH: folder }, '', 'win32')).toMatchObject({
      command: process.execPath,
      args: [join(folder, 'node_modules/tool/cli.js')],
    });
  });
});

test.each([
  ['try again at 3:35 AM.', '2027-01-03T03:35Z'],
  ['Try again at Jan 5th, 2027 11:02 PM', '2027-01-05T23:02Z'],
  ["You've hit your limit · resets 3pm (UTC)", '2027-01-02T15:00Z'],
  ['resets Jan 1, 12am', '2028-01-01T00:00Z'],
  ['try again later', undefined],
])('the reset time in "%s"', (message, expected) => {
  expect(resetTimeIn(message, new Date('2027-01-02T12:00Z'))).toEqual(expected && new Date(expected));
});

test('a schema goes to Codex in strict form only where that asks for the same', () => {
  const properties = { a: { type: 'string' } };
  expect(strictSchema({ type: 'object', properties, required: ['a'] })).toEqual({
    type: 'object',
    properties,
    required: ['a'],
    additionalProperties: false,
  });
  expect(strictSchema({ type: 'object', properties })).toBeUndefined();
});
