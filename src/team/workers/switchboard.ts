import { coalesced, repeated } from '../coalesce.ts';
import { OWN, type Workspace } from '../database/workspace.ts';
import type { Endpoint } from './line.ts';

type Side = 'engine' | 'worker';

interface Plug {
  line: Endpoint;
  received: number;
  sent: number;
  /** Kept until the database is known to have it. Sending it twice stores it once. */
  frame?: string;
  /** It only has its last words to send. */
  leaving?: boolean;
}

/** What is new of a session. `grace` is set once a worker has it, and `last` numbers the last of `frames`. */
interface Heard {
  id: string;
  grace: number | null;
  silent: number;
  frames: string[];
  last: number;
  /** Whether the latest frame that we stored is still there. */
  kept: boolean;
}

/**
 * Carries one process's lines. Each side of a session appends numbered frames and reads the other's by a cursor, so
 * an outage delays them and loses none.
 */
export class Switchboard {
  private readonly plugs = new Map<string, Plug>();
  private readonly other: Side;
  private readonly flushNow = coalesced(() => this.write());
  /** Sends what the lines have to say. */
  readonly flush = (): void => queueMicrotask(() => void this.flushNow().catch(() => undefined));
  readonly poll = repeated(() => this.read());

  constructor(
    private readonly workspace: Workspace,
    private readonly side: Side,
  ) {
    this.other = side === 'engine' ? 'worker' : 'engine';
    const beat = repeated(() => this.beat());
    workspace.on('news', (topic) => topic.startsWith(side) && this.plugs.has(topic.slice(side.length)) && this.poll());
    workspace.on('tick', () => [beat, this.flush, this.poll].forEach((step) => step()));
  }

  plug(id: string, line: Endpoint): void {
    this.plugs.set(id, { line, received: 0, sent: 0 });
    this.flush();
  }

  unplug(id: string): void {
    const plug = this.plugs.get(id);
    if (plug) plug.leaving = true;
    this.flush();
  }

  /** Resolves once all that was said so far is stored, and rejects if it cannot be now. */
  drain(): Promise<void> {
    return this.flushNow();
  }

  private async write(): Promise<void> {
    const due = [...this.plugs].filter(([, plug]) => plug.frame ?? plug.line.outbox.length > 0);
    for (const [id, plug] of this.plugs)
      if (plug.leaving && !due.some(([other]) => other === id)) this.plugs.delete(id);
    if (due.length === 0) return;
    for (const [, plug] of due) plug.frame ??= `[${plug.line.outbox.splice(0).join(',')}]`;
    await this.workspace.query(
      // The lock keeps a session from being deleted under its frame, which would fail the others' too.
      `WITH open AS (SELECT id FROM flotilla.sessions WHERE ${OWN} AND id = ANY($1) FOR KEY SHARE),
       added AS (
         INSERT INTO flotilla.frames (session, sender, seq, body)
         SELECT id, $4, seq, body FROM unnest($1::uuid[], $2::int[], $3::text[]) AS due (id, seq, body) JOIN open USING (id)
         ON CONFLICT DO NOTHING RETURNING session)
       SELECT pg_notify($5, $6 || session) FROM added`,
      due.map(([id]) => id),
      due.map(([, plug]) => plug.sent + 1),
      due.map(([, plug]) => plug.frame),
      ...[this.side, await this.workspace.channel(), this.other],
    );
    for (const [, plug] of due) Object.assign(plug, { sent: plug.sent + 1, frame: undefined });
    // More may have piled up behind a frame that had to be sent again.
    await this.write();
  }

  private async read(): Promise<void> {
    const plugs = [...this.plugs];
    if (plugs.length === 0) return;
    const rows = await this.workspace.query<Heard>(
      `SELECT id, grace, extract(epoch FROM now() - ${this.other}_seen)::float AS silent, frames, last,
         sent = 0 OR EXISTS (SELECT FROM flotilla.frames WHERE ${OWN} AND session = id AND sender = $5 AND seq = sent) AS kept
       FROM unnest($1::uuid[], $2::int[], $4::int[]) AS mine (id, received, sent) JOIN flotilla.sessions USING (id),
         LATERAL (SELECT coalesce(array_agg(body ORDER BY seq), '{}') AS frames, coalesce(max(seq), received) AS last
           FROM flotilla.frames WHERE ${OWN} AND session = id AND sender = $3 AND seq > received) AS fresh
       WHERE ${OWN}`,
      plugs.map(([id]) => id),
      plugs.map(([, plug]) => plug.received),
      this.other,
      plugs.map(([, plug]) => plug.sent),
      this.side,
    );
    const found = new Map(rows.map((row) => [row.id, row]));
    for (const [id, plug] of plugs) {
      const heard = found.get(id);
      const gone = heard ? this.deliver(plug, heard) : 'ended the session';
      if (gone) plug.line.cut(gone);
    }
  }

  /** Gives the reason if the other side is to be given up. */
  private deliver(plug: Plug, { grace, silent, frames, last, kept }: Heard): string | undefined {
    // As after a failover to a replica that was behind. Going on could make a call twice, or wait for ever.
    if (!kept || plug.received + frames.length !== last) return 'is missing messages that Postgres has lost';
    plug.received = last;
    try {
      for (const frame of frames) plug.line.receive(frame);
    } catch {
      return 'sent what cannot be read';
    }
    const unheard = grace && Math.min(silent, this.workspace.steadyFor) > grace;
    return unheard ? `was not heard from for ${grace} s` : undefined;
  }

  private async beat(): Promise<void> {
    if (this.plugs.size === 0) return;
    await this.workspace.query(
      // Locking in order, two sides cannot wait for each other.
      `UPDATE flotilla.sessions SET ${this.side}_seen = now() WHERE ${OWN} AND id IN (
         SELECT id FROM flotilla.sessions WHERE ${OWN} AND id = ANY($1) ORDER BY id FOR NO KEY UPDATE)`,
      [...this.plugs.keys()],
    );
  }
}
