import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesIn, flotilla, flotillaJson, startCli } from '../support/cli.ts';
import { agentFiles, startEngine, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';
import { startRemote } from '../support/mcp-remote.ts';
import { offlineEnv } from '../support/offline.ts';
import { writeFiles } from '../support/world.ts';

async function setUp(env) {
  const world = await testWorld();
  writeFleet(world, agentFiles('clerk'));
  const fleet = await startEngine(world, { env });
  const importAll = async () => fleet.call('mcp.import', { ids: (await fleet.call('mcp.import')).map(({ id }) => id) });
  const servers = async () => Object.fromEntries((await fleet.call('mcp.list')).map((server) => [server.name, server]));
  return { ...fleet, world, importAll, servers, secret: (name) => fleet.engine.mcp.secrets.get(name) };
}

test('the commands add a server, sign in, list its tools, sign out and remove it', async () => {
  const world = await testWorld();
  const remote = await startRemote(world);
  writeFleet(world, agentFiles('clerk'));
  expect(await flotilla(world, ['mcp', 'add', 'shop', remote.url.replace('http://', '')])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('https://'),
  });
  const added = await flotillaJson(world, ['mcp', 'add', 'shop', remote.url, '--agent', 'clerk']);
  expect(added.value).toMatchObject({ transport: 'http', file: '_fleet/mcp/shop.md', agents: ['clerk'] });
  expect(await flotilla(world, ['mcp', 'list', '--check'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('mcp login shop'),
  });

  const login = startCli(world, ['mcp', 'login', 'shop', '--no-open']);
  await expect.poll(() => login.stderr).toMatch(/http\S+\n/);
  await fetch(/http\S+/.exec(login.stderr)[0]);
  expect(await login.done).toMatchObject({ code: 0, stdout: 'Signed in. It offers 1 tool.\n' });
  expect((await flotilla(world, ['mcp', 'tools', 'shop'])).stdout).toMatch(/mcp__shop__order +Looks up an order/);
  expect((await flotilla(world, ['mcp', 'logout', 'shop'])).stdout).toBe('Signed out.\n');
  expect((await flotillaJson(world, ['mcp', 'remove', 'shop'])).value).toEqual({ name: 'shop', agents: ['clerk'] });
  expect((await flotillaJson(world, ['check'])).value).toEqual([]);
});

test('a command is added with its own options, and import only shows until it is told', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('clerk'));
  writeFiles(world.home, {
    '.claude.json': JSON.stringify({ mcpServers: { docs: { type: 'sse', url: 'https://docs.invalid/sse' } } }),
  });
  const shown = await flotilla(world, ['mcp', 'import']);
  expect(shown.stdout).toMatch(/docs +new +Claude Code +https:\/\/docs.invalid\/sse\nNothing was imported/);
  expect((await flotillaJson(world, ['mcp', 'import', '--yes'])).value).toMatchObject([{ status: 'imported' }]);
  const added = await flotilla(world, [
    'mcp',
    'add',
    'files',
    '--secret-env',
    'KEY',
    '--',
    'npx',
    '-y',
    'x',
    '--json',
    'a, b',
  ]);
  expect(added.stderr).toContain('flotilla secret set MCP_FILES_KEY');
  expect((await flotillaJson(world, ['mcp'])).value).toMatchObject([
    { source: 'imported' },
    { args: ['-y', 'x', '--json', 'a, b'] },
  ]);
});

test('adding moves secrets out of variables, headers and the address; removing forgets them', async () => {
  const { call, world, servers, secret } = await setUp();
  const url = 'https://me:pa%40ss@a.invalid/s/k9x2m7q4w8z1p5r3t6/mcp?api_key=query-key&team=blue';
  await call('mcp.add', { name: 'a', fields: { url, headers: { 'X-Api-Key': 'header-key', 'X-Team': 'blue' } } });
  await call('mcp.add', {
    name: 'b',
    fields: { url: 'https://b.invalid/sse', headers: { authorization: 'bearer b-token' } },
  });
  await call('mcp.add', {
    name: 'c',
    fields: { command: 'c', env: { DATABASE_URL: 'postgres://me:db-pass@db/x', MODE: 'dry' } },
  });
  expect(await servers()).toMatchObject({
    a: { url: 'https://a.invalid/s/${URL_PART_2}/mcp?api_key=${URL_API_KEY}&team=blue', status: 'unchecked' },
    b: { transport: 'sse', auth: 'bearer', headers: {} },
    c: { env: { MODE: 'dry' }, env_secret_keys: ['DATABASE_URL'] },
  });
  expect(await secret('MCP_A_AUTHORIZATION')).toBe(`Basic ${btoa('me:pa@ss')}`);
  expect(JSON.stringify(filesIn(world.work))).not.toMatch(/k9x2|query-key|header-key|b-token|db-pass|pa%40ss/);
  expect((await call('problems.list')).filter(({ file }) => file.includes('/mcp/'))).toEqual([]);
  for (const name of ['a', 'c']) await call('mcp.remove', { name });
  expect(await call('secrets.list')).toMatchObject([{ name: 'MCP_B_TOKEN' }]);
});

