import { createHash } from 'node:crypto';
import type { Chat } from '../chat/index.ts';
import type { Target } from '../chat/types.ts';
import { Fault } from '../platform/errors.ts';
import { clipped } from '../platform/text.ts';
import type { Runtime } from '../runs/index.ts';
import type { Fleet } from '../vault/fleet.ts';
import { didYouMean } from '../vault/problem.ts';
import type { Channel } from '../vault/schemas/channel.ts';
import type { Task } from '../vault/schemas/task.ts';
import { agentsOf } from './access.ts';
import type { Button } from './adapter.ts';
import { COMMANDS } from './command-list.ts';
import { literal } from './format/compose.ts';

export interface Reply {
  markdown: string;
  buttons?: Button[];
}

/** What Slack and Discord take in one message. */
const MAX_BUTTONS = 25;

/** A name can be longer than a button's value may be. */
const valueOf = (kind: string, name: string) => `${kind}:${createHash('sha1').update(name).digest('hex').slice(0, 16)}`;

const buttonsFor = (kind: string, names: string[], current?: string): Button[] =>
  names
    .slice(0, MAX_BUTTONS)
    .map((name) => ({ label: clipped(name === current ? `✓ ${name}` : name, 60), value: valueOf(kind, name) }));

function tasksOf(fleet: Fleet, channel: Channel): Task[] {
  const agents = agentsOf(fleet, channel).map(({ name }) => name);
  return fleet.all('task').filter(({ agent }) => agents.includes(agent));
}

/** What the user would have typed in place of pressing a button of `/agents` or `/run`. */
export function typedFor(fleet: Fleet, channel: Channel, value: string): string | undefined {
  const agent = agentsOf(fleet, channel).find(({ name }) => valueOf('agent', name) === value);
  const task = tasksOf(fleet, channel).find(({ task_id }) => valueOf('task', task_id) === value);
  return agent ? `@${agent.name}` : task && `/run ${task.task_id}`;
}

export function agentMenu(fleet: Fleet, channel: Channel, current: string): Reply {
  const agents = agentsOf(fleet, channel);
  const lines = agents.map(
    ({ name, description }) => `- **${literal(name)}**${description ? `: ${literal(clipped(description, 100))}` : ''}`,
  );
  const names = agents.map(({ name }) => name);
  return {
    markdown: `${lines.join('\n')}\n\nChoose one, or start a message with @ and its name.`,
    buttons: buttonsFor('agent', names, current),
  };
}

export function taskMenu(fleet: Fleet, channel: Channel): Reply {
  const names = tasksOf(fleet, channel).map(({ task_id }) => task_id);
  if (names.length === 0) return { markdown: 'The agents of this channel have no tasks.' };
  const more = names.length > MAX_BUTTONS ? ' For one that is not here, send `/run` and its name.' : '';
  return { markdown: `Which task?${more}`, buttons: buttonsFor('task', names) };
}

/** A task of an agent that the channel does not expose is as unknown as one that does not exist. */
export function taskNamed(fleet: Fleet, channel: Channel, name: string): Task {
  const tasks = tasksOf(fleet, channel);
  const task = fleet.find('task', name);
  if (task && tasks.some(({ task_id }) => task_id === task.task_id)) return task;
  const names = tasks.map(({ task_id }) => task_id);
  throw new Fault('not_found', `There is no task "${name}" here.${didYouMean(name, names)}`);
}

export function help({ type }: Channel): Reply {
  const lines = Object.entries(COMMANDS).map(
    ([name, about]) => `- \`${type === 'slack' ? '!' : '/'}${name}\` ${about}`,
  );
  return { markdown: `Write to me, or start with @ and an agent's name to switch to it.\n\n${lines.join('\n')}` };
}

/** It names only the agents that the channel exposes. */
export function status(core: Runtime, chat: Chat, channel: Channel, target: Target, waiting: number): Reply {
  const agents = agentsOf(core.vault.fleet, channel);
  const isExposed = ({ agent }: { agent: string }) => agents.some(({ name }) => name === agent);
  const { activity, stats } = chat.get(target);
  const cost = stats.costUsd === undefined ? '' : `, ${stats.estimated ? 'about ' : ''}$${stats.costUsd.toFixed(2)}`;
  const runs = core.runner.active().filter(isExposed);
  const asking = core.approvals.list().filter(isExposed).length;
  const lines = [
    `Turns here: ${stats.turns}${cost}`,
    waiting > 0 && `Messages to answer: ${waiting}`,
    ...runs.map(({ task, source, agent, state }) => `${task ?? source} (${agent}) is ${state}`),
    runs.length === 0 && 'No task is running',
    asking > 0 && `Waiting for approval: ${asking}`,
    core.pauses.on('all') && 'Schedules are paused',
    ...core.budgets
      .list(agents.filter(({ name }) => name === target.agent))
      .map(({ period, spent_usd, limit_usd }) => `$${spent_usd.toFixed(2)} of the ${period} $${limit_usd} is spent`),
  ];
  const list = lines.flatMap((line) => (line ? `- ${literal(line)}` : [])).join('\n');
  return { markdown: `**${literal(target.agent)}** is ${activity === 'idle' ? 'idle' : 'working'}.\n\n${list}` };
}
