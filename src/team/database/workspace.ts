import { createHash } from 'node:crypto';
import { EventEmitter } from 'node:events';
import pg from 'pg';
import { Fault } from '../../platform/errors.ts';
import { migrate } from './schema.ts';
import { checkedUrl, troubleOf } from './url.ts';

/** How often each side says that it is alive, and looks for what a notification may have missed. */
export const TICK_MS = 2000;

/** Row-level security does not bind a superuser, so queries say this too. */
export const OWN = 'workspace = current_user';

export interface Identity {
  /** The database role. */
  role: string;
  /** For people. */
  name: string;
  /** Differs for each role of each database, and can be part of a name in SQL. */
  id: string;
}

interface Signals {
  tick: [];
  /** `news` can be heard from now on, and some may have been missed. A tick follows. */
  listening: [];
  /** `trouble` has changed. */
  status: [];
  close: [];
  /** What a member of the workspace announced. Other roles can listen too, so it is never content. */
  news: [topic: string];
}

export const ROLE_PREFIX = 'flotilla_';

/** One workspace's connection. It connects when first used, and again whenever it must. */
export class Workspace extends EventEmitter<Signals> {
  /** Why the latest use failed, until one succeeds. */
  trouble?: string;
  private readonly config: pg.PoolConfig;
  private readonly pool: pg.Pool;
  private identified?: Promise<Identity>;
  private listener?: pg.Client;
  private timer?: NodeJS.Timeout;
  private steadySince = performance.now();
  private closed = false;

  constructor(url: string) {
    super();
    this.config = {
      connectionString: checkedUrl(url).href,
      application_name: 'flotilla',
      connectionTimeoutMillis: 10_000,
      query_timeout: 30_000,
      // A member that vanishes in mid-transaction must not keep its locks.
      idle_in_transaction_session_timeout: 30_000,
      keepAlive: true,
    };
    this.pool = new pg.Pool({ ...this.config, max: 3 });
    // The query that needs a broken connection fails, and says why.
    this.pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
  }

  /** Creates or migrates the schema first. */
  identity(): Promise<Identity> {
    return (this.identified ??= this.inTransaction(async (client) => {
      const database = await migrate(client);
      const role = (await client.query<{ role: string }>('SELECT current_user AS role')).rows[0]?.role ?? '';
      const id = createHash('sha256').update(`${database} ${role}`).digest('hex').slice(0, 24);
      return { role, id, name: role.replace(new RegExp(`^${ROLE_PREFIX}`), '') };
    }).catch((error: unknown) => {
      this.identified = undefined;
      throw error;
    }));
  }

  async execute<Row extends pg.QueryResultRow>(sql: string, values?: unknown[]): Promise<pg.QueryResult<Row>> {
    await this.identity();
    return this.watched(this.pool.query<Row>(sql, values));
  }

  async query<Row extends pg.QueryResultRow>(sql: string, ...values: unknown[]): Promise<Row[]> {
    return (await this.execute<Row>(sql, values)).rows;
  }

  async transaction<T>(work: (client: pg.ClientBase) => Promise<T>): Promise<T> {
    await this.identity();
    return this.inTransaction(work);
  }

  /** Never rejects: what is not heard now is found at the next tick. */
  async announce(topic: string): Promise<void> {
    await this.channel()
      .then((channel) => this.query('SELECT pg_notify($1, $2)', channel, topic))
      .catch(() => undefined);
  }

  async channel(): Promise<string> {
    return `flotilla_${(await this.identity()).id}`;
  }

  /** Starts the `tick` and `news` events. */
  watch(): void {
    if (this.timer || this.closed) return;
    let last = Date.now();
    const tick = () => {
      // This machine slept, or stalled.
      if (Date.now() - last > 3 * TICK_MS) this.steadySince = performance.now();
      last = Date.now();
      if (!this.listener) void this.listen();
      this.emit('tick');
    };
    this.timer = setInterval(tick, TICK_MS);
    tick();
  }

  /** Seconds without a failure. No one is judged silent over a time when we could not have heard them. */
  get steadyFor(): number {
    return this.trouble ? 0 : (performance.now() - this.steadySince) / 1000;
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    clearInterval(this.timer);
    this.emit('close');
    await Promise.allSettled([this.listener?.end(), this.pool.end()]);
  }

  private async listen(): Promise<void> {
    const client = (this.listener = new pg.Client(this.config));
    const drop = () => {
      if (this.listener === client) this.listener = undefined;
      void client.end();
    };
    client.on('error', drop).on('notification', ({ payload = '' }) => this.emit('news', payload));
    try {
      const channel = await this.channel();
      if (this.closed) return;
      await client.connect();
      await client.query(`LISTEN ${channel}`);
      this.emit('listening');
      this.emit('tick');
    } catch {
      drop();
    }
  }

  private inTransaction<T>(work: (client: pg.ClientBase) => Promise<T>): Promise<T> {
    return this.watched(
      this.pool.connect().then(async (client) => {
        try {
          await client.query('BEGIN');
          const result = await work(client);
          await client.query('COMMIT');
          client.release();
          return result;
        } catch (error) {
          // Closing the connection rolls back, also when it no longer answers.
          client.release(true);
          throw error;
        }
      }),
    );
  }

  private async watched<T>(work: Promise<T>): Promise<T> {
    try {
      const result = await work;
      this.setTrouble(undefined);
      return result;
    } catch (error) {
      const trouble = troubleOf(error);
      this.setTrouble(trouble);
      throw error instanceof Fault ? error : new Fault('unavailable', trouble);
    }
  }

  private setTrouble(trouble: string | undefined): void {
    if (trouble === this.trouble || this.closed) return;
    this.trouble = trouble;
    this.steadySince = performance.now();
    this.emit('status');
  }
}

/** Uses a workspace for one piece of work. */
export async function withWorkspace<T>(url: string, use: (workspace: Workspace) => Promise<T>): Promise<T> {
  const workspace = new Workspace(url);
  try {
    return await use(workspace);
  } finally {
    await workspace.close();
  }
}
