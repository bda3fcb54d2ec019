import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { flotilla, flotillaJson } from '../support/cli.ts';
import { testWorld } from '../support/harness.ts';
import { PROJECT, writeFiles } from '../support/world.ts';
import { LONG, tool, useCheckout } from './checkout.ts';

const { outside, repository } = useCheckout();

const SOURCES = {
  'npm pack': async () =>
    join(
      outside,
      JSON.parse(
        (await tool('npm', ['pack', '--json', '--silent', '--pack-destination', outside], repository)).stdout,
      )[0].filename,
    ),
  'a git URL': () => `git+file://${repository}`,
};

test.each(Object.keys(SOURCES))(
  'installed from %s, it runs a task, and its SDK has types',
  { timeout: LONG },
  async (source) => {
    const app = join(outside, source.replaceAll(' ', '-'));
    const example = /```ts\n([^]*?)```/.exec(readFileSync(join(PROJECT, 'docs/sdk.md'), 'utf8'))[1];
    writeFiles(app, { 'package.json': '{"type": "module"}', 'example.js': example, 'example.ts': example });
    await tool('npm', ['install', '--no-audit', '--no-fund', await SOURCES[source]()], app);

    const world = await testWorld();
    const bin = join(app, 'node_modules/.bin/flotilla');
    world.model.fallback = { text: 'From the installed package.' };
    expect((await flotilla(world, ['init'], { bin })).code).toBe(0);
    expect((await flotillaJson(world, ['run', 'daily-briefing'], { bin })).value).toMatchObject({
      status: 'success',
      result: 'From the installed package.',
    });
    expect(await flotilla(world, [], { bin: join(app, 'example.js') })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('From the installed package.'),
    });
    const strict = [
      '--noEmit',
      '--strict',
      '--module',
      'nodenext',
      '--target',
      'esnext',
      '--types',
      'node',
      '--typeRoots',
      join(PROJECT, 'node_modules/@types'),
    ];
    await tool(
      process.execPath,
      [join(PROJECT, 'node_modules/@typescript/native/bin/tsc'), ...strict, 'example.ts'],
      app,
    );
  },
);

test('the demo runs both CLIs, and says that it is scripted', async () => {
  const { stdout, stderr } = await tool('npm', ['run', '--silent', 'demo'], PROJECT);
  expect(stdout).toMatch(/SCRIPTED[^]*success .* webmaster[^]*success .* briefer/);
  expect(stderr).toContain('Denied by the rule Bash(git push *).');
});
