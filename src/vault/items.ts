import { posix } from 'node:path';
import type * as z from 'zod';
import { iso } from '../platform/time.ts';
import { toInstant } from './fields.ts';
import { MEMBERS, type Kind } from './layout.ts';
import type { Problem } from './problem.ts';
import { agentSchema, heartbeatSchema, permissionsSchema, type Agent, type Heartbeat } from './schemas/agent.ts';
import { channelSchema, type Channel } from './schemas/channel.ts';
import { mcpServerSchema, type McpServerEntry } from './schemas/mcp-server.ts';
import type { Settings } from './schemas/settings.ts';
import { skillSchema, type Skill } from './schemas/skill.ts';
import { taskSchema, type Task } from './schemas/task.ts';
import { emptied, hasKeys, Reading, type Source } from './source.ts';

export interface Items {
  agent: Agent;
  skill: Skill;
  task: Task;
  channel: Channel;
  mcp: McpServerEntry;
}

/** The files of one item, by member name. */
export type Unit = { main: Source } & Partial<Record<string, Source>>;

/** An item as read from its own files, before it is checked against the others. */
export interface Entry<Item> {
  /** Known even when the item is broken, so that nothing else takes its place. */
  name: string;
  unit: Unit;
  item?: Item;
  problems: Problem[];
  /** Problems that do not stop the item itself. */
  asides?: Problem[];
  at(key: string): { file: string; line?: number };
  has(key: string): boolean;
}

function stem({ file }: Source): string {
  const { dir, name } = posix.parse(file);
  return (/^(agent|skill)$/i.test(name) ? posix.basename(dir) : name).normalize();
}

function entry<Item>(unit: Unit, reading: Reading<z.ZodObject>, nameKey: string, item: Item | undefined): Entry<Item> {
  const written =
    reading.raw[nameKey] ??
    new RegExp(`^${nameKey}: *["']?([^"'\\r\\n#]+)`, 'm').exec(unit.main.problem ? unit.main.text : '')?.[1];
  const name = typeof written === 'string' ? written.trim().normalize() : stem(unit.main);
  return { name, unit, item, problems: reading.problems, at: (key) => reading.at(key), has: (key) => reading.has(key) };
}

/** Keys that stand outside the fences would be read as prose, and the defaults would apply instead. */
function strayKeys(source: Source | undefined, keys: RegExp): Problem[] {
  const stray = source && keys.exec(source.body);
  if (!stray) return [];
  const line = source.text.split(/\r\n?|\n/).findLastIndex((text) => text.includes(stray[0])) + 1;
  return [
    {
      severity: 'error',
      file: source.file,
      line,
      message: `"${stray[0].trim()}" is outside the frontmatter. Put it between two lines of --- at the top.`,
    },
  ];
}

function readAgent(unit: Unit): Entry<Agent> {
  const { main, misnamed } = unit;
  const [config, rulesFile, beat] = [unit['config.md'], unit['permissions.json'], unit['HEARTBEAT.md']];
  const reading = new Reading(agentSchema, config ? [config, main] : [main], {
    aliases: {
      disallowed_tools: 'blocked_tools',
      disallowedTools: 'blocked_tools',
      deny: 'blocked_tools',
      backend: 'adapter',
      mode: 'permission_mode',
    },
    ignored: ['memory_max_entries', 'forward_subagent_text'],
  });
  const rules = rulesFile && new Reading(permissionsSchema, [rulesFile], { closed: true, ignored: ['$schema'] });
  const heartbeat = beat && readHeartbeat(beat);
  const notes = [unit['SKILLS.md'], unit['CONTEXT.md']];
  reading.problems.push(
    ...(rules?.problems ?? []),
    ...emptied(config),
    ...strayKeys(config, /^\W*(permission_mode|approval_required|blocked_tools|adapter|max_budget_usd)\s*[:=]/m),
    ...notes.flatMap((note) => note?.problem ?? []),
  );
  if (misnamed)
    reading.problems.push({
      severity: 'error',
      file: misnamed.file,
      message: 'This file is not read. Rules go in permissions.json, and keys in config.md.',
    });
  const { value } = reading;
  if (value?.fallback_adapter && value.fallback_adapter === value.adapter)
    reading.error('fallback_adapter', 'fallback_adapter is the same as adapter. Name the other CLI.');

  const { allow = [], ask = [], deny = [] } = rules?.value ?? {};
  const superseded = rulesFile && (!/\/agent\.md$/i.test(main.file) || allow.length + ask.length + deny.length > 0);
  const agent = value && {
    ...value,
    file: main.file,
    prompt: main.body,
    skills_note: notes[0]?.body ?? '',
    context: notes[1]?.body ?? '',
    permissions: {
      allow: superseded ? allow : value.allowed_tools,
      ask: [...new Set([...ask, ...value.approval_required])],
      deny: [...new Set([...deny, ...value.blocked_tools])],
    },
    heartbeat: heartbeat?.value,
  };
  const read = entry(unit, reading, 'name', agent);
  // A broken heartbeat stops only the heartbeat.
  return {
    ...read,
    at: (key) => (heartbeat && key.startsWith('heartbeat.') ? heartbeat.reading.at(key.slice(10)) : read.at(key)),
    asides: heartbeat?.reading.problems,
  };
}

