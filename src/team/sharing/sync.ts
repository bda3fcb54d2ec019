import { join } from 'node:path';
import { setImmediate as yieldTurn, setTimeout as sleep } from 'node:timers/promises';
import type { LearningStore } from '../../learnings/store.ts';
import { explain } from '../../platform/errors.ts';
import { tryLock } from '../../platform/sqlite.ts';
import { makePrivateFolder } from '../../platform/state.ts';
import { slug } from '../../vault/names.ts';
import type { Workspace } from '../database/workspace.ts';
import { withBooks, type Books, type Link } from './books.ts';
import { keepForReview } from './conflicts.ts';
import {
  copiesIn,
  freePath,
  incoming,
  mirrorPath,
  moveNote,
  outgoing,
  shelved,
  stampAt,
  unreadableIn,
  writeBody,
  type Copy,
} from './copies.ts';
import { decide } from './decide.ts';
import { bodiesOf, listRows, publish, type Change, type Row } from './table.ts';

const BATCH = 100;
const LOCK_POLL_MS = 100;

export interface Synced {
  published: number;
  received: number;
  conflicts: number;
  skipped: { note: string; reason: string }[];
}

export interface SyncOptions {
  progress?: (done: number, total: number) => void;
  signal?: AbortSignal;
}

interface Pair {
  key: string;
  copy?: Copy;
  row?: Row;
  link?: Link;
}

/** Brings the store and the workspace into step. It can stop at any point and go on from there, and deletes no note. */
export async function syncLearnings(
  workspace: Workspace,
  store: LearningStore,
  options: SyncOptions = {},
): Promise<Synced> {
  const { id, name } = await workspace.identity();
  let release;
  while (!(release = tryLock(join(makePrivateFolder(store.state), 'team.lock'))))
    await sleep(LOCK_POLL_MS, undefined, { signal: options.signal });
  try {
    return await withBooks(store, (books) => {
      books.enter(id);
      return new Sync(workspace, store, books, `team/${slug(name, 30)}-${id.slice(0, 4)}`).run(options);
    });
  } finally {
    release();
  }
}

class Sync {
  private readonly result: Synced = { published: 0, received: 0, conflicts: 0, skipped: [] };
  private readonly projects: Set<string>;
  private overtaken = false;

  constructor(
    private readonly workspace: Workspace,
    private readonly store: LearningStore,
    private readonly books: Books,
    /** Under `documents/` and `archived/`: where other members' notes go. */
    private readonly folder: string,
  ) {
    this.projects = new Set(books.projects());
  }

  async run({ progress, signal }: SyncOptions): Promise<Synced> {
    // Where another member was first, a second look finds the conflict.
    for (let round = 0; round < 2 && (round === 0 || this.overtaken); round++) {
      this.result.skipped = [];
      const due = await this.due();
      for (let at = 0; at < due.length; at += BATCH) {
        signal?.throwIfAborted();
        await this.settle(due.slice(at, at + BATCH));
        progress?.(Math.min(at + BATCH, due.length), due.length);
      }
    }
    this.books.setSkipped(this.result.skipped);
    if (this.result.published > 0) await this.workspace.announce('notes');
    return this.result;
  }

  /** Notes that came from another workspace stay out of this one. */
  private mayPublish({ path, project }: Omit<Copy, 'stamp'>): boolean {
    const mirror = /^(?:documents|archived)\/(team\/[^/]+-[\da-f]{4})\//.exec(path)?.[1];
    return mirror ? mirror === this.folder : this.projects.has(project);
  }

