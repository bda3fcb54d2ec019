import { setTimeout as sleep } from 'node:timers/promises';
import { WebAPIPlatformError, WebAPIRateLimitedError, type WebClient } from '@slack/web-api';
import { DAY } from '../../platform/time.ts';
import { inRows, type Incoming } from '../adapter.ts';
import { fromMessage, type Identity, type SlackMessage } from './slack-events.ts';

/** One chat or thread that is gone, or closed to the app, must not cost the messages of the others. */
const CLOSED = /^((channel|thread)_not_found|not_in_channel|access_denied|missing_scope|not_allowed_token_type)$/;
/** New messages wait while threads of up to this age are looked at, and not for older ones. */
const RECENT_THREAD_MS = 30 * DAY;
/** About 100,000 messages of one chat, and two minutes of Slack's allowance. */
const MAX_OLDER_PAGES = 100;
const EVERY_CHAT = { types: 'im,mpim,public_channel,private_channel', exclude_archived: true };

function unlessClosed(error: unknown): undefined {
  if (!(error instanceof WebAPIPlatformError && CLOSED.test(error.data.error))) throw error;
}

const isSince = (instant: number, ts = '0') => Number(ts) * 1000 >= instant;

/**
 * Slack offers an event for five minutes. After that only the history has it, and that lists a reply only as the
 * `latest_reply` of its thread's first message, however long ago that was written.
 */
export class History {
  /** Where the rest of each long history begins. */
  private readonly cursors = new Map<string, string>();

  /** For one connection, which `signal` ends. */
  constructor(
    private readonly web: WebClient,
    private readonly me: Identity,
    private readonly signal: AbortSignal,
  ) {}

  /** What was written since an instant, but for replies in old threads. */
  async recent(since: number): Promise<Incoming[]> {
    const found: Incoming[] = [];
    const read = async (channel: string) => {
      for await (const { items, next } of this.pages('conversations.history', { channel })) {
        found.push(...(await this.newIn(since, channel, items)));
        if (next && items.some(({ ts }) => !isSince(since - RECENT_THREAD_MS, ts)))
          return void this.cursors.set(channel, next);
      }
    };
    for await (const { items } of this.pages<{ id: string }>('users.conversations', EVERY_CHAT))
      for (const few of inRows(items, 5)) await Promise.all(few.map(({ id }) => read(id).catch(unlessClosed)));
    return found;
  }

  /** Hands over the replies that `recent` left. */
  async older(since: number, take: (message: Incoming) => Promise<void>): Promise<void> {
    const read = async (channel: string, cursor: string) => {
      let left = MAX_OLDER_PAGES;
      for await (const { items } of this.pages('conversations.history', { channel }, cursor)) {
        for (const message of await this.newIn(since, channel, items)) await take(message);
        if (--left === 0) return;
      }
    };
    for (const [channel, cursor] of this.cursors) await read(channel, cursor).catch(unlessClosed);
  }

  /** Of these messages and their threads. */
  private async newIn(since: number, channel: string, messages: SlackMessage[]): Promise<Incoming[]> {
    const all = [...messages];
    const readThread = async (ts?: string) => {
      for await (const { items } of this.pages('conversations.replies', { channel, ts })) all.push(...items);
    };
    for (const { ts, latest_reply } of messages)
      if (isSince(since, latest_reply)) await readThread(ts).catch(unlessClosed);
    return all.flatMap((one) => (isSince(since, one.ts) && fromMessage(this.me, channel, one)) || []);
  }

  private async *pages<Item = SlackMessage>(method: string, options: object, cursor?: string) {
    const { signal } = this;
    while (cursor !== '') {
      signal.throwIfAborted();
      try {
        const page = await this.web.apiCall(method, { ...options, cursor, limit: 999 });
        cursor = page.response_metadata?.next_cursor ?? '';
        const { messages, channels } = page as { messages?: Item[]; channels?: Item[] };
        yield { items: messages ?? channels ?? [], next: cursor };
      } catch (error) {
        if (!(error instanceof WebAPIRateLimitedError)) throw error;
        await sleep(error.retryAfter * 1000, undefined, { signal });
      }
    }
  }
}