function readHeartbeat(source: Source): { value?: Heartbeat; reading: Reading<typeof heartbeatSchema> } {
  const reading = new Reading(heartbeatSchema, [source]);
  const { value } = reading;
  reading.problems.push(...(hasKeys(source) ? [] : strayKeys(source, /^(enabled|schedule):/m)));
  if (value?.enabled && !value.schedule)
    reading.error('enabled', 'The heartbeat is enabled but has no schedule. Add one, such as "every 30m".');
  return {
    reading,
    value: value && reading.problems.length === 0 ? { ...value, file: source.file, prompt: source.body } : undefined,
  };
}

function readSkill(unit: Unit): Entry<Skill> {
  const { main } = unit;
  const reading = new Reading(skillSchema, [main]);
  const files = MEMBERS.skill.flatMap((member) => unit[member] ?? []);
  reading.problems.push(...files.flatMap((file) => file.problem ?? []));
  const { value } = reading;
  return entry(
    unit,
    reading,
    'name',
    value && {
      ...value,
      name: value.name ?? stem(main),
      file: main.file,
      body: main.body,
      companions: files.map((file) => file.body),
    },
  );
}

function readTask(unit: Unit, settings: Settings): Entry<Task> {
  const { main } = unit;
  const reading = new Reading(taskSchema, [main], { aliases: { cron: 'schedule' }, ignored: ['next_run'] });
  const { value } = reading;
  if (value?.type === 'recurring' && !value.schedule)
    reading.error('type', 'A recurring task needs a schedule. Add one, such as "daily at 9am".');
  if (value?.type === 'once' && !value.run_at)
    reading.error('type', 'A once task needs run_at. Add one, such as 2027-03-01 07:30.');
  if (!reading.has('type') && (value?.schedule ?? value?.run_at)) {
    reading.error(
      value.schedule ? 'schedule' : 'run_at',
      `type is missing. Add "type: ${value.schedule ? 'recurring' : 'once'}".`,
    );
  }
  const task =
    value &&
    Object.assign(value, {
      run_at: value.run_at && iso(toInstant(value.run_at, value.timezone)),
      catch_up: value.catch_up ?? settings.catch_up,
      file: main.file,
      prompt: main.body,
    });
  return entry(unit, reading, 'task_id', task);
}

function readChannel(unit: Unit): Entry<Channel> {
  const { main } = unit;
  const reading = new Reading(channelSchema, [main], { aliases: { agent: 'default_agent' } });
  return entry(unit, reading, 'name', reading.value && { ...reading.value, file: main.file, note: main.body });
}

function readMcpServer(unit: Unit): Entry<McpServerEntry> {
  const { main } = unit;
  const reading = new Reading(mcpServerSchema, [main], { aliases: { type: 'transport' } });
  const { value } = reading;
  const needed = value?.transport === 'stdio' ? 'command' : 'url';
  if (value && !value[needed])
    reading.error('transport', `${needed} is missing. A server over ${value.transport} needs one.`);
  return entry(
    unit,
    reading,
    'name',
    value && { ...value, description: value.description ?? main.body, file: main.file },
  );
}

export const READERS: { [K in Kind]: (unit: Unit, settings: Settings) => Entry<Items[K]> } = {
  agent: readAgent,
  skill: readSkill,
  task: readTask,
  channel: readChannel,
  mcp: readMcpServer,
};
