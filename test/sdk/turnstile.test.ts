import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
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

test("a start takes its turn too, but does not wait out the other CLI's long command", async () => {
  const world = await testWorld();
  const [claude, codex] = ['claude', 'codex'].map(
    (name) => new Turnstile(name, { sandboxed: true, roots: [world.work] }),
  );
  const order = [];
  const leave = await codex.enter(new AbortController().signal);
  await claude.starting(async () => order.push('started during a long command'));
  const starting = claude.starting(async () => order.push('started'));
  await sleep(50);
  order.push('left');
  leave();
  await starting;
  const waited = process.platform === 'linux' ? ['left', 'started'] : ['started', 'left'];
  expect(order).toEqual(['started during a long command', ...waited]);
});
