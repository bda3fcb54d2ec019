import { setTimeout as sleep } from 'node:timers/promises';
import { redactKnown } from '../platform/redact.ts';
import { knownSecrets } from '../platform/secrets.ts';
import type { Env } from '../platform/state.ts';
import { clipped } from '../platform/text.ts';
import { Failure, type Adapter, type Outgoing, type Place, type Rate } from './adapter.ts';
import { closed } from './format/compose.ts';
import type { Block } from './format/document.ts';
import { parseMarkdown } from './format/parse.ts';
import { split } from './format/split.ts';

export interface Post extends Omit<Outgoing, 'plain'> {
  place: Place;
  /** The message to edit. With none, a new one is sent. */
  replaces?: string;
}

/** More would keep a chat busy for minutes. */
const MAX_CHARS = 100_000;

/** Doubling from half a second to two minutes, and a little at random so that retries do not fall together. */
export const backoffMs = (failures: number): number => Math.min(500 * 2 ** failures, 120_000) * (1 + Math.random() / 4);

/** Sends single messages through an adapter, within the platform's rate limits. */
export class Sender {
  /** For each allowance, when it will be whole again. */
  private readonly whole = new Map<string, number>();
  private pausedUntil = 0;

  constructor(
    readonly adapter: Adapter,
    private readonly env: Env,
  ) {}

  masked(text: string): string {
    return redactKnown(text, knownSecrets(this.env));
  }

  failure(error: unknown): Failure {
    const { kind, message, retryMs } = this.adapter.failure(error);
    return new Failure(kind, this.masked(message), retryMs);
  }

  /** At least one message. */
  parts(markdown: string): Block[][] {
    const text = this.masked(markdown);
    const shown = text.length > MAX_CHARS ? `${closed(clipped(text, MAX_CHARS))}\n\n*The rest is in the vault.*` : text;
    const parts = split(parseMarkdown(shown), this.adapter.measure);
    return parts.length > 0 ? parts : [[{ kind: 'text', spans: [{ text: '…' }] }]];
  }

  /** Takes a place in the allowance if there is one now, and otherwise says how long until there is. */
  claim({ place, replaces }: Pick<Post, 'place' | 'replaces'>): number {
    const now = performance.now();
    const rates = this.adapter.rates(place, replaces ? 'edit' : 'send');
    const wholeAt = ({ key }: Rate) => Math.max(this.whole.get(key) ?? 0, now);
    const waits = rates.map((rate) => wholeAt(rate) - (rate.burst - 1) * rate.everyMs - now);
    const wait = Math.max(0, this.pausedUntil - now, ...waits);
    if (wait === 0) for (const rate of rates) this.whole.set(rate.key, wholeAt(rate) + rate.everyMs);
    return wait;
  }

  async turn(post: Pick<Post, 'place' | 'replaces'>, signal?: AbortSignal): Promise<void> {
    for (let wait; (wait = this.claim(post)) > 0;) await sleep(wait, undefined, { signal });
  }

  /** Gives the message's id, or throws a `Failure`. If the formatting is refused, it goes as plain text. */
  async post(post: Post, plain = false): Promise<string> {
    const { place, replaces } = post;
    try {
      if (!replaces) return await this.adapter.send(place, { ...post, plain });
      await this.adapter.edit(replaces, { ...post, plain });
      return replaces;
    } catch (error) {
      const failure = this.failure(error);
      if (failure.retryMs) this.pausedUntil = Math.max(this.pausedUntil, performance.now() + failure.retryMs);
      if (failure.kind !== 'format' || plain) throw failure;
      await this.turn(post);
      return this.post(post, true);
    }
  }
}
