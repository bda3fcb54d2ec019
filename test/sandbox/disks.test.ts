// A real engine on a real disk of 8 MB, in a mount namespace of its own, which holds both the vault and the state.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addressFile, nodeTransport } from '../../src/api/address.ts';
import { httpClient } from '../../src/api/client.ts';
import { BIN } from '../support/cli.ts';
import { agentFiles, settingsFile, taskFile, writeFleet } from '../support/fleet.ts';
import { BACKENDS, testWorld } from '../support/harness.ts';

async function smallDisk(...files) {
  const world = await testWorld();
  writeFleet(world, agentFiles('a', BACKENDS[0]), settingsFile({ daily_budget_usd: 10 }), ...files);
  const disk = join(world.root, 'disk');
  mkdirSync(disk);
  const env = { ...world.env, DISK: disk, FLOTILLA_HOME: join(disk, 'state'), FLOTILLA_VAULT: join(disk, 'vault') };
  const start = (program, args) => {
    const child = spawn(program, args, { env });
    const closed = once(child, 'close');
    world.defer(() => (child.kill(), closed));
    return child;
  };
  const setUp = `mount -t tmpfs -o size=8m disk "$DISK" && cp -r "$0" "$DISK/vault" && echo && exec cat`;
  const holder = start('unshare', ['--map-root-user', '--mount', 'sh', '-c', setUp, world.work]);
  await once(holder.stdout, 'data');
  const inside = ['--target', String(holder.pid), '--user', '--mount', '--preserve-credentials'];
  const sh = (line) =>
    execFileSync('nsenter', [...inside, 'sh', '-c', `cd "$DISK"; ${line}`], { env, encoding: 'utf8' });
  return {
    model: world.model,
    sh,
    fill: () => sh('cat /dev/zero > filler 2> /dev/null; true'),
    async serve() {
      const child = start('nsenter', [...inside, process.execPath, BIN, 'serve', '--port', '0', '--no-open']);
      await once(child.stdout, 'data');
      const { url, token } = JSON.parse(sh(`cat "${addressFile(env, env.FLOTILLA_VAULT)}"`));
      const { call } = httpClient(url, token, nodeTransport);
      // Any change of pauses makes the scheduler look again at once.
      const nudge = () => call('pause', { target: 'codex' }).then(() => call('resume', { target: 'codex' }));
      return { call, nudge };
    },
  };
}

test('a disk that fills during a run loses neither its result nor its cost, and the task can run again', async () => {
  const { model, sh, fill, serve } = await smallDisk(taskFile('t', 'a'));
  const { call, nudge } = await serve();
  const run = async () => call('runs.wait', await call('tasks.run', { task: 't' }));
  model.script(() => (fill(), { text: 'PRECIOUS '.repeat(2000) }));
  const first = await run();
  expect(first).toMatchObject({ status: 'success', result: expect.stringContaining('PRECIOUS') });

  const before = sh('cat vault/_fleet/tasks/t.md');
  fill();
  await expect(call('item.save', { kind: 'task', name: 't', body: 'x'.repeat(50_000) })).rejects.toThrow(
    /tasks\/t\.md: The disk is full/,
  );
  expect([sh('cat vault/_fleet/tasks/t.md'), sh('ls vault/_fleet/tasks')]).toEqual([before, 't.md\n']);

  sh('rm filler');
  await nudge();
  await expect.poll(() => call('runs.list', { search: 'precious' })).toMatchObject([{ status: 'success' }]);
  expect((await call('overview')).days.at(-1).cost_usd).toBe(first.cost_usd);
  expect((await run()).status).toBe('success');
});

test.each([
  [
    'full',
    'mount -t tmpfs -o size=512k small vault/_fleet && cp -r ../work/_fleet vault',
    'mount -o remount,size=8m vault/_fleet',
  ],
  ['read-only', 'mount --bind vault vault && mount -o remount,bind,ro vault', 'mount -o remount,bind,rw vault'],
])('a vault that is %s is served, calls no model, says why, and runs what it owes later', async (why, spoil, mend) => {
  const { model, sh, serve } = await smallDisk(taskFile('t', 'a', { run_at: '2020-01-01 09:00' }));
  sh(spoil);
  const { call, nudge } = await serve();
  await expect.poll(() => call('skips.list')).toMatchObject([{ reason: expect.stringContaining(`disk is ${why}`) }]);
  expect([(await call('tasks.list')).length, model.requests]).toEqual([1, []]);
  sh(mend);
  await nudge();
  await expect.poll(() => call('runs.list')).toMatchObject([{ status: 'success' }]);
  expect((await call('host')).host).not.toBeNull();
});