test.for([
  [{ name: 'x', fields: { command: 'x', args: ['--api-key=abcdefghij'] } }, 'Its arguments hold a secret'],
  [{ name: 'x', fields: { url: 'ftp://x.invalid' }, secrets: { TOKEN: 'new' } }, 'must be an http or https address'],
  [{ name: 'x', fields: { command: 'x' }, secrets: { KEY: 'new' }, agents: ['clrek'] }, 'Did you mean "clerk"?'],
  [{ name: 'My-Shop', fields: { command: 'x' }, secrets: { TOKEN: 'new' } }, 'is taken'],
  [{ name: 'my shop', fields: { command: 'x' }, secrets: { TOKEN: 'new' } }, 'could not tell'],
])('a bad addition changes nothing: %j', async ([input, message]) => {
  const { call, world, secret } = await setUp();
  await call('mcp.add', { name: 'my-shop', fields: { url: 'https://shop.invalid' }, secrets: { TOKEN: 'old' } });
  const before = filesIn(world.work);
  await expect(call('mcp.add', input)).rejects.toThrow(message);
  expect([filesIn(world.work), await secret('MCP_MY_SHOP_TOKEN')]).toEqual([before, 'old']);
  expect(await call('secrets.list')).toHaveLength(1);
});

test('import reads what the real CLIs write, merges duplicates and leaves their files alone', async () => {
  const { world, importAll, servers, secret } = await setUp({ DOCS_TOKEN: 'docs-token' });
  const cli = (program, ...args) =>
    execFileSync(program, ['mcp', 'add', ...args], { env: offlineEnv(world), cwd: world.home, stdio: 'pipe' });
  cli('claude', 'search', '-s', 'user', '-e', 'SEARCH_API_KEY=search-key', '--', 'npx', '-y', 'search-server@latest');
  cli('claude', 'crm', 'https://crm.invalid/mcp', '-t', 'http', '--client-id', 'ours', '--callback-port', '8910');
  cli('codex', 'web-search', '--env', 'REGION=eu', '--', 'npx', 'search-server');
  appendFileSync(
    join(world.home, '.codex/config.toml'),
    '\n[mcp_servers.crm]\nurl = "https://docs.invalid/mcp"\nbearer_token_env_var = "DOCS_TOKEN"\ndisabled_tools = ["erase"]\n',
  );
  const configs = () =>
    ['.claude.json', '.codex/config.toml'].map((file) => readFileSync(join(world.home, file), 'utf8'));
  const before = configs();
  const found = await importAll();
  expect(found).toMatchObject([
    { name: 'search', from: ['Claude Code', 'Codex'], secrets: ['MCP_SEARCH_SEARCH_API_KEY'], status: 'imported' },
    { name: 'crm', from: [expect.stringMatching(/^Claude Code, in \//)], status: 'imported' },
    { name: 'crm-2', from: ['Codex'], status: 'imported' },
  ]);
  expect(await servers()).toMatchObject({
    search: { env: { REGION: 'eu' }, env_secret_keys: ['SEARCH_API_KEY'], agents: [] },
    crm: { oauth: { client_id: 'ours', redirect_uri: 'http://localhost:8910/callback' } },
    'crm-2': { auth: 'bearer', disabled_tools: ['erase'] },
  });
  expect([await secret('MCP_SEARCH_SEARCH_API_KEY'), await secret('MCP_CRM_2_TOKEN')]).toEqual([
    'search-key',
    'docs-token',
  ]);
  expect(JSON.stringify([found, filesIn(world.work)])).not.toMatch(/search-key|docs-token/);
  expect(configs()).toEqual(before);
  expect((await importAll()).map(({ status }) => status)).toEqual(['present', 'present', 'present']);
});

test('import keeps accounts apart, fills in variables, and says what it cannot take', async () => {
  const { world, call, importAll, servers, secret } = await setUp({ WORK_PAT: 'work-token', ORG: 'acme' });
  const github = (token) => ({
    command: 'gh-server',
    env: { GITHUB_TOKEN: token, ORG: '${ORG}', HOST: '${NONE:-github.com}' },
  });
  const mcpServers = {
    home: github('home-token'),
    work: github('${WORK_PAT}'),
    later: { type: 'http', url: 'https://x.invalid', headers: { Authorization: 'Bearer ${UNSET}' } },
    socket: { type: 'ws', url: 'wss://x.invalid' },
    senseless: 7,
  };
  writeFiles(world.home, {
    '.claude.json': `\uFEFF${JSON.stringify({ mcpServers })}`,
    '.codex/config.toml': 'token = "cut-off',
  });
  const found = await importAll();
  expect(found.map(({ status }) => status)).toEqual([
    'imported',
    'imported',
    'imported',
    'skipped',
    'skipped',
    'skipped',
  ]);
  expect(await servers()).toMatchObject({
    work: { env: { GITHUB_TOKEN: '${WORK_PAT}', ORG: 'acme', HOST: 'github.com' }, status: 'unchecked' },
    later: { status: 'needs_secret' },
  });
  expect(await secret('MCP_WORK_WORK_PAT')).toBe('work-token');
  expect(JSON.stringify([found, filesIn(world.work)])).not.toMatch(/home-token|work-token|cut-off/);
  await expect(call('mcp.import', { ids: ['seen-earlier'] })).rejects.toThrow('has changed since you saw it');
});

test('importing takes quoted numbers and nulls, and names the line of a broken file without quoting it', async () => {
  const { world, call } = await setUp();
  const oauth = { clientId: 'ours', callbackPort: '8910', scopes: null };
  const tracker = { url: 'https://tracker.example.com/mcp', env: null, oauth };
  writeFiles(world.work, { '.mcp.json': `\uFEFF${JSON.stringify({ mcpServers: { tracker } })}\r\n` });
  writeFiles(world.home, {
    '.claude.json': '{\n  "key": "PRIVATE",\n}',
    '.codex/config.toml': 'model = "a"\nkey = PRIVATE\n',
  });
  const found = await call('mcp.import');
  expect(found.map(({ status, note }) => note ?? status)).toEqual([
    'new',
    expect.stringMatching(/^Line 3 is not valid JSON/),
    expect.stringMatching(/^Line 2 is not valid TOML/),
  ]);
  expect(JSON.stringify(found)).not.toContain('PRIVATE');
});
