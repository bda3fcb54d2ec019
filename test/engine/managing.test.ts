import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { reasonsToAsk } from '../../src/manage/widening.ts';
import { permissionsOf } from '../../src/runs/permissions.ts';
import { planChange } from '../../src/vault/changes.ts';
import { Vault } from '../../src/vault/vault.ts';
import { agentFiles, settingsFile, startEngine, taskFile, writeFleet } from '../support/fleet.ts';
import { BACKENDS, testWorld } from '../support/harness.ts';

const call = (name, input) => ({ tool: ['flotilla', name], input });

describe.each(BACKENDS)('on $name', (target) => {
  test('the orchestrator builds and runs a task by itself, and must ask to widen an agent', async () => {
    const world = await testWorld();
    writeFleet(world, settingsFile({ max_concurrent_runs: 1 }), agentFiles('boss', target, { manage_fleet: true }));
    const fleet = await startEngine(world);
    fleet.engine.bus.on('approval.asked', ({ approval }) =>
      fleet.engine.approvals.answer(approval.id, { allow: false }),
    );
    world.model.script(
      call('save_item', {
        kind: 'agent',
        name: 'reader',
        create: true,
        fields: { permission_mode: 'plan' },
        body: 'Read.',
      }),
      call('save_item', { kind: 'task', name: 't', create: true, fields: { agent: 'raeder' }, body: 'Count.' }),
      call('save_item', { kind: 'task', name: 't', create: true, fields: { agent: 'reader' }, body: 'Count.' }),
      call('run_task', { task_id: 't' }),
      { text: 'Forty-two' },
      call('read_runs', { task: 't' }),
      call('save_item', { kind: 'agent', name: 'boss', fields: { permission_mode: 'bypassPermissions' } }),
      call('list_fleet'),
    );
    const log = await fleet.ask('boss');

    const outputs = [
      /Saved/,
      /Did you mean .{1,2}reader/,
      /Saved/,
      /Forty-two/,
      /success/,
      /Nothing was changed/,
      /task_id/,
    ];
    expect(world.model.toolOutputs).toEqual(outputs.map((pattern) => expect.stringMatching(pattern)));
    expect(fleet.eventsOf('approval.asked')).toMatchObject([
      {
        approval: {
          detail: expect.stringContaining('-permission_mode: acceptEdits\n+permission_mode: bypassPermissions'),
        },
      },
    ]);
    expect(log.approvals).toMatchObject([{ status: 'rejected' }]);
    expect(fleet.engine.vault.fleet.get('agent', 'boss').permission_mode).toBe('acceptEdits');
  });
});

describe('ask_agent', () => {
  const [CLAUDE] = BACKENDS;
  const ask = (agent) => call('ask_agent', { agent, prompt: 'help' });

  test('reaches only the agents named, and only so deep', async () => {
    const world = await testWorld();
    writeFleet(world, agentFiles('a', CLAUDE, { ask_agents: ['a'] }), agentFiles('b', CLAUDE));
    const fleet = await startEngine(world);
    world.model.script(ask('b'), ask('a'), ask('a'), ask('a'), ask('a'));
    await fleet.ask('a');
    expect((await fleet.runs()).map((run) => `${run.agent} ${run.trigger}`)).toEqual([
      'a manual',
      'a agent',
      'a agent',
      'a agent',
    ]);
    for (const refusal of ['You may ask only: a', 'handed on only 3 times'])
      expect(world.model.requests.some(({ text }) => text.includes(refusal))).toBe(true);
  });

  test("spends the caller's cap and budget", async () => {
    const world = await testWorld();
    writeFleet(
      world,
      agentFiles('a', CLAUDE, { ask_agents: ['b'], max_budget_usd: 0.5, daily_budget_usd: 5 }),
      agentFiles('b', CLAUDE),
    );
    const fleet = await startEngine(world);
    world.model.script({ ...ask('b'), usage: { input: 0, output: 1 } });
    world.model.fallback = { shell: 'true', usage: { input: 0, output: 30_000 } };
    await fleet.ask('a');
    expect(await fleet.runs()).toMatchObject([
      { agent: 'a', status: 'stopped' },
      { agent: 'b', status: 'stopped', cost_usd: 0.6 },
    ]);
    expect((await fleet.call('overview')).budgets).toMatchObject([
      { limit_usd: 10 },
      { agent: 'a', spent_usd: expect.closeTo(0.6) },
    ]);
  });
});

