import { appendFileSync, copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { localClient } from '../../src/api/local.ts';
import { createEngine } from '../../src/engine/engine.ts';
import { findSignals, withoutHidden } from '../../src/hooks/drain/excerpt.ts';
import { validated } from '../../src/hooks/drain/operations.ts';
import { post } from '../../src/hooks/inbox.ts';
import { changeSetting } from '../../src/hooks/settings.ts';
import { readTranscript } from '../../src/hooks/transcripts/read.ts';
import { projectsAt } from '../../src/learnings/project.ts';
import { filesIn, flotilla } from '../support/cli.ts';
import { PROJECT, writeFiles } from '../support/world.ts';
import {
  answer,
  appendRows,
  hooksWorld,
  LESSON,
  noteFile,
  notesIn,
  pathWithout,
  ran,
  replied,
  run,
  said,
} from './support.ts';

const CORRECTED = () =>
  [said('set the project up'), replied('I ran npm install.'), said('No, use pnpm instead')].flat();

/** An engine with a movable clock, and `queue`, which adds rows to a session's transcript as the Stop hook would. */
async function drainWorld(envOf = () => ({})) {
  const world = await hooksWorld();
  const clock = { ahead: 0 };
  const engine = createEngine({
    root: world.work,
    env: { ...world.env, ...envOf(world) },
    now: () => Date.now() + clock.ahead,
  });
  world.defer(() => engine.close());
  const queue = (rows, { session = 's1', ...pointer } = {}) => {
    const transcript = join(world.root, `${session}.jsonl`);
    appendRows(transcript, rows);
    post(world.env, 'queue', transcript, {
      transcript,
      harness: 'claude',
      session,
      cwd: world.work,
      subagent: false,
      ended: true,
      background: true,
      ...pointer,
    });
    return transcript;
  };
  return {
    ...world,
    clock,
    queue,
    engine,
    call: localClient(engine).call,
    drain: (options = {}) => engine.hooks.drain(options),
  };
}

test('it reads on from where it stopped, and only a signal costs a call', async () => {
  const { model, queue, drain, call, ...world } = await drainWorld();
  const transcript = queue([
    ...said('set the project up'),
    ...replied('Never use yarn, I would say. I ran npm install.'),
  ]);
  expect(await drain()).toMatchObject({ runs: 0, skipped: 1, queued: 0 });

  const row = JSON.stringify(said('No, use pnpm instead')[0]);
  appendFileSync(transcript, row.slice(0, 40));
  queue([]);
  expect((await drain()).runs).toBe(0);
  appendFileSync(transcript, `${row.slice(40)}\r\n`);
  queue([]);
  model.script(answer());
  expect(await call('drain.run')).toMatchObject({ runs: 1, created: [expect.stringMatching(/^lrn-install-packages/)] });
  expect(model.requests).toHaveLength(1);
  expect(model.last).toContain('I ran npm install.\\n[signal: correction] USER: No, use pnpm instead');
  expect(model.requests[0].body.tools.map(({ name }) => name)).toEqual(['StructuredOutput']);
  expect(notesIn(world)).toEqual([expect.stringMatching(/project: work\b[^]*session_id: s1[^]*source_tool: claude/)]);

  queue(said('thanks'));
  copyFileSync(transcript, join(world.root, 'fork.jsonl'));
  queue([], { session: 'fork' });
  expect(await drain()).toMatchObject({ runs: 0, skipped: 2 });
  expect(await call('drain.cost', { by: 'outcome' })).toMatchObject([
    { key: 'learned', runs: 1, tokens: 110, created: 1 },
  ]);
  expect((await flotilla(world, ['hooks', 'cost'])).stdout).toMatch(/110 +\$0\.0\d+ +1 created/);
});

test('secrets, private spans and our own text reach neither the writer nor a note', async () => {
  const { model, queue, drain, ...world } = await drainWorld();
  const own = '<flotilla-learnings>\n- [x] Never use OURWORDS instead\n</flotilla-learnings>';
  for (let round = 0; round < 10; round++) queue(said(own));
  expect(await drain()).toMatchObject({ runs: 0 });

  const [sha, token] = ['9c1e'.repeat(10), `ghp_${'a1B2'.repeat(9)}`];
  queue([
    ...said(`deploy ${sha} <private>for Marguerite Vance</private>`),
    ...ran('export API_KEY=hunter2hunter2; deploy', `${'x '.repeat(245)}${token}${' y'.repeat(900)}`, true),
    ...ran('flotilla recall deploy', 'OURWORDS'),
    ...replied('That was for Marguerite Vance.'),
    ...said(`No, use the key in ${world.env.ANTHROPIC_API_KEY} instead ${own}`),
  ]);
  model.script(answer({ create: [{ ...LESSON, body: `Use ${token}. <private>Marguerite</private>` }] }));
  expect((await drain()).created).toHaveLength(1);
  expect(model.last).toContain(sha);
  const kept = Object.values({
    ...filesIn(join(world.home, 'state')),
    ...filesIn(join(world.home, '.learnings')),
  }).join();
  for (const hidden of ['hunter2', 'ghp_a1B2', 'Marguerite', 'OURWORDS', world.env.ANTHROPIC_API_KEY]) {
    expect(model.last).not.toContain(hidden);
    expect(kept).not.toContain(hidden);
  }
});

test('it updates, replaces and retires the notes that it was shown, and withdraws provisional ones', async () => {
  const { model, queue, drain, engine, ...world } = await drainWorld();
  writeFiles(world.home, {
    ...noteFile('old', 'Use npm, since pnpm is not set up', 'Old.', 'project: work\n'),
    ...noteFile('lock', 'Commit the pnpm lockfile', 'Always.'),
    ...noteFile('wrong', 'pnpm is banned', 'It was.'),
    ...noteFile('theirs', 'Use pnpm 6', 'ANOTHER PROJECT', 'project: elsewhere\n'),
  });
  const signal = {
    type: 'correction',
    harness: 'claude',
    session: 's1',
    cwd: world.work,
    call: 'npm i',
    output: '',
    said: 'use pnpm',
  };
  post(world.env, 'signals', 'one', signal);
  queue(CORRECTED());
  model.script(
    answer({
      create: [{ ...LESSON, replaces: ['old'] }],
      update: [{ id: 'lock', key_insight: '' }],
      retire: [{ id: 'wrong', reason: 'Overruled.' }],
    }),
  );
  expect(await drain()).toMatchObject({ updated: ['lock'], retired: ['old', 'wrong'], failed: [] });
  expect(model.last).not.toMatch(/ANOTHER PROJECT|Correction after/);
  const hits = await (await engine.learnings.store()).recall('pnpm', { projects: projectsAt(world.work, world.env) });
  expect(hits.map(({ title, proof_count }) => [title, proof_count]).sort()).toEqual([
    ['Commit the pnpm lockfile', 2],
    [LESSON.title, 1],
  ]);
  expect(notesIn(world, 'archived')).toHaveLength(2);
});

test.each([
  [{ retire: [{ id: '../../x', reason: '' }] }, 'not shown'],
  [{ create: [{ ...LESSON, title: ' ' }] }, 'no title'],
  [{ create: Array(13).fill(LESSON) }, 'over 12'],
  [{ create: [{ ...LESSON, body: 'x'.repeat(9000) }] }, 'too long'],
])('a bad answer is refused whole (%#)', (operations, why) => {
  expect(() => validated(answer(operations).answer, [])).toThrow(why);
});

test('a failure keeps the entry, the third sets it aside, and a retry takes it up', async () => {
  const { model, queue, drain, call, ...world } = await drainWorld();
  const transcript = queue(CORRECTED());
  model.fallback = answer({ create: [LESSON], retire: [{ id: 'unknown', reason: '' }] });
  expect(await drain()).toMatchObject({ failed: [{ transcript }], queued: 1 });
  expect((await drain({ background: true })).runs).toBe(0);
  await drain();
  await drain();
  expect((await drain()).runs).toBe(0);
  expect(notesIn(world)).toEqual([]);
  expect(await call('drain.status')).toMatchObject({
    queued: 0,
    set_aside: [{ transcript, failures: 3 }],
    today: { runs: 3 },
  });
  expect(await flotilla(world, ['hooks', 'status'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('drain --retry'),
  });

  model.script(answer());
  expect(await flotilla(world, ['drain', '--retry'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('created lrn-'),
  });
});

test('the daily caps hold until tomorrow, and two drains never share an entry', async () => {
  const { model, queue, drain, clock, env } = await drainWorld();
  for (const session of ['a', 'b', 'c']) queue(CORRECTED(), { session });
  model.fallback = { ...answer({}), usage: { input: 100_000, output: 200_000 } };
  const reports = await Promise.all([drain(), drain()]);
  expect(reports.map(({ runs }) => runs).sort()).toEqual([0, 1]);
  expect(reports[1]).toMatchObject({
    queued: 2,
    stopped: { code: 'cap', message: expect.stringContaining('daily_usd 2') },
  });
  changeSetting(env, 'daily_usd', '100');
  changeSetting(env, 'daily_runs', '1');
  expect((await drain()).stopped.message).toContain('daily_runs 1');
  clock.ahead = 24 * 3600_000;
  expect(await drain()).toMatchObject({ runs: 1, queued: 1 });
  expect(() => changeSetting(env, 'daily_usd', 'lots')).toThrow('must be a number');
});

test('a damaged record of spending does not lift the caps', async () => {
  const { env, queue, drain, clock, model } = await drainWorld();
  writeFiles(env.FLOTILLA_HOME, { 'hooks/drain.db': 'garbage '.repeat(1000) });
  model.script(answer());
  queue(CORRECTED());
  const { runs, queued, stopped } = await drain({ background: true });
  expect([runs, queued, stopped.message]).toEqual([0, 1, expect.stringContaining('was damaged')]);
  clock.ahead = 25 * 3600_000;
  expect(await drain({ background: true })).toMatchObject({ runs: 1, queued: 0 });
});

test('in the background it waits for a session to go quiet, and leaves alone what is to be drained by hand', async () => {
  const { queue, drain, clock } = await drainWorld();
  queue(said('hello'), { session: 'live', ended: false });
  queue(said('hello'), { session: 'manual', background: false });
  expect(await drain({ background: true })).toMatchObject({ skipped: 0, queued: 2 });
  clock.ahead = 11 * 60_000;
  expect(await drain({ background: true })).toMatchObject({ skipped: 1, queued: 1 });
});

test('a note from a session that has only gone quiet is speculative until the session ends', async () => {
  const { queue, drain, clock, model, call } = await drainWorld();
  const tags = async () => (await call('learnings.list', {})).notes.map(({ tags }) => tags);
  model.script(answer());
  queue(CORRECTED(), { ended: false });
  clock.ahead = 11 * 60_000;
  await drain({ background: true });
  expect(await tags()).toEqual([['dependencies', 'speculative']]);
  queue(said('thanks'));
  expect(await drain({ background: true })).toMatchObject({ runs: 0 });
  expect(await tags()).toEqual([['dependencies']]);
});

test('with no CLI to use, the entry is kept and not blamed', async () => {
  const { queue, drain, env, call } = await drainWorld((world) => pathWithout(world, 'claude'));
  changeSetting(env, 'backend', 'claude');
  queue(CORRECTED());
  for (let round = 0; round < 4; round++)
    expect(await drain()).toMatchObject({
      queued: 1,
      failed: [],
      stopped: { code: 'no_cli', message: expect.stringContaining('npm install -g') },
    });
  expect(await call('hooks.errors')).toMatchObject([{ source: 'drain', count: 4 }]);
});

test('a refused login falls to the other CLI', async () => {
  const { model, queue, drain } = await drainWorld(() => ({ CLAUDE_CODE_MAX_RETRIES: '0' }));
  model.fallback = ({ vendor }) => (vendor === 'anthropic' ? { status: 401 } : answer());
  queue(CORRECTED());
  expect(await drain()).toMatchObject({ runs: 1, failed: [], created: [expect.any(String)] });
  expect(model.requests.at(-1).body.text.format).toMatchObject({ type: 'json_schema', strict: true });
});

test('signals that do not fit one call go in the next', async () => {
  const { model, queue, drain } = await drainWorld();
  model.fallback = answer({});
  queue(Array.from({ length: 24 }, (_, n) => said(`Never skip step ${n}. ${'word '.repeat(700)}`)).flat());
  expect(await drain()).toMatchObject({ runs: 2, queued: 0 });
  const marked = model.requests.flatMap(({ text }) => text.match(/correction\] USER: Never skip step \d+/g));
  expect([marked.length, new Set(marked).size]).toEqual([24, 24]);
});

test("a reverted commit lowers the confidence of its session's notes", async () => {
  const { model, queue, drain, ...world } = await drainWorld();
  const git = async (...args) =>
    (await run(world, 'git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args])).stdout;
  await git('init');
  writeFileSync(join(world.work, 'a'), 'a');
  await git('add', 'a');
  queue([...CORRECTED(), ...ran('git commit -m pnpm', await git('commit', '-m', 'pnpm'))]);
  model.script(answer());
  const { created } = await drain();
  await git('revert', '--no-edit', 'HEAD');
  expect((await drain()).updated).toEqual(created);
  expect(notesIn(world)[0]).toContain('confidence: low');
  expect((await drain()).updated).toEqual([]);
});

test('tests turning green, failing loops and refusals are signals; polling and subagent prompts are not', async () => {
  const { root } = await hooksWorld();
  const thrice = (step) => [step(), step(), step(), step()].flat();
  const file = join(root, 't.jsonl');
  appendRows(
    file,
    ...[ran('pytest', '1 failed', true), ran('pip install x', ''), ran('pytest', '2 passed')],
    ...[thrice(() => ran('make', 'no rule', true)), thrice(() => ran('gh run view', 'running'))],
    ran('rm -r build', "The user doesn't want to proceed with this tool use.", true),
    { ...said('Never edit files')[0], isSidechain: true },
    { type: 'attachment', uuid: 'q', attachment: { type: 'queued_command', prompt: 'wait, use make clean' } },
  );
  const { steps } = withoutHidden((await readTranscript('claude', file, 0)).steps);
  expect(findSignals(steps).map(({ type }) => type)).toEqual(['tests', 'loop', 'permission', 'correction']);
});

test('a transcript of Copilot 1.0.102 is read', async () => {
  const { steps } = await readTranscript('copilot', join(PROJECT, 'test/fixtures/transcripts/copilot.jsonl'), 0);
  expect(
    steps.filter(({ text }) => text).map(({ role, call, failed }) => (call ? `${call.name} ${failed}` : role)),
  ).toEqual(['user', 'Bash true', 'Write false', 'Read true', 'task', 'assistant', 'Agent false', 'assistant']);
});
