import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startTimeOf } from '../process/table.ts';
import { isInside } from './paths.ts';
import type { Policy } from './types.ts';

const LONGEST_WAIT_MS = 120_000;
const START_WAIT_MS = 2000;
const POLL_MS = 20;
/** Not `tmpdir()`, on which two processes may disagree. No sandbox can write here. */
const FOLDER = `/tmp/flotilla-commands-${process.getuid?.()}`;

/**
 * On Linux, each CLI's sandbox guards a missing path with a placeholder while a command runs, and removes it after.
 * Each knows its own placeholders but not the other's, and would break, or unguard, the other's command. So in one
 * folder, commands of different CLIs take turns.
 *
 * A running command has a pass: a file, so that the user's other processes see it too.
 */
export class Turnstile {
  private readonly roots: string[];

  constructor(
    private readonly backend: string,
    policy: Policy,
  ) {
    this.roots = process.platform === 'linux' && policy.sandboxed ? policy.roots : [];
  }

  /** Waits until no command of the other CLI is running. Its next ones then wait, until the function given is called. */
  async enter(signal: AbortSignal): Promise<() => void> {
    const leave = await this.enterWithin(LONGEST_WAIT_MS, signal);
    if (!leave) throw new Error("another agent's command is still running in this folder. Try again later.");
    return leave;
  }

  /** A turn for a start that touches placeholders. It runs nothing of the agent's, so it does not wait out a long command. */
  async starting<T>(start: () => Promise<T>): Promise<T> {
    const leave = (await this.enterWithin(START_WAIT_MS)) ?? (await this.hold());
    return start().finally(leave);
  }

  private async hold(): Promise<() => void> {
    if (this.roots.length === 0) return () => undefined;
    const pass = join(FOLDER, [this.backend, process.pid, await startTimeOf(process.pid), randomUUID()].join('.'));
    mkdirSync(FOLDER, { recursive: true, mode: 0o700 });
    writeFileSync(pass, JSON.stringify(this.roots));
    return () => rmSync(pass, { force: true });
  }

  private async enterWithin(ms: number, signal?: AbortSignal): Promise<(() => void) | undefined> {
    for (const until = performance.now() + ms; performance.now() < until;) {
      signal?.throwIfAborted();
      // Each shows its pass before it looks, so of two that come together at least one sees the other.
      const leave = await this.hold();
      const rivals = this.roots.length > 0 ? readdirSync(FOLDER).filter((name) => this.isRival(name)) : [];
      if (rivals.length === 0) return leave;
      leave();
      await Promise.all(rivals.map(dropIfOrphaned));
      await sleep(POLL_MS * (1 + Math.random()));
    }
    return undefined;
  }

  private isRival(name: string): boolean {
    if (name.startsWith(`${this.backend}.`)) return false;
    try {
      const roots = JSON.parse(readFileSync(join(FOLDER, name), 'utf8')) as string[];
      return roots.some((theirs) => this.roots.some((ours) => isInside(ours, theirs) || isInside(theirs, ours)));
    } catch {
      // It has left, or is still being written and will see ours.
      return false;
    }
  }
}

async function dropIfOrphaned(name: string): Promise<void> {
  const [, pid, started] = name.split('.').map(Number);
  if (!pid || (await startTimeOf(pid)) !== started) rmSync(join(FOLDER, name), { force: true });
}
