import { OWN, TICK_MS, type Workspace } from '../database/workspace.ts';

export interface WorkerInfo {
  id: string;
  name: string;
  labels: string[];
  /** The widest permission mode that it allows. */
  mode: string;
  /** Turns at a time. 0 while it is stopping. */
  slots: number;
  running: number;
  version: string;
  seen: string;
  online: boolean;
}

/** Workers that are there, and those that vanished within a day. */
export const listWorkers = async (workspace: Workspace): Promise<WorkerInfo[]> =>
  (
    await workspace.query<Omit<WorkerInfo, 'seen'> & { seen: Date }>(
      `SELECT id, name, labels, mode, slots, running, version, seen, seen > now() - $1::interval AS online
       FROM flotilla.workers WHERE ${OWN} AND seen > now() - interval '1 day' ORDER BY name, id`,
      `${5 * TICK_MS} ms`,
    )
  ).map((worker) => ({ ...worker, seen: worker.seen.toISOString() }));

export async function report(workspace: Workspace, worker: Omit<WorkerInfo, 'seen' | 'online'>): Promise<void> {
  const { id, name, labels, mode, slots, running, version } = worker;
  await workspace.query(
    `INSERT INTO flotilla.workers (id, name, labels, mode, slots, running, version, seen)
     VALUES ($1, $2, $3, $4, $5, $6, $7, now())
     ON CONFLICT (workspace, id) DO UPDATE SET slots = $5, running = $6, seen = now()`,
    ...[id, name, labels, mode, slots, running, version],
  );
}

/** Removes this worker, if it is listed, and the dead ones that it replaces. */
export async function forget(workspace: Workspace, { id, name }: Pick<WorkerInfo, 'id' | 'name'>): Promise<void> {
  await workspace.query(
    `DELETE FROM flotilla.workers WHERE ${OWN}
     AND (id = $1 OR seen < now() - CASE name WHEN $2 THEN $3::interval ELSE interval '1 day' END)`,
    ...[id, name, `${5 * TICK_MS} ms`],
  );
}
