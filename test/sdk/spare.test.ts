import { chmodSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Spare } from '../../src/sdk/index.ts';
import { newMark } from '../../src/sdk/process/tree.ts';
import { BACKENDS, fakeCli, isAlive, openSession, testWorld } from '../support/harness.ts';
import { codexConfig, writeFiles } from '../support/world.ts';

const [CLAUDE, CODEX] = BACKENDS;
const serialOf = (mark) => Number(mark.split(':')[1]);

async function setUp() {
  const world = await testWorld();
  const spare = new Spare();
  world.defer(() => spare.close());
  /** A session, and whether its process had been started before it was asked for. */
  async function open(target, options) {
    // Codex's process starts a moment after the last session has closed.
    await new Promise(setImmediate);
    const asked = serialOf(newMark());
    const session = await openSession(world, target, { spare, ...options });
    return { session, ahead: serialOf(session.process.mark) < asked };
  }
  return { world, spare, open };
}

describe.each(BACKENDS)('a spare $name', (target) => {
  test('serves the next session, with the prompt, tools and rules of that one', async () => {
    const { world, open } = await setUp();
    const tool = (name) => ({ name, description: 'Answers', inputSchema: { type: 'object' }, run: () => 'pong' });
    const first = await open(target, {
      systemPrompt: 'first orders',
      tools: [tool('first_tool')],
      permissions: { allow: ['Bash(ls *)'] },
    });
    await first.session.send('first words');
    await first.session.close();

    const second = await open(target, {
      systemPrompt: 'second orders',
      tools: [tool('ping')],
      permissions: { deny: ['Bash(ls *)'] },
    });
    world.model.script({ tool: ['flotilla', 'ping'], input: {} }, { shell: 'ls' });
    expect((await second.session.send('go')).status).toBe('completed');
    expect([first.ahead, second.ahead, second.session.id === first.session.id]).toEqual([false, true, false]);
    expect(world.model.toolOutputs).toEqual([expect.stringContaining('pong'), expect.stringContaining('Denied')]);
    expect(world.model.last).toContain('second orders');
    expect(world.model.last).not.toMatch(/first.(orders|words|tool)/);
    expect(world.model.requests).toHaveLength(4);
  });

  test('is not used with another environment, after the login has changed, or after a long sleep', async () => {
    const { world, open } = await setUp();
    const used = async (options) => {
      const { session, ahead } = await open(target, { env: { WHO: 'another' }, ...options });
      await session.close();
      return ahead;
    };
    await used({ env: { WHO: 'one' } });
    expect([await used(), await used()]).toEqual([false, true]);
    const logins = {
      claude: [{ '.claude/.credentials.json': '{}' }],
      codex: [{ '.codex/config.toml': codexConfig(world.model.url) }, { '.codex/.env': 'SCRIPTED_KEY=dummy-new' }],
    };
    for (const files of logins[target.backend]) {
      writeFiles(world.home, files);
      expect(await used(), Object.keys(files)[0]).toBe(false);
    }
    // Timers stand still while a machine sleeps.
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3_600_000, shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    expect(await used()).toBe(false);
  });
});

test('a spare does not bill the Console account that the user has left', async () => {
  const { world, open } = await setUp();
  const logIn = (primaryApiKey) => writeFiles(world.home, { '.claude.json': JSON.stringify({ primaryApiKey }) });
  const options = { env: { ANTHROPIC_API_KEY: undefined } };
  logIn('sk-ant-dummy-old');
  await (await open(CLAUDE, options)).session.close();
  // The spare is listed once it has started.
  const sessions = join(world.home, '.claude/sessions');
  await expect.poll(() => readdirSync(sessions).filter((name) => name.endsWith('.json'))).toHaveLength(1);
  logIn('sk-ant-dummy-new');
  const { session, ahead } = await open(CLAUDE, options);
  await session.send('go');
  expect([world.model.requests[0].key, ahead]).toEqual(['sk-ant-dummy-new', false]);
});

test('closing does not wait for a spare that hangs as it starts', async () => {
  const { world, spare, open } = await setUp();
  const cliPath = join(world.root, 'fake/cli');
  writeFiles(world.root, { 'fake/cli': '#!/bin/sh\nexec codex "$@"' });
  chmodSync(cliPath, 0o755);
  const { session } = await open(CODEX, { cliPath });
  const pidFile = join(world.root, 'pid');
  rmSync(cliPath);
  fakeCli(
    world,
    `process.getBuiltinModule('fs').writeFileSync(${JSON.stringify(pidFile)}, String(process.pid)); setInterval(() => {}, 1000)`,
  );
  await session.close();
  const pid = () => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8'));
  await expect.poll(pid).toBeTruthy();
  const closing = spare.close();
  await expect.poll(() => isAlive(pid())).toBe(false);
  await closing;
});
