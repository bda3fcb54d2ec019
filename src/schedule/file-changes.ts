import { statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import type { Core } from '../runs/core.ts';
import { cwdOf } from '../runs/permissions.ts';
import { slashed } from '../sdk/permissions/paths.ts';
import type { Job } from './jobs.ts';

/** Size and time by path, relative to the agent's directory. */
export type Snapshot = Record<string, string>;

/** One set of files that a job looks at: its trigger's, or its gate's. */
export interface Watched {
  key: string;
  cwd: string;
  globs: string[];
}

export const changesBetween = (before: Snapshot, after: Snapshot): string[] =>
  [...new Set([...Object.keys(before), ...Object.keys(after)])].filter((path) => before[path] !== after[path]).sort();

/** Remembers what each job has seen of its files, so that a change counts once, also one made while the engine was off. */
export class FileChanges {
  constructor(private readonly core: Core) {
    core.db.define('snapshots', [
      'CREATE TABLE snapshots (key TEXT PRIMARY KEY, scope TEXT NOT NULL, files TEXT NOT NULL)',
    ]);
  }

  watched(job: Job, use: 'on_change' | 'gate_files'): Watched | undefined {
    const globs = job[use]?.map((pattern) => slashed(pattern).replace(/^\.\//, '')) ?? [];
    const agent = globs.length > 0 ? this.core.vault.fleet.find('agent', job.request.agent) : undefined;
    return agent && { key: `${use} ${job.request.job}`, cwd: cwdOf(this.core, agent), globs };
  }

  async scan({ cwd, globs }: Watched): Promise<Snapshot> {
    // Flotilla's own records change with every run.
    const records = [
      'runs',
      'usage',
      'memory',
      'agents/*/conversations',
      'channels/*/sessions',
      'chat-images',
      'proposals',
      'revisions',
    ].map((folder) => `${slashed(relative(cwd, this.core.vault.path(folder)))}/**`);
    const { glob } = await import('tinyglobby');
    const files = await glob(globs, {
      cwd,
      ignore: ['**/node_modules/**', ...records.filter((path) => !path.startsWith('..'))],
    });
    const stamped = files.flatMap((file) => {
      const stat = statSync(resolve(cwd, file), { throwIfNoEntry: false });
      return stat ? [[file, `${stat.size} ${stat.mtimeMs}`] as const] : [];
    });
    return Object.fromEntries(stamped);
  }

  /** Nothing, if the job has not looked yet or its globs have changed since. */
  seen({ key, cwd, globs }: Watched): Snapshot | undefined {
    const row = this.core.db.get<{ files: string }>(
      'SELECT files FROM snapshots WHERE key = ? AND scope = ?',
      key,
      JSON.stringify([cwd, globs]),
    );
    return row && (JSON.parse(row.files) as Snapshot);
  }

  save({ key, cwd, globs }: Watched, files: Snapshot): void {
    this.core.db.run(
      'INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?)',
      key,
      JSON.stringify([cwd, globs]),
      JSON.stringify(files),
    );
  }

  forget(key: string): void {
    this.core.db.run('DELETE FROM snapshots WHERE key = ?', key);
  }
}
