import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { BACKENDS, openSession, testWorld } from '../support/harness.ts';

test("a message from another of the user's Claude Code sessions does not reach an agent", async () => {
  const world = await testWorld();
  // The sessions' sockets go here, apart from any others on the machine. A socket's path must be short.
  const sockets = mkdtempSync('/tmp/peers-');
  world.defer(() => rmSync(sockets, { recursive: true }));
  world.env.XDG_RUNTIME_DIR = sockets;
  const session = await openSession(world, BACKENDS[0], { systemPrompt: 'ORDERS OF THE AGENT' });
  await session.send('hello');
  const listing = join(world.home, `.claude/sessions/${session.process.pid}.json`);
  const { messagingSocketPath } = JSON.parse(readFileSync(listing, 'utf8'));
  expect(messagingSocketPath).toContain(sockets);

  const input = { to: `uds:${messagingSocketPath}`, summary: 'A request', message: 'words of a peer' };
  world.model.script({ when: 'pass it on', raw: ['SendMessage', input] });
  const sender = promisify(execFile)('claude', ['-p', '--model', BACKENDS[0].model, '--allowedTools', 'SendMessage'], {
    cwd: world.work,
    env: { ...world.env, ENABLE_TOOL_SEARCH: 'false' },
  });
  sender.child.stdin.end('pass it on');
  await sender;

  expect((await session.send('anything new?')).status).toBe('completed');
  const received = world.model.requests.filter(({ text }) => text.includes('ORDERS OF THE AGENT'));
  expect(received.map(({ text }) => text.includes('words of a peer'))).toEqual([false, false]);
});
