import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findAddress } from '../../src/api/address.ts';
import { serve } from '../../src/api/serve.ts';
import { MEGABYTE } from '../../src/platform/files.ts';
import { Database } from '../../src/platform/sqlite.ts';
import { vaultState } from '../../src/platform/state.ts';
import { HOUR, MINUTE } from '../../src/platform/time.ts';
import { Vault } from '../../src/vault/vault.ts';
import { filesIn } from '../support/cli.ts';
import { agentFiles, settingsFile, standInSessions, startEngine, taskFile, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';
import { writeFiles } from '../support/world.ts';

const NOON = '2027-01-04T12:00:00Z';
const HOURLY = taskFile('t', 'a', { schedule: 'hourly' });

async function worldWith(...files) {
  const world = await testWorld();
  writeFleet(world, agentFiles('a'), ...files);
  return Object.assign(world, {
    state: (name = '') => join(vaultState(world.env, world.work), name),
    path: (file) => join(world.work, file),
  });
}

/** Each turn is `fleet.work`, and costs a dollar. */
async function engineAt(world, at) {
  const fleet = await startEngine(world, { at });
  fleet.work = () => 'done';
  fleet.engine.turns.host(standInSessions((...turn) => fleet.work(...turn), 1));
  await fleet.settle();
  return Object.assign(fleet, {
    hours: async () => (await fleet.runs()).map((run) => `${run.started.slice(11, 13)} ${run.status}`),
    spent: async () => (await fleet.call('overview')).budgets[0].spent_usd,
  });
}

/** Overwrites a database from some byte on, as a failing disk would, and gives the engine that then meets it. */
async function damaged(world, fleet, name, from, when) {
  const open = name === 'index.db' ? fleet.engine.index : fleet.engine.db;
  open.get('PRAGMA wal_checkpoint(TRUNCATE)');
  open.run('PRAGMA shrink_memory');
  if (when === 'at start') await fleet.close();
  writeFileSync(world.state(name), readFileSync(world.state(name)).fill('garbage', from));
  return when === 'at start' ? engineAt(world, '2027-01-04T13:01Z') : fleet;
}

describe.each([
  ['all through', 0],
  ['past its first pages', 16_384],
])('damaged %s', (_where, from) => {
  test.each(['at start', 'while running'])('the index is rebuilt %s, and nothing runs twice', async (when) => {
    const world = await worldWith(HOURLY);
    let fleet = await engineAt(world, NOON);
    await fleet.travel(HOUR);
    fleet = await damaged(world, fleet, 'index.db', from, when);
    await fleet.travel('2027-01-04T14:00Z');
    expect(await fleet.hours()).toEqual(['13 success', '14 success']);
  });

  test.each(['at start', 'while running'])('the state is set aside %s, and all waits for a person', async (when) => {
    const world = await worldWith(HOURLY);
    let fleet = await engineAt(world, NOON);
    await fleet.travel(HOUR);
    fleet = await damaged(world, fleet, 'state.db', from, when);
    for (const step of ['2027-01-04T14:00Z', 0]) await fleet.travel(step);
    expect(await fleet.call('overview')).toMatchObject({
      pauses: [{ scope: 'all' }],
      notices: [{ message: expect.stringMatching(/state\.db\.damaged-\d+.*flotilla resume/) }],
    });
    expect(readdirSync(world.state()).filter((name) => /damaged-\d+$/.test(name))).toHaveLength(1);
    await fleet.call('resume');
    await fleet.travel(HOUR);
    expect(await fleet.hours()).toEqual(['13 success', '15 success']);
  });
});

test('all is paused even if the process that set the state aside got no further, and only once', async () => {
  const world = await worldWith(HOURLY);
  await (await engineAt(world, NOON)).close();
  renameSync(world.state('state.db'), world.state('state.db.damaged-1'));
  const fleet = await engineAt(world, NOON);
  await fleet.travel(HOUR);
  expect(await fleet.hours()).toEqual([]);
  await fleet.call('resume');
  await fleet.close();
  expect((await engineAt(world, NOON)).engine.pauses.list()).toEqual([]);
});

test('a run in progress when the state is found damaged is not joined by a second', async () => {
  const world = await worldWith(HOURLY);
  const fleet = await engineAt(world, NOON);
  let finish;
  const started = new Promise((begun) => (fleet.work = () => (begun(), new Promise((end) => (finish = end)))));
  const run = await fleet.call('tasks.run', { task: 't' });
  await started;
  await damaged(world, fleet, 'state.db', 0, 'while running');
  fleet.engine.db.verify();
  await expect(fleet.call('tasks.run', { task: 't' })).rejects.toThrow('already queued or running');
  finish('done');
  expect(await fleet.call('runs.wait', run)).toMatchObject({ status: 'success' });
});

test('a locked database keeps its data', async () => {
  const { root } = await testWorld();
  const [holder, db] = [0, 1].map(() => new Database(() => join(root, 'a.db'), { durable: true }));
  for (const each of [holder, db]) each.define('t', ['CREATE TABLE t (x); INSERT INTO t VALUES (1)']);
  db.patienceMs = 0;
  holder.transaction(() => expect(() => db.run('DELETE FROM t')).toThrow('locked'));
  expect(db.all('SELECT x FROM t')).toHaveLength(1);
  for (const each of [holder, db]) each.close();
});

test('a run whose claim is undone does not start, and leaves nothing in the way', async () => {
  const fleet = await engineAt(await worldWith(HOURLY), NOON);
  const { db, runner } = fleet.engine;
  const undone = () => {
    runner.submit({ agent: 'a', source: 'task', task: 't', job: 'task:t', trigger: 'schedule' });
    throw new Error('The disk is full.');
  };
  expect(() => db.transaction(undone)).toThrow('full');
  await fleet.travel(HOUR);
  expect([await fleet.hours(), runner.active()]).toEqual([['13 success'], []]);
});

test('an error that only sounds like damage costs no data', async () => {
  const { root } = await testWorld();
  const db = new Database(() => join(root, 'a.db'), { durable: true });
  db.define('t', ['CREATE TABLE t (x); INSERT INTO t VALUES (1)']);
  expect(() => db.all('SELECT json(?)', '{')).toThrow('malformed JSON');
  expect(db.all('SELECT x FROM t')).toHaveLength(1);
  db.close();
});

describe('a state folder that is deleted under a running engine', () => {
  async function served(world) {
    const running = await serve({ root: world.work, env: world.env, port: 0 });
    if (running.engine) world.defer(running.close);
    return running;
  }

  test('is written again, with its pauses, its address and its lock', async () => {
    const world = await worldWith(HOURLY);
    const first = await served(world);
    first.engine.pauses.pause('task:t', 'Paused.');
    rmSync(world.env.FLOTILLA_HOME, { recursive: true });
    await expect.poll(() => findAddress(world.env, world.work)).toEqual(first.address);
    expect((await served(world)).engine).toBeUndefined();
    await first.close();
    expect((await served(world)).engine.pauses.list()).toMatchObject([{ scope: 'task:t' }]);
  });

  test('makes that engine stop if another has started meanwhile', async () => {
    const world = await worldWith(HOURLY);
    const first = await served(world);
    rmSync(world.state(), { recursive: true });
    const second = await served(world);
    await expect
      .poll(() =>
        Promise.resolve()
          .then(() => first.engine.pauses.list())
          .catch(String),
      )
      .toContain('has stopped');
    expect(findAddress(world.env, world.work)).toEqual(second.address);
  });
});

describe('renamed in the middle of a run', () => {
  test.each([
    ['its task', '_fleet/tasks/t.md', '_fleet/tasks/renamed.md'],
    ['its agent', '_fleet/agents/a', '_fleet/agents/renamed'],
    ["the day's logs", '_fleet/runs/2027-01-04', '_fleet/runs/january'],
  ])('%s: the run ends with one record, and the schedule goes on', async (_what, from, to) => {
    const world = await worldWith(HOURLY);
    const fleet = await engineAt(world, NOON);
    fleet.work = () => {
      if (!existsSync(world.path(to))) renameSync(world.path(from), world.path(to));
      fleet.engine.vault.refresh();
      return 'done';
    };
    for (const step of [HOUR, MINUTE, 59 * MINUTE]) await fleet.travel(step);
    expect([await fleet.hours(), fleet.eventsOf('engine.error')]).toEqual([['13 success', '14 success'], []]);
  });

  test('the vault: no second one appears, and the result and its cost are written when it is back', async () => {
    const world = await worldWith(HOURLY, settingsFile({ daily_budget_usd: 5 }));
    const fleet = await engineAt(world, NOON);
    fleet.work = () => (renameSync(world.work, `${world.work}-moved`), 'PRECIOUS');
    for (const step of [HOUR, MINUTE]) await fleet.travel(step);
    expect(existsSync(world.work)).toBe(false);
    renameSync(`${world.work}-moved`, world.work);
    fleet.engine.vault.refresh();
    await fleet.travel(MINUTE);
    expect(await fleet.runs({ search: 'precious' })).toMatchObject([{ status: 'success' }]);
    expect([await fleet.spent(), Object.keys(filesIn(world.path('_fleet/usage')))]).toEqual([
      1,
      expect.arrayContaining(['2027-01-04.jsonl']),
    ]);
  });
});

describe('usage on a synced vault', () => {
  const row = (turnId, costUsd) => `${JSON.stringify({ ts: NOON, agent: 'a', model: 'm', turnId, costUsd })}\n`;
  const FILE = '_fleet/usage/2027-01-04.jsonl';

  test.each([
    '2027-01-04.sync-conflict-20270104-120000-ABCDEFG.jsonl',
    "2027-01-04 (desk's conflicted copy 2027-01-04).jsonl",
    '2027-01-04 2.jsonl',
  ])('counts %s against budgets, and each turn once', async (copy) => {
    const shared = row('1', 1) + row(undefined, 0.5);
    const world = await worldWith(settingsFile({ daily_budget_usd: 7 }), { [FILE]: shared + row('2', 2) });
    const fleet = await engineAt(world, NOON);
    expect(await fleet.spent()).toBe(3.5);
    writeFleet(world, { [`_fleet/usage/${copy}`]: shared + row('3', 4) });
    expect(await fleet.spent()).toBe(7.5);
    await expect(fleet.ask('a')).rejects.toThrow('daily budget');
  });

  test('is read again when a longer version replaces it, and odd lines count for nothing', async () => {
    const world = await worldWith(settingsFile({ daily_budget_usd: 50 }), { [FILE]: row('1', 1) });
    const fleet = await engineAt(world, NOON);
    expect(await fleet.spent()).toBe(1);
    writeFleet(world, { [FILE]: row('2', 2) + row('3', 4) });
    expect(await fleet.spent()).toBe(6);
    appendFileSync(
      world.path(FILE),
      `null\n[]\n${row('4', -9)}{"ts":"${NOON}","onBehalfOf":5}\n{"ts":"+275760-09-13T00:00Z"}\n{"ts":"20`,
    );
    await fleet.ask('a');
    expect(await fleet.spent()).toBe(7);
  });
});

describe('on_change, around commands', () => {
  /** Writes a file, and waits until the clock has left it well behind or ahead. */
  async function write(world, file) {
    const apart = (from) => expect.poll(() => Date.now() - from).toBeGreaterThan(120);
    await apart(Date.now());
    writeFiles(world.work, { [file]: String(Math.random()) });
    await apart(statSync(world.path(file)).ctimeMs);
  }

  /** Gives the files that each run was told of. `during` is the first run's work, or with `always` every run's. */
  async function inputsAfter(during, always = false) {
    const world = await worldWith(taskFile('t', 'a', { on_change: 'inbox/**' }), { 'drafts/old.md': '' });
    mkdirSync(world.path('inbox'));
    const fleet = await engineAt(world, NOON);
    const heard = (type, id) =>
      expect
        .poll(() =>
          fleet.eventsOf('run.event').some(({ event }) => event.type === type && (event.id ?? event.call.id) === id),
        )
        .toBe(true);
    fleet.work = async (_context, emit) => {
      async function shell(command, effect) {
        const id = crypto.randomUUID();
        emit({ type: 'tool_call', call: { id, name: 'Bash', input: { command }, cwd: world.work }, summary: command });
        await heard('tool_call', id);
        await effect?.();
        emit({ type: 'tool_result', id, output: '', isError: false });
        await heard('tool_result', id);
      }
      if (always || fleet.eventsOf('run.started').length === 1)
        await during(shell, (file) => write(world, file), world);
      return 'done';
    };
    writeFiles(world.work, { 'inbox/first.md': '' });
    for (let wait = 0; wait < 14; wait++) await fleet.travel(MINUTE);
    return fleet.eventsOf('run.started').map(({ request }) => request.input.match(/\w+(?=\.md)/g).join());
  }

  test("sees a user's edit between two of them, or during one that only reads", async () => {
    const inputs = await inputsAfter(async (shell, write) => {
      await shell('./sort', () => write('inbox/own.md'));
      await write('inbox/between.md');
      await shell('cat inbox/* | grep x', () => write('inbox/reading.md'));
      await shell('./sort');
    });
    expect(inputs).toEqual(['first', 'between,reading']);
  });

  test('is not started by what one moves, removes or leaves running', async () => {
    const inputs = await inputsAfter(async (shell, write, world) => {
      await shell('mv drafts inbox', () => renameSync(world.path('drafts'), world.path('inbox/drafts')));
      await shell('rm inbox/first.md', () => rmSync(world.path('inbox/first.md')));
      await shell('./sort > log 2>&1 &');
      await write('inbox/later.md');
    });
    expect(inputs).toEqual(['first']);
  });

  test('cannot loop on a script that secretly leaves a writer behind', async () => {
    const inputs = await inputsAfter((shell, write) => shell('./sort').then(() => write('inbox/later.md')), true);
    expect(inputs).toEqual(['first', 'later', 'later', 'later']);
  });
});

test('links that lead in circles or nowhere stop nothing, and a linked folder is read once', async () => {
  const world = await worldWith(HOURLY, { 'elsewhere/u.md': taskFile('u', 'a')['_fleet/tasks/u.md'] });
  const links = { self: 'self', up: '..', here: '.', broken: 'nowhere', shared: '../../elsewhere' };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, world.path(`_fleet/tasks/${name}`));
  symlinkSync('../_fleet/tasks', world.path('elsewhere/back'));
  const fleet = await engineAt(world, NOON);
  expect((await fleet.call('tasks.list')).map((task) => task.task_id).sort()).toEqual(['t', 'u']);
  expect(await fleet.call('problems.errors')).toEqual([]);
});

