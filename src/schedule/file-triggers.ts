import { watch, type FSWatcher } from 'node:fs';
import { resolve } from 'node:path';
import picomatch from 'picomatch';
import type { EventOf } from '../platform/bus.ts';
import type { Runtime } from '../runs/index.ts';
import { changesBetween, type FileChanges, type Snapshot, type Watched } from './file-changes.ts';
import type { JobStore } from './job-store.ts';
import type { Job } from './jobs.ts';
import { listChanges, type Launcher } from './launcher.ts';
import { OwnWrites } from './own-writes.ts';

/** A note that is being typed is saved every two seconds; a run starts once that has stopped. */
const QUIET_MS = 3000;
/** After this many runs in a row that files changed during, something that a command left running is the likely cause. */
const MAX_CHAINED_RUNS = 3;
const MAX_WATCHED_FOLDERS = 2000;

/** Starts jobs when their files change, and keeps a run's own writes from counting as a change. */
export class FileTriggers {
  private readonly watchers = new Map<string, FSWatcher>();
  /** Changes that have been seen once, and count when they are seen unchanged after a quiet time. */
  private readonly unsettled = new Map<string, { files: string; since: number }>();
  private readonly runs = new Map<string, { writes: OwnWrites; gate?: Promise<Snapshot> }>();
  private readonly absorbing = new Map<string, Promise<void>>();
  private readonly chained = new Map<string, number>();
  private timer?: NodeJS.Timeout;
  private closed = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly parts: { files: FileChanges; launcher: Launcher; store: JobStore },
    private readonly wake: () => void,
  ) {}

  async check(jobs: Job[]): Promise<void> {
    const folders = new Set<string>();
    for (const job of jobs) {
      const watched = this.parts.files.watched(job, 'on_change');
      // What changes while a job is disabled is not owed when it is enabled.
      if (watched && !job.enabled) this.parts.files.forget(watched.key);
      else if (watched) {
        // One job's unreadable files must not stop the others.
        const found = await this.checkJob(job, watched).catch(this.runtime.bus.reportOnce);
        for (const folder of found ?? []) folders.add(folder);
      }
    }
    this.watch(this.closed ? new Set() : folders);
  }

  started(job: Job, id: string): void {
    const gate = this.parts.files.watched(job, 'gate_files');
    if (gate ?? job.on_change?.length)
      this.runs.set(id, { writes: new OwnWrites(), gate: gate && this.parts.files.scan(gate).catch(() => ({})) });
  }

  note({ run_id, event }: EventOf<'run.event'>): void {
    this.runs.get(run_id)?.writes.note(event);
  }

  finished(job: Job, { run_id, status }: EventOf<'run.finished'>['run']): void {
    const { files } = this.parts;
    const { writes = OwnWrites.unknown(), gate } = this.runs.get(run_id) ?? {};
    this.runs.delete(run_id);
    const { job: key } = job.request;
    const chained = this.chained.get(key) ?? 0;
    this.chained.delete(key);
    const absorb = async (
      watched: Watched | undefined,
      seen: (watched: Watched) => Promise<Snapshot> | Snapshot | undefined,
    ) => {
      const before = watched && (await seen(watched));
      if (!before) return;
      const now = await files.scan(watched);
      const after = writes.absorb(watched.cwd, before, now, chained >= MAX_CHAINED_RUNS);
      files.save(watched, after);
      if (writes.opaque && changesBetween(after, now).length > 0) this.chained.set(key, chained + 1);
    };
    // A gate stays open until a run has succeeded with what it showed.
    const work = Promise.all([
      absorb(files.watched(job, 'on_change'), (watched) => files.seen(watched)),
      absorb(files.watched(job, 'gate_files'), (watched) =>
        status === 'success' && gate ? gate : files.seen(watched),
      ),
    ]);
    this.absorbing.set(
      key,
      work.then(() => this.later(), this.runtime.bus.report),
    );
  }

  /** Resolves when the writes of finished runs have been accounted for. */
  async settled(): Promise<void> {
    await Promise.all(this.absorbing.values());
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    this.watch(new Set());
  }

  /** Gives the folders in which a change would matter. */
  private async checkJob(job: Job, watched: Watched): Promise<string[]> {
    const { files, launcher, store } = this.parts;
    const { db, runner, queue } = this.runtime;
    const { job: key } = job.request;
    const [busy, absorbing] = [queue.holds(key), this.absorbing.get(key)];
    await absorbing;
    const current = await files.scan(watched);
    const bases = watched.globs.map((pattern) => picomatch.scan(pattern).base).flatMap((base) => [base, `${base}/..`]);
    const folders = [...bases, ...Object.keys(current).map((file) => `${file}/..`)].map((path) =>
      resolve(watched.cwd, path.replace(/^\/\.\.$/, '.')),
    );
    if (busy || queue.holds(key) || absorbing !== this.absorbing.get(key)) return folders;

    const seen = files.seen(watched);
    if (!seen) files.save(watched, current);
    const changed = changesBetween(seen ?? current, current);
    if (changed.length === 0 || !this.isQuiet(key, current)) return folders;
    const since = this.unsettled.get(key)?.since ?? this.runtime.now();
    const gates = launcher.obstacle(job) ?? (await launcher.gates(job));
    db.transaction(() => {
      // Changes that are held back stay owed.
      if (!('reason' in gates && gates.held)) files.save(watched, current);
      if ('reason' in gates) store.skip(key, since, gates.reason);
      else
        runner.submit({
          ...job.request,
          trigger: 'files',
          input: [listChanges(changed), gates.input].filter(Boolean).join('\n\n'),
        });
    });
    return folders;
  }

  private isQuiet(key: string, current: Snapshot): boolean {
    const files = JSON.stringify(Object.entries(current).sort());
    const now = this.runtime.now();
    const earlier = this.unsettled.get(key);
    if (earlier?.files !== files) this.unsettled.set(key, { files, since: now });
    else if (now - earlier.since >= QUIET_MS) return true;
    this.later(QUIET_MS);
    return false;
  }

  private later(ms = 200): void {
    if (this.closed) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.wake();
    }, ms);
  }

  /** Watchers only make it prompt: every tick of the scheduler looks at the files anyway. */
  private watch(wanted: Set<string>): void {
    for (const [folder, watcher] of this.watchers) {
      if (wanted.has(folder)) continue;
      watcher.close();
      this.watchers.delete(folder);
    }
    for (const folder of wanted) {
      if (this.watchers.has(folder) || this.watchers.size >= MAX_WATCHED_FOLDERS) continue;
      try {
        this.watchers.set(
          folder,
          watch(folder, () => this.later()).on('error', () => this.watchers.delete(folder)),
        );
      } catch {
        // It does not exist yet.
      }
    }
  }
}
