import { readSync, writeSync } from 'node:fs';
import { stateHome } from '../../platform/state.ts';
import { logError } from '../errors.ts';
import { TIMEOUT_SECONDS } from '../events.ts';
import { appendLog, fingerprint, readLog } from '../state.ts';
import { ACTIONS } from './actions.ts';
import { hookOf, outputOf, sessionFile, type Hook, type Invocation } from './hook.ts';

const DEADLINE_MS = TIMEOUT_SECONDS * 1000 - 700;
/** Both routes' hooks for one event start well within this of each other. */
const TWIN_MS = 10_000;

type Bindings = { binding(name: 'pipe_wrap'): { Pipe: new (type: 0) => { open(descriptor: number): number } } };

/** Setting up `process.stdin` takes longer than all the rest of most hooks, so this first takes what is waiting. */
async function* rawInput(): AsyncGenerator<Buffer> {
  try {
    // No timer can end a blocking read, and Node has no public call that only makes a descriptor non-blocking.
    new ((process as unknown as Bindings).binding('pipe_wrap').Pipe)(0).open(0);
    for (;;) {
      const chunk = Buffer.allocUnsafe(64 * 1024);
      const size = readSync(0, chunk);
      if (size === 0) return;
      yield chunk.subarray(0, size);
    }
  } catch {
    // The rest is not there yet.
    yield* process.stdin;
  }
}

/** It stops at the end of the JSON, since the pipe may be left open. */
async function readHook(invocation: Invocation): Promise<{ hook: Hook; input: string }> {
  const chunks: Buffer[] = [];
  const parse = () => {
    const input = Buffer.concat(chunks).toString().trim();
    return { hook: hookOf(invocation, process.env, input), input };
  };
  for await (const chunk of process.platform === 'win32' ? (process.stdin as AsyncIterable<Buffer>) : rawInput()) {
    chunks.push(chunk);
    try {
      if (chunk.subarray(-3).includes('}')) return parse();
    } catch {
      // That brace was not the last.
    }
  }
  return parse();
}

/** With a plugin and `hooks install` both present, each event arrives twice. The route that is ahead acts on it. */
function isFirst(hook: Hook, input: string): boolean {
  const file = sessionFile(hook, 'events');
  const mine = { key: fingerprint(hook.event + input), route: hook.route, at: Date.now(), pid: process.pid };
  appendLog(file, mine);
  let lead = 0;
  for (const { route, at, pid } of readLog<typeof mine>(file, 4096, mine.key)) {
    if (at < mine.at - TWIN_MS) continue;
    if (pid === mine.pid) break;
    lead += route === mine.route ? 1 : -1;
  }
  return lead >= 0;
}

/** Runs one hook. Whatever goes wrong is kept for `flotilla hooks errors`, and the session goes on. */
export async function run(invocation: Invocation): Promise<void> {
  const { env } = process;
  if (env.FLOTILLA_HOOKS === 'off' || env.REFLECT_DISABLED === '1') return;
  // Worked out once: finding the default is slow enough to show, and a hook asks a dozen times.
  env.FLOTILLA_HOME = stateHome(env);
  const keep = (error: unknown) => {
    try {
      logError(env, `${invocation.harness} ${invocation.event}`, error);
    } catch {
      writeSync(2, `Flotilla's hook failed: ${String(error)}\n`);
    }
  };
  const giveUp = (error: unknown) => {
    keep(error);
    process.exit(0);
  };
  process.on('uncaughtException', giveUp);
  setTimeout(giveUp, DEADLINE_MS - process.uptime() * 1000, 'The hook ran out of time.').unref();
  const { hook, input } = await readHook(invocation);
  try {
    if (!isFirst(hook, input)) process.exit(0);
  } catch (error) {
    // A full disk must not switch the user's deny rules off.
    keep(error);
  }
  const output = outputOf(hook, (await ACTIONS[hook.event](hook)) ?? {});
  if (output) writeSync(1, JSON.stringify(output));
  // Quicker than letting Node take itself apart.
  process.exit(0);
}
