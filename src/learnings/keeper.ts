import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, watch, type FSWatcher } from 'node:fs';
import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { basename, dirname } from 'node:path';
import { writeText } from '../platform/files.ts';
import { makePrivateFolder } from '../platform/state.ts';
import { isNotePath, scan } from './files.ts';
import { settingsFile } from './place.ts';
import type { Semantic } from './semantic.ts';
import type { LearningStore } from './store.ts';
import { warmAddress, warmFile, type WarmAddress, type WarmRequest } from './warm-client.ts';

/** Editors save in several steps; wait for the last. */
const SETTLE_MS = 50;
/** For what gives no event: a network drive, a note's expiry. */
const RESCAN_MS = 5 * 60_000;
const MAX_REQUEST_CHARS = 100_000;
const REQUEST_MS = 10_000;
/** Hooks are answered after this many, and not only once a large store is done. */
const EMBEDDED_FIRST = 32;

/** What a running engine does for a store: keeps its index fresh, and its model loaded for hooks to ask. */
export class Keeper {
  private readonly watchers = new Map<string, FSWatcher>();
  private readonly token = randomBytes(24).toString('base64url');
  private readonly rescan = setInterval(() => this.notice(), RESCAN_MS);
  /** Unset when anything may have changed. */
  private changed?: Set<string>;
  private settling?: NodeJS.Timeout;
  private indexing = Promise.resolve();
  private embedding = Promise.resolve();
  private semantic?: Semantic;
  private server?: Server;
  private closed = false;
  private lastFailure = '';

  constructor(
    private readonly store: LearningStore,
    private readonly report: (error: unknown) => void,
  ) {
    makePrivateFolder(store.state);
    store.db.onReset(() => this.notice());
    this.notice();
  }

  /** Has a path looked at soon, or with none, the whole store. */
  notice(path?: string): void {
    if (path === undefined) this.changed = undefined;
    else this.changed?.add(path);
    if (this.closed) return;
    this.settling ??= setTimeout(() => void this.settle(), SETTLE_MS);
  }

  /** Resolves once all that has been noticed is in the index. */
  settle(): Promise<void> {
    if (!this.settling) return this.indexing;
    clearTimeout(this.settling);
    const only = this.changed && [...this.changed];
    [this.changed, this.settling] = [new Set(), undefined];
    return (this.indexing = this.indexing.then(() => this.index(only)).catch(this.fail));
  }

  async close(): Promise<void> {
    this.closed = true;
    clearInterval(this.rescan);
    clearTimeout(this.settling);
    this.semantic?.stop();
    await this.indexing;
    await this.embedding;
    this.watch([]);
    this.stopServing();
  }

  /** A fault that lasts is told once, not at every rescan. */
  private readonly fail = (error: unknown): void => {
    if (String(error) !== this.lastFailure) this.report(error);
    this.lastFailure = String(error);
  };

  private async index(only?: string[]): Promise<void> {
    if (this.closed) return;
    this.store.db.keepOnDisk();
    if (!only) this.watch(['', ...scan(this.store.root).folders]);
    await this.store.refreshGently(only, () => this.closed);
    this.embedding = this.embedding.then(() => this.embed()).catch(this.fail);
  }

  private async embed(): Promise<void> {
    const semantic = (this.semantic = this.closed ? undefined : this.store.semantic());
    if (!semantic) return this.stopServing();
    await semantic.catchUp({ most: EMBEDDED_FIRST });
    await semantic.similar('warm', []);
    await this.serve();
    await semantic.catchUp();
  }

  /** A folder that was replaced needs a new watcher under the same name, so all are made afresh. */
  private watch(folders: string[]): void {
    for (const watcher of this.watchers.values()) watcher.close();
    this.watchers.clear();
    const attach = (key: string, path: string, heard: (name: string | null) => void) => {
      try {
        this.watchers.set(
          key,
          watch(path, (_event, name) => heard(name)).on('error', () => undefined),
        );
      } catch {
        // Not there yet, or the system is out of watches: the rescan covers it.
      }
    };
    for (const folder of folders)
      attach(folder, this.store.fileOf(folder), (name) => {
        const path = `${folder}/${name?.replace(/(\.md)?\.entities\.yaml$/, '.md')}`;
        if (isNotePath(path)) this.notice(path);
        else if (!name?.includes('.', 1)) this.notice();
      });
    if (folders.length === 0) return;
    // The store may not exist yet, and semantic search may be turned on at any time.
    for (const path of [this.store.root, settingsFile(this.store.env)])
      attach(path, dirname(path), (name) => name === basename(path) && this.notice());
  }

  private async serve(): Promise<void> {
    if (this.closed) return;
    if (!this.server) {
      this.server = createServer({ allowHalfOpen: true }, (socket) => this.answer(socket));
      await once(this.server.listen(0, '127.0.0.1'), 'listening');
    }
    // Several vaults' engines may share a store. One answers, and another takes over when it is gone.
    if (warmAddress(this.store)) return;
    const address: WarmAddress = {
      port: (this.server.address() as AddressInfo).port,
      token: this.token,
      pid: process.pid,
    };
    writeText(warmFile(this.store), JSON.stringify(address), 0o600);
  }

  private stopServing(): void {
    if (!this.server) return;
    if (warmAddress(this.store)?.token === this.token) rmSync(warmFile(this.store), { force: true });
    this.server.close();
    this.server = undefined;
  }

  private answer(socket: Socket): void {
    let body = '';
    const reply = async () => {
      const { token, text, projects } = JSON.parse(body) as WarmRequest;
      if (!timingSafeEqual(Buffer.from(token), Buffer.from(this.token))) return socket.destroy();
      const similar = await this.store.nearest(text, projects);
      return similar ? socket.end(JSON.stringify([...similar])) : socket.destroy();
    };
    socket
      .unref()
      .setEncoding('utf8')
      .setTimeout(REQUEST_MS, () => socket.destroy())
      .on('error', () => undefined)
      .on('data', (chunk: string) => (body += chunk).length > MAX_REQUEST_CHARS && socket.destroy())
      .on('end', () => void reply().catch(() => socket.destroy()));
  }
}
