import { chmodSync, mkdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { decide, policyOf } from '../../src/sdk/index.ts';
import { checkedUrl } from '../../src/team/database/url.ts';
import { confine, placeFiles } from '../../src/team/workers/confine.ts';
import { PROTOCOL, specSchema } from '../../src/team/workers/protocol.ts';
import { specOf } from '../../src/team/workers/spec.ts';
import { flotilla } from '../support/cli.ts';
import { agentFiles, startEngine, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';
import { writeFiles } from '../support/world.ts';

const spec = (changes = {}) => ({
  protocol: PROTOCOL,
  files: [],
  tools: [],
  permissions: {
    mode: 'acceptEdits',
    allow: ['Bash', 'Read', 'Edit', 'WebFetch'],
    ask: [],
    deny: [],
    network: false,
    writablePaths: [],
  },
  options: { backend: 'claude' },
  ...changes,
});

test('with no URL, an agent that needs a worker says so and does not run here', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('far', {}, { worker: 'gpu' }));
  const fleet = await startEngine(world);
  expect(await fleet.ask('far')).toMatchObject({
    status: 'failure',
    error: expect.stringContaining('flotilla team join'),
  });
  expect(await fleet.engine.problems()).toMatchObject([{ message: expect.stringContaining('needs a gpu worker') }]);
  expect(await fleet.call('team.status')).toMatchObject({ joined: false, workers: [] });
  expect(world.model.requests).toEqual([]);
  expect(await flotilla(world, ['worker', '--label', 'gpu'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('team join'),
  });
});

test.each([
  ['postgres://u:p@db.example.com/d', 'verify-full'],
  ['postgresql://u:p@10.0.0.5/d?sslmode=require', 'verify-full'],
  ['postgres://u:p@localhost/d?host=db.example.com', 'verify-full'],
  ['postgres://u:p@db.example.com/d?sslmode=disable', 'disable'],
  [' "postgres://u:p@localhost:5432/d"\r\n', null],
  ['postgres:///d?host=/var/run/postgresql', null],
])('%j is used with sslmode %s', (url, mode) => expect(checkedUrl(url).searchParams.get('sslmode')).toBe(mode));

test.each([
  { env: { NODE_OPTIONS: '-r x' } },
  { cliPath: '/bin/sh' },
  { mcpServers: {} },
  { model: '--settings=x' },
  { resume: 'my title' },
])('a worker takes no %j from an engine', (option) => {
  expect(specSchema.safeParse(spec()).success).toBe(true);
  expect(specSchema.safeParse(spec({ options: { backend: 'claude', ...option } })).success).toBe(false);
});

test("no rule takes an agent beyond a worker's confines", async () => {
  const world = await testWorld();
  const dir = join(world.home, 'code/shop');
  writeFiles(world.home, {
    'code/shop/a': '',
    'code/client/b': '',
    '.aws/key': '',
    '.cargo/bin/c': '',
    '.cargo/lib/d': '',
    '.cargo/credentials.toml': '',
    '.docker/bin/f': '',
    '.docker/config.json': '',
    '.docker/contexts/key.pem': '',
    '.asdf/shims/g': '',
    '.asdf/installs/g': '',
    'data/e': '',
  });
  const programs = ['.cargo/bin', '.docker/bin', '.asdf/shims'].map((folder) => join(world.home, folder));
  const env = { ...world.env, PATH: [world.env.PATH, ...programs].join(':') };
  const confines = { dirs: [dir], readable: [join(world.home, 'data')], maxMode: 'acceptEdits', network: false };
  const policy = policyOf(confine(spec(), confines, env));
  const verdict = (name, input) => decide(policy, { id: '1', name, input }).verdict;
  const readable = (paths) => paths.filter((path) => verdict('Read', { file_path: join(world.home, path) }) !== 'deny');
  const needed = ['code/shop/a', '.cargo/lib/d', '.docker/bin/f', '.asdf/installs/g', 'data/e'];
  const logins = ['.aws/key', '.cargo/credentials.toml', '.docker/config.json', '.docker/contexts/key.pem'];
  expect(readable([...needed, ...logins, 'code/client/b'])).toEqual(needed);
  expect(verdict('Write', { file_path: join(dir, '_fleet/skills/s/run.sh') })).toBe('deny');
  expect(verdict('WebFetch', { url: 'https://example.com' })).toBe('deny');
  expect(verdict('Bash', { command: 'make' })).toBe(policy.sandboxed ? 'allow' : 'deny');

  symlinkSync(world.home, join(dir, 'link'));
  expect(() => confine(spec({ cwd: 'link' }), confines, env)).toThrow("outside the worker's folders");
  mkdirSync(join(dir, '_fleet/skills'), { recursive: true });
  symlinkSync(world.home, join(dir, '_fleet/skills/link'));
  for (const path of [
    '../x',
    '/etc/x',
    'a',
    '_fleet/agents/x',
    '_fleet/skills/link/x',
    '_fleet/skills/s/.claude/settings.json',
  ])
    expect(() => placeFiles(spec({ files: [{ path, text: 'x', executable: false }] }), confines)).toThrow(
      'cannot be put',
    );
});

test("a skill's files arrive as they now are, whatever the fleet folder is called", async () => {
  const world = await testWorld();
  writeFiles(world.work, { 'Fleet/skills/count/count.sh': 'echo 3' });
  const skill = { file: 'Fleet/skills/count/skill.md' };
  const vault = { root: world.work, folder: 'Fleet', path: () => '', fleet: { find: () => skill } };
  for (const mode of [0o644, 0o755]) {
    chmodSync(join(world.work, 'Fleet/skills/count/count.sh'), mode);
    placeFiles(await specOf(vault, { skills: ['count'] }, {}, []), { dirs: [world.home] });
    expect(statSync(join(world.home, '_fleet/skills/count/count.sh')).mode & 0o777).toBe(mode);
  }
});

test('a deny rule that masking would disarm is not sent', async () => {
  const options = { permissions: { deny: ['Bash(psql postgres:*)'] } };
  await expect(specOf({}, { name: 'far' }, options, ['postgres'])).rejects.toThrow('holds the value of a secret');
});
