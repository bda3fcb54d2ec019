import { readdirSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../src/platform/time.ts';
import { agentFiles, settingsFile, standInSessions, startEngine, taskFile, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';
import { writeFiles } from '../support/world.ts';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

async function held() {
  for (let pass = 0; pass < 3; pass++) await new Promise(setImmediate).then(() => collect());
  const { heapUsed, external } = process.memoryUsage();
  const resources = process.getActiveResourcesInfo();
  return {
    bytes: heapUsed + external,
    files: readdirSync('/dev/fd').length,
    watchers: resources.filter((kind) => kind === 'FSEventWrap').length,
    timers: resources.filter((kind) => kind === 'Timeout').length,
  };
}

// The week of New York's change to summer time. Runs take the whole path, but for the CLI itself.
test('a week of schedules, triggers, edits and failures fires exactly, with flat memory and file handles', async () => {
  const world = await testWorld();
  const zone = { timezone: 'America/New_York' };
  writeFleet(
    world,
    settingsFile({ daily_budget_usd: 100, pause_after_failures: 0, run_log_retention_days: 3 }),
    agentFiles('a', {}, { heartbeat: { schedule: 'every 30m' } }),
    agentFiles('b', {}, { memory: true, max_retries: 0 }),
    taskFile('hourly', 'b', { schedule: 'hourly', ...zone }),
    taskFile('follower', 'a', { after: 'hourly' }),
    taskFile('nightly', 'b', { schedule: '30 2 * * *', ...zone }),
    taskFile('office', 'a', { schedule: 'hourly', active_hours: '09:00-17:00' }),
    taskFile('gated', 'a', { schedule: 'every 6h', gate_command: 'false' }),
    taskFile('failing', 'b', { schedule: 'every 4h' }),
    taskFile('inbox', 'a', { on_change: 'inbox/*.md' }),
    { 'inbox/note.md': '' },
  );
  const fleet = await startEngine(world, { at: '2027-03-11T00:00:00Z', keepEvents: false });
  const [fired, errors] = [{}, []];
  fleet.engine.bus.on('run.finished', ({ request: { task = 'heartbeat' } }) => (fired[task] = (fired[task] ?? 0) + 1));
  fleet.engine.bus.on('engine.error', ({ message }) => errors.push(message));
  fleet.engine.turns.host(
    standInSessions(({ task }, emit) => {
      if (task?.task_id === 'failing') throw new Error('It failed.');
      // Large enough that keeping one run in ten would show.
      const text = Array.from({ length: 400 }, () => crypto.randomUUID()).join(' ');
      emit({ type: 'message', text });
      return text;
    }, 0.01),
  );
  await fleet.settle();

  const days = [];
  for (let day = 0; day < 7; day++) {
    for (let time = 0; time < DAY; time += 30 * MINUTE) {
      if (time % (6 * HOUR) === 0) {
        writeFiles(world.work, { 'inbox/note.md': `${day} ${time}` });
        await fleet.call('item.save', { kind: 'task', name: 'office', body: `Version ${day} ${time}.` });
        await Promise.all([fleet.call('overview'), fleet.call('tasks.list'), fleet.call('runs.list')]);
      }
      await fleet.travel(30 * MINUTE);
    }
    await fleet.engine.history.prune(fleet.engine.now() - 3 * DAY);
    days.push(await held());
  }

  expect(errors).toEqual([]);
  expect(fired).toEqual({ heartbeat: 336, hourly: 168, follower: 168, nightly: 7, office: 56, failing: 42, inbox: 28 });
  expect((await fleet.call('runs.list', { limit: 1000 })).length).toBeLessThan(4 * 115);
  const [early, late] = [days[2], days[6]];
  expect(late.bytes - early.bytes).toBeLessThan(1_000_000);
  // A timer or two may be pending at the moment of counting.
  for (const kind of ['files', 'watchers', 'timers']) expect(late[kind], kind).toBeLessThanOrEqual(early[kind] + 2);
}, 300_000);