test.each([
  ['agent', 'peer', { body: 'New orders.', fields: { effort: 'low', permission_mode: 'plan' } }, undefined],
  ['agent', 'peer', { fields: { daily_budget_usd: 1 }, permissions: { deny: ['Bash(rm *)', 'WebFetch'] } }, undefined],
  ['agent', 'peer', { fields: { permission_mode: 'auto' } }, 'auto mode'],
  ['agent', 'peer', { permissions: { allow: ['Bash'] } }, 'is allowed Bash'],
  ['agent', 'peer', { permissions: { deny: [], ask: ['Bash(rm *)'] } }, 'peer then is not held by Bash(rm *)'],
  ['agent', 'peer', { fields: { network: true } }, 'network'],
  ['agent', 'peer', { fields: { cwd: '..' } }, 'works in ..'],
  ['agent', 'peer', { fields: { env: { NODE_OPTIONS: '-r ./x' } } }, 'environment'],
  ['agent', 'peer', { fields: { daily_budget_usd: null } }, 'raises daily_budget_usd'],
  ['agent', 'peer', { fields: { max_budget_usd: 0 } }, 'raises max_budget_usd'],
  ['agent', 'peer', { heartbeat: { fields: { gate_command: 'true' } } }, 'adds a command'],
  ['agent', 'new', { create: true, fields: { manage_fleet: true } }, 'manages the fleet'],
  ['agent', 'root', { body: 'New orders.' }, 'instructs root'],
  ['skill', 's', { body: 'New orders.' }, 'instructs root'],
  ['agent', 'peer', { fields: { memory: true, reflection_enabled: true } }, 'reflects unattended'],
  ['agent', 'asleep', { fields: { enabled: true } }, 'runs its tasks unattended: nightly'],
  ['task', 't', { fields: { type: 'once', run_at: '2099-01-01T09:00' } }, 'unattended'],
  ['task', 't', { fields: { priority: 'high' } }, undefined],
  ['agent', 'peer', { fields: { worker: 'gpu' } }, 'works on a gpu worker'],
  ['task', 't', { fields: { worker: 'gpu' } }, 'another machine'],
  ['task', 't', { fields: { agent: 'root' } }, 'instructs root'],
  ['task', 't', { fields: { gate_command: 'true' } }, 'adds a command'],
  ['task', 't', { fields: { max_budget_usd: 9 } }, 'raises max_budget_usd'],
  ['task', 't', { fields: { type: 'recurring', schedule: 'every 5m' } }, 'unattended'],
  [
    'channel',
    'c',
    { create: true, fields: { type: 'slack', default_agent: 'peer', credential_ref: 'r' } },
    'opens a channel',
  ],
])('changing the %s %s by %j needs approval for: %s', async (kind, name, change, reason) => {
  const world = await testWorld();
  writeFleet(
    world,
    settingsFile({ max_budget_usd: 2 }),
    agentFiles('boss', {}, { manage_fleet: true }),
    agentFiles('peer', {}, { daily_budget_usd: 3, permissions: { deny: ['Bash(rm *)'] } }),
    agentFiles('root', {}, { permission_mode: 'bypassPermissions', skills: ['s'] }),
    agentFiles('asleep', {}, { enabled: false }),
    taskFile('nightly', 'asleep', { type: 'recurring', schedule: '0 3 * * *' }),
    taskFile('t', 'peer'),
    { '_fleet/skills/s.md': 'Steps.' },
  );
  const vault = new Vault(world.work);
  const reasons = reasonsToAsk(
    planChange(vault, { kind, name, ...change }),
    { kind, name },
    vault.fleet.get('agent', 'boss'),
  );
  expect(reasons).toEqual(reason ? expect.arrayContaining([expect.stringContaining(reason)]) : []);
});

test.each([
  'node tools/gate.js',
  'cd tools && node gate.js',
  `sh -c 'node tools/gate.js --quiet'`,
  'test -s inbox.md && node "$HOME/../work/tools/gate.js"',
])('the script of the gate `%s` is protected, and its data is not', async (gate_command) => {
  const world = await testWorld();
  writeFleet(world, agentFiles('a', {}), taskFile('t', 'a', { gate_command }), { 'inbox.md': '' });
  const vault = new Vault(world.work);
  const { protectedPaths } = permissionsOf({ vault, env: world.env }, vault.fleet.get('agent', 'a'));
  expect(protectedPaths).toContain(join(world.work, 'tools/gate.js'));
  expect(protectedPaths).not.toContain(join(world.work, 'inbox.md'));
});
