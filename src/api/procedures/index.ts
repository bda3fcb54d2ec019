import type { Engine } from '../../engine/engine.ts';
import { Fault } from '../../platform/errors.ts';
import type { Procedure } from '../procedure.ts';
import { approvalProcedures } from './approvals.ts';
import { engineProcedures } from './engine.ts';
import { fleetProcedures } from './fleet.ts';
import { channelsProcedures } from './channels.ts';
import { chatProcedures } from './chat.ts';
import { hooksProcedures } from './hooks.ts';
import { learningsProcedures } from './learnings.ts';
import { mcpProcedures } from './mcp.ts';
import { memoryProcedures } from './memory.ts';
import { teamProcedures } from './team.ts';
import { wikiProcedures } from './wiki.ts';
import { problemProcedures } from './problems.ts';
import { reviewProcedures } from './review.ts';
import { runProcedures } from './runs.ts';

/** The whole API. The server, the typed client and the reference page all come from this table. */
export const procedures = {
  ...engineProcedures,
  ...fleetProcedures,
  ...problemProcedures,
  ...runProcedures,
  ...approvalProcedures,
  ...chatProcedures,
  ...reviewProcedures,
  ...memoryProcedures,
  ...learningsProcedures,
  ...hooksProcedures,
  ...mcpProcedures,
  ...channelsProcedures,
  ...wikiProcedures,
  ...teamProcedures,
};

/** Runs a procedure, and gives its answer as JSON text. */
export async function dispatch(engine: Engine, name: string, input: unknown): Promise<string> {
  const found = Object.hasOwn(procedures, name)
    ? (procedures as Record<string, Procedure<unknown, unknown>>)[name]
    : undefined;
  if (!found) throw new Fault('not_found', `The API has no "${name}".`);
  return JSON.stringify((await found.call(engine, input)) ?? null);
}