test('a pipe, a huge file and one that is not text are not waited for, and stop only themselves', async () => {
  const world = await worldWith(HOURLY, {
    '_fleet/tasks/huge.md': '',
    '_fleet/tasks/latin.md': Buffer.from('caf\xE9', 'latin1'),
  });
  truncateSync(world.path('_fleet/tasks/huge.md'), 11 * MEGABYTE);
  execFileSync('mkfifo', [world.path('_fleet/tasks/pipe.md')]);
  const { fleet } = new Vault(world.work);
  expect([fleet.all('task').length, ...fleet.problems.map(({ message }) => message)]).toEqual([
    1,
    expect.stringContaining('over 10 MB'),
    expect.stringContaining('not UTF-8'),
  ]);
});

test('a flood of output leaves a log of bounded size, with both ends of it and the whole result', async () => {
  const world = await worldWith();
  const fleet = await engineAt(world, NOON);
  const result = 'word '.repeat(250_000).trim();
  fleet.work = (_context, emit) => (emit({ type: 'message', text: `FIRST ${result} LAST` }), result);
  const { run_id } = await fleet.ask('a');
  const log = await fleet.call('runs.get', { run_id });
  expect([log.result.length, log.output.length < 1_000_100]).toEqual([result.length, true]);
  expect(log.output).toMatch(/^FIRST[^]*\[250010 characters are left out here\.\][^]*LAST$/);
});
