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
import { reviewProcedures } from './review.ts';
import { runProcedures } from './runs.ts';

/** The whole API. The server, the typed client and the reference page all come from this table. */
export const procedures = {
  ...engineProcedures,
  ...fleetProcedures,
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
