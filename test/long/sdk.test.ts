import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { AgentError } from '../../src/sdk/index.ts';
import { BACKENDS, eventsOf, fakeCli, isAlive, ofType, openSession, testWorld } from '../support/harness.ts';
import { PROJECT } from '../support/world.ts';

/** Starts as either CLI would. Then each prompt is JavaScript, which says what the turn is to print. */
const PUPPET = `
  import { createInterface } from 'node:readline';
  const send = (message) => console.log(JSON.stringify(message));
  const pour = (text) => process.stdout.write(text, () => pour(text));
  const hook = { source: 'sessionFlags', eventName: 'preToolUse', key: 'k', enabled: true, trustStatus: 'trusted' };
  const result = {
    claude_code_version: '9.0.0', hooks_applied: true, applied: { model: 'm' },
    userAgent: 'codex/9.0.0', data: [{ hooks: [hook], skills: [] }], config: {}, thread: { id: 't' }, model: 'm',
  };
  const lines = createInterface(process.stdin).on('line', (line) => {
    const { id, method, params, type, request_id, request, message } = JSON.parse(line);
    if (type === 'control_request') send({ type: 'control_response', response: { request_id, response: result } });
    if (id && method) send({ id, result });
    if (method === 'turn/start') send({ method: 'turn/started', params: { threadId: 't', turn: { id: 'u' } } });
    if (type === 'user' || method === 'turn/start') eval((message?.content ?? params.input)[0].text);
    if (request?.subtype === 'interrupt' || method === 'turn/interrupt') process.exit(1);
  });`;

const usage = { inputTokens: 9, cachedInputTokens: 1, outputTokens: 2, totalTokens: 11 };
const notice = (method, params) => ({ method, params: { threadId: 't', turnId: 'u', ...params } });
const streamed = (event) => ({ type: 'stream_event', event });
const FRAMES = {
  claude: {
    text: (text) => streamed({ type: 'content_block_delta', delta: { text } }),
    message: (text) => ({
      type: 'assistant',
      uuid: 'a',
      message: { id: 'm', model: 'm', usage: { input_tokens: 3 }, content: [{ type: 'text', text }] },
    }),
    request: (request_id) => ({
      type: 'control_request',
      request_id,
      request: { subtype: 'mcp_message', message: { method: 'ping' } },
    }),
    others: [
      streamed({ type: 'message_start', message: { id: 'n', model: 'claude-sonnet-5-6', usage: { input_tokens: 5 } } }),
      streamed({ type: 'message_delta', usage: { output_tokens: 2 } }),
      {
        type: 'control_request',
        request_id: 'r',
        request: {
          subtype: 'hook_callback',
          callback_id: 'gate',
          input: { tool_use_id: 'c', tool_name: 'Bash', tool_input: { command: 'ls' }, cwd: '/' },
        },
      },
      { type: 'user', message: { content: [{ type: 'tool_result', tool_use_id: 'c', content: 'out' }] } },
      { type: 'system', subtype: 'init', mcp_servers: [{ name: 's', status: 'failed' }] },
      { type: 'rate_limit_event', rate_limit_info: { status: 'rejected', resetsAt: 1, utilization: 1 } },
    ],
    end: {
      type: 'result',
      subtype: 'success',
      result: 'x',
      errors: [],
      model_usage_since_last_result: {
        m: { ...usage, cacheReadInputTokens: 0, cacheCreationInputTokens: 0, costUSD: 1 },
      },
    },
  },
  codex: {
    text: (delta) => notice('item/agentMessage/delta', { delta }),
    message: (text) => notice('item/completed', { item: { id: 'i', type: 'agentMessage', text } }),
    request: (id) => ({ id, method: 'unknown', params: {} }),
    others: [
      notice('thread/tokenUsage/updated', { tokenUsage: { total: usage, last: usage } }),
      notice('item/completed', { item: { id: 'i', type: 'fileChange', changes: [{ path: 'p', diff: 'd' }] } }),
      notice('account/rateLimits/updated', { rateLimits: { primary: { usedPercent: 100, resetsAt: 1 } } }),
      notice('error', { willRetry: true, error: { message: 'again' } }),
      { id: 7, method: 'item/tool/call', params: { tool: 'none', arguments: {} } },
    ],
    end: notice('turn/completed', {
      turn: { id: 'u', status: 'failed', error: { message: 'no', codexErrorInfo: { x: { httpStatusCode: 500 } } } },
    }),
  },
};

