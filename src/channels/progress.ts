import { randomUUID } from 'node:crypto';
import { redact } from '../platform/redact.ts';
import { clipped } from '../platform/text.ts';
import type { AgentEvent } from '../sdk/index.ts';
import { Failure } from './adapter.ts';
import { literal } from './format/compose.ts';
import type { Inbox, Queued } from './inbox.ts';
import type { Link } from './link.ts';
import type { Outbox } from './outbox.ts';

/** A turn that is quicker than this is sent whole. */
const TICK_MS = 1200;

/** `mcp__flotilla__recall` is `recall`. */
export const toolName = (name: string): string => name.replace(/^mcp__.+?__/, '');

/** What a chat sees while a turn runs: the typing sign, and a draft that is edited as the reply grows. */
export class Progress {
  /** While the turn waits for a person. */
  paused = false;
  private text = '';
  /** The next text belongs to a new message. */
  private complete = false;
  private tool?: string;
  private shown = '';
  private signedAt = -Infinity;
  private signing: Promise<void> = Promise.resolve();
  private writing?: Promise<void>;
  private readonly timer = setInterval(() => this.tick(), TICK_MS);

  constructor(
    private readonly parts: { link: Link; inbox: Inbox; outbox: Outbox; secrets: string[] },
    private readonly entry: Queued,
    private streams: boolean,
  ) {
    this.tick();
  }

  readonly onEvent = (event: AgentEvent): void => {
    if (event.type === 'tool_call') this.tool = toolName(event.call.name);
    if (event.type === 'retry') this.complete = true;
    if (event.type !== 'text' && event.type !== 'message') return;
    this.text = event.type === 'message' || this.complete ? event.text : this.text + event.text;
    this.complete = event.type === 'message';
    this.tool = undefined;
  };

  /** Before a question: the draft stays as it is, and what follows goes below the question. */
  async setAside(): Promise<void> {
    this.paused = true;
    await this.writing;
    const { channel, message, draft } = this.entry;
    const markdown = await redact(this.text.trim(), this.parts.secrets);
    this.text = '';
    if (!draft) return;
    this.parts.outbox.add({ channel, place: message.place, kind: 'reply', markdown, replaces: draft });
    this.parts.inbox.setDraft(this.entry, null);
  }

  /** Once this resolves, the entry's `draft` no longer changes. */
  async end(): Promise<void> {
    clearInterval(this.timer);
    await this.writing;
    this.sign(false);
  }

  private sign(on: boolean): void {
    const { sender } = this.parts.link;
    // The sign is a courtesy, and some apps have no right to it.
    this.signing = this.signing.then(() => sender?.adapter.busy(this.entry.message.place, on)).catch(() => undefined);
  }

  private tick(): void {
    const { sender } = this.parts.link;
    if (!sender || this.paused) return;
    if (performance.now() - this.signedAt > sender.adapter.busyEveryMs - TICK_MS) {
      this.signedAt = performance.now();
      this.sign(true);
    }
    if (this.streams)
      this.writing ??= this.write()
        .catch((error: unknown) => void (this.streams = error instanceof Failure && error.kind === 'later'))
        .finally(() => (this.writing = undefined));
  }

  private async write(): Promise<void> {
    const { link, inbox, outbox } = this.parts;
    const { sender } = link;
    const { channel, message, draft } = this.entry;
    if (!sender || !this.text) return;
    // An unfinished word may be the first half of a secret, which cannot be recognised yet.
    const settled = this.complete ? this.text : this.text.replace(/(?<![!-~])[!-~]+$/, '');
    const note = this.tool ? `\n\n*Using ${literal(this.tool)}…*` : ' …';
    const text = clipped(await redact(settled, this.parts.secrets), sender.adapter.measure.limit).trim();
    const markdown = text + note;
    const post = { place: message.place, replaces: draft ?? undefined };
    // A draft is skipped rather than waited for, and never overtakes or crowds out a real message.
    if (!text || markdown === this.shown || outbox.next(channel, message.place.chat) || sender.claim(post) > 0) return;
    const id = await sender.post({ ...post, blocks: sender.parts(markdown)[0] ?? [], buttons: [], key: randomUUID() });
    this.shown = markdown;
    if (!draft) inbox.setDraft(this.entry, id);
  }
}
