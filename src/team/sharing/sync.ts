import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldTurn, setTimeout as sleep } from 'node:timers/promises';
import { freePath, isReceived, moveNote, shelved } from '../../learnings/files.ts';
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
  incoming,
  mirrorPath,
  outgoing,
  packed,
  stampAt,
  writeBody,
  type Body,
  type Copy,
} from './copies.ts';
import { decide } from './decide.ts';
import { fetchRows, listRows, publish, type Change, type Row, type Stored } from './table.ts';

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

/** This machine's part is done. The link holds once the workspace has taken the change, if there is one. */
interface Step {
  link: Link;
  change?: Change;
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
  private mayPublish({ path, project }: Copy): boolean {
    return isReceived(path) ? path.includes(`/${this.folder}/`) : this.projects.has(project);
  }

  /** The notes that have changed on either side. */
  private async due(): Promise<Pair[]> {
    const { store } = this;
    const [listed] = await Promise.all([listRows(this.workspace), store.refreshGently()]);
    const rows = new Map(listed.map((row) => [row.key, row]));
    const [copies, links] = [copiesIn(store), this.books.links()];
    const fresh = [...copies].filter(
      ([key, copy]) => this.mayPublish(copy) && (copy.status === 'active' || links.has(key)),
    );
    return [...new Set([...rows.keys(), ...fresh.map(([key]) => key)])].flatMap((key) => {
      const [copy, row, link] = [copies.get(key), rows.get(key), links.get(key)];
      const unchanged = link && link.stamp === copy?.stamp && link.version === row?.version && link.hash === row.hash;
      // Its file is in mid-edit, or has been made another note. Fetching it again would double it.
      const altered = !copy && link && existsSync(store.fileOf(link.path));
      return unchanged || altered ? [] : [{ key, copy, row, link }];
    });
  }

  private async settle(pairs: Pair[]): Promise<void> {
    const fetched = await fetchRows(
      this.workspace,
      pairs.flatMap(({ row }) => row ?? []),
    );
    const steps: Step[] = [];
    for (const { key, copy, row, link } of pairs) {
      const theirs = fetched.get(key);
      try {
        if (row && !theirs) this.overtaken = true;
        else if (copy) steps.push(...(await this.merge(key, copy, theirs, link)));
        else if (theirs) steps.push(await this.receive(theirs));
      } catch (error) {
        this.result.skipped.push({ note: copy?.path ?? key, reason: explain(error) });
      }
    }
    // What was written here is recorded first, in case the connection is lost.
    this.books.save(steps.flatMap(({ link, change }) => (change ? [] : link)));
    const moved = pairs.flatMap(({ copy }) => copy?.path ?? []);
    this.store.refresh({ only: [...new Set([...moved, ...steps.map(({ link }) => link.path)])] });
    const changes = steps.flatMap(({ change }) => change ?? []);
    const stored = await publish(this.workspace, changes);
    this.books.save(steps.flatMap(({ link }) => (stored.has(link.key) ? link : [])));
    this.result.published += stored.size;
    this.overtaken ||= stored.size < changes.length;
    await yieldTurn();
  }

  /** For a note that is not here yet. */
  private async receive({ row, body }: Stored): Promise<Step> {
    const note = incoming(row.key, body);
    const path = freePath(this.store.root, mirrorPath(this.folder, note, row.archived));
    return { link: { ...row, ...(await this.write(path, note)) } };
  }

  private async merge(key: string, copy: Copy, theirs: Stored | undefined, base: Link | undefined): Promise<Step[]> {
    const { store, result } = this;
    const ours = await outgoing(store, copy.path);
    const editedMeanwhile = stampAt(store, copy.path) !== copy.stamp;
    this.overtaken ||= editedMeanwhile;
    if (ours.kept || editedMeanwhile) return [];
    const row = theirs?.row;
    const { text, archived } = decide({ ...copy, ...ours }, row, base);
    const standing =
      theirs && text !== 'ours' ? { ...theirs.row, body: theirs.body } : { ...ours, body: packed(key, ours.body) };
    const replacement = (text === 'theirs' || text === 'conflict') && incoming(key, standing.body);

    // Private spans were never published, and must not be written over.
    if (replacement && (text === 'conflict' || ours.masked)) {
      keepForReview(store, copy.path);
      result.conflicts++;
    }
    const moves = archived !== copy.archived;
    const path = moves ? moveNote(store.root, copy.path, shelved(copy.path, archived)) : copy.path;
    if (moves && !replacement) result.received++;
    const here = replacement
      ? await this.write(path, replacement)
      : { path, stamp: stampAt(store, path), own: ours.hash };

    if (row && text !== 'ours' && archived === row.archived) return [{ link: { ...row, ...here } }];
    // An edit that may not leave stays different from its base, so that it is never overwritten unseen.
    if (!this.mayPublish(copy))
      return row ? [{ link: { ...row, path, stamp: '', own: text === 'ours' ? (base?.own ?? '') : here.own } }] : [];
    const next = { key, version: Math.max(row?.version ?? 0, base?.version ?? 0) + 1, hash: standing.hash, archived };
    return [{ link: { ...next, ...here }, change: { ...next, body: standing.body, over: row?.version ?? 0 } }];
  }

  /** Gives what a link keeps of the file. */
  private async write(path: string, note: Body) {
    writeBody(this.store, path, note);
    this.result.received++;
    return { path, stamp: stampAt(this.store, path), own: (await outgoing(this.store, path)).hash };
  }
}
