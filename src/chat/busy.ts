import { explain } from '../platform/errors.ts';
import { Exchange, type Parts } from './exchange.ts';
import { NO_STATS } from './format.ts';
import { newMessage, outcomeOf } from './messages.ts';
import type { Place } from './places.ts';
import type { Request } from './request.ts';
import type { Change, Message, Outcome, State, Stats } from './types.ts';

interface Job extends Request {
  outcome: PromiseWithResolvers<Outcome>;
  stopped?: boolean;
}

export interface Announcer {
  change(place: Place, change: Change): void;
  /** Its entry in the list may be out of date. */
  summary(place: Place): void;
}

/** A conversation for as long as it has turns to run: one at a time, in the order that they were asked for. */
export class Busy {
  exchange?: Exchange;
  private readonly waiting: Job[] = [];
  /** Those that the running turn answers. */
  private answering: Job[] = [];
  private steering: Promise<void> = Promise.resolve();
  private stats: Stats;

  constructor(
    private readonly parts: Parts,
    readonly place: Place,
    private readonly announce: Announcer,
    release: () => void,
  ) {
    this.stats = parts.store.read(place.file)?.stats ?? NO_STATS;
    // Its first request is added in this same tick.
    queueMicrotask(() => void this.drain(release));
  }

  get state(): State {
    return {
      activity: this.exchange?.activity ?? 'starting',
      queued: this.waiting.flatMap(({ message }) => message ?? []),
      stats: this.exchange?.reply.stats ?? this.stats,
    };
  }

  add(request: Request): Promise<Outcome> {
    const job = { ...request, outcome: Promise.withResolvers<Outcome>() };
    if (job.message) this.parts.journal.put(this.place, job.message, null);
    this.waiting.push(job);
    if (this.exchange) {
      this.announceState();
      this.steer();
    }
    return job.outcome.promise;
  }

  /** A message that has no outcome yet. */
  find(matches: (message: Message) => boolean): { message: Message; done: Promise<Outcome> } | undefined {
    const job = [...this.answering, ...this.waiting].find(({ message }) => message && matches(message));
    return job?.message && { message: job.message, done: job.outcome.promise };
  }

  /** Ends the running turn. Messages that wait are kept in the conversation, and not sent. */
  async stop(): Promise<void> {
    for (const job of this.waiting) job.stopped = true;
    this.exchange?.stop();
    await Promise.all([...this.answering, ...this.waiting].map(({ outcome }) => outcome.promise));
  }

  private async drain(release: () => void): Promise<void> {
    const { place, announce } = this;
    for (let job; (job = this.waiting.shift());) {
      const answering = (this.answering = [job]);
      let outcomeFor: (job: Job) => Outcome;
      try {
        const messages = await this.turn(job);
        outcomeFor = ({ message }) =>
          outcomeOf(
            messages.slice(
              Math.max(
                messages.findIndex(({ id }) => id === message?.id),
                0,
              ),
            ),
          );
      } catch (error) {
        // The journal keeps these, and those that wait, until the file can be written again.
        answering.push(...this.waiting.splice(0));
        const failed = {
          status: 'failed',
          result: '',
          error: `The turn could not be saved: ${explain(error)}`,
        } as const;
        outcomeFor = () => ({ ...failed, tools: [], steered: false });
        this.parts.runtime.bus.report(failed.error);
      }
      this.stats = this.state.stats;
      [this.exchange, this.answering] = [undefined, []];
      const over = this.waiting.length === 0;
      if (over) release();
      announce.change(place, { kind: 'state', state: { ...this.state, ...(over && { activity: 'idle' }) } });
      announce.summary(place);
      for (const one of answering) {
        const outcome = outcomeFor(one);
        if (one.message) announce.change(place, { kind: 'done', message_id: one.message.id, outcome });
        one.outcome.resolve(outcome);
      }
      if (over) return;
    }
    release();
  }

  private async turn(job: Job): Promise<Message[]> {
    const { store, journal } = this.parts;
    const { place, announce } = this;
    const change = (change: Change) => announce.change(place, change);
    if (job.stopped) return [this.withdraw(job)];
    const listener = { change, state: () => this.announceState(), event: () => this.steer() };
    const exchange = (this.exchange = new Exchange(this.parts, place, job, store.open(place), listener));
    if (job.message) {
      journal.put(place, job.message, 0);
      try {
        store.save(place, [job.message]);
      } catch (error) {
        // Or the journal would later tell of a crash.
        journal.put(place, { ...job.message, status: 'failed', error: explain(error) }, 0);
        throw error;
      }
      exchange.reply.put(job.message);
    }
    this.announceState();
    announce.summary(place);
    const ending = await exchange.run();
    await this.steering;
    exchange.reply.end(ending);
    const messages = await exchange.save();
    this.publish();
    return messages;
  }

  /** Keeps a message that was stopped while it waited. */
  private withdraw(job: Job): Message {
    const { store, journal, runtime } = this.parts;
    const message: Message = { ...(job.message ?? newMessage('user', '', runtime.now())), status: 'stopped' };
    if (!job.message) return message;
    runtime.db.transaction(() => {
      store.save(this.place, [message]);
      journal.remove(this.place, [message]);
    });
    this.announce.change(this.place, { kind: 'message', message });
    this.publish();
    return message;
  }

  /** The turn is safe in its file by now, so a failure here is only reported. */
  private publish(): void {
    const { store, runtime } = this.parts;
    const { parent, thread: message_id } = this.place;
    try {
      const thread = store.linkThread(this.place);
      if (parent && message_id && thread) this.announce.change(parent, { kind: 'thread', message_id, thread });
      store.copy(this.place);
      if (parent) store.copy(parent);
    } catch (error) {
      runtime.bus.report(error);
    }
  }

  /** Offers the running turn each message that may join it. One that it cannot take yet is offered again. */
  private steer(): void {
    const next = () => this.waiting.find(({ queue, stopped }) => !queue && !stopped);
    if (!next()) return;
    this.steering = this.steering.then(async () => {
      for (let job; (job = next()) && (await this.exchange?.steer(job));) {
        this.answering.push(...this.waiting.splice(this.waiting.indexOf(job), 1));
        this.announceState();
      }
    });
  }

  private announceState(): void {
    this.announce.change(this.place, { kind: 'state', state: this.state });
  }
}
