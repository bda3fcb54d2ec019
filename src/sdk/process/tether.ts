import { spawn, type ChildProcess } from 'node:child_process';

/**
 * Ends a child's process group as soon as this process dies, even by SIGKILL: Claude Code would finish its turn, and
 * spend, with no one watching. A shell waits on a pipe that only this process holds. Windows ends children itself.
 */
export function tether(child: ChildProcess): void {
  if (process.platform === 'win32' || !child.pid) return;
  const watcher = spawn('/bin/sh', ['-c', 'read released || kill -TERM "-$0"', String(child.pid)], {
    cwd: '/',
    env: {},
    stdio: ['pipe', 'ignore', 'ignore'],
    // Out of reach of a signal to our own group.
    detached: true,
  });
  // Without it, the next start still ends the orphan.
  for (const part of [watcher, watcher.stdin]) part?.on('error', () => undefined);
  child.once('exit', () => watcher.stdin?.end('\n'));
}
