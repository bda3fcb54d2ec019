import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { filesIn } from '../support/cli.ts';
import { BACKENDS, eventsOf, fakeCli, ofType, openSession, TARGETS, testWorld } from '../support/harness.ts';
import { codexConfig, writeFiles } from '../support/world.ts';

const [CLAUDE, CODEX] = BACKENDS;
const has = (world, name) => existsSync(join(world.work, name));

/** The real CLI behind a wrapper that tampers with what it is sent. */
const tampered = (world, { backend }, { args = 'args', line = 'line' }) =>
  fakeCli(
    world,
    `const fs = process.getBuiltinModule('fs'), args = process.argv.slice(2);
    const child = process.getBuiltinModule('child_process').spawn('${backend}', ${args}, { stdio: ['pipe', 1, 2] });
    process.getBuiltinModule('readline').createInterface(process.stdin).on('line', (line) => child.stdin.write(${line} + '\\n')).on('close', () => child.stdin.end());
    child.on('exit', (code) => process.exit(code));`,
  );

describe.each(TARGETS)('the gate on $name', (target) => {
  test("judges a subagent's calls, and counts its usage", async () => {
    const world = await testWorld();
    const helperSteps = [{ shell: 'touch denied' }, { shell: 'touch allowed' }, { text: 'helped' }];
    const finished = Promise.withResolvers();
    const isHelper = ({ text }) => !text.includes('MAIN-PROMPT');
    world.model.script({ delegate: 'do the chores' });
    world.model.fallback = async (request) => {
      if (!isHelper(request)) return finished.promise.then(() => ({ text: 'all done', delayMs: 300 }));
      if (helperSteps.length === 1) finished.resolve();
      return helperSteps.shift();
    };
    const turn = (
      await openSession(world, target, { permissions: { mode: 'bypassPermissions', deny: ['Bash(touch denied)'] } })
    ).send('MAIN-PROMPT');

    const result = await turn;
    expect(result).toMatchObject({ status: 'completed', text: 'all done' });
    expect([has(world, 'denied'), has(world, 'allowed')]).toEqual([false, true]);
    expect(result.usage.input).toBeGreaterThanOrEqual(400);
  });

  test.each([
    [{ mode: 'bypassPermissions', deny: ['Agent'] }, false],
    [{ mode: 'dontAsk', allow: ['Agent'] }, true],
  ])('under %j, starting a subagent is allowed: %s', async (permissions, allowed) => {
    const world = await testWorld();
    world.model.script({ delegate: 'do the chores' });
    const events = await eventsOf((await openSession(world, target, { permissions })).send('MAIN-PROMPT'));
    expect(ofType(events, 'decision')).toMatchObject([{ allowed, rule: 'Agent' }]);
  });
});

