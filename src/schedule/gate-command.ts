import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { withoutStoredSecrets } from '../platform/redact.ts';
import type { Env } from '../platform/state.ts';
import { settlesWithin } from '../sdk/waiting.ts';
import { endTree, MARK_VARIABLE, newMark } from '../sdk/process/tree.ts';

const TIMEOUT_MS = 30_000;
const MAX_OUTPUT_CHARS = 20_000;

/** Runs the owner's own command, with no sandbox. Exit 0 opens the gate; anything else gives the reason that it is closed. */
export async function runGateCommand(
  command: string,
  cwd: string,
  env: Env,
  signal: AbortSignal,
): Promise<{ output: string } | { closed: string }> {
  const mark = newMark();
  const child = spawn(command, {
    cwd,
    shell: true,
    env: { ...withoutStoredSecrets(env), [MARK_VARIABLE]: mark },
    stdio: ['ignore', 'pipe', 'pipe'],
    windowsHide: true,
  });
  const printed = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream]
      .setEncoding('utf8')
      .on('data', (text: string) => (printed[stream] = (printed[stream] + text).slice(0, MAX_OUTPUT_CHARS)));
  }
  const drained = once(child, 'close').catch(() => undefined);
  const exit = once(child, 'exit', { signal });
  const inTime = await settlesWithin(exit, TIMEOUT_MS);
  const code = child.exitCode;
  await endTree({ mark });
  child.kill('SIGKILL');
  await settlesWithin(drained, 200);
  if (code === 0) return { output: printed.stdout.trim() };
  const outcome = !inTime
    ? `took over ${TIMEOUT_MS / 1000} s`
    : code === null || code < 0
      ? 'could not run'
      : `exited with ${code}`;
  const said = printed.stderr.trim().split('\n').at(-1)?.slice(0, 200);
  return { closed: `The gate command ${outcome}${said ? `: ${said}` : '.'}` };
}
