import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Turnstile } from '../../src/sdk/permissions/turnstile.ts';
import { testWorld } from '../support/harness.ts';
import { PROJECT } from '../support/world.ts';

test("a command waits for the other CLI's in its folder, also in another process, until that ends or dies", async () => {
  const world = await testWorld();
  const at = (root) => ({ sandboxed: true, roots: [root] });
  const other = spawn(
    process.execPath,
    [
      ...['--import', 'tsx', '--input-type=module', '-e'],
      `const { Turnstile } = await import('./src/sdk/permissions/turnstile.ts');
      await new Turnstile('claude', ${JSON.stringify(at(world.work))}).enter(new AbortController().signal);
      console.log('inside');
      process.stdin.resume();`,
    ],
    { cwd: PROJECT, env: {}, stdio: ['pipe', 'pipe', 'inherit'] },
  );
  world.defer(() => other.kill());
  await once(other.stdout, 'data');
  const enter = (backend, root, ms = 100_000) => new Turnstile(backend, at(root)).enter(AbortSignal.timeout(ms));
  const waits = (backend, root) =>
    enter(backend, root, 100).then(
      (leave) => (leave(), false),
      () => true,
    );
  // Only Linux has placeholders.
  const linux = process.platform === 'linux';

  (await enter('claude', world.work))();
  (await enter('codex', world.home))();
  expect([await waits('codex', world.root), await waits('codex', join(world.work, 'notes'))]).toEqual([linux, linux]);
  other.kill('SIGKILL');
  const leave = await enter('codex', world.work);
  expect(await waits('claude', world.work)).toBe(linux);
  leave();
  (await enter('claude', world.work))();
});
