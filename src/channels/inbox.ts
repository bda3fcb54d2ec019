import { clipped } from '../platform/text.ts';
import { DAY, iso } from '../platform/time.ts';
import type { Core } from '../runs/core.ts';
import type { Incoming } from './adapter.ts';

/** `ignored` is kept, without its text, so that the message is still ignored when a history is read again. */
export type InboxState = 'queued' | 'answered' | 'failed' | 'limited' | 'ignored';

export interface Queued {
  seq: number;
  channel: string;
  lane: string;
  message: Incoming;
  /** The platform's id for the reply that is being written. */
  draft: string | null;
}

export interface Received {
  channel: string;
  conversation: string;
  user: string;
  at: string;
  status: InboxState;
  preview: string;
  error: string | null;
}

/** How far back a history is read. Ids are kept for longer, so nothing in it can seem new. */
export const CATCH_UP_MS = 7 * DAY;
const KEPT_MS = 30 * DAY;

/** Every message that has been heard, once, and what became of it. */
export class Inbox {
  constructor(private readonly core: Core) {
    core.db.define('channel_inbox', [
      `CREATE TABLE channel_inbox (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, id TEXT NOT NULL, lane TEXT NOT NULL,
         user TEXT NOT NULL, at INTEGER NOT NULL, stored INTEGER NOT NULL, state TEXT NOT NULL, preview TEXT NOT NULL,
         message TEXT, draft TEXT, error TEXT, run_id TEXT, UNIQUE (channel, id));
       CREATE INDEX channel_inbox_lane ON channel_inbox (channel, lane, at);
       CREATE INDEX channel_inbox_queued ON channel_inbox (channel, lane) WHERE state = 'queued';
       CREATE TABLE channel_cursors (channel TEXT PRIMARY KEY, began INTEGER NOT NULL, heard INTEGER NOT NULL)`,
      'ALTER TABLE channel_cursors ADD COLUMN owed INTEGER',
    ]);
  }

  has(channel: string, id: string): boolean {
    return this.core.db.get('SELECT 1 FROM channel_inbox WHERE channel = ? AND id = ?', channel, id) !== undefined;
  }

  add(channel: string, lane: string, message: Incoming, state: InboxState): void {
    const { id, user, at, text, files } = message;
    const preview = state === 'ignored' ? '' : clipped(text || (files[0]?.name ?? ''), 120);
    this.core.db.run(
      `INSERT INTO channel_inbox (channel, id, lane, user, at, stored, state, preview, message)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[channel, id, lane, user, Math.floor(at), this.core.now(), state, preview],
      state === 'queued' ? JSON.stringify(message) : null,
    );
    if (state !== 'ignored') this.core.bus.emit({ type: 'channels.changed', channel });
  }

  /** How many of a conversation's messages were sent after an instant, and were accepted or turned away. */
  since(channel: string, lane: string, instant: number): { accepted: number; limited: number } {
    const sql = `SELECT count(*) FILTER (WHERE state NOT IN ('limited', 'ignored')) AS accepted,
      count(*) FILTER (WHERE state = 'limited') AS limited FROM channel_inbox WHERE channel = ? AND lane = ? AND at > ?`;
    return this.core.db.get(sql, channel, lane, instant) ?? { accepted: 0, limited: 0 };
  }

  /** The conversations that have something to answer. */
  lanes(channel: string): string[] {
    return this.core.db
      .all<{ lane: string }>("SELECT DISTINCT lane FROM channel_inbox WHERE channel = ? AND state = 'queued'", channel)
      .map(({ lane }) => lane);
  }

  /** Oldest first. */
  queued(channel: string, lane: string, limit = -1): Queued[] {
    const sql = `SELECT seq, channel, lane, message, draft FROM channel_inbox
      WHERE channel = ? AND lane = ? AND state = 'queued' ORDER BY seq LIMIT ?`;
    return this.core.db
      .all<Omit<Queued, 'message'> & { message: string }>(sql, channel, lane, limit)
      .map((row) => ({ ...row, message: JSON.parse(row.message) as Incoming }));
  }

  setDraft(entry: Queued, draft: string | null): void {
    entry.draft = draft;
    this.core.db.run('UPDATE channel_inbox SET draft = ? WHERE seq = ?', draft, entry.seq);
  }

  /** `run` is the delivered run that the agent was told of. */
  finish({ seq }: Queued, { error, run }: { error?: string; run?: string }): void {
    const sql = 'UPDATE channel_inbox SET state = ?, error = ?, run_id = ?, message = NULL WHERE seq = ?';
    this.core.db.run(sql, error ? 'failed' : 'answered', error ?? null, run ?? null, seq);
  }

  hasDiscussed({ channel, lane }: Queued, run: string): boolean {
    const sql = "SELECT 1 FROM channel_inbox WHERE channel = ? AND lane = ? AND run_id = ? AND state = 'answered'";
    return this.core.db.get(sql, channel, lane, run) !== undefined;
  }

  /** When the channel first connected here, and the instant up to which it has heard everything but what is `owed`. */
  cursor(channel: string): { began: number; heard: number; owed: number | null } | undefined {
    return this.core.db.get('SELECT began, heard, owed FROM channel_cursors WHERE channel = ?', channel);
  }

  /** The instant that an unfinished search looks back to, or null once it is finished. */
  owe(channel: string, since: number | null): void {
    this.core.db.run('UPDATE channel_cursors SET owed = ? WHERE channel = ?', since, channel);
  }

  heard(channel: string, instant: number): void {
    const sql = `INSERT INTO channel_cursors (channel, began, heard) VALUES (?1, ?2, ?2)
      ON CONFLICT (channel) DO UPDATE SET heard = max(heard, ?2)`;
    this.core.db.run(sql, channel, Math.floor(instant));
  }

  /** What is written while a channel is switched off is not answered later. */
  dropCursor(channel: string): void {
    this.core.db.run('DELETE FROM channel_cursors WHERE channel = ?', channel);
  }

  counts(channel: string): Partial<Record<InboxState, number>> {
    const sql = 'SELECT state, count(*) AS count FROM channel_inbox WHERE channel = ? GROUP BY state';
    const rows = this.core.db.all<{ state: string; count: number }>(sql, channel);
    return Object.fromEntries(rows.map(({ state, count }) => [state, count]));
  }

  /** Newest first. */
  list({ channel, limit }: { channel?: string; limit: number }): Received[] {
    const sql = `SELECT channel, lane AS conversation, user, at, state AS status, preview, error FROM channel_inbox
      WHERE state != 'ignored' AND (?1 IS NULL OR channel = ?1) ORDER BY seq DESC LIMIT ?2`;
    return this.core.db
      .all<Omit<Received, 'at'> & { at: number }>(sql, channel ?? null, limit)
      .map((row) => ({ ...row, at: iso(row.at) }));
  }

  prune(): void {
    this.core.db.run('DELETE FROM channel_inbox WHERE stored < ?', this.core.now() - KEPT_MS);
  }
}
