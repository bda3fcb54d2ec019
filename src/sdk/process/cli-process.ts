import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { stripVTControlCharacters } from 'node:util';
import { settlesWithin } from '../waiting.ts';
import { AgentError, messageOf } from '../errors.ts';
import type { Environment } from '../options.ts';
import type { Program } from './locate.ts';
import { startTimeOf } from './table.ts';
import { tether } from './tether.ts';
import { endTree, MARK_VARIABLE, newMark, type ProcessTree } from './tree.ts';

const MAX_LINE_CHARS = 64_000_000;
const KEPT_STDERR_CHARS = 16_000;
/** How long a CLI gets to save its session and leave once its input has closed. */
const EXIT_GRACE_MS = 1000;
const START_TIMEOUT_MS = 60_000;

/** The line of a program's error output that best says why it stopped. A stack trace often follows it. */
export function lastWords(stderr: string): string {
  const lines = stderr.split('\n').flatMap((line) => line.trim() || []);
  return lines.findLast((line) => /error\b.*\S/i.test(line) && !line.startsWith('at ')) ?? lines.at(-1) ?? '';
}

/** A child process that speaks JSON, one value a line. */
export class CliProcess {
  readonly tree: ProcessTree = { mark: newMark() };
  onMessage: (message: unknown) => void = () => undefined;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly exited = Promise.withResolvers<undefined>();
  private readonly waiting = new Set<PromiseWithResolvers<never>>();
  private readonly identified: Promise<void>;
  private loss?: AgentError;
  private ending?: Promise<void>;
  private stderr = '';
  private partial = '';

  constructor(
    private readonly title: string,
    program: Program,
    args: string[],
    { cwd, env }: { cwd?: string; env: Environment },
  ) {
    const child = (this.child = spawn(program.command, [...program.args, ...args], {
      cwd,
      env: { ...env, [MARK_VARIABLE]: this.tree.mark },
      windowsHide: true,
      // Its own process group, so that Ctrl-C reaches us alone and we can stop the turn in order.
      detached: process.platform !== 'win32',
    }));
    tether(child);
    this.tree.pid = child.pid;
    this.identified = (child.pid ? startTimeOf(child.pid) : Promise.resolve(undefined)).then(
      (started) => void (this.tree.started = started),
      () => undefined,
    );
    child.stdout.setEncoding('utf8').on('data', (chunk: string) => this.receive(chunk));
    child.stderr.setEncoding('utf8').on('data', (chunk: string) => this.note(chunk));
    // A broken pipe means that the process has gone, which `exit` reports better.
    child.stdin.on('error', () => undefined);
    child.on('error', (error) => {
      this.exited.resolve(undefined);
      this.lose(`could not start: ${error.message}`);
    });
    const drained = new Promise((resolve) => child.once('close', resolve));
    child.once('exit', (code, signal) => {
      this.exited.resolve(undefined);
      // A grandchild may hold the pipes open for ever.
      void settlesWithin(drained, 200).then(() =>
        this.lose(signal ? `was ended by ${signal}` : `exited with code ${code}`),
      );
    });
  }

  get gone(): boolean {
    return this.loss !== undefined || this.ending !== undefined;
  }

  write(message: object): void {
    if (this.gone) return;
    if (this.child.stdin.writableLength > MAX_LINE_CHARS) return this.lose('has stopped reading its input');
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** The promise's outcome, or a `crash` error if the process is lost first. */
  async whileAlive<T>(promise: Promise<T>): Promise<T> {
    const loss = Promise.withResolvers<never>();
    if (this.loss) loss.reject(this.loss);
    this.waiting.add(loss);
    try {
      return await Promise.race([promise, loss.promise]);
    } finally {
      this.waiting.delete(loss);
    }
  }

  /** Runs start-up steps under a deadline. The process does not outlive their failure. */
  async starting<T>(steps: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const giveUp = (why: string) =>
      this.fail(new AgentError('timeout', `${this.title} ${why}.`, { stderr: this.stderr }));
    const timer = setTimeout(giveUp, START_TIMEOUT_MS, `did not start within ${START_TIMEOUT_MS / 1000} s`);
    const abort = () => giveUp('was stopped while starting');
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    try {
      return await this.whileAlive(steps());
    } catch (error) {
      await this.end();
      throw error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  }

  /** Ends the process and all that it started. */
  end(): Promise<void> {
    return (this.ending ??= (async () => {
      this.child.stdin.end();
      if (!this.loss) await settlesWithin(this.exited.promise, EXIT_GRACE_MS);
      await this.identified;
      await endTree(this.tree);
      this.child.kill('SIGKILL');
      await this.exited.promise;
      this.child.stdout.destroy();
      this.child.stderr.destroy();
    })());
  }

  /** Splits on newlines alone: `readline` has no limit on length. */
  private receive(chunk: string): void {
    if (this.loss) return;
    const lines = chunk.split('\n');
    lines[0] = this.partial + (lines[0] ?? '');
    this.partial = lines.pop() ?? '';
    if (this.partial.length > MAX_LINE_CHARS) return this.lose(`printed a line of over ${MAX_LINE_CHARS} characters`);
    // Wrapper scripts print banners; those explain a failure, but are not one.
    const chatter = lines.filter((line) => !line.startsWith('{'));
    if (chatter.length > 0) this.note(`${chatter.join('\n')}\n`);
    try {
      for (const line of lines) if (line.startsWith('{')) this.onMessage(JSON.parse(line));
    } catch (error) {
      this.lose(`sent a message that cannot be read (${messageOf(error).slice(0, 200)})`);
    }
  }

  private note(text: string): void {
    this.stderr = (this.stderr + text).slice(-KEPT_STDERR_CHARS);
  }

  private lose(what: string): void {
    const stderr = stripVTControlCharacters(this.stderr).trim();
    const last = lastWords(stderr).slice(0, 300);
    this.fail(new AgentError('crash', `${this.title} ${what}${last ? `: ${last}` : '.'}`, { stderr, transient: true }));
  }

  private fail(error: AgentError): void {
    this.loss ??= error;
    this.partial = '';
    for (const waiter of this.waiting) waiter.reject(this.loss);
    void this.end();
  }
}
