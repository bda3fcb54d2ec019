import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../src/platform/time.ts';
import { agentFiles, settingsFile, startEngine, taskFile, writeFleet } from '../support/fleet.ts';
import { BACKENDS, testWorld } from '../support/harness.ts';
import { writeFiles } from '../support/world.ts';

const [CLAUDE, CODEX] = BACKENDS;
const NOON = '2027-01-04T12:00:00Z';
const NO_RETRIES = { CLAUDE_CODE_MAX_RETRIES: '0' };
/** $0.40 on Claude's Sonnet. */
const FORTY_CENTS = { input: 0, output: 40_000 };

async function engineWith(files, options) {
  const world = await testWorld();
  writeFleet(world, ...files);
  const fleet = await startEngine(world, options);
  await fleet.settle();
  return { world, fleet, model: world.model };
}

describe('money', () => {
  test('a $1 day allows three $0.40 heartbeats, each with fresh context, and says so once', async () => {
    const { fleet, model } = await engineWith(
      [settingsFile({ daily_budget_usd: 1 }), agentFiles('a', CLAUDE, { heartbeat: { schedule: 'every 30m' } })],
      { at: NOON },
    );
    model.fallback = { text: 'ALL_QUIET', usage: FORTY_CENTS };
    for (let beat = 0; beat < 6; beat++) await fleet.travel(30 * MINUTE);

    expect(await fleet.runs()).toMatchObject(
      Array(3).fill({ status: 'success', quiet: true, cost_usd: 0.4, tags: ['heartbeat'] }),
    );
    expect(model.requests.map(({ body }) => body.messages.some((message) => message.role === 'assistant'))).toEqual([
      false,
      false,
      false,
    ]);
    expect(fleet.eventsOf('notice')).toMatchObject([{ message: expect.stringContaining('daily budget of $1') }]);
    await expect(fleet.ask('a')).rejects.toThrow('daily budget');
    await fleet.travel('2027-01-05T00:00Z');
    expect(await fleet.runs()).toHaveLength(4);
  });

  test("an agent's monthly budget stops a run in mid-turn, with an unpriced model at the highest price", async () => {
    const earlier = JSON.stringify({
      ts: '2027-01-02T10:00:00Z',
      agent: 'a',
      source: 'chat',
      model: 'm',
      totalTokens: 5,
      costUsd: 0.25,
    });
    const files = [
      agentFiles('a', { backend: 'codex', model: 'my-local-model' }, { monthly_budget_usd: 1 }),
      agentFiles('b', CLAUDE),
      { '_fleet/usage/2027-01-02.jsonl': `${earlier}\nnot json\n` },
    ];
    const { fleet, model } = await engineWith(files, { at: NOON });
    model.fallback = { shell: 'true', usage: { input: 0, output: 10_000 }, delayMs: 500 };

    expect(await fleet.ask('a')).toMatchObject({ status: 'stopped', limit_hit: 'budget', tokens_used: 20_000 });
    expect((await fleet.call('overview')).budgets).toEqual([
      { period: 'daily', limit_usd: 10, spent_usd: 1 },
      { agent: 'a', period: 'monthly', limit_usd: 1, spent_usd: 1.25 },
    ]);
    model.fallback = {};
    expect((await fleet.ask('b')).status).toBe('success');
  });

  test('a dollar cap holds for a model with no price, at the highest one', async () => {
    const { fleet, model } = await engineWith([
      agentFiles('a', { backend: 'codex', model: 'my-local-model' }, { max_budget_usd: 0.75 }),
    ]);
    expect((await fleet.ask('a')).status).toBe('success');
    model.fallback = { shell: 'true', usage: { input: 0, output: 10_000 }, delayMs: 500 };
    expect(await fleet.ask('a')).toMatchObject({ status: 'stopped', limit_hit: 'budget', tokens_used: 20_000 });
  });

  test('a usage limit pauses its backend across a restart, with one notice, and the work is then done', async () => {
    const resets = Date.parse(NOON) + 5 * HOUR;
    const { world, fleet, model } = await engineWith(
      [agentFiles('a', CODEX), taskFile('t', 'a', { schedule: 'hourly' })],
      { at: NOON },
    );
    model.script({ status: 429, error: { type: 'usage_limit_reached', resets_at: resets / 1000 } });
    await fleet.travel(HOUR);
    expect(fleet.eventsOf('notice')).toMatchObject([{ message: expect.stringContaining('until 2027-01-04 17:00') }]);
    await fleet.close();

    const restarted = await startEngine(world, { at: '2027-01-04T14:00Z' });
    for (const step of [0, HOUR, HOUR]) await restarted.travel(step);
    await expect(restarted.ask('a')).rejects.toThrow('usage limit');
    expect([model.requests.length, restarted.eventsOf('notice')]).toEqual([1, []]);
    await restarted.travel(HOUR);
    await expect.poll(async () => (await restarted.runs()).map((run) => run.status)).toEqual(['failure', 'success']);
  });

  test('a fallback backend takes over, and a command allowed in a sandbox is not run outside one', async () => {
    const keys = {
      fallback_adapter: 'claude-code',
      permission_mode: 'dontAsk',
      permissions: { allow: ['Bash(touch *)'] },
    };
    const { world, fleet, model } = await engineWith([agentFiles('a', CODEX, keys)]);
    model.script({ status: 429, error: { type: 'usage_limit_reached' } }, { shell: 'touch made' });

    expect(await fleet.ask('a')).toMatchObject({
      status: 'success',
      adapter: 'claude-code',
      model: 'default',
      attempts: 2,
    });
    expect(existsSync(join(world.work, 'made'))).toBe(process.platform === 'darwin');
    await fleet.ask('a');
    expect(model.requests.map(({ vendor }) => vendor)).toEqual(['openai', 'anthropic', 'anthropic', 'anthropic']);
  });
});

