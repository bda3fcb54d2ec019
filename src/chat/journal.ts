import { join } from 'node:path';
import { Fault } from '../platform/errors.ts';
import { tryLock } from '../platform/sqlite.ts';
import { makePrivateFolder, vaultState } from '../platform/state.ts';
import type { Core } from '../runs/core.ts';
import { digest } from './format.ts';
import { ended } from './messages.ts';
import type { Place } from './places.ts';
import type { Store } from './store.ts';
import type { Message } from './types.ts';

export const heldElsewhere = () =>
  new Fault('conflict', 'Another Flotilla process is in mid-turn in this conversation. Wait for it, or stop it there.');

/**
 * Messages that are not in their conversation's file yet: the running turn's, and those that wait. Saving one costs
 * the same however long the conversation is. Only the holder of a conversation's lock writes its rows.
 */
export class Journal {
  constructor(
    private readonly core: Core,
    private readonly store: Store,
  ) {
    core.db.define('chat', [
      `CREATE TABLE chat_journal (file TEXT NOT NULL, id TEXT NOT NULL, place TEXT NOT NULL, position INTEGER,
         message TEXT NOT NULL, PRIMARY KEY (file, id))`,
    ]);
  }

  /** Takes the right to run turns in a conversation, which ends with the process. Gives the function that releases it. */
  lock(place: Place): () => void {
    const unlock = this.tryLock(place);
    if (!unlock) throw heldElsewhere();
    return unlock;
  }

  /** `position` is its place in the turn. A message that waits has none. */
  put(place: Place, message: Message, position: number | null): void {
    this.core.db.run(
      'INSERT OR REPLACE INTO chat_journal VALUES (?, ?, ?, ?, ?)',
      ...[place.file, message.id, JSON.stringify(place), position, JSON.stringify(message)],
    );
  }

  read({ file }: Place): { turn: Message[]; queued: Message[] } {
    const rows = this.core.db.all<{ position: number | null; message: string }>(
      'SELECT position, message FROM chat_journal WHERE file = ? ORDER BY position, rowid',
      file,
    );
    const messages = (queued: boolean) =>
      rows.filter((row) => (row.position === null) === queued).map((row) => JSON.parse(row.message) as Message);
    return { turn: messages(false), queued: messages(true) };
  }

  remove({ file }: Place, messages: Message[]): void {
    for (const { id } of messages) this.core.db.run('DELETE FROM chat_journal WHERE file = ? AND id = ?', file, id);
  }

  /** The conversations that have rows. */
  places(): Place[] {
    const rows = this.core.db.all<{ place: string }>('SELECT place FROM chat_journal GROUP BY file');
    return rows.map(({ place }) => JSON.parse(place) as Place);
  }

  /** Completes what a crash left. False if another process is still at work on it. */
  recover(place: Place): boolean {
    if (!this.core.db.get('SELECT 1 FROM chat_journal WHERE file = ?', place.file)) return true;
    const unlock = this.tryLock(place);
    try {
      if (unlock) this.flush(place);
    } finally {
      unlock?.();
    }
    return unlock !== undefined;
  }

  /** For the holder of the lock: moves what a process left behind to the file. Nothing is sent again. */
  flush(place: Place): void {
    const { turn, queued } = this.read(place);
    if (turn.length + queued.length === 0) return;
    const status = 'interrupted';
    const over = turn.length === 0 || turn.at(-1)?.status;
    const closed = over
      ? turn
      : ended(turn, { status, error: 'Flotilla ended before the reply did.' }, this.core.now());
    // The ending may be a new message. If this is cut short, the next attempt must not make another.
    if (!over) this.core.db.transaction(() => closed.forEach((message, at) => this.put(place, message, at)));
    const messages = [
      ...closed,
      ...queued.map((message): Message => ({ ...message, status, error: 'Flotilla ended before this was sent.' })),
    ];
    this.core.db.transaction(() => {
      this.store.save(place, messages);
      this.store.linkThread(place);
      this.remove(place, messages);
    });
    this.store.copy(place);
  }

  private tryLock({ file }: Place): (() => void) | undefined {
    const folder = makePrivateFolder(join(vaultState(this.core.env, this.core.vault.root), 'chat-locks'));
    // Some systems take two spellings for one file.
    return tryLock(join(folder, digest(file.normalize().toLowerCase())));
  }
}
