import { Fault } from '../platform/errors.ts';
import { clipped } from '../platform/text.ts';
import { DAY, iso } from '../platform/time.ts';
import type { Runtime } from '../runs/index.ts';
import type { Button, Place } from './adapter.ts';

/** `uncertain`: the platform may have taken it, so it is sent again only on request. */
export type DeliveryStatus = 'pending' | 'sending' | 'sent' | 'failed' | 'uncertain' | 'expired';

export interface Letter {
  channel: string;
  place: Place;
  kind: 'reply' | 'result' | 'approval' | 'notice';
  markdown: string;
  buttons?: Button[];
  /** A message that is there already, and becomes its first part. */
  replaces?: string | null;
  /** For a result, its run, agent and log; for an approval, its id. */
  about?: string;
  agent?: string;
  log?: string;
}

interface Row {
  id: number;
  channel: string;
  chat: string;
  thread: string | null;
  kind: Letter['kind'];
  markdown: string;
  buttons: string;
  about: string | null;
  agent: string | null;
  log: string | null;
  status: DeliveryStatus;
  /** The platform's ids for the parts that exist, as JSON, and how many of them are final. */
  ids: string;
  done: number;
  attempts: number;
  error: string | null;
  created: number;
}

export type Parcel = Omit<Row, 'ids' | 'buttons'> & { place: Place; ids: string[]; buttons: Button[] };

const parcelOf = (row: Row): Parcel => ({
  ...row,
  place: { chat: row.chat, thread: row.thread ?? undefined },
  ids: JSON.parse(row.ids) as string[],
  buttons: JSON.parse(row.buttons) as Button[],
});

