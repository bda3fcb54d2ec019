import type { LearningStore } from '../../learnings/store.ts';
import { MINUTE } from '../../platform/time.ts';
import type { Runtime } from '../../runs/index.ts';
import { coalesced } from '../coalesce.ts';
import type { Workspace } from '../database/workspace.ts';
import { syncLearnings } from './sync.ts';

/** For what was announced while no one listened. */
const SYNC_EVERY_MS = 5 * MINUTE;

/** Keeps a running engine's learnings in step with the workspace. */
export class Mirror {
  private readonly closing = new AbortController();
  private tried = -Infinity;

  /** An outage is no fault: the workspace shows it, and the notes follow when it is over. */
  readonly sync = coalesced(async () => {
    const { signal } = this.closing;
    if (signal.aborted) return;
    this.tried = performance.now();
    try {
      const { conflicts, published, received } = await syncLearnings(this.workspace, this.store, { signal });
      if (conflicts > 0)
        this.runtime.notices.post(
          `conflicts:${this.runtime.now()}`,
          'A shared learning was changed here and by someone else. Both versions are kept: see `flotilla team conflicts`.',
        );
      if (published + received > 0) this.runtime.bus.emit({ type: 'team.changed' });
    } catch (error) {
      if (!this.workspace.trouble && !signal.aborted) throw error;
    }
  });

  constructor(
    private readonly runtime: Runtime,
    private readonly workspace: Workspace,
    private readonly store: LearningStore,
    /** Syncs, if this is still the machine's workspace. */
    due: () => void,
  ) {
    workspace.on('news', (topic) => topic === 'notes' && due()).on('listening', due);
    workspace.on('tick', () => performance.now() - this.tried > SYNC_EVERY_MS && due());
    workspace.watch();
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all([this.workspace.close(), this.sync()]);
  }
}