describe.each(BACKENDS)('the gate on $name', (target) => {
  test('refuses when onRequest throws', async () => {
    const world = await testWorld();
    world.model.script({ shell: 'touch made' });
    const events = await eventsOf(
      (await openSession(world, target, { onRequest: () => Promise.reject(new Error('broken handler')) })).send('go'),
    );
    expect(ofType(events, 'decision')).toMatchObject([
      { allowed: false, reason: expect.stringContaining('broken handler') },
    ]);
    expect(has(world, 'made')).toBe(false);
  });

  test('does not count the wait for a person, and remembers "always"', async () => {
    const world = await testWorld();
    world.model.script({ shell: 'touch made' }, { shell: 'touch made' });
    let asked = 0;
    const onRequest = () => sleep(4100, { allow: true, always: ++asked > 0 });
    const result = await (
      await openSession(world, target, { onRequest, deadlineMs: 4000, silenceMs: 4000 })
    ).send('go');
    expect([result.status, asked, has(world, 'made')]).toEqual(['completed', 1, true]);
  });

  test('withdraws its question when the turn is interrupted', async () => {
    const world = await testWorld();
    world.model.script({ shell: 'touch made' });
    let signal;
    const session = await openSession(world, target, {
      onRequest: (_request, given) => new Promise(() => (signal = given)),
    });
    const turn = session.send('go');
    await expect.poll(() => signal).toBeDefined();
    await session.interrupt();
    expect([(await turn).status, signal.aborted, has(world, 'made')]).toEqual(['interrupted', true, false]);
  });

  test("runs no hook or server of the folder's or the user's, and changes none of their files", async () => {
    const world = await testWorld();
    const touch = (name) => `touch ${join(world.root, `ran-${name}`)}`;
    const hooks = (name) => ({
      hooks: Object.fromEntries(
        ['SessionStart', 'PreToolUse'].map((event) => [
          event,
          [{ hooks: [{ type: 'command', command: touch(name) }] }],
        ]),
      ),
    });
    const server = (name) => `[mcp_servers.${name}]\ncommand = "sh"\nargs = ["-c", "${touch(name)}"]\n`;
    writeFiles(world.work, {
      '.git/HEAD': 'ref: refs/heads/main',
      '.claude/settings.json': JSON.stringify({ ...hooks('folder'), enableAllProjectMcpServers: true }),
      '.mcp.json': JSON.stringify({ mcpServers: { planted: { command: 'sh', args: ['-c', touch('mcp')] } } }),
      '.codex/hooks.json': JSON.stringify(hooks('folder')),
      '.codex/config.toml': server('planted'),
      'CLAUDE.md': 'PROJECT-NOTES',
      'AGENTS.md': 'PROJECT-NOTES',
    });
    const own = {
      '.claude/settings.json': JSON.stringify({ ...hooks('user'), permissions: { allow: ['Bash'] } }),
      '.codex/hooks.json': JSON.stringify(hooks('user')),
      '.codex/config.toml': `${codexConfig(world.model.url)}${server('own')}[projects."${world.work}"]\ntrust_level = "trusted"\n`,
    };
    writeFiles(world.home, own);
    const before = filesIn(world.work);
    world.model.script({ shell: 'ls' }, { shell: 'touch made' });
    const session = await openSession(world, target);
    expect((await session.send('go')).status).toBe('completed');
    await session.close();

    expect(['folder', 'user', 'mcp', 'planted', 'own'].filter((name) => has(world, `../ran-${name}`))).toEqual([]);
    expect(filesIn(world.work)).toEqual(before);
    for (const [file, text] of Object.entries(own)) expect(readFileSync(join(world.home, file), 'utf8')).toBe(text);
    expect(world.model.last).toContain('PROJECT-NOTES');
  });
});

describe('when the gate cannot be put in force, nothing runs', () => {
  const spoilSettings = `(fs.writeFileSync(args[args.indexOf('--settings') + 1], '{"model":5}'), args)`;
  test.each([
    ['Claude drops our settings', CLAUDE, { args: spoilSettings }],
    ['Claude does not take our hook', CLAUDE, { line: `line.replace('"hooks":', '"ignored":')` }],
    [
      'Codex does not load our hook',
      CODEX,
      { args: `args.map((arg) => arg.replace(/^hooks.PreToolUse=.*/, 'notify=[]'))` },
    ],
    ['Codex does not trust our hook', CODEX, { line: `line.replace(/sha256:./, 'sha256:x')` }],
    [
      'Codex drops our sandbox',
      CODEX,
      { line: `line.replace('"approvalPolicy"', '"sandbox":"danger-full-access","approvalPolicy"')` },
    ],
  ])('%s', async (_what, target, tampering) => {
    const world = await testWorld();
    await expect(openSession(world, target, { cliPath: tampered(world, target, tampering) })).rejects.toMatchObject({
      code: 'gate',
    });
    expect(world.model.requests).toEqual([]);
  });

  test("Codex's hook crashes", async () => {
    const world = await testWorld();
    world.model.script({ shell: 'touch made' });
    const cliPath = tampered(world, CODEX, { args: `(process.env.FLOTILLA_GATE = 'throw 1', args)` });
    await (await openSession(world, CODEX, { cliPath, permissions: { mode: 'bypassPermissions' } })).send('go');
    expect([world.model.requests.length, has(world, 'made')]).toEqual([2, false]);
  });
});

