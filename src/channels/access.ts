import type { Fleet } from '../vault/fleet.ts';
import type { Agent } from '../vault/schemas/agent.ts';
import type { Channel } from '../vault/schemas/channel.ts';
import type { Incoming } from './adapter.ts';

export const admits = ({ allowed_users }: Channel, user: string): boolean =>
  allowed_users.some((allowed) => allowed.toUpperCase() === user.toUpperCase());

/** The agents that can be reached through a channel. */
export const agentsOf = (fleet: Fleet, { default_agent, allowed_agents }: Channel): Agent[] =>
  fleet
    .all('agent')
    .filter(({ enabled }) => enabled)
    .filter(({ name }) => allowed_agents.length === 0 || name === default_agent || allowed_agents.includes(name));

/** What has one history for each agent, and one turn at a time. */
export const laneOf = ({ per_user_sessions }: Channel, { conversation, direct, user }: Incoming): string =>
  per_user_sessions && !direct && !conversation.includes(':user:') ? `${conversation}:user:${user}` : conversation;

/** `@name`, `name:` or `use name` at the start. The last must be the whole message, or end in a colon. */
export function switchIn(text: string, agents: Agent[]): { agent: Agent; rest: string } | undefined {
  for (const agent of agents.toSorted((a, b) => b.name.length - a.name.length)) {
    const name = RegExp.escape(agent.name);
    const prefix = new RegExp(`^(?:@${name}[:,.]?|${name}:|use ${name}(?::|\\.?$))(?:\\s+|$)`, 'i');
    const normal = text.normalize();
    if (prefix.test(normal)) return { agent, rest: normal.replace(prefix, '') };
  }
  return undefined;
}
