import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createEngine } from '../../src/engine/engine.ts';
import { DAY, HOUR, MINUTE } from '../../src/platform/time.ts';
import { OWNER_MARK } from '../../src/sdk/index.ts';
import { filesIn } from '../support/cli.ts';
import { agentFiles, settingsFile, startEngine, taskFile, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';
import { writeFiles } from '../support/world.ts';

const NOON = '2027-01-04T12:00:00Z';

/** An engine at a set time. These tests are about when runs start, so its runs are code and need no CLI. */
async function engineAt(world, at, options) {
  const fleet = await startEngine(world, { at, ...options });
  fleet.work = () => Promise.resolve('done');
  fleet.engine.runner.handle(() => (run) => fleet.work(run));
  await fleet.settle();
  return Object.assign(fleet, {
    fired: async () => (await fleet.runs()).map((run) => `${run.trigger} ${run.scheduled_for?.slice(5, 16)}`),
    skips: async () => (await fleet.call('skips.list')).map((skip) => skip.reason),
  });
}

async function worldWith(...files) {
  const world = await testWorld();
  writeFleet(world, agentFiles('a'), ...files);
  return world;
}

describe('the clock', () => {
  test("a restart does not fire an evening job early, in the task's own zone", async () => {
    const world = await worldWith(
      taskFile('t', 'a', { schedule: '0 21 * * *', timezone: 'America/Sao_Paulo', last_run: '2027-01-04T00:00:05Z' }),
    );
    const fleet = await engineAt(world, '2027-01-04T20:12Z');
    expect((await fleet.call('tasks.list'))[0].next_run).toBe('2027-01-05T00:00:00.000Z');
    await fleet.travel('2027-01-04T23:59:59Z');
    expect(await fleet.fired()).toEqual([]);
    await fleet.travel(1000);
    expect(await fleet.fired()).toEqual(['schedule 01-05T00:00']);
  });

  test.each([
    ['30 2 * * *', '2026-03-08T05:00Z', 'schedule 03-08T07:00'],
    ['30 1 * * *', '2026-11-01T04:00Z', 'schedule 11-01T05:30'],
  ])('%s fires once on the night of %s, across restarts', async (schedule, night, expected) => {
    const world = await worldWith(taskFile('t', 'a', { schedule, timezone: 'America/New_York' }));
    let fleet;
    for (let halfHours = 0; halfHours < 8; halfHours++) {
      await fleet?.close();
      fleet = await engineAt(world, new Date(Date.parse(night) + halfHours * 30 * MINUTE).toISOString());
    }
    expect(await fleet.fired()).toEqual([expected]);
  });

  test.each([
    [true, ['catch-up 01-07T04:00', 'schedule 01-08T04:00'], []],
    [false, ['schedule 01-08T04:00'], ['Missed while the engine was not running.']],
  ])('after three days asleep, with catch_up %s', async (catch_up, fired, skips) => {
    const fleet = await engineAt(await worldWith(taskFile('t', 'a', { schedule: 'daily at 4am', catch_up })), NOON);
    await fleet.travel(3 * DAY);
    await fleet.travel('2027-01-08T04:00Z');
    expect([await fleet.fired(), await fleet.skips()]).toEqual([fired, skips]);
  });

  test('a clock that is set back repeats nothing', async () => {
    const fleet = await engineAt(await worldWith(taskFile('t', 'a', { schedule: 'hourly' })), NOON);
    for (const step of [HOUR, -30 * MINUTE, 30 * MINUTE]) await fleet.travel(step);
    expect(await fleet.fired()).toEqual(['schedule 01-04T13:00']);
  });

  test('a one-time task runs once: across restarts, without the index, and without any state', async () => {
    const world = await worldWith(
      taskFile('t', 'a', { run_at: '2027-01-04 11:00' }),
      taskFile('ran', 'a', { run_at: '2027-01-04 11:00', last_run: '2027-01-04T11:00:02Z' }),
    );
    const taskText = readFileSync(join(world.work, '_fleet/tasks/t.md'), 'utf8');
    for (const lost of [/^$/, /^$/, /index\.db/, /\.db/]) {
      for (const file of lost.test('') ? [] : Object.keys(filesIn(world.env.FLOTILLA_HOME)))
        if (lost.test(file)) rmSync(join(world.env.FLOTILLA_HOME, file));
      const fleet = await engineAt(world, NOON);
      expect(await fleet.fired()).toEqual(['catch-up 01-04T11:00']);
      expect((await fleet.call('tasks.list')).map((task) => task.next_run)).toEqual([null, null]);
      await fleet.close();
    }
    expect(readFileSync(join(world.work, '_fleet/tasks/t.md'), 'utf8')).toBe(taskText);
  });

  test('saving settings and changing a heartbeat leaves no old schedule firing', async () => {
    const world = await worldWith(agentFiles('a', {}, { heartbeat: { schedule: 'every 2h' } }));
    const fleet = await engineAt(world, NOON);
    for (let n = 1; n <= 5; n++) await fleet.call('settings.set', { values: { max_concurrent_runs: n } });
    await fleet.call('item.save', { kind: 'agent', name: 'a', heartbeat: { fields: { schedule: 'every 6h' } } });
    await fleet.settle();
    for (let hour = 0; hour < 24; hour++) await fleet.travel(HOUR);
    expect(await fleet.fired()).toHaveLength(4);
  });

  test('a slow task never overlaps itself', async () => {
    const fleet = await engineAt(await worldWith(taskFile('t', 'a', { schedule: '* * * * *' })), NOON);
    let finish;
    fleet.work = () => new Promise((resolve) => (finish = resolve));
    const first = fleet.travel(MINUTE);
    await expect.poll(() => finish).toBeDefined();
    const second = fleet.travel(MINUTE);
    await expect.poll(fleet.skips).toEqual(['Its previous run had not finished.']);
    await expect(fleet.run('t')).rejects.toThrow('already queued or running');
    finish('done');
    await Promise.all([first, second]);
    expect(await fleet.fired()).toEqual(['schedule 01-04T12:01']);
  });

  test('only the named host fires, and a new host does not repeat what the old one ran', async () => {
    const world = await worldWith(taskFile('t', 'a', { schedule: 'hourly' }));
    const machine = async (name) => {
      writeFiles(world.home, { [`${name}/machine.json`]: JSON.stringify({ machine_name: name }) });
      return engineAt(world, NOON, { env: { FLOTILLA_HOME: join(world.home, name) } });
    };
    const [desk, laptop] = [await machine('desk'), await machine('laptop')];
    for (const fleet of [laptop, desk]) await fleet.travel(HOUR);
    expect((await laptop.call('overview')).standby).toContain('run on desk');

    await laptop.call('host', { claim: true });
    await expect.poll(async () => (await desk.call('overview')).standby).toContain('run on laptop');
    for (const step of [0, 10 * MINUTE, 50 * MINUTE]) for (const fleet of [desk, laptop]) await fleet.travel(step);
    expect(await laptop.fired()).toEqual(['schedule 01-04T13:00', 'schedule 01-04T14:00']);
    expect([desk, laptop].map((fleet) => fleet.eventsOf('run.started').length)).toEqual([1, 1]);
  });

  test.each([
    ['at once', '2027-01-04T13:01Z'],
    ['later', '2027-01-04T13:30Z'],
  ])('a machine that takes over %s first reads the logs that were synced to it', async (_when, at) => {
    const world = await worldWith(taskFile('t', 'a', { schedule: 'hourly' }));
    const fleet = await engineAt(world, NOON);
    const { scheduler, vault } = fleet.engine;
    writeFleet(world, { '_fleet/host.md': '---\nhost: another\n---\n' });
    vault.refresh();
    await fleet.travel(at);
    writeFleet(world, {
      '_fleet/runs/2027-01-04/t.md': '---\nagent: a\ntask: t\nstatus: success\nstarted: 2027-01-04T13:00:01Z\n---\n',
    });
    await fleet.call('host', { claim: true });
    // Not `settle`, which would read the logs for it.
    await scheduler.tick();
    await scheduler.settled();
    expect(fleet.eventsOf('run.queued')).toEqual([]);
    await fleet.travel('2027-01-04T14:00Z');
    expect(fleet.eventsOf('run.queued')).toHaveLength(1);
  });

  test('while an agent is broken its tasks record what they miss, and results wait for it', async () => {
    const world = await worldWith(
      agentFiles('b'),
      taskFile('t', 'a', { schedule: 'hourly' }),
      taskFile('first', 'b'),
      taskFile('then', 'a', { after: 'first' }),
    );
    const fleet = await engineAt(world, NOON);
    const setRules = (text) => {
      writeFleet(world, { '_fleet/agents/a/permissions.json': text });
      fleet.engine.vault.refresh();
    };
    setRules('{');
    await fleet.run('first');
    await fleet.travel(HOUR);
    expect(await fleet.skips()).toEqual([expect.stringContaining('Its agent a has an error')]);
    setRules('{}');
    await fleet.settle();
    expect((await fleet.runs()).map((run) => run.task)).toEqual(['first', 'then']);
  });
});

describe('the queue', () => {
  test('starts by priority within the limit, and keeps what is queued across a restart', async () => {
    const priorities = ['medium', 'low', 'critical', 'high'];
    const world = await worldWith(
      settingsFile({ max_concurrent_runs: 1 }),
      ...priorities.map((priority) => taskFile(priority, 'a', { priority })),
      taskFile('unwanted', 'a'),
    );
    const first = await engineAt(world, NOON);
    first.work = (run) => new Promise((_resolve, reject) => run.signal.addEventListener('abort', reject));
    for (const task of [...priorities, 'unwanted']) await first.call('tasks.run', { task });
    expect((await first.call('overview')).active.map((run) => run.state)).toEqual([
      'running',
      'queued',
      'queued',
      'queued',
      'queued',
    ]);
    expect((await first.call('runs.stop', { run_id: 'unwanted' })).status).toBe('cancelled');
    await first.close();

    const second = await engineAt(world, NOON);
    expect(second.eventsOf('run.started').map(({ run }) => run.task)).toEqual(['critical', 'high', 'low']);
    expect(await second.runs({ task: 'medium' })).toMatchObject([{ status: 'interrupted' }]);
  });

  test('a run that is still queued when its active hours end waits for the next', async () => {
    const world = await worldWith(taskFile('t', 'a', { schedule: 'daily at 1pm', active_hours: '08:00-14:00' }));
    const fleet = await engineAt(world, NOON);
    fleet.engine.pauses.pause('backend:claude', 'At its limit.');
    for (const step of [HOUR, 2 * HOUR]) await fleet.travel(step);
    await fleet.call('resume', { target: 'claude' });
    await fleet.settle();
    expect(await fleet.call('runs.active')).toMatchObject([{ held_by: 'Outside its active hours, 08:00-14:00.' }]);
    await fleet.travel('2027-01-05T08:00Z');
    await expect.poll(fleet.fired).toEqual(['schedule 01-04T13:00']);
  });

  test('a run that waits out a usage limit is cancelled when its heartbeat is turned off', async () => {
    const fleet = await engineAt(await worldWith(agentFiles('a', {}, { heartbeat: { schedule: 'hourly' } })), NOON);
    fleet.engine.pauses.pause('backend:claude', 'At its limit.');
    await fleet.travel(HOUR);
    expect(fleet.engine.runner.queued()).toHaveLength(1);
    await fleet.call('item.save', { kind: 'agent', name: 'a', heartbeat: { fields: { enabled: false } } });
    await fleet.settle();
    await fleet.call('resume', { target: 'claude' });
    await fleet.settle();
    await expect
      .poll(() => fleet.runs())
      .toMatchObject([{ status: 'cancelled', error: 'It was disabled while it was queued.' }]);
  });

  test('what a stopped engine left queued does not block a run by hand, and a lost delegation is not run', async () => {
    const world = await worldWith(taskFile('t', 'a'));
    const engine = createEngine({ root: world.work, env: world.env });
    world.defer(() => engine.close());
    engine.runner.handle(() => () => Promise.resolve('done'));
    const request = { agent: 'a', source: 'task', task: 't', job: 'task:t' };
    engine.queue.add('left', { ...request, trigger: 'agent' });
    engine.queue.abandon(OWNER_MARK);
    const id = await engine.startRun({ ...request, trigger: 'manual' });
    expect((await engine.runner.finished(id)).status).toBe('success');

    const fleet = await engineAt(world, NOON);
    expect(await fleet.call('runs.wait', { run_id: 'left' })).toMatchObject({ status: 'cancelled' });
  });

  test('a pause survives a restart, skips what recurs, holds what runs once, and allows runs by hand', async () => {
    const world = await worldWith(
      taskFile('t', 'a', { schedule: 'hourly' }),
      taskFile('once', 'a', { run_at: '2027-01-04 12:30', catch_up: false }),
    );
    const first = await engineAt(world, NOON);
    await first.call('pause');
    await first.travel(30 * MINUTE);
    await first.close();
    const fleet = await engineAt(world, '2027-01-04T13:00Z');
    expect([await fleet.fired(), await fleet.skips()]).toEqual([[], ['Paused.', 'Waiting. Paused.']]);
    expect((await fleet.run('t')).status).toBe('success');
    await fleet.call('resume');
    await fleet.settle();
    expect((await fleet.runs()).map((run) => run.task)).toEqual(['t', 'once']);
  });

  test('repeated failures pause a schedule, with one notice', async () => {
    const fleet = await engineAt(await worldWith(taskFile('t', 'a', { schedule: 'hourly' })), NOON);
    fleet.work = () => Promise.reject(new Error('bad key'));
    for (let hour = 0; hour < 6; hour++) await fleet.travel(HOUR);
    expect(await fleet.fired()).toHaveLength(3);
    expect(fleet.eventsOf('notice')).toMatchObject([
      { message: expect.stringMatching(/bad key.*flotilla resume task:t/) },
    ]);
    await fleet.call('resume', { target: 'T' });
    for (let hour = 0; hour < 2; hour++) await fleet.travel(HOUR);
    expect(await fleet.fired()).toHaveLength(5);
  });
});

describe('gates', () => {
  test.each([
    [{ enabled: false }, undefined],
    [{ prompt: '# Heartbeat\n\n- [ ]\n<!-- later -->' }, 'no instruction'],
    [{ gate_files: ['notes/*.md'] }, 'No file matching notes/*.md has changed'],
    [{ gate_command: 'echo nothing new >&2; exit 3' }, 'exited with 3: nothing new'],
    [{ active_hours: '00:00-06:00' }, 'Outside its active hours'],
  ])('a heartbeat with %j starts nothing, and says why', async (keys, reason) => {
    const fleet = await engineAt(
      await worldWith(agentFiles('a', {}, { heartbeat: { schedule: 'hourly', ...keys } })),
      NOON,
    );
    for (let hour = 0; hour < 3; hour++) await fleet.travel(HOUR);
    expect([await fleet.fired(), await fleet.skips()]).toEqual([
      [],
      reason ? Array(3).fill(expect.stringContaining(reason)) : [],
    ]);
  });

  test('a file gate opens for a change, and stays open until a run succeeds', async () => {
    const world = await worldWith(
      taskFile('t', 'a', { schedule: 'hourly', gate_files: ['**/*.md'], gate_command: 'echo from the gate' }),
      { 'a.md': '1' },
    );
    const fleet = await engineAt(world, NOON);
    const inputs = [];
    fleet.work = async (run) => (inputs.push(run.request.input) === 2 ? Promise.reject(new Error('failed')) : 'done');
    for (const change of [{}, {}, { 'b.md': '2' }, {}, {}]) {
      writeFiles(world.work, change);
      await fleet.travel(HOUR);
    }
    const second = 'These files were added, changed or removed:\n- b.md\n\nThe gate command printed:\nfrom the gate';
    expect(inputs).toEqual([expect.stringContaining('- a.md'), second, second]);
  });

  test('a command gate is told what it printed for the last success, also after a restart', async () => {
    const gate_command = 'test "$(cat news)" != "$FLOTILLA_LAST_OUTPUT" && cat news';
    const world = await worldWith(taskFile('t', 'a', { schedule: 'hourly', gate_command }));
    const inputs = [];
    const hours = async (from, news) => {
      const fleet = await engineAt(world, from);
      fleet.work = async (run) =>
        inputs.push(run.request.input?.split('\n')[1]) === 2 ? Promise.reject(new Error('failed')) : 'done';
      for (const text of news) {
        writeFiles(world.work, { news: text });
        await fleet.travel(HOUR);
      }
      return fleet;
    };
    const first = await hours(NOON, ['one', 'one', 'two']);
    // A run by hand passes no gate, so it has not dealt with "two".
    await first.call('runs.wait', await first.call('tasks.run', { task: 't' }));
    await first.close();
    await hours('2027-01-04T15:00:00Z', ['two', 'two']);
    expect(inputs).toEqual(['one', 'two', undefined, 'two']);
  });
});

describe('run history', () => {
  const log = (day, task, keys = '') => ({
    [`_fleet/runs/${day}/${task}.md`]: `---\nrun_id: ${task}-${day}\nagent: a\ntask: ${task}\nstatus: success\nstarted: ${day}T08:00:00Z\n${keys}---\n## Result\nPrices of 苹果汁 on ${day}`,
  });
  const LOGS = [
    log('2026-11-01', 'old'),
    log('2026-11-02', 'old'),
    log('2026-11-03', 't'),
    log('2027-01-03', 't', 'cost_usd: 0.5\ntokens_used: 7\n'),
    { '_fleet/runs/2026-11-01/my note.md': '---\nstarted: 2026-11-01\n---\nMine' },
  ];

  test('is filtered, paged, searched and totalled, the same after its index is damaged', async () => {
    const world = await worldWith(...LOGS);
    for (let round = 0; round < 2; round++) {
      const fleet = await engineAt(world, NOON);
      const ids = async (filter) => (await fleet.call('runs.list', filter)).map((run) => run.run_id);
      expect(await ids({ task: 't', agent: 'A' })).toEqual(['t-2027-01-03', 't-2026-11-03']);
      expect(await ids({ agent: 'a', limit: 2, offset: 1 })).toEqual(['t-2026-11-03', 'old-2026-11-02']);
      expect(await ids({ since: '2026-11-02', until: '2026-11-03', status: 'success' })).toEqual(['old-2026-11-02']);
      expect(await ids({ search: 'price 苹果 2027-01-03' })).toEqual(['t-2027-01-03']);
      expect(await ids({ search: '" OR * NEAR( nothing' })).toEqual([]);
      expect((await fleet.call('usage.days', { days: 2 }))[0]).toEqual({
        day: '2027-01-03',
        runs: 1,
        succeeded: 1,
        failed: 0,
        tokens: 7,
        cost_usd: 0.5,
      });
      await fleet.close();
      const index = Object.keys(filesIn(world.env.FLOTILLA_HOME)).find((file) => /vaults.*index\.db$/.test(file));
      writeFiles(world.env.FLOTILLA_HOME, { [index]: 'not a database'.repeat(500) });
    }
  });

  test("is kept for ever, unless retention is set; then each task's latest log stays", async () => {
    const world = await worldWith(...LOGS);
    const fleet = await engineAt(world, NOON);
    const left = () => Object.keys(filesIn(join(world.work, '_fleet/runs'))).sort();
    expect(left()).toHaveLength(5);
    await fleet.call('settings.set', { values: { run_log_retention_days: 30 } });
    await expect.poll(left).toEqual(['2026-11-01/my note.md', '2026-11-02/old.md', '2027-01-03/t.md']);
  });
});

test('the vault is watched: new, changed, broken and removed files take effect', async () => {
  const world = await worldWith();
  const fleet = await engineAt(world, NOON);
  const names = (kind) => fleet.engine.vault.fleet.all(kind).map((item) => item.name ?? item.task_id);
  writeFleet(world, agentFiles('b'), { '_fleet/tasks/deep/er/t.md': taskFile('t', 'b')['_fleet/tasks/t.md'] });
  await expect.poll(() => [names('agent'), names('task')], { timeout: 20_000 }).toEqual([['a', 'b'], ['t']]);
  writeFleet(world, { '_fleet/agents/b/permissions.json': '{' });
  await expect.poll(() => names('agent'), { timeout: 20_000 }).toEqual(['a']);
  rmSync(join(world.work, '_fleet/tasks'), { recursive: true });
  await expect.poll(() => names('task'), { timeout: 20_000 }).toEqual([]);
});
