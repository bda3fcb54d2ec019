import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Engine } from '../../engine/engine.ts';
import { Fault } from '../../platform/errors.ts';
import { MACHINE_KEYS, machineSettings, saveMachineSettings } from '../../platform/machine.ts';
import { iso } from '../../platform/time.ts';
import { applyPlan, planChange, planSettings, removeItem, SCHEMAS, versionOf } from '../../vault/changes.ts';
import { KINDS } from '../../vault/layout.ts';
import { describeKeys } from '../../vault/reference.ts';
import { heartbeatSchema, wikiKeeperSchema } from '../../vault/schemas/agent.ts';
import { settingsSchema } from '../../vault/schemas/settings.ts';
import { procedure } from '../procedure.ts';
import { freshFleet, freshHistory } from './fresh.ts';

const item = { kind: z.enum(KINDS), name: z.string().trim().min(1).max(200) };
const fields = z.record(z.string(), z.unknown());
const DESCRIBED = { ...SCHEMAS, heartbeat: heartbeatSchema, wiki_keeper: wikiKeeperSchema };
const rules = z.array(z.string()).optional();

async function listTasks(engine: Engine) {
  const { vault, history, scheduler } = engine;
  await freshHistory(engine);
  const [next, summaries] = [scheduler.nextRuns(), history.summaries()];
  return vault.fleet.all('task').map((task) => {
    const job = `task:${task.task_id}`;
    const recorded = task.last_run ? Date.parse(task.last_run) : 0;
    const { count = 0, started = 0, status } = summaries.get(job) ?? {};
    const last = Math.max(started, recorded);
    return {
      ...task,
      version: versionOf(vault.fleet.entry('task', task.task_id).unit),
      last_run: last ? iso(last) : null,
      last_status: status ?? null,
      run_count: (task.run_count ?? 0) + (recorded && count ? history.countSince(job, recorded) : count),
      next_run: next.get(job) ?? null,
    };
  });
}

/** The version is of the values, since they come from more than one file. */
function settingsOf({ vault, env }: Engine) {
  const values = { ...vault.fleet.settings, ...machineSettings(env) };
  return { values, version: createHash('sha1').update(JSON.stringify(values)).digest('hex').slice(0, 12) };
}

export const fleetProcedures = {
  'agents.list': procedure('The agents that have no error', {}, ({ vault }) => vault.fleet.all('agent')),
  'tasks.list': procedure(
    'The same for tasks, each with `version`, `next_run`, `last_run`, `last_status` and `run_count`',
    {},
    listTasks,
  ),
  'skills.list': procedure('The same for skills', {}, ({ vault }) => vault.fleet.all('skill')),
  'channels.list': procedure('The same for channels', {}, ({ vault }) => vault.fleet.all('channel')),
  'problems.list': procedure('Every problem in the vault', {}, (engine) => {
    freshFleet(engine);
    return engine.problems();
  }),
  'problems.errors': procedure(
    "Only the errors in the fleet's own files, which is quicker",
    {},
    ({ vault }) => vault.fleet.errors,
  ),

  'item.names': procedure(
    'The names of all items of a kind, broken ones too',
    { kind: item.kind },
    ({ vault }, { kind }) => [...vault.fleet.entries[kind].keys()],
  ),

  'item.get': procedure(
    'One item, also a broken one, with its problems and its `version`',
    item,
    ({ vault }, { kind, name }) => {
      const entry = vault.fleet.entry(kind, name);
      return {
        item: entry.item,
        file: entry.unit.main.file,
        version: versionOf(entry.unit),
        problems: [...entry.problems, ...(entry.asides ?? [])],
      };
    },
  ),

  'item.save': procedure(
    'Creates or edits an item, keeping comments. `null` removes a key. With `version`, it is refused if the files have changed since',
    {
      ...item,
      create: z.boolean().optional(),
      version: z.string().optional(),
      fields: fields.optional(),
      body: z.string().optional(),
      permissions: z.strictObject({ allow: rules, ask: rules, deny: rules }).optional(),
      heartbeat: z.strictObject({ fields: fields.optional(), body: z.string().optional() }).optional(),
    },
    ({ vault }, change) => {
      applyPlan(vault, planChange(vault, change));
      const { unit } = vault.fleet.entry(change.kind, change.name);
      return { file: unit.main.file, version: versionOf(unit) };
    },
  ),

  'item.remove': procedure(
    "Moves an item to the vault's `.trash`. An agent takes its conversations and memory along, and its tasks if `with_tasks`",
    { ...item, with_tasks: z.boolean().optional() },
    async (engine, { kind, name, with_tasks }) => {
      if (kind !== 'agent') return removeItem(engine.vault, kind, name);
      const { removeAgent } = await import('../removal.ts');
      await removeAgent(engine, freshFleet(engine).entry(kind, name).name, with_tasks);
    },
  ),

  'keys.list': procedure(
    'The keys of a kind of file, each with its type, default and meaning',
    { of: z.enum([...KINDS, 'heartbeat', 'wiki_keeper']) },
    (_, { of }) => describeKeys(DESCRIBED[of]),
  ),

  search: procedure(
    'Agents, tasks, skills and runs that have all of these words',
    { query: z.string().trim().min(1).max(1000) },
    async (engine, { query }) => (await import('../lookup.ts')).search(engine, query),
  ),

  'files.read': procedure(
    'A text file of the vault, by its path or as a `[[link]]` names it',
    { target: z.string().min(1).max(1000) },
    async ({ vault }, { target }) => (await import('../lookup.ts')).readNote(vault.root, target),
  ),

  'settings.get': procedure(
    "The fleet's settings and this machine's, with their `version` and what each key means",
    {},
    (engine) => ({
      ...settingsOf(engine),
      keys: [
        ...describeKeys(settingsSchema),
        ...Object.entries(MACHINE_KEYS).map(([key, about]) => ({
          key,
          type: 'text',
          about: `${about}. This machine only`,
        })),
      ],
    }),
  ),

  'settings.set': procedure(
    'Changes settings. `null` removes a key. With `version`, it is refused if they have changed since',
    { values: fields, version: z.string().optional() },
    (engine, { values, version }) => {
      const { vault, env } = engine;
      vault.refresh();
      if (version !== undefined && version !== settingsOf(engine).version)
        throw new Fault('conflict', 'The settings have changed since you opened them. Check them, and save again.');
      const entries = Object.entries(values);
      const local = entries.filter(([key]) => Object.hasOwn(MACHINE_KEYS, key));
      const shared = entries.filter((entry) => !local.includes(entry));
      if (shared.length > 0) applyPlan(vault, planSettings(vault, Object.fromEntries(shared)));
      if (local.length > 0)
        saveMachineSettings(
          env,
          Object.fromEntries(local.map(([key, value]) => [key, typeof value === 'string' ? value : undefined])),
        );
    },
  ),
};
