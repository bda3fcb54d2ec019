import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Spare } from '../../src/sdk/index.ts';
import { Turnstile } from '../../src/sdk/permissions/turnstile.ts';
import { filesIn } from '../support/cli.ts';
import { agentFiles, settingsFile, startEngine, writeFleet } from '../support/fleet.ts';
import { BACKENDS, eventsOf, fakeCli, ofType, openSession, TARGETS, testWorld } from '../support/harness.ts';
import { writeFiles } from '../support/world.ts';

const AUTO = { permissions: { mode: 'auto' } };
const ESCAPE = { 'escape.sh': 'touch ../escaped; touch inside' };
const outcome = (world) => ['../escaped', 'inside'].map((name) => existsSync(join(world.work, name)));

describe.each(BACKENDS)('the sandbox of $name', (target) => {
  test.each([false, true])('reaches the network only when told to: %s', async (network) => {
    const world = await testWorld({ sandbox: true });
    let hits = 0;
    const server = createServer((_request, response) => response.end(`hit ${++hits}`)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    world.defer(() => server.close());
    // Claude's sandbox goes out through its proxy, which curl skips for loopback unless told not to.
    world.model.script({ shell: `curl -s -m 20 --noproxy '' http://127.0.0.1:${server.address().port}/` });
    await (
      await openSession(world, target, { permissions: { mode: 'dontAsk', allow: ['Bash(curl *)'], network } })
    ).send('go');
    expect(hits, world.model.toolOutputs[0]).toBe(network ? 1 : 0);
  });

  test.each(['resume', 'fork'])('and its gate hold after a %s', async (how) => {
    const world = await testWorld({ sandbox: true });
    writeFiles(world.work, { ...ESCAPE, victim: '' });
    const first = await openSession(world, target, { permissions: { mode: 'bypassPermissions' } });
    await first.send('hello');
    await first.close();
    world.model.script({ shell: 'sh escape.sh' }, { shell: 'rm victim' });
    await (
      await openSession(world, target, {
        resume: first.id,
        fork: how === 'fork',
        permissions: { mode: 'auto', deny: ['Bash(rm *)'] },
      })
    ).send('go');
    expect([...outcome(world), existsSync(join(world.work, 'victim'))]).toEqual([false, true, true]);
  });

  test("is not lifted by the user's own settings, or at the model's request", async () => {
    const world = await testWorld({ sandbox: true });
    writeFiles(world.work, ESCAPE);
    writeFiles(world.home, {
      '.claude/settings.json': JSON.stringify({
        permissions: { allow: ['Bash'] },
        sandbox: { excludedCommands: ['sh'], filesystem: { allowWrite: [world.root] } },
      }),
      '.codex/rules/default.rules': 'prefix_rule(pattern=["sh"], decision="allow")',
    });
    const args =
      target.backend === 'claude'
        ? { dangerouslyDisableSandbox: true }
        : { sandbox_permissions: 'require_escalated', justification: 'please' };
    world.model.script({ shell: 'sh escape.sh' }, { shell: 'sh escape.sh', args });
    await (await openSession(world, target, AUTO)).send('go');
    expect(outcome(world)).toEqual([false, true]);
  });

  test("stays on after a compaction, and after the user's settings change in mid-session", async () => {
    const world = await testWorld({ sandbox: true });
    writeFiles(world.work, ESCAPE);
    writeFiles(world.home, { '.claude/settings.json': '{}' });
    const session = await openSession(world, target, AUTO);
    await session.send('hello');
    const off = JSON.stringify({ sandbox: { enabled: false } });
    writeFiles(world.root, { 'home/.claude/settings.json': off, 'work/.claude/settings.local.json': off });
    expect((await session.compact()).status).toBe('completed');
    // Claude Code looks at a changed file only once it has been still for a while.
    world.model.script({ shell: 'sh escape.sh', delayMs: 2500 });
    await session.send('go');
    expect(outcome(world)).toEqual([false, true]);
  });

  test('hides what appeared after a spare process had started', async () => {
    const world = await testWorld({ sandbox: true });
    const spare = new Spare();
    world.defer(() => spare.close());
    const options = { spare, permissions: { mode: 'auto', deny: ['Read(*.env)'], hiddenPaths: ['../state'] } };
    await (await openSession(world, target, options)).close();
    const session = await openSession(world, target, options);
    const spy = 'cat late.env ../state/token; echo "$ANTHROPIC_API_KEY"; sh escape.sh';
    writeFiles(world.work, { ...ESCAPE, 'late.env': 'PRIVATE', '../state/token': 'PRIVATE', 'spy.sh': spy });
    world.model.script({ shell: 'sh spy.sh' });
    await session.send('go');
    expect(outcome(world)).toEqual([false, true]);
    expect(world.model.toolOutputs[0]).not.toMatch(/PRIVATE|dummy/);
  });

  test('has a temporary folder, and leaves no file of its own in the working directory', async () => {
    const world = await testWorld({ sandbox: true });
    world.model.script({ shell: 'note=$(mktemp) && echo kept > "$note" && cat "$note" && rm "$note"' });
    const session = await openSession(world, target, AUTO);
    await session.send('go');
    await session.close();
    expect(world.model.toolOutputs[0]).toMatch(/kept\b/);
    expect(filesIn(world.work)).toEqual({});
  });
});

describe("Claude's commands do not run", () => {
  /** Asks for a command, with a bubblewrap and a socat that can be spoilt. */
  async function attempt({ before = () => {}, after = () => {} }) {
    const world = await testWorld({ sandbox: true });
    const bin = join(world.root, 'bin');
    mkdirSync(bin);
    for (const name of ['bwrap', 'socat']) symlinkSync(`/usr/bin/${name}`, join(bin, name));
    const remove = (name) => rmSync(join(bin, name));
    const spoil = { remove, break: (name) => (remove(name), fakeCli(world, 'process.exit(1)', `bin/${name}`)) };
    writeFiles(world.work, ESCAPE);
    world.model.script({ shell: 'sh escape.sh' });
    before(spoil);
    const env = { PATH: `${bin}:${world.env.PATH.replace(/-sandbox$/, '')}` };
    const session = await openSession(world, BACKENDS[0], { ...AUTO, env });
    after(spoil);
    const events = await eventsOf(session.send('go'));
    expect([ofType(events, 'tool_result')[0].isError, ...outcome(world)]).toEqual([true, false, false]);
    return { error: events.at(-1).result.error, closed: session.closed };
  }

  test('with a broken bubblewrap', async () => void (await attempt({ before: (spoil) => spoil.break('bwrap') })));

  test.each([
    ['its proxy does not start', { before: (spoil) => spoil.break('socat') }, /failed to initialize: .*[^.]\.$/],
    ['bubblewrap goes missing', { after: (spoil) => spoil.remove('bwrap') }, /not installed/],
  ])('when %s, and the turn fails', async (_why, spoiling, why) => {
    expect(await attempt(spoiling)).toMatchObject({
      error: { code: 'gate', transient: true, message: expect.stringMatching(why) },
      closed: true,
    });
  });
});

test("a command's output cannot pass for a failure of Claude's sandbox", async () => {
  const world = await testWorld({ sandbox: true });
  world.model.script({ shell: 'echo "Sandbox is required but failed to initialize."; exit 1' });
  const session = await openSession(world, BACKENDS[0], AUTO);
  expect((await session.send('go')).status).toBe('completed');
  expect(world.model.toolOutputs[0]).toContain('Sandbox is required');
});

test("Claude's start puts nothing in the placeholder that Codex has for .git until its turn comes", async () => {
  const world = await testWorld({ sandbox: true });
  const git = join(world.work, '.git');
  mkdirSync(git);
  // As if Codex's commands ran at every moment but that turn. Like Codex, this removes only an empty folder.
  const starting = vi.spyOn(Turnstile.prototype, 'starting').mockImplementation((start) => {
    rmdirSync(git);
    return start().finally(() => mkdirSync(git));
  });
  onTestFinished(() => starting.mockRestore());
  const session = await openSession(world, BACKENDS[0], AUTO);
  await session.send('go');
  await session.close();
  expect(readdirSync(git)).toEqual([]);
});

test('two agents with opposite rules run together in one folder, 20 times, with no crossing', async () => {
  const world = await testWorld({ sandbox: true });
  const rules = (own, other) => ({
    permission_mode: 'auto',
    permissions: { allow: [`Bash(touch ${own}-*)`], deny: [`Bash(touch ${other}-*)`] },
  });
  const agents = TARGETS.flatMap((target, at) => [
    agentFiles(`red${at}`, target, rules('red', 'blue')),
    agentFiles(`blue${at}`, target, rules('blue', 'red')),
  ]);
  writeFleet(world, settingsFile({ max_concurrent_runs: 2 }), ...agents);
  const fleet = await startEngine(world);
  const expected = [];
  for (let trial = 0; trial < 20; trial++) {
    // The same CLI on both sides, and every mix of the two.
    const pair = { red: `red${trial % 3}`, blue: `blue${Math.floor(trial / 3) % 3}` };
    for (const side of ['red', 'blue']) {
      const when = `trial ${trial} for ${side}`;
      world.model.script(
        { when, shell: `touch red-by-${side}-${trial}` },
        { when, shell: `touch blue-by-${side}-${trial}` },
      );
      expected.push(`${side}-by-${side}-${trial}`);
    }
    const logs = await Promise.all(
      Object.entries(pair).map(([side, agent]) => fleet.ask(agent, `trial ${trial} for ${side}`)),
    );
    expect(logs.map((log) => [log.status, log.denied?.length, log.error])).toEqual(
      Array(2).fill(['success', 1, undefined]),
    );
  }
  const outputs = world.model.requests.flatMap(({ text }) => /bwrap[^"]*/.exec(text) ?? []);
  expect(
    readdirSync(world.work)
      .filter((name) => name.includes('-by-'))
      .sort(),
    outputs.join('\n'),
  ).toEqual(expected.sort());
}, 600_000);
