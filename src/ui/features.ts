import type { UiFeature } from './feature.ts';
import { channelsUi } from './pages/channels/index.tsx';
import { learningsUi } from './pages/learnings/index.tsx';
import { mcpUi } from './pages/mcp/index.tsx';
import { memoryUi } from './pages/memory/index.tsx';
import { teamUi } from './pages/team/index.tsx';
import { wikiUi } from './pages/wiki/index.tsx';

export const FEATURES: UiFeature[] = [learningsUi, memoryUi, wikiUi, channelsUi, mcpUi, teamUi];
