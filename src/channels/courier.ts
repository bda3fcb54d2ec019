import { setTimeout as sleep } from 'node:timers/promises';
import type { Bus } from '../platform/bus.ts';
import { Failure } from './adapter.ts';
import type { Link } from './link.ts';
import type { Outbox, Parcel } from './outbox.ts';
import { backoffMs, type Sender } from './sender.ts';
import { Workers } from './workers.ts';

/** Empties one channel's outbox while it is connected: each chat in order, and part by part. */
export class Courier {
  private readonly workers: Workers;

  constructor(
    private readonly link: Link,
    private readonly outbox: Outbox,
    bus: Bus,
  ) {
    // A send that outlasts a shutdown cannot be recorded, and the next start finds it uncertain.
    const report = (error: unknown) => link.state.status !== 'stopped' && bus.report(error);
    this.workers = new Workers((chat) => {
      const { sender } = link;
      const parcel = sender && outbox.next(link.name, chat);
      return parcel && this.carry(parcel, sender);
    }, report);
  }

  wake(): void {
    if (this.link.sender) for (const chat of this.outbox.chats(this.link.name)) this.workers.wake(chat);
  }

  idle(): Promise<void> {
    return this.workers.idle();
  }

  private async carry(parcel: Parcel, sender: Sender): Promise<void> {
    if (parcel.status === 'sending')
      return this.outbox.cutShort(parcel, 'It could not be recorded whether it was sent.');
    const { signal } = this.link;
    const parts = sender.parts(parcel.markdown);
    let { ids } = parcel;
    // It may split into fewer parts than it did before a restart.
    for (let done = Math.min(parcel.done, parts.length - 1); done < parts.length; done++) {
      const post = {
        place: parcel.place,
        blocks: parts[done] ?? [],
        buttons: done === parts.length - 1 ? parcel.buttons : [],
        key: `${parcel.created}:${parcel.id}:${done}`,
        replaces: ids[done],
      };
      await sender.turn(post, signal).catch(() => undefined);
      if (signal.aborted || !this.link.sender || !this.outbox.begin(parcel)) return;
      const sent = await sender.post(post).catch((error: unknown) => sender.failure(error));
      if (sent instanceof Failure) return this.handle({ ...parcel, done, ids }, sent, signal);
      ids = ids.toSpliced(done, 1, sent);
      this.outbox.advance({ ...parcel, done }, ids, parts.length);
    }
  }

  private async handle(parcel: Parcel, failure: Failure, signal: AbortSignal): Promise<void> {
    const { kind, message, retryMs } = failure;
    const { ids, done, attempts } = parcel;
    const editing = done < ids.length;
    if (kind === 'unsure' && !editing) return this.outbox.giveUp(parcel, 'uncertain', message);
    if (kind === 'refused' || kind === 'format') {
      // The message to edit may have been deleted, so this part is sent as a new one.
      return editing
        ? this.outbox.postpone(parcel, message, ids.slice(0, done))
        : this.outbox.giveUp(parcel, 'failed', message);
    }
    this.outbox.postpone(parcel, message, ids);
    if (kind === 'auth') this.link.refuse(failure);
    await sleep(retryMs ?? backoffMs(attempts), undefined, { signal }).catch(() => undefined);
  }
}