test.each([
  ['a passing failure is retried', [{ status: 500 }], { status: 'success', attempts: 2 }],
  ['but not once a tool has acted', [{ shell: 'true' }, { status: 500 }], { status: 'failure' }],
  ['and a refused request never', [{ status: 400 }], { status: 'failure' }],
])('%s', async (_name, steps, expected) => {
  const { fleet, model } = await engineWith([agentFiles('a', CODEX)], { env: NO_RETRIES });
  // Codex tries a failed request once more by itself.
  model.script(...steps, ...(steps.at(-1).status === 500 ? [steps.at(-1)] : []));
  const log = await fleet.ask('a');
  expect([log.status, log.attempts]).toEqual([expected.status, expected.attempts]);
});

describe('triggers', () => {
  test('a change starts a task, its own writes do not, and its result starts the next', async () => {
    const files = [
      agentFiles('a', CLAUDE, { permission_mode: 'bypassPermissions' }),
      taskFile('sort', 'a', { on_change: ['inbox/**'] }),
      taskFile('tell', 'a', { after: 'sort' }),
      { 'inbox/old.md': '' },
    ];
    const { world, fleet, model } = await engineWith(files, { at: NOON });
    const edit = () => (
      writeFiles(world.work, { 'inbox/meanwhile.md': 'typed during the run' }),
      { write: [join(world.work, 'inbox/edited.md'), 'x'] }
    );
    model.script(edit, { text: 'SORTED-TWO' }, {}, { shell: 'touch inbox/by-command.md' });
    writeFiles(world.work, { 'inbox/new.md': 'hello' });
    for (let wait = 0; wait < 8; wait++) await fleet.travel(MINUTE);

    const runs = await fleet.runs();
    expect(runs.map((run) => `${run.task} ${run.trigger}`)).toEqual([
      'sort files',
      'tell after',
      'sort files',
      'tell after',
    ]);
    const prompts = await Promise.all(
      runs.map(async ({ run_id }) => (await fleet.call('runs.get', { run_id })).prompt),
    );
    expect(prompts.slice(0, 3)).toEqual(
      [/:\n- inbox\/new.md$/, /SORTED-TWO$/, /:\n- inbox\/meanwhile.md$/].map((pattern) =>
        expect.stringMatching(pattern),
      ),
    );
    expect(runs[1].parent_run).toBe(runs[0].run_id);
  });

  test('a change made while the engine was off is noticed', async () => {
    const { world, fleet } = await engineWith(
      [agentFiles('a', CLAUDE), taskFile('t', 'a', { on_change: '*.md' }), { 'a.md': '' }],
      { at: NOON },
    );
    await fleet.close();
    rmSync(join(world.work, 'a.md'));
    const restarted = await startEngine(world, { at: NOON });
    for (const step of [0, MINUTE]) await restarted.travel(step);
    expect(await restarted.runs()).toMatchObject([{ trigger: 'files', status: 'success' }]);
  });
});

