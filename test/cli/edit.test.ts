import { expect, test } from 'vitest';
import { filesIn, flotilla, flotillaJson } from '../support/cli.ts';
import { agentFiles, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';

test('new and set write what is implied, keep the rest of a file, and refuse what would break it', async () => {
  const world = await testWorld();
  const task = '---\r\ntask_id: t # mine\r\nagent: a\r\n---\r\n\r\nGo.\r\n';
  writeFleet(world, agentFiles('a', { backend: 'codex' }), { '_fleet/tasks/t.md': task });
  const file = (path) => filesIn(world.work)[`_fleet/${path}`];

  await flotilla(world, ['new', 'agent', 'b', 'memory=true', 'timeout=60', 'description=007', '--prompt', '-'], {
    input: 'From stdin.',
  });
  expect((await flotillaJson(world, ['set', 'agent', 'b'])).value).toMatchObject({
    adapter: 'codex',
    description: '007',
    prompt: 'From stdin.',
  });
  expect(file('agents/b/config.md')).toContain('memory: true\ntimeout: 60\n');

  const beat = ['new', 'heartbeat', 'b', 'schedule=hourly', 'gate_command=test a = b', '--prompt', 'Look.'];
  expect((await flotilla(world, beat)).stderr).toMatch(/Next: .*if `flotilla serve` is running/);
  expect(file('agents/b/HEARTBEAT.md')).toMatch(/enabled: true[^]*test a = b/);

  await flotilla(world, ['set', 'task', 't', 'schedule=daily at 9am']);
  expect(file('tasks/t.md')).toMatch(/# mine\r\n[^]*type: recurring\r\n/);
  const quiet = await flotilla(world, ['set', 'heartbeat', 'B', 'schedule=daily at 9am', 'active_hours=20:00-22:00']);
  expect(quiet.stderr).toContain('It will not start by the clock');
  await flotilla(world, ['set', 'task', 't', 'schedule=']);
  expect(file('tasks/t.md')).toBe(task.replace('agent: a', 'agent: a\r\ntype: immediate'));

  writeFleet(world, { '_fleet/agents/a/permissions.json': '{"allow": ["WebSearch"]}' });
  expect((await flotilla(world, ['set', 'agent', 'a', 'allowed_tools=Bash(ls)'])).stderr).toContain(
    'Move Bash(ls) there',
  );

  const before = filesIn(world.work);
  const refused = await Promise.all(
    [
      beat,
      ['set', 'task', 't', 'schedule=daily', 'at', '9'],
      ['set', 'task', 't', 'agent=c'],
      ['set', 'task', 't', '--prompt', '-'],
      ['set', 'agent', 'a', 'blocked_tools=Bash', 'blocked_tools=Edit'],
      ['set', 'task', 't', '=x'],
      ['config', 'set', 'daily_budget_usd', ''],
    ].map(async (args) => (await flotillaJson(world, args)).value.error.code),
  );
  expect(refused).toEqual(['conflict', 'usage', 'invalid', 'usage', 'usage', 'usage', 'usage']);
  expect(filesIn(world.work)).toEqual(before);
});
