import { existsSync } from 'node:fs';
import type { Bus } from '../platform/bus.ts';
import { explain } from '../platform/errors.ts';
import type { Database } from '../platform/sqlite.ts';
import type { Env } from '../platform/state.ts';
import { DAY } from '../platform/time.ts';
import type { Keeper } from './keeper.ts';
import { learningsRoot } from './place.ts';
import type { LearningStore } from './store.ts';

declare module '../platform/bus.ts' {
  interface Events {
    /** Notes were added, edited or withdrawn, by anyone. */
    'learnings.changed': { count: number };
  }
}

const SEEN_FOR = 30 * DAY;

/** The store within an engine. Nothing is loaded or opened until it is needed. */
export class Learnings {
  private opening?: Promise<LearningStore>;
  private keeper?: Keeper;

  constructor(private readonly core: { env: Env; now: () => number; bus: Bus; index: Database }) {
    core.index.define('learnings_seen', [
      'CREATE TABLE learnings_seen (conversation TEXT, id TEXT, at INTEGER NOT NULL, PRIMARY KEY (conversation, id))',
    ]);
  }

  /** Whether there is a store at all. */
  get exists(): boolean {
    return existsSync(learningsRoot(this.core.env));
  }

  store(): Promise<LearningStore> {
    const { env, now, bus } = this.core;
    return (this.opening ??= import('./store.ts').then(({ LearningStore }) => {
      const store = new LearningStore(env, now);
      store.onChange = ({ changed, removed }) =>
        bus.emit({ type: 'learnings.changed', count: changed.length + removed.length });
      store.onFault = (error) => void bus.report(error);
      return store;
    }));
  }

  /** The store, with edits made by hand taken in. */
  async fresh(): Promise<LearningStore> {
    const store = await this.store();
    await (this.keeper?.settle() ?? store.refreshGently());
    return store;
  }

  /** The lessons to put before a message, each once in a conversation. A fault here never stops the turn. */
  async preface(text: string, cwd: string, conversation?: string): Promise<string | undefined> {
    const { env, now, bus, index } = this.core;
    try {
      if (!this.exists) return undefined;
      const [store, { projectsAt }] = await Promise.all([this.fresh(), import('./project.ts')]);
      const seen = conversation
        ? index.all<{ id: string }>('SELECT id FROM learnings_seen WHERE conversation = ?', conversation)
        : [];
      const injection = await store.inject(text, { projects: projectsAt(cwd, env), seen: seen.map(({ id }) => id) });
      if (conversation && injection) {
        index.run('DELETE FROM learnings_seen WHERE at < ?', now() - SEEN_FOR);
        for (const id of injection.ids)
          index.run('INSERT OR REPLACE INTO learnings_seen VALUES (?, ?, ?)', conversation, id, now());
      }
      return injection?.text;
    } catch (error) {
      bus.report(`Learnings were left out of a turn: ${explain(error)}`);
      return undefined;
    }
  }

  /** What the `recall` tool answers an agent that works in `cwd`. */
  async answer(input: { query: string; limit: number }, cwd: string): Promise<string> {
    const [{ recallText }, { projectsAt }] = await Promise.all([import('./tools.ts'), import('./project.ts')]);
    return recallText(await this.fresh(), input, projectsAt(cwd, this.core.env));
  }

  async findings() {
    const check = 'learnings';
    if (!this.exists) return [];
    const { active, folder, problems, semantic } = (await import('./browse.ts')).overview(await this.fresh());
    const message = `${active} active in ${folder}; semantic search is ${semantic ? `on (${semantic.model})` : 'off'}`;
    return [
      { check, status: 'ok' as const, message },
      ...problems.slice(0, 5).map(({ file, message: fix }) => ({
        check,
        status: 'warning' as const,
        message: `${file} cannot be read`,
        fix,
      })),
    ];
  }

  async start(): Promise<void> {
    const { report } = this.core.bus;
    await Promise.all([this.store(), import('./keeper.ts')])
      .then(([store, { Keeper }]) => (this.keeper = new Keeper(store, report)))
      .catch(report);
  }

  async close(): Promise<void> {
    await this.keeper?.close();
    await this.opening?.then(
      (store) => store.close(),
      () => undefined,
    );
  }
}