  /** The notes that have changed on either side. */
  private async due(): Promise<Pair[]> {
    const { store } = this;
    const [listed] = await Promise.all([listRows(this.workspace), store.refreshGently()]);
    const rows = new Map(listed.map((row) => [row.key, row]));
    const [copies, links, unreadable] = [copiesIn(store), this.books.links(), unreadableIn(store)];
    const fresh = [...copies].filter(
      ([key, copy]) => this.mayPublish(copy) && (copy.status === 'active' || links.has(key)),
    );
    return [...new Set([...rows.keys(), ...fresh.map(([key]) => key)])].flatMap((key) => {
      const [found, row, link] = [copies.get(key), rows.get(key), links.get(key)];
      const copy = found && { ...found, stamp: stampAt(store, found.path) };
      const unchanged = link && link.stamp === copy?.stamp && link.version === row?.version && link.hash === row.hash;
      const inMidEdit = !copy && unreadable.some((path) => link?.stamp.endsWith(`|${path}`));
      return unchanged || inMidEdit ? [] : [{ key, copy, row, link }];
    });
  }

  private async settle(pairs: Pair[]): Promise<void> {
    const bodies = await bodiesOf(
      this.workspace,
      pairs.flatMap(({ row }) => row ?? []),
    );
    const settled: { link: Link; change?: Change; path: string }[] = [];
    for (const pair of pairs) {
      try {
        const step = await this.merge(pair, bodies.get(pair.key));
        if (step) settled.push(step);
      } catch (error) {
        this.result.skipped.push({ note: pair.copy?.path ?? pair.key, reason: explain(error) });
      }
    }
    // What was written here is recorded first, in case the connection is lost.
    this.books.save(settled.flatMap(({ link, change }) => (change ? [] : link)));
    const moved = pairs.flatMap(({ copy }) => copy?.path ?? []);
    this.store.refresh({ only: [...new Set([...moved, ...settled.map(({ path }) => path)])] });
    const changes = settled.flatMap(({ change }) => change ?? []);
    const stored = await publish(this.workspace, changes);
    this.books.save(settled.flatMap(({ link }) => (stored.has(link.key) ? link : [])));
    this.result.published += stored.size;
    this.overtaken ||= stored.size < changes.length;
    await yieldTurn();
  }

  /** Does this machine's part, and gives what the workspace is to be told. */
  private async merge({ key, copy, row, link }: Pair, json: string | undefined) {
    const { store, result } = this;
    if (row && json === undefined) return void (this.overtaken = true);
    const theirs = json === undefined ? undefined : incoming(key, json);
    if (!copy) {
      if (!row || !theirs) return undefined;
      const path = freePath(store, mirrorPath(this.folder, theirs, row.archived));
      writeBody(store, path, theirs);
      result.received++;
      return { path, link: { ...row, stamp: stampAt(store, path), own: (await outgoing(store, path)).hash } };
    }

    const ours = await outgoing(store, copy.path);
    if (ours.kept) return undefined;
    if (stampAt(store, copy.path) !== copy.stamp) return void (this.overtaken = true);
    const { text, archived } = decide({ ...copy, ...ours }, row, link);
    const replaced = theirs && (text === 'theirs' || text === 'conflict');
    // Private spans were never published, and must not be written over.
    if (replaced && (text === 'conflict' || ours.masked)) {
      keepForReview(store, copy.path);
      result.conflicts++;
    }
    if (replaced) writeBody(store, copy.path, theirs);
    const path = archived === copy.archived ? copy.path : moveNote(store, copy.path, shelved(copy.path, archived));
    if (replaced || path !== copy.path) result.received++;

    const here = { stamp: stampAt(store, path), own: replaced ? (await outgoing(store, path)).hash : ours.hash };
    if (row && text !== 'ours' && archived === row.archived) return { path, link: { ...row, ...here } };
    // An edit that may not leave stays different from its base, so that it is never overwritten unseen.
    if (!this.mayPublish(copy))
      return row && { path, link: { ...row, stamp: '', own: text === 'ours' ? (link?.own ?? '') : here.own } };
    const sent =
      text === 'ours' || !row || !json ? { hash: ours.hash, body: JSON.stringify(ours.body) } : { ...row, body: json };
    const next = { key, version: Math.max(row?.version ?? 0, link?.version ?? 0) + 1, hash: sent.hash, archived };
    return { path, link: { ...next, ...here }, change: { ...next, body: sent.body, over: row?.version ?? 0 } };
  }
}
