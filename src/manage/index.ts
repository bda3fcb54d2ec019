import type { Extension } from '../runs/context.ts';
import type { Runtime } from '../runs/index.ts';
import { prompt } from '../runs/prompts.ts';
import { askAgentTool } from './delegation.ts';

/** Tools for agents that manage the fleet, or hand work to other agents. */
export const manageExtension = (runtime: Runtime): Extension => ({
  section({ agent }) {
    const others = agent.ask_agents.flatMap((name) => runtime.vault.fleet.find('agent', name) ?? []);
    return others.length > 0
      ? prompt('delegation', {
          agents: others.map(({ name, description = '' }) => `- ${name}: ${description}`).join('\n'),
        })
      : undefined;
  },
  tools: async (context) => [
    ...(context.agent.manage_fleet ? (await import('./fleet-tools.ts')).fleetTools(runtime, context) : []),
    ...(context.agent.ask_agents.length > 0 ? [askAgentTool(runtime, context)] : []),
  ],
});
