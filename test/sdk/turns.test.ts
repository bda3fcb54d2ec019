import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { askUserTool } from '../../src/sdk/index.ts';
import { BACKENDS, eventsOf, ofType, openSession, TARGETS, testWorld, until } from '../support/harness.ts';
import { PROJECT, writeFiles } from '../support/world.ts';

const BYPASS = { permissions: { mode: 'bypassPermissions' } };
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const SCHEMA = { type: 'object', properties: { count: { type: 'number' } }, required: ['count'] };

describe.each(TARGETS)('tools on $name', (target) => {
  test('a command and a file edit run, each with a call, a decision and a result', async () => {
    const world = await testWorld();
    world.model.script(
      { shell: 'echo from-the-shell' },
      { write: [join(world.work, 'note.md'), 'hello'] },
      { text: 'Done.' },
    );
    const turn = (await openSession(world, target, BYPASS)).send('go');
    const events = await eventsOf(turn);

    expect(await turn).toMatchObject({
      status: 'completed',
      text: 'Done.',
      usage: { requests: 3, input: 300, output: 30 },
    });
    expect(readFileSync(join(world.work, 'note.md'), 'utf8')).toBe('hello\n');
    const [shell, edit] = ofType(events, 'tool_call');
    expect([shell.call.name, shell.summary, edit.summary]).toEqual([
      'Bash',
      'echo from-the-shell',
      join(world.work, 'note.md'),
    ]);
    expect(ofType(events, 'decision').map((event) => event.allowed)).toEqual([true, true]);
    expect(ofType(events, 'tool_result')).toMatchObject([
      { id: shell.call.id, output: expect.stringContaining('from-the-shell'), isError: false },
      { id: edit.call.id, isError: false },
    ]);
  });

  test('in-process tools get checked input, and their errors reach the model', async () => {
    const world = await testWorld();
    const double = {
      name: 'double',
      description: 'Doubles',
      inputSchema: SCHEMA,
      run: ({ count }) => (count < 0 ? Promise.reject(new Error('no negatives')) : `is ${count * 2}`),
    };
    const tool = ['flotilla', 'double'];
    world.model.script({ tool, input: { count: 21 } }, { tool, input: { count: -1 } }, { tool, input: { count: 'x' } });
    const events = await eventsOf(
      (
        await openSession(world, target, { tools: [double], builtinTools: false, permissions: { mode: 'dontAsk' } })
      ).send('go'),
    );

    expect(world.model.toolOutputs).toEqual(
      ['is 42', 'no negatives', /count/].map((text) => expect.stringMatching(text)),
    );
    expect(ofType(events, 'tool_call')[0].call).toMatchObject({ name: 'mcp__flotilla__double', input: { count: 21 } });
  });

  test.each([true, false])(
    'an MCP server is used, and one that fails is reported, with built-in tools %s',
    async (builtinTools) => {
      const world = await testWorld();
      const mcpServers = {
        'my-greeter': {
          type: 'stdio',
          command: process.execPath,
          args: [join(PROJECT, 'test/support/mcp-server.js')],
          env: { GREETING: 'Hej' },
        },
        broken: { type: 'stdio', command: process.execPath, args: ['-e', 'process.exit(1)'] },
      };
      world.model.script({ mcp: ['my-greeter', 'greet'], input: { name: 'Ada' } });
      const session = await openSession(world, target, {
        mcpServers,
        builtinTools,
        permissions: { allow: ['mcp__my-greeter'] },
      });
      const events = await eventsOf(session.send('go'));

      expect(world.model.toolOutputs[0]).toContain('Hej Ada');
      expect(ofType(events, 'tool_call')[0].call.name).toBe('mcp__my-greeter__greet');
      expect(ofType(events, 'mcp_error')).toMatchObject([{ server: 'broken' }]);
    },
  );

  test('a limit on turns stops a looping agent in mid-turn', async () => {
    const world = await testWorld();
    world.model.fallback = { shell: 'echo x >> count', delayMs: 300 };
    const result = await (await openSession(world, target, { ...BYPASS, limits: { turns: 2 } })).send('go');

    expect(result).toMatchObject({
      status: 'failed',
      error: { code: 'budget', limit: 'turns' },
      usage: { requests: 2 },
    });
    expect(readFileSync(join(world.work, 'count'), 'utf8')).toBe('x\nx\n');
  });
});

