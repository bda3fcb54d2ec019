import { InvalidArgumentError, type Command } from 'commander';
import { findVault } from '../vault/find.ts';
import type { Connection } from './connect.ts';
import { note, printJson } from './output.ts';
import { withProgress, type Report } from './progress.ts';

interface GlobalOptions {
  vault?: string;
  json?: boolean;
}

/** What every command has: the global options, and the way to the engine and to stdout. */
export class Shell {
  /** With `--json`, stdout gets exactly one value. */
  printed = false;

  constructor(readonly program: Command) {}

  get json(): boolean {
    return this.program.opts<GlobalOptions>().json ?? false;
  }

  /** As given, if it was. */
  get vaultOption(): string | undefined {
    return this.program.opts<GlobalOptions>().vault;
  }

  get root(): string {
    return findVault(this.vaultOption, process.env);
  }

  async withEngine<T>(use: (engine: Connection) => Promise<T>, root = this.root): Promise<T> {
    const engine = await (await import('./connect.ts')).connect(root);
    try {
      return await use(engine);
    } finally {
      await engine.close();
    }
  }

  /** Shows what `work` reports, on a terminal only. `say`, `note` and `table` may be used meanwhile. */
  async progress<T>(work: (report: Report) => T | Promise<T>): Promise<T> {
    const shown = process.stderr.isTTY && process.env.TERM !== 'dumb' && !this.json;
    return shown ? withProgress(work) : work(() => undefined);
  }

  /** The value as JSON, or else as `show` prints it. */
  print<T>(value: T, show: (value: T) => void): void {
    this.printed = true;
    if (this.json) printJson(value);
    else show(value);
  }
}

/** `-` stands for all of stdin. */
export async function textOrStdin(text: string): Promise<string> {
  if (text !== '-') return text;
  if (process.stdin.isTTY) note(`Type the text, then ${process.platform === 'win32' ? 'Ctrl-Z and Enter' : 'Ctrl-D'}.`);
  return (await import('node:stream/consumers')).text(process.stdin);
}

export const wholeNumber =
  (min: number, max = Infinity) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(
      `Give a whole number ${max === Infinity ? `of at least ${min}` : `from ${min} to ${max}`}.`,
    );
  };