const lineOf = (frame) => JSON.stringify(`${JSON.stringify(frame)}\n`);

/** The frame with its nth value, counted depth first, replaced. */
function damaged(frame, nth, junk) {
  const size = JSON.stringify(frame).split(/[:[]/).length;
  let at = 0;
  return JSON.parse(JSON.stringify(frame, (key, value) => (key && at++ === nth % size ? junk : value)));
}

describe.each(BACKENDS)('a stand-in for $name', (target) => {
  const frames = FRAMES[target.backend];
  const open = (world, options) =>
    openSession(world, target, {
      cliPath: fakeCli(world, PUPPET),
      permissions: { mode: 'bypassPermissions' },
      ...options,
    });
  const big = (frame) => `${lineOf(frame('BIG'))}.replace('BIG', 'x'.repeat(4e6))`;

  test.each([
    ['streams text for ever', `pour(${big(frames.text)})`, 'output', '10 million characters'],
    ['repeats messages for ever', `pour(${big(frames.message)})`, 'output', '100 million characters'],
    ['asks, and never reads', `lines.close(); pour(${big(frames.request)})`, 'crash', 'stopped reading'],
    ['prints garbage for ever', `pour('\\xff\\x1b[2Jy\\n'.repeat(1e4))`, 'timeout', 'silent', { silenceMs: 300 }],
    ['falls silent', '', 'timeout', 'silent', { silenceMs: 50 }],
  ])('that %s fails its turn', async (_habit, program, code, message, options) => {
    const session = await open(await testWorld(), options);
    const { error } = await session.send(program);
    expect(error).toMatchObject({ code, message: expect.stringContaining(message) });
    await session.close();
    expect(isAlive(session.process.pid)).toBe(false);
  });

  test('that sends damaged messages still ends each turn once, with a sound result', async () => {
    const world = await testWorld();
    const junk = fc.constantFrom(undefined, null, 0, -1, 1e308, '', 'text', true, [], [null], {}, { length: 1 });
    const damage = fc.tuple(fc.nat(), junk);
    const middle = fc.tuple(fc.constantFrom(frames.text('a'), frames.message('a'), ...frames.others), damage);
    const turns = await fc.sample(fc.tuple(fc.array(middle, { minLength: 1, maxLength: 3 }), damage), {
      seed: 5,
      numRuns: 60 * Number(globalThis.testOptions.FUZZ_RUNS ?? 1),
    });
    let session;
    for (const [parts, last] of turns) {
      if (!session || session.closed) session = await open(world);
      const sent = [...parts, [frames.end, last]].map(([frame, how]) => damaged(frame, ...how));
      // The whole one ends the turn if the damaged one does not. One write, so that none spills into the next turn.
      const events = await eventsOf(
        session.send(`process.stdout.write(${[...sent, frames.end].map(lineOf).join('+')})`),
      );
      const about = JSON.stringify(sent);
      const [{ result }, ...more] = ofType(events, 'done');
      expect([more, typeof result.text], about).toEqual([[], 'string']);
      expect(result.status === 'failed', about).toBe(result.error instanceof AgentError);
      for (const amount of [result.usage.totalTokens, result.usage.costUsd ?? 0])
        expect(Number.isFinite(amount) && amount >= 0, about).toBe(true);
    }
  });
});

test.each(BACKENDS)('$name ends with the process that started it, and asks the model nothing more', async (target) => {
  const world = await testWorld();
  const options = { backend: target.backend, model: target.model, cwd: world.work };
  const host = spawn(
    process.execPath,
    [
      '--input-type=module',
      '-e',
      `const { startSession } = await import(process.argv[1]);
      const session = await startSession(${JSON.stringify(options)});
      console.log(session.process.pid);
      await session.send('go');`,
      join(PROJECT, 'dist/sdk/index.js'),
    ],
    { env: world.env, stdio: ['ignore', 'pipe', 'inherit'] },
  );
  world.defer(() => host.kill());
  // Left alone, it would wait for the rest of this reply.
  world.model.script({ text: 'and then', hang: true });
  const pid = Number(await once(host.stdout, 'data'));
  world.defer(() => isAlive(pid) && process.kill(pid));
  await expect.poll(() => world.model.requests.length).toBe(1);
  host.kill('SIGKILL');
  await expect.poll(() => isAlive(pid)).toBe(false);
  expect(world.model.requests).toHaveLength(1);
});
