import type { Engine } from '../engine/engine.ts';
import { Fault } from '../platform/errors.ts';
import type { Procedure } from './procedure.ts';

type Table = Record<string, Procedure<unknown, unknown>>;

/** What everyday commands call comes first, so that they need not load every feature's procedures. */
const TABLES: (() => Promise<Table>)[] = [
  async () => (await import('./procedures/fleet.ts')).fleetProcedures,
  async () => (await import('./procedures/runs.ts')).runProcedures,
  async () => (await import('./procedures/engine.ts')).engineProcedures,
  async () => (await import('./procedures/index.ts')).procedures,
];

/** Runs a procedure, and gives its answer as JSON text. */
export async function dispatch(engine: Engine, name: string, input: unknown): Promise<string> {
  for (const load of TABLES) {
    const table = await load();
    if (Object.hasOwn(table, name)) return JSON.stringify((await table[name]?.call(engine, input)) ?? null);
  }
  throw new Fault('not_found', `The API has no "${name}".`);
}