const deliveryOf = ({ id, channel, chat, thread, kind, about, status, attempts, error, created, markdown }: Row) => ({
  ...{ id, channel, chat, thread, kind, status, attempts, error },
  run_id: kind === 'result' ? about : null,
  created: iso(created),
  preview: clipped(
    markdown
      .slice(0, 400)
      .replace(/\\([^\w\s]|_)|\*+|`+/g, '$1')
      .replace(/\s*\n\s*/g, ' · '),
    200,
  ),
});

export type Delivery = ReturnType<typeof deliveryOf>;

const EXPIRES_MS = DAY;
const KEPT_MS = 30 * DAY;
const OPEN = "status IN ('pending', 'sending')";

/** Everything that is to be said, on disk before it is sent. */
export class Outbox {
  constructor(private readonly core: Pick<Runtime, 'db' | 'bus' | 'now' | 'notices'>) {
    core.db.define('channel_outbox', [
      `CREATE TABLE channel_outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, channel TEXT NOT NULL, chat TEXT NOT NULL,
         thread TEXT, kind TEXT NOT NULL, markdown TEXT NOT NULL, buttons TEXT NOT NULL, about TEXT, agent TEXT,
         log TEXT, ids TEXT NOT NULL, created INTEGER NOT NULL, status TEXT NOT NULL DEFAULT 'pending',
         done INTEGER NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0, error TEXT);
       CREATE INDEX channel_outbox_open ON channel_outbox (channel, chat) WHERE ${OPEN};
       CREATE INDEX channel_outbox_about ON channel_outbox (kind, about)`,
    ]);
  }

  add({ channel, place, kind, markdown, buttons = [], replaces, about, agent, log }: Letter): Parcel {
    const [parcel] = this.change(
      `INSERT INTO channel_outbox (channel, chat, thread, kind, markdown, buttons, about, agent, log, ids, created)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[channel, place.chat, place.thread ?? null, kind, markdown, JSON.stringify(buttons), about ?? null],
      ...[agent ?? null, log ?? null, JSON.stringify(replaces ? [replaces] : []), this.core.now()],
    );
    return parcel as Parcel;
  }

  /** The chats that have something waiting. */
  chats(channel: string): string[] {
    return this.core.db
      .all<{ chat: string }>(`SELECT DISTINCT chat FROM channel_outbox WHERE channel = ? AND ${OPEN}`, channel)
      .map(({ chat }) => chat);
  }

  next(channel: string, chat: string): Parcel | undefined {
    return this.find(`channel = ? AND chat = ? AND ${OPEN} ORDER BY id LIMIT 1`, channel, chat)[0];
  }

  /** Whether its turn has still come, and its text is still the same. It is then on record as being sent. */
  begin({ id, markdown }: Parcel): boolean {
    const sql = `UPDATE channel_outbox SET status = 'sending' WHERE id = ? AND markdown = ? AND ${OPEN}`;
    return this.core.db.run(sql, id, markdown) > 0;
  }

  /** Records one more part. If the text was amended meanwhile, it starts over, as edits. */
  advance({ id, markdown, done }: Parcel, ids: string[], parts: number): void {
    this.change(
      `UPDATE channel_outbox SET ids = ?2, error = NULL, done = iif(markdown = ?3, ?4, 0),
         status = iif(markdown = ?3 AND ?4 >= ?5, 'sent', 'pending') WHERE id = ?1`,
      ...[id, JSON.stringify(ids), markdown, done + 1, parts],
    );
  }

  postpone({ id }: Parcel, error: string, ids: string[]): void {
    const sql =
      "UPDATE channel_outbox SET status = 'pending', attempts = attempts + 1, error = ?, ids = ? WHERE id = ?";
    this.change(sql, error, JSON.stringify(ids), id);
  }

  /** The owner is told, at most once a day for each channel and outcome. */
  giveUp({ id, channel }: Parcel, status: 'failed' | 'uncertain' | 'expired', error: string): void {
    this.change('UPDATE channel_outbox SET status = ?, error = ? WHERE id = ?', status, error, id);
    this.core.notices.post(
      `delivery:${channel}:${status}:${Math.floor(this.core.now() / DAY)}`,
      `A message to ${channel} ${status === 'uncertain' ? 'may not have' : 'has not'} arrived. ${error} See \`flotilla channels outbox\`.`,
    );
  }

  /** The requests for approval whose buttons are still on offer: one, or all. */
  asking(approval?: string): Parcel[] {
    return this.find("kind = 'approval' AND buttons != '[]' AND (?1 IS NULL OR about = ?1)", approval ?? null);
  }

  /** Takes the buttons away and adds the outcome. A request that no one has seen is withdrawn. */
  conclude({ id, status, ids }: Parcel, outcome: string): void {
    if (status === 'pending' && ids.length === 0)
      return void this.change('DELETE FROM channel_outbox WHERE id = ?', id);
    this.change(
      `UPDATE channel_outbox SET buttons = '[]', markdown = markdown || ?, done = 0,
         status = iif(status = 'sent', 'pending', status) WHERE id = ?`,
      ...[`\n\n${outcome}`, id],
    );
  }

  /** The delivered result that a platform's message is part of. */
  resultWith(channel: string, message: string): Parcel | undefined {
    return this.find("kind = 'result' AND channel = ? AND instr(ids, ?)", channel, JSON.stringify(message))[0];
  }

  /** After a crash. */
  recover(): void {
    for (const parcel of this.find("status = 'sending'"))
      this.cutShort(parcel, 'The engine stopped while it was being sent.');
  }

  /** For one that was left as `sending`. An edit can be made again, but a new message may have arrived. */
  cutShort(parcel: Parcel, why: string): void {
    if (parcel.done < parcel.ids.length) this.postpone(parcel, why, parcel.ids);
    else this.giveUp(parcel, 'uncertain', why);
  }

  prune(): void {
    const now = this.core.now();
    for (const parcel of this.find("status = 'pending' AND created < ?", now - EXPIRES_MS))
      this.giveUp(parcel, 'expired', `It could not be sent within a day. ${parcel.error ?? ''}`.trim());
    this.core.db.run('DELETE FROM channel_outbox WHERE created < ?', now - KEPT_MS);
  }

  /** Sends the parts that are not known to have arrived. */
  retry(id: number): Delivery {
    const { status, chat, kind } = this.row(id);
    if (['pending', 'sending', 'sent'].includes(status))
      throw new Fault('conflict', `Delivery ${id} is ${status}, so there is nothing to retry.`);
    if (!chat) throw new Fault('invalid', `This ${kind} had nowhere to go. Correct its channel, and run it again.`);
    const sql = "UPDATE channel_outbox SET status = 'pending', attempts = 0, error = NULL, created = ? WHERE id = ?";
    this.change(sql, this.core.now(), id);
    return deliveryOf(this.row(id));
  }

  discard(id: number): void {
    const { status } = this.row(id);
    if (status === 'sending' || status === 'sent') throw new Fault('conflict', `Delivery ${id} is ${status} already.`);
    this.change('DELETE FROM channel_outbox WHERE id = ?', id);
  }

  counts(channel: string): Partial<Record<DeliveryStatus, number>> {
    const sql = 'SELECT status, count(*) AS count FROM channel_outbox WHERE channel = ? GROUP BY status';
    const rows = this.core.db.all<{ status: string; count: number }>(sql, channel);
    return Object.fromEntries(rows.map(({ status, count }) => [status, count]));
  }

  /** Newest first. */
  list(filter: { channel?: string; run_id?: string; unsent?: boolean; limit: number }): Delivery[] {
    const sql = `SELECT * FROM channel_outbox WHERE (?1 IS NULL OR channel = ?1) AND (?2 IS NULL OR about = ?2)
      AND NOT (?3 AND status = 'sent') ORDER BY id DESC LIMIT ?4`;
    const { channel = null, run_id = null, unsent = false, limit } = filter;
    return this.core.db.all<Row>(sql, channel, run_id, Number(unsent), limit).map(deliveryOf);
  }

  private row(id: number): Row {
    const row = this.core.db.get<Row>('SELECT * FROM channel_outbox WHERE id = ?', id);
    if (!row) throw new Fault('not_found', `There is no delivery ${id}.`);
    return row;
  }

  private find(where: string, ...values: (string | number | null)[]): Parcel[] {
    return this.core.db.all<Row>(`SELECT * FROM channel_outbox WHERE ${where}`, ...values).map(parcelOf);
  }

  private change(sql: string, ...values: (string | number | null)[]): Parcel[] {
    const changed = this.core.db.all<Row>(`${sql} RETURNING *`, ...values).map(parcelOf);
    for (const { channel } of changed) this.core.bus.emit({ type: 'channels.changed', channel });
    return changed;
  }
}
