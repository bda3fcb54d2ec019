import { isDeepStrictEqual } from 'node:util';
import { chooseCaps } from '../runs/choices.ts';
import { modeOf } from '../runs/permissions.ts';
import type { PermissionMode } from '../sdk/index.ts';
import type { ItemChange, Plan } from '../vault/changes.ts';
import type { Fleet } from '../vault/fleet.ts';
import type { Agent } from '../vault/schemas/agent.ts';
import type { Channel } from '../vault/schemas/channel.ts';
import type { Task } from '../vault/schemas/task.ts';

const MODE_RANK: Record<PermissionMode, number> = {
  plan: 0,
  dontAsk: 1,
  default: 2,
  acceptEdits: 3,
  auto: 4,
  bypassPermissions: 5,
};

const added = (before: string[], after: string[]) => after.filter((item) => !before.includes(item));
const when = (condition: unknown, text: string) => (condition ? [text] : []);
const listed = (items: string[], text: string) => when(items.length, `${text} ${items.join(', ')}`);

/** What `after` may do that `before` may not. */
function powersGained(before: Agent, after: Agent): string[] {
  const [was, is] = [modeOf(before), modeOf(after)];
  const walls = (agent: Agent) => [...agent.permissions.deny, ...agent.permissions.ask];
  const keepers = (agent: Agent) => agent.wiki_references.map((wiki) => wiki.agent);
  return [
    // `dontAsk` lets granted MCP tools run unasked, which no other walled mode does.
    ...when(
      MODE_RANK[is] > MODE_RANK[was] || (is === 'dontAsk' && was !== is && after.mcp_servers.length > 0),
      `runs in ${is} mode`,
    ),
    ...listed(added(before.permissions.allow, after.permissions.allow), 'is allowed'),
    ...listed(
      [...new Set([...added(after.permissions.deny, before.permissions.deny), ...added(walls(after), walls(before))])],
      'is not held by',
    ),
    ...listed(added(before.writable_paths, after.writable_paths), 'can write'),
    ...listed(added(before.mcp_servers, after.mcp_servers), 'has the MCP server'),
    ...listed(added(before.ask_agents, after.ask_agents), 'can hand work to'),
    ...listed(added(keepers(before), keepers(after)), 'can add to the wiki of'),
    ...when(after.learnings && !before.learnings, "reads the user's learnings"),
    ...when(after.network && !before.network, 'has the network'),
    ...when(after.manage_fleet && !before.manage_fleet, 'manages the fleet'),
    ...when(after.cwd !== before.cwd, `works in ${after.cwd ?? 'the vault'}`),
    ...when(after.worker !== before.worker, `works on ${after.worker ? `a ${after.worker} worker` : 'this machine'}`),
    ...when(!isDeepStrictEqual(before.env, after.env), 'has other environment variables'),
    ...when(after.wiki_keeper && !isDeepStrictEqual(before.wiki_keeper, after.wiki_keeper), 'keeps a wiki'),
  ];
}

/** A cap of 0, or none, is the highest. */
const raised = (name: string, before?: number, after?: number) => {
  const height = (cap = 0) => (cap > 0 ? cap : Infinity);
  return when(height(after) > height(before), `raises ${name}`);
};

function capsRaised(
  { before, after }: Plan,
  was: { agent: Agent; task?: Task },
  is: { agent: Agent; task?: Task },
): string[] {
  const [old, now] = [chooseCaps(was, before.settings), chooseCaps(is, after.settings)];
  return [
    ...raised('max_budget_usd', old.usd, now.usd),
    ...raised('max_turns', old.turns, now.turns),
    ...raised('max_tokens', old.tokens, now.tokens),
  ];
}

/** Telling a stronger agent what to do is a way to borrow its powers. */
export function directs(manager: Agent, target: Agent | undefined): string[] {
  const beyond = target && target.name !== manager.name ? powersGained(manager, target) : [];
  return target ? when(beyond.length, `instructs ${target.name}, which ${beyond.join(' and ')}`) : [];
}

/**
 * Why a change that `manager` wants needs its owner's word: it widens permissions, adds a command, raises a budget or
 * starts spending on a schedule. Empty if it does none of these.
 */
export function reasonsToAsk(plan: Plan, { kind, name }: Pick<ItemChange, 'kind' | 'name'>, manager: Agent): string[] {
  const { before, after } = plan;
  if (kind === 'agent') return agentReasons(plan, before.find(kind, name), after.get(kind, name), manager);
  if (kind === 'task') return taskReasons(plan, before.find(kind, name), after.get(kind, name), manager);
  if (kind === 'channel') return channelReasons(before.find(kind, name), after.get(kind, name));
  if (kind === 'skill') return usersOf(after, after.get(kind, name).name).flatMap((agent) => directs(manager, agent));
  return ['changes an MCP server'];
}