describe('approvals', () => {
  const waiting = async (fleet) => {
    await expect.poll(() => fleet.call('approvals.list')).toHaveLength(1);
    return (await fleet.call('approvals.list'))[0];
  };

  test.each(BACKENDS)('on $name, a waiting run holds no place, and "always" saves a narrow rule', async (target) => {
    const { world, fleet, model } = await engineWith([
      settingsFile({ max_concurrent_runs: 1 }),
      agentFiles('a', target),
      agentFiles('b', target),
    ]);
    model.script({ shell: 'touch made' }, {}, {}, { shell: 'touch made && touch more' });
    const run = fleet.ask('a');
    const approval = await waiting(fleet);
    expect(approval).toMatchObject({ agent: 'a', tool: 'Bash', detail: 'touch made', rules: ['Bash(touch made)'] });
    expect((await fleet.ask('b')).status).toBe('success');
    expect(existsSync(join(world.work, 'made'))).toBe(false);

    await fleet.call('approvals.answer', { id: approval.id, allow: true, always: true });
    await expect(fleet.call('approvals.answer', { id: approval.id, allow: false })).rejects.toThrow(
      'Nothing is waiting',
    );
    expect(await run).toMatchObject({
      status: 'success',
      approvals: [{ command: 'touch made', status: 'approved', note: 'always' }],
    });
    expect(existsSync(join(world.work, 'made'))).toBe(true);
    expect(JSON.parse(readFileSync(join(world.work, '_fleet/agents/a/permissions.json'), 'utf8')).allow).toEqual([
      'Bash(touch made)',
    ]);

    const again = fleet.ask('a');
    const second = await waiting(fleet);
    expect(second.rules).toEqual(['Bash(touch more)']);
    await fleet.call('approvals.answer', { id: second.id, allow: false, text: 'enough files' });
    expect((await again).denied).toHaveLength(1);
    expect(model.toolOutputs[0]).toContain('enough files');
  });

  test('one that no one answers is denied', async () => {
    const { fleet, model } = await engineWith([settingsFile({ approval_timeout: 0.2 }), agentFiles('a', CLAUDE)]);
    model.script({ shell: 'touch made' });
    expect((await fleet.ask('a')).approvals).toMatchObject([
      { status: 'rejected', note: 'No one answered within 0.2 s.' },
    ]);
  });
});

describe('skills', () => {
  test('five of 30 KB add little to a request, and their other files can be read but not left', async () => {
    const names = ['one', 'two', 'three', 'four', 'five'];
    const skills = names.map((name) => ({
      [`_fleet/skills/${name}/SKILL.md`]: `---\ndescription: Use it for ${name}\n---\n${'step '.repeat(6000)}`,
    }));
    const { fleet, model } = await engineWith([
      agentFiles('bare', CLAUDE),
      agentFiles('able', CLAUDE, { skills: names }),
      ...skills,
      { '_fleet/skills/one/forms/a.txt': 'FORM-TEXT' },
    ]);
    await fleet.ask('bare');
    const read = (input) => ({ tool: ['flotilla', 'read_skill'], input: { name: 'one', ...input } });
    model.script(read(), read({ file: 'forms/a.txt' }), read({ file: '../../agents/able/config.md' }));
    await fleet.ask('able');

    expect(model.requests[1].text.length - model.requests[0].text.length).toBeLessThan(3000);
    expect(model.toolOutputs).toEqual(
      [/(step ){5999}[^]*forms\/a.txt/, /FORM-TEXT/, /has no file/].map((pattern) => expect.stringMatching(pattern)),
    );
  });
});

test('when the vault cannot be written, no model is called, or the result is kept until it can', async () => {
  const { world, fleet, model } = await engineWith([agentFiles('a', CLAUDE)]);
  const runs = join(world.work, '_fleet/runs');
  const block = () => (rmSync(runs, { recursive: true, force: true }), writeFileSync(runs, ''));
  block();
  expect([(await fleet.ask('a')).status, model.requests]).toEqual(['failure', []]);
  rmSync(runs);
  mkdirSync(runs);
  model.script(() => (block(), { text: 'PRECIOUS' }));
  expect((await fleet.ask('a')).result).toBe('PRECIOUS');
  rmSync(runs);
  await fleet.settle();
  expect(await fleet.runs({ search: 'precious' })).toMatchObject([{ status: 'success' }]);
});
