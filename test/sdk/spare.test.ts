import { describe, expect, test } from 'vitest';
import { prepareSession, Spare } from '../../src/sdk/index.ts';
import { newMark } from '../../src/sdk/process/tree.ts';
import { BACKENDS, openSession, testWorld } from '../support/harness.ts';
import { codexConfig, writeFiles } from '../support/world.ts';

const serialOf = (mark) => Number(mark.split(':')[1]);

async function setUp() {
  const world = await testWorld();
  const spare = new Spare();
  world.defer(() => spare.close());
  /** A session, and whether its process had been started before it was asked for. */
  async function open(target, options) {
    // Codex's process starts a moment after it is prepared.
    await new Promise(setImmediate);
    const asked = serialOf(newMark());
    const session = await openSession(world, target, { spare, ...options });
    return { session, ahead: serialOf(session.process.mark) < asked };
  }
  return { world, spare, open };
}

describe.each(BACKENDS)('a spare $name', (target) => {
  test('serves the next session, with the prompt, tools and rules of that one', async () => {
    const { world, spare, open } = await setUp();
    prepareSession({ ...target, cwd: world.work, env: world.env, spare });
    const first = await open(target, { systemPrompt: 'first orders' });
    await first.session.send('first words');
    await first.session.close();

    const tools = [{ name: 'ping', description: 'Pings', inputSchema: { type: 'object' }, run: () => 'pong' }];
    const second = await open(target, { systemPrompt: 'second orders', tools, permissions: { deny: ['Bash(ls *)'] } });
    world.model.script({ tool: ['flotilla', 'ping'], input: {} }, { shell: 'ls' });
    expect((await second.session.send('go')).status).toBe('completed');
    expect([first.ahead, second.ahead, second.session.id === first.session.id]).toEqual([true, true, false]);
    expect(world.model.toolOutputs).toEqual([expect.stringContaining('pong'), expect.stringContaining('Denied')]);
    expect(world.model.last).toContain('second orders');
    expect(world.model.last).not.toMatch(/first (orders|words)/);
    expect(world.model.requests).toHaveLength(4);
  });

  test('is not used with another environment, or after the login has changed', async () => {
    const { world, spare, open } = await setUp();
    prepareSession({ ...target, cwd: world.work, env: world.env, spare });
    expect((await open(target, { env: { WHO: 'another' } })).ahead).toBe(false);
    writeFiles(world.home, { '.codex/config.toml': codexConfig(world.model.url), '.claude/.credentials.json': '{}' });
    expect((await open(target)).ahead).toBe(false);
  });
});