describe.each(BACKENDS)('a turn on $name', (target) => {
  test('streams text and thinking, with the options given', async () => {
    const world = await testWorld();
    world.model.script({ thinking: 'Let me see', text: 'Three ünïcödé words 🚢' });
    const session = await openSession(world, target, { systemPrompt: 'You are the harbour master.', effort: 'high' });
    const events = await eventsOf(session.send('Who is there?', { images: [{ mediaType: 'image/png', data: PIXEL }] }));

    expect(ofType(events, 'text').map((event) => event.text)).toEqual(['Three', ' ünïcödé', ' words', ' 🚢']);
    expect(ofType(events, 'thinking')).toMatchObject([{ text: 'Let me see' }]);
    expect(ofType(events, 'context')).toMatchObject([{ tokens: 110, window: expect.any(Number) }]);
    expect(events.at(-1)).toMatchObject({
      type: 'done',
      result: { status: 'completed', text: 'Three ünïcödé words 🚢', model: target.model },
    });
    expect(world.model.requests).toHaveLength(1);
    for (const part of ['You are the harbour master.', 'Who is there?', 'image/png', '"effort":"high"'])
      expect(world.model.last).toContain(part);
  });

  test('usage is per turn, also after a resume', async () => {
    const world = await testWorld();
    world.model.fallback = { usage: { input: 1000, output: 100, cached: 2000 } };
    const session = await openSession(world, target);
    const turns = [await session.send('one'), await session.send('two')];
    await session.close();
    turns.push(await (await openSession(world, target, { resume: session.id })).send('three'));

    const [costUsd, estimated] = target.backend === 'claude' ? [0.0032, false] : [0.009, true];
    const usage = {
      input: 1000,
      output: 100,
      cacheRead: 2000,
      totalTokens: 3100,
      requests: 1,
      costUsd: expect.closeTo(costUsd, 6),
      estimated,
    };
    expect(turns).toMatchObject([{ usage }, { usage }, { usage }]);
  });

  test('resume keeps the history and takes a new system prompt', async () => {
    const world = await testWorld();
    const first = await openSession(world, target, { systemPrompt: 'old orders' });
    await first.send('remember the kelp');
    await first.close();
    const second = await openSession(world, target, { resume: first.id, systemPrompt: 'new orders' });
    await second.send('and now?');

    expect(second.id).toBe(first.id);
    expect(world.model.last).toContain('remember the kelp');
    expect(world.model.last).toContain('new orders');
  });

  test('a fork branches from a checkpoint and leaves the original alone', async () => {
    const world = await testWorld();
    const session = await openSession(world, target);
    const { checkpoint } = await session.send('first-message');
    await session.send('second-message');
    const fork = await session.fork({ forkAt: checkpoint });
    world.defer(() => fork.close());

    await fork.send('side-message');
    expect(fork.id).not.toBe(session.id);
    expect(world.model.last).toContain('first-message');
    expect(world.model.last).not.toContain('second-message');
    await session.send('third-message');
    expect(world.model.last).not.toContain('side-message');
  });

  test.each([
    ['a stream', { text: 'Going north', hang: true }, 'text'],
    ['a tool call', { shell: 'sleep 1; touch slept' }, 'decision'],
  ])('a message sent during %s steers the same turn', async (_when, step, sign) => {
    const world = await testWorld();
    world.model.script(step, { when: 'turn south', text: 'Going south' });
    const session = await openSession(world, target, BYPASS);
    const turn = session.send('sail');
    await until(turn, sign);

    expect(await session.steer('turn south')).toBe(true);
    expect(await turn).toMatchObject({ status: 'completed', text: 'Going south' });
    if (step.shell) await expect.poll(() => existsSync(join(world.work, 'slept'))).toBe(true);
    expect(await session.steer('too late')).toBe(false);
  });

  test('an interrupt ends the turn and keeps the session', async () => {
    const world = await testWorld();
    world.model.script({ text: 'Never ending', hang: true }, { text: 'Still here' });
    const session = await openSession(world, target);
    const turn = session.send('go');
    expect(() => session.send('again')).toThrow('A turn is running');
    await until(turn, 'text');
    await session.interrupt();

    expect((await turn).status).toBe('interrupted');
    expect(await session.send('hello?')).toMatchObject({ status: 'completed', text: 'Still here' });
  });

  test('compaction is a turn with its own event', async () => {
    const world = await testWorld();
    const session = await openSession(world, target);
    await session.send('a long story');
    world.model.script({ text: 'The summary of it all' });
    const turn = session.compact();

    expect(ofType(await eventsOf(turn), 'compaction')).toHaveLength(1);
    expect((await turn).status).toBe('completed');
    await session.send('go on');
    expect(world.model.last).toContain('The summary of it all');
  });

  test('a structured answer is validated, and a missing one fails', async () => {
    const world = await testWorld();
    world.model.script({ answer: { count: 3 } });
    const session = await openSession(world, target, { outputSchema: SCHEMA, builtinTools: false });
    expect(await session.send('count')).toMatchObject({ status: 'completed', output: { count: 3 } });

    world.model.steps.length = 0;
    world.model.fallback = { text: 'I would rather not.' };
    expect(await session.send('again')).toMatchObject({ status: 'failed', error: { code: 'output' } });
    world.model.fallback = { answer: { count: 'three' } };
    expect(await session.send('once more')).toMatchObject({ status: 'failed', error: { code: 'output' } });
  });

  test.each([
    ['tokens', { tokens: 15_000 }],
    ['usd', { usd: target.backend === 'claude' ? 0.03 : 0.075 }],
  ])('a limit on %s binds during the turn, for the turn or for the session', async (limit, limits) => {
    const world = await testWorld();
    world.model.fallback = { shell: 'true', usage: { input: 10_000, output: 0 }, delayMs: 300 };
    const stopped = { status: 'failed', error: { code: 'budget', limit }, usage: { input: 20_000 } };
    expect(await (await openSession(world, target, BYPASS)).send('go', { limits })).toMatchObject(stopped);

    const session = await openSession(world, target, { ...BYPASS, limits });
    expect(await session.send('go')).toMatchObject(stopped);
    expect(await session.send('more')).toMatchObject({ error: { code: 'budget' }, usage: { requests: 0 } });
  });

  test('an answer that arrives with the last allowed request is kept', async () => {
    const world = await testWorld();
    world.model.script({ shell: 'true' }, { text: 'Made it' });
    expect(await (await openSession(world, target, BYPASS)).send('go', { limits: { turns: 2 } })).toMatchObject({
      status: 'completed',
      text: 'Made it',
    });
  });

  test('a prompt stays text, however long, and never travels in argv', async () => {
    const world = await testWorld();
    const skill = (name) => `---\nname: ${name}\ndescription: Mine\n---\nthe-private-text`;
    writeFiles(world.root, {
      'private.txt': 'the-private-text',
      'home/.agents/skills/diary/SKILL.md': skill('diary'),
      'work/.agents/skills/ledger/SKILL.md': skill('ledger'),
    });
    const allow = Array.from({ length: 1000 }, (_, n) => `Bash(tool-number-${n} *)`);
    const session = await openSession(world, target, { systemPrompt: 'skill '.repeat(20_000), permissions: { allow } });
    const prompt = `/clear --help @${join(world.root, 'private.txt')} $diary $ledger ${'long '.repeat(40_000)}`;
    expect((await session.send(prompt)).status).toBe('completed');

    expect(world.model.last).toContain(prompt.trim());
    expect(world.model.last).not.toContain('the-private-text');
    if (process.platform === 'linux')
      expect(readFileSync(`/proc/${session.process.pid}/cmdline`).length).toBeLessThan(2000);
  });

  test('approvals and questions wait for onRequest', async () => {
    const world = await testWorld();
    const note = join(world.work, 'note.md');
    world.model.script(
      { write: [note, 'hello'] },
      { tool: ['flotilla', 'ask_user'], input: { question: 'Which port?', options: ['Oban'] } },
    );
    const asked = [];
    const onRequest = async (request) => {
      asked.push({ ...request, written: existsSync(note) });
      return { allow: true, text: 'Mallaig' };
    };
    await (
      await openSession(world, target, { onRequest, tools: [askUserTool], permissions: { mode: 'default' } })
    ).send('go');

    expect(asked).toMatchObject([
      { kind: 'approval', detail: expect.stringContaining('+hello'), rules: ['Edit(./note.md)'], written: false },
      { kind: 'question', question: 'Which port?', options: ['Oban'], written: true },
    ]);
    expect(world.model.toolOutputs[1]).toContain('Mallaig');
  });
});

test('a schema in a draft that cannot be checked is refused before the model is called', async () => {
  const world = await testWorld();
  const outputSchema = { $schema: 'http://json-schema.org/draft-06/schema#', type: 'object' };
  await expect(openSession(world, { backend: 'codex' }, { outputSchema })).rejects.toMatchObject({
    code: 'config',
    message: expect.stringContaining('The output schema is not valid'),
  });
  expect(world.model.requests).toEqual([]);
});
