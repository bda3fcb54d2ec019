import { randomInt } from 'node:crypto';
import { Fault } from '../platform/errors.ts';
import { clipped } from '../platform/text.ts';
import { HOUR, iso } from '../platform/time.ts';
import type { Runtime } from '../runs/index.ts';
import { applyPlan, planChange } from '../vault/changes.ts';
import { admits } from './access.ts';
import type { Incoming } from './adapter.ts';
import type { Outbox } from './outbox.ts';

interface Row {
  code: string;
  channel: string;
  user: string;
  name: string;
  chat: string;
  thread: string | null;
  expires: number;
}

/** With no letter that can be taken for another. */
const ALPHABET = 'ABCDEFGHJKMNPQRSTUVWXYZ23456789';
const VALID_MS = HOUR;
/** For each channel, so that a crowd of strangers cannot fill the page or make the bot chatter. */
const MAX_WAITING = 20;

const requestOf = ({ code, channel, user, name, expires }: Row) => ({
  code,
  channel,
  user,
  name,
  expires: iso(expires),
});

export type PairingRequest = ReturnType<typeof requestOf>;

/** How a stranger gets on `allowed_users`: they are given a code, and the owner accepts it. */
export class Pairing {
  constructor(
    private readonly core: Runtime,
    private readonly outbox: Outbox,
  ) {
    core.db.define('channel_pairing', [
      `CREATE TABLE channel_pairing (code TEXT PRIMARY KEY, channel TEXT NOT NULL, user TEXT NOT NULL, name TEXT NOT NULL,
         chat TEXT NOT NULL, thread TEXT, expires INTEGER NOT NULL, open INTEGER NOT NULL, UNIQUE (channel, user))`,
    ]);
  }

  list(): PairingRequest[] {
    return this.open().map(requestOf);
  }

  /** Sends a code, unless this user has had one within the hour. */
  offer(channel: string, { user, userName = '', place }: Incoming): void {
    const { db, now, notices } = this.core;
    db.run('DELETE FROM channel_pairing WHERE expires <= ?', now());
    if (this.open().filter((row) => row.channel === channel).length >= MAX_WAITING) return;
    const code = Array.from({ length: 8 }, () => ALPHABET.charAt(randomInt(ALPHABET.length))).join('');
    const values = [code, channel, user, clipped(userName, 64), place.chat, place.thread ?? null, now() + VALID_MS];
    if (db.run('INSERT OR IGNORE INTO channel_pairing VALUES (?, ?, ?, ?, ?, ?, ?, 1)', ...values) === 0) return;
    this.outbox.add({
      ...{ channel, place, kind: 'notice' },
      markdown: `I don't know you yet. Your pairing code is \`${code}\`, and it lasts an hour. My owner can accept it on the Channels page, or with:\n\n\`flotilla channels accept ${code}\``,
    });
    notices.post(
      `pairing:${channel}:${Math.floor(now() / VALID_MS)}`,
      `Someone new has written to ${channel}. See \`flotilla channels pairing\`.`,
    );
  }

  accept(code: string): PairingRequest {
    const { vault, db } = this.core;
    const row = this.find(code);
    vault.refresh();
    const channel = vault.fleet.get('channel', row.channel);
    if (!admits(channel, row.user)) {
      const fields = { allowed_users: [...channel.allowed_users, row.user] };
      applyPlan(vault, planChange(vault, { kind: 'channel', name: channel.name, fields }));
    }
    db.run('DELETE FROM channel_pairing WHERE code = ?', row.code);
    const place = { chat: row.chat, thread: row.thread ?? undefined };
    this.outbox.add({
      channel: row.channel,
      place,
      kind: 'notice',
      markdown: "You're in. Send me a message, or /help.",
    });
    return requestOf(row);
  }

  /** The stranger is not told, and gets no new code until this one would have expired. */
  reject(code: string): PairingRequest {
    const row = this.find(code);
    this.core.db.run('UPDATE channel_pairing SET open = 0 WHERE code = ?', row.code);
    this.core.bus.emit({ type: 'channels.changed', channel: row.channel });
    return requestOf(row);
  }

  private open(): Row[] {
    return this.core.db.all<Row>(
      'SELECT * FROM channel_pairing WHERE open AND expires > ? ORDER BY expires',
      this.core.now(),
    );
  }

  private find(typed: string): Row {
    const row = this.open().find(({ code }) => code === typed.toUpperCase().replace(/[\s-]/g, ''));
    if (row) return row;
    throw new Fault('not_found', `No one is waiting with the code "${typed}". A code lasts an hour.`);
  }
}