const usersOf = (fleet: Fleet, skill: string) =>
  [...fleet.entries.agent.values()].flatMap(({ item }) => (item?.skills.includes(skill) ? [item] : []));

/** A single run counts too, since each could schedule the next. */
function triggersOf(task: Task | undefined): string {
  if (!task?.enabled) return '';
  const clock = { recurring: task.schedule, once: task.run_at, immediate: '' }[task.type];
  return [clock, task.on_change.join(), task.after].filter(Boolean).join(', ');
}

function agentReasons(plan: Plan, existing: Agent | undefined, is: Agent, manager: Agent): string[] {
  // A new agent is measured against its maker, so that it cannot be a way around the maker's own limits.
  const was = existing ?? { ...manager, manage_fleet: false, heartbeat: undefined };
  const beat = (agent: Agent) => (agent.enabled && agent.heartbeat?.enabled ? agent.heartbeat.schedule : undefined);
  const reflects = (agent: Agent) => agent.enabled && agent.reflection_enabled && agent.reflection_schedule;
  const adapters = (agent: Agent) => [agent.adapter, agent.fallback_adapter ?? agent.adapter];
  const woken = plan.after.all('task').filter((task) => task.agent === is.name && triggersOf(task));
  return [
    ...powersGained(was, is).map((power) => `${is.name} then ${power}`),
    ...capsRaised(plan, { agent: was }, { agent: is }),
    ...raised('daily_budget_usd', was.daily_budget_usd, is.daily_budget_usd),
    ...raised('monthly_budget_usd', was.monthly_budget_usd, is.monthly_budget_usd),
    ...when(was.auth === 'subscription' && is.auth !== was.auth, 'lets an API key pay'),
    ...when(
      existing && added(adapters(was), adapters(is)).length > 0 && is.permissions.allow.length > 0,
      'moves its allow rules to another sandbox',
    ),
    ...when(
      is.heartbeat?.gate_command && is.heartbeat.gate_command !== was.heartbeat?.gate_command,
      'adds a command that runs with no sandbox',
    ),
    ...listed(is.enabled && !was.enabled ? woken.map((task) => task.task_id) : [], 'runs its tasks unattended:'),
    ...when(reflects(is) && reflects(is) !== (existing && reflects(existing)), `reflects unattended: ${reflects(is)}`),
    ...when(beat(is) && beat(is) !== beat(was), `runs it unattended: ${beat(is)}`),
    ...when(
      is.heartbeat?.channel_target !== was.heartbeat?.channel_target && is.heartbeat?.channel_target,
      'sends results to another chat',
    ),
    ...(existing ? directs(manager, is) : []),
  ];
}

function taskReasons(plan: Plan, was: Task | undefined, is: Task, manager: Agent): string[] {
  const agent = plan.after.entry('agent', is.agent).item;
  if (!agent) return ['gives work to an agent whose limits cannot be read'];
  return [
    ...capsRaised(plan, { agent, task: was }, { agent, task: is }),
    ...when(
      is.gate_command && (is.gate_command !== was?.gate_command || is.agent !== was.agent),
      'adds a command that runs with no sandbox',
    ),
    ...when(triggersOf(is) && triggersOf(is) !== triggersOf(was), `runs it unattended: ${triggersOf(is)}`),
    ...when(is.worker !== was?.worker, 'moves it to another machine'),
    ...when(is.channel_target && is.channel_target !== was?.channel_target, 'sends results to another chat'),
    ...directs(manager, agent),
  ];
}

function channelReasons(was: Channel | undefined, is: Channel): string[] {
  if (!was) return ['opens a channel'];
  const anyAgent = (channel: Channel) => channel.allowed_agents.length === 0;
  return [
    ...listed(added(was.allowed_users, is.allowed_users), 'admits'),
    ...listed(added([was.default_agent, ...was.allowed_agents], [is.default_agent, ...is.allowed_agents]), 'exposes'),
    ...when(anyAgent(is) && !anyAgent(was), 'exposes every agent'),
    ...when(is.enabled && !was.enabled, 'opens a channel'),
    ...when(is.channel_context !== was.channel_context, "instructs the channel's agents"),
    ...when(
      is.credential_ref !== was.credential_ref ||
        is.type !== was.type ||
        !isDeepStrictEqual(is.transport, was.transport),
      'changes where it connects',
    ),
  ];
}
