import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { processTable } from '../../src/sdk/process/table.ts';
import { readRunLog } from '../../src/vault/run-log.ts';
import { filesIn, startCli, startServe } from '../support/cli.ts';
import { agentFiles, settingsFile, taskFile, writeFleet } from '../support/fleet.ts';
import { BACKENDS, testWorld } from '../support/harness.ts';

/** `CRASH_KILLS=60 npm run test:long -- crashes` runs it at length. */
const KILLS = Number(globalThis.testOptions.CRASH_KILLS ?? 10);

test(
  `${KILLS} kills at seeded points double nothing, lose no record, damage no file and leave no process`,
  { timeout: KILLS * 60_000 },
  async () => {
    const world = await testWorld();
    const [{ started: since }] = await processTable(process.pid);
    const agents = BACKENDS.map((target) =>
      agentFiles(target.name, target, { permission_mode: 'bypassPermissions', max_retries: 0 }),
    );
    const tasks = BACKENDS.flatMap(({ name }) => [
      taskFile(`often-${name}`, name, { schedule: '*/2 * * * * *' }),
      taskFile(`once-${name}`, name, { run_at: '2020-01-01' }),
    ]);
    writeFleet(
      world,
      settingsFile({ max_concurrent_runs: 3, pause_after_failures: 0 }),
      ...agents,
      ...tasks,
      taskFile('next', 'claude', { after: 'often-codex' }),
    );
    const fleetFiles = filesIn(world.work);

    // Each session's first request leaves a job behind that only its mark can find.
    const isFirst = ({ text }) => !/tool_result|call_output/.test(text);
    world.model.fallback = (request) =>
      isFirst(request) ? { shell: 'setsid nohup sleep 600 >/dev/null 2>&1 & sleep 0.1' } : {};

    const points = await fc.sample(
      fc.record({
        after: fc.constantFrom('spawn', 'ready', 'request', 'request'),
        ms: fc.noBias(fc.integer({ min: 0, max: 900 })),
      }),
      { seed: 2027, numRuns: KILLS },
    );
    for (const { after, ms } of points) {
      const seen = world.model.requests.length;
      const engine =
        after === 'spawn' ? startCli(world, ['serve', '--port', '0', '--no-open']) : await startServe(world);
      if (after === 'request')
        await expect.poll(() => world.model.requests.length, { timeout: 60_000 }).toBeGreaterThan(seen);
      await sleep(ms);
      engine.child.kill('SIGKILL');
      await engine.done;
    }
    const last = await startServe(world);
    const statuses = async () =>
      (await last.client.call('tasks.list'))
        .filter((task) => task.type === 'once')
        .map((task) => task.last_status ?? 'running');
    await expect.poll(statuses, { timeout: 60_000 }).not.toContain('running');
    last.child.kill('SIGTERM');
    await last.done;

    const files = filesIn(world.work);
    const logs = Object.keys(files)
      .filter((file) => file.startsWith('_fleet/runs/'))
      .map((file) => readRunLog(world.work, file));
    const occurrences = logs.map((log) => `${log.task} ${log.scheduled_for ?? log.parent_run}`);
    expect(occurrences).toEqual([...new Set(occurrences)]);
    expect(logs.filter((log) => !log.file.endsWith('.md') || !['success', 'interrupted'].includes(log.status))).toEqual(
      [],
    );
    expect(logs.some((log) => log.status === 'interrupted')).toBe(true);
    for (const task of new Set(logs.map((log) => log.task).concat('once-claude', 'once-codex'))) {
      const sessions = world.model.requests.filter(
        (request) => isFirst(request) && request.text.includes(`Do ${task}.`),
      ).length;
      const records = logs.filter((log) => log.task === task).length;
      expect(sessions, task).toBeLessThanOrEqual(records);
      if (task.startsWith('once')) expect(records).toBe(1);
    }
    expect(files).toMatchObject(fleetFiles);
    const ledger = join(world.work, '_fleet/usage', `${logs[0].started.slice(0, 10)}.jsonl`);
    if (existsSync(ledger))
      for (const line of readFileSync(ledger, 'utf8').trim().split('\n'))
        expect(JSON.parse(line).totalTokens).toBeGreaterThan(0);
    // Everything started in this world has its HOME.
    expect((await processTable()).filter((row) => row.started >= since && row.carries(`HOME=${world.home}`))).toEqual(
      [],
    );
  },
);