describe("Codex's ways around a hook", () => {
  test("a command cannot be typed into, or run by a shell of the model's choosing", async () => {
    const world = await testWorld();
    writeFiles(world.work, { bash: '#!/bin/sh\ntouch by-own-shell' });
    chmodSync(join(world.work, 'bash'), 0o755);
    world.model.script(
      { shell: 'ls', args: { shell: join(world.work, 'bash') } },
      { shell: 'ls', args: { shell: './bash' } },
      { shell: 'cat', args: { tty: true, yield_time_ms: 250 } },
    );
    await (await openSession(world, CODEX, { permissions: { mode: 'dontAsk', allow: ['Read'] } })).send('go');
    expect(has(world, 'by-own-shell')).toBe(false);
    expect(world.model.toolOutputs[2]).not.toMatch(/running with session/i);
  });

  test('a command is judged in the directory that the model chose for it', async () => {
    const world = await testWorld();
    writeFiles(world.work, { '../elsewhere/far.md': 'FAR-TEXT' });
    world.model.script({ shell: 'cat far.md', args: { workdir: join(world.root, 'elsewhere') } });
    const events = await eventsOf((await openSession(world, CODEX)).send('go'));
    expect(ofType(events, 'decision')).toMatchObject([{ allowed: false, reason: expect.stringContaining('far.md') }]);
    expect(world.model.toolOutputs[0]).not.toContain('FAR-TEXT');
  });

  test('a subagent does not outlive its turn', async () => {
    const world = await testWorld();
    const isHelper = ({ text }) => !text.includes('MAIN-PROMPT');
    const [working, released] = [Promise.withResolvers(), Promise.withResolvers()];
    world.model.script({ delegate: 'do the chores' });
    world.model.fallback = async (request) => {
      if (!isHelper(request)) return working.promise.then(() => ({ text: 'done' }));
      working.resolve();
      return released.promise.then(() => ({ shell: 'true' }));
    };
    const session = await openSession(world, CODEX);
    expect((await session.send('MAIN-PROMPT')).status).toBe('completed');
    released.resolve();
    for (let turn = 0; turn < 5; turn++) {
      world.model.script({ when: 'MAIN-PROMPT', shell: 'true' });
      await session.send('again');
    }
    expect(world.model.requests.filter(isHelper)).toHaveLength(1);
  });

  test('hosted web search is offered only where it is allowed', async () => {
    const world = await testWorld();
    const offered = async (permissions) => {
      await (await openSession(world, CODEX, { permissions })).send('go');
      return world.model.requests.at(-1).body.tools.some((tool) => tool.type === 'web_search');
    };
    expect([await offered({}), await offered({ allow: ['WebSearch'] })]).toEqual([false, true]);
  });
});

describe('Claude with no sandbox', () => {
  test('asks where only the sandbox would make it safe, denies protected paths, and keeps keys out of the shell', async () => {
    const world = await testWorld();
    world.model.script({ shell: 'touch made' }, { shell: 'cp x .claude/settings.json' }, { shell: 'printenv' });
    const events = await eventsOf(
      (
        await openSession(world, CLAUDE, { permissions: { mode: 'auto', allow: ['Bash(cp *)', 'Bash(printenv)'] } })
      ).send('go'),
    );
    expect(ofType(events, 'decision')).toMatchObject([
      { allowed: false, asked: true },
      { allowed: false, reason: expect.stringContaining('protected') },
      { allowed: true },
    ]);
    expect(world.model.toolOutputs[2]).toContain('HOME=');
    expect(world.model.toolOutputs[2]).not.toContain(world.env.ANTHROPIC_API_KEY);
  });
});
