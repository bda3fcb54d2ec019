import { statSync } from 'node:fs';
import { environmentOf } from '../environment.ts';
import type { CliOptions } from '../options.ts';
import type { CliProcess } from './cli-process.ts';

export interface Started {
  readonly process: CliProcess;
  close(): Promise<void>;
}

/** How to start a session's process. */
export interface Recipe<T extends Started = Started> {
  /** All that the process takes in as it starts, so that equal keys can share a spare. None, if it cannot start ahead. */
  key?: unknown[];
  start(signal?: AbortSignal): T | Promise<T>;
}

/** The part of a key that changes when the user logs in or out, given the files in which the CLI keeps a login. */
export const loginStamp = (options: CliOptions, files: string[]): unknown[] => [
  options.cliPath,
  options.apiKey,
  environmentOf(options),
  files.map((file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs),
];

/** A login in the keychain can change unseen, so a spare is not kept for long. */
const LIFETIME_MS = 15 * 60_000;

interface Kept {
  key: string;
  started: Promise<Started | undefined>;
  starting: AbortController;
  expiry: NodeJS.Timeout;
  /** By the clock, since timers stand still while a machine sleeps. */
  until: number;
}

/** Holds at most one idle CLI process for the next session. Close it when you are done. */
export class Spare {
  private kept?: Kept;
  private dropped: Promise<unknown> = Promise.resolve();
  private closed = false;

  /** @internal The kept process, if it was started by the same recipe and is still there. */
  async take<T extends Started>({ key }: Recipe<T>): Promise<T | undefined> {
    if (this.kept && Date.now() > this.kept.until) this.drop();
    const { kept } = this;
    if (!key || kept?.key !== JSON.stringify(key)) return undefined;
    this.kept = undefined;
    clearTimeout(kept.expiry);
    const started = await kept.started;
    if (started && !started.process.gone) return started as T;
    await started?.close();
    return undefined;
  }

  /** @internal */
  fill(recipe: Recipe): void {
    if (this.closed || !recipe.key) return;
    const key = JSON.stringify(recipe.key);
    if (this.kept?.key === key) return;
    this.drop();
    const expiry = setTimeout(() => this.drop(), LIFETIME_MS);
    const starting = new AbortController();
    // If it cannot start, the session that needs it will fail in the same way and say why.
    const started = (async () => recipe.start(starting.signal))().catch(() => undefined);
    this.kept = { key, started, starting, expiry, until: Date.now() + LIFETIME_MS };
  }

  async close(): Promise<void> {
    this.closed = true;
    this.drop();
    await this.dropped;
  }

  private drop(): void {
    const { kept } = this;
    this.kept = undefined;
    clearTimeout(kept?.expiry);
    kept?.starting.abort();
    const closing = kept?.started.then((started) => started?.close());
    this.dropped = Promise.allSettled([this.dropped, closing]).then(() => undefined);
  }
}

/** A session's process: the spare if that fits, else a new one. */
export const startFrom = async <T extends Started>(
  recipe: Recipe<T>,
  { spare, signal }: { spare?: Spare; signal?: AbortSignal },
): Promise<T> => (await spare?.take(recipe)) ?? recipe.start(signal);
