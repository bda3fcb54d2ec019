import { basename } from 'node:path';
import * as z from 'zod';
import type { Engine } from '../../engine/engine.ts';
import { explain, Fault } from '../../platform/errors.ts';
import { machineName } from '../../platform/machine.ts';
import { VERSION } from '../../platform/package.ts';
import { DAY, iso, localDay } from '../../platform/time.ts';
import { claimHost, standbyReason } from '../../schedule/index.ts';
import { listModels } from '../../sdk/index.ts';
import { backendOf } from '../../vault/advice.ts';
import { timeZone } from '../../vault/fields.ts';
import { lookUp } from '../../vault/names.ts';
import { didYouMean } from '../../vault/problem.ts';
import { nextOccurrence, schedule } from '../../vault/schedule.ts';
import { ADAPTERS } from '../../vault/schemas/shared.ts';
import { procedure } from '../procedure.ts';
import { freshHistory } from './fresh.ts';

/** Runs, tokens and dollars for each of the last days, oldest first. Chat counts too. */
function dailyTotals({ history, budgets, now }: Engine, count: number) {
  const today = localDay(now());
  const days = Array.from({ length: count }, (_, at) => iso(Date.parse(today) - (count - 1 - at) * DAY).slice(0, 10));
  const [from = today] = days;
  const [runs, spent] = [history.days(from), budgets.ledger.between(from, today)];
  return days.map((day) => {
    const rows = runs.filter((row) => row.day === day);
    const sum = (key: 'runs' | 'tokens' | 'usd', statuses?: RegExp) =>
      rows.reduce((total, row) => total + (statuses?.test(row.status) === false ? 0 : row[key]), 0);
    const { tokens = 0, usd = 0 } = spent.get(day)?.get('') ?? {};
    const failed = sum('runs', /failure|timeout|stopped|interrupted/);
    return {
      day,
      runs: sum('runs'),
      succeeded: sum('runs', /success/),
      failed,
      tokens: tokens + sum('tokens'),
      cost_usd: Number((usd + sum('usd')).toFixed(6)),
    };
  });
}

async function overview(engine: Engine) {
  const { vault, scheduler, history } = engine;
  await freshHistory(engine);
  const upcoming = [...scheduler.nextRuns()]
    .flatMap(([job, at]) => (at ? [{ job, at }] : []))
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return {
    vault: vault.root,
    serving: engine.serving,
    standby: standbyReason(engine) ?? null,
    indexing: !history.ready,
    active: engine.runner.active(),
    approvals: engine.approvals.list(),
    pauses: engine.pauses.list(),
    budgets: engine.budgets.list(vault.fleet.all('agent')),
    upcoming: upcoming.slice(0, 10),
    skips: scheduler.store.skips(undefined, 10),
    notices: engine.notices.since(engine.now() - 2 * DAY),
    errors: vault.fleet.errors.length,
    recent: history.list({ limit: 10 }),
    days: dailyTotals(engine, 14),
  };
}

/** The scope that a person means by a name. */
function scopeOf({ vault, scheduler, pauses }: Engine, target = 'all'): string {
  const agents = [...vault.fleet.entries.agent.keys()].map((name) => `agent:${name}`);
  const known = new Set([
    'all',
    ...scheduler.jobs.keys(),
    ...agents,
    'backend:claude',
    'backend:codex',
    ...pauses.list().map((pause) => pause.scope),
  ]);
  const scopes = new Map([...known].map((scope) => [scope, scope]));
  const scope = ['', 'task:', 'agent:', 'backend:'].map((prefix) => lookUp(scopes, prefix + target)).find(Boolean);
  if (scope) return scope;
  throw new Fault(
    'not_found',
    `There is no task, agent or backend "${target}".${didYouMean(
      target,
      [...known].map((name) => name.replace(/^\w+:/, '')),
    )}`,
  );
}

const target = { target: z.string().optional() };

export const engineProcedures = {
  ping: procedure('Says that the engine is there', {}, () => ({ version: VERSION })),

  overview: procedure('What is running, waiting, paused, due and spent', {}, overview),

  counts: procedure('How many agents, tasks and active runs there are', {}, ({ vault, runner, pauses }) => {
    const { fleet } = vault;
    return {
      vault: basename(vault.root),
      agents: fleet.all('agent').length,
      tasks: fleet.all('task').length,
      active: runner.active().length,
      paused: pauses.list().some(({ scope }) => scope === 'all'),
    };
  }),

  'runs.active': procedure(
    'Runs that are queued, running or waiting, each with its time limit in seconds',
    {},
    ({ runner, vault }) => {
      const { agent: agents, task: tasks } = vault.fleet.entries;
      return runner.active().map((run) => ({
        ...run,
        timeout: tasks.get(run.task ?? '')?.item?.timeout ?? agents.get(run.agent)?.item?.timeout,
      }));
    },
  ),

  'usage.days': procedure(
    'Runs, tokens and dollars by day',
    { days: z.int().min(1).max(3660).default(14) },
    async (engine, { days }) => {
      await freshHistory(engine);
      return dailyTotals(engine, days);
    },
  ),

  'skips.list': procedure(
    'Occurrences that did not run, and why',
    { job: z.string().optional(), limit: z.int().min(1).default(50) },
    ({ scheduler }, { job, limit }) => scheduler.store.skips(job, limit),
  ),

  pause: procedure(
    'Holds everything that starts by itself, or that of one task, agent, heartbeat or backend',
    target,
    (engine, input) => {
      const scope = scopeOf(engine, input.target);
      return { scope, changed: engine.pauses.pause(scope, `Paused${scope === 'all' ? '' : ` (${scope})`}.`) };
    },
  ),

  resume: procedure('Lifts a pause', target, (engine, input) => {
    const scope = scopeOf(engine, input.target);
    return { scope, changed: engine.pauses.resume(scope), remaining: engine.pauses.list() };
  }),

  host: procedure(
    'Which machine fires schedules. `claim` makes it this one',
    { claim: z.boolean().optional() },
    (engine, { claim }) => {
      if (claim) claimHost(engine);
      return { host: engine.vault.fleet.host ?? null, machine: machineName(engine.env) };
    },
  ),

  'schedule.next': procedure(
    'When `task:ID` or `heartbeat:AGENT` will next start by the clock, or null if it will not',
    { job: z.string() },
    ({ scheduler }, { job }) => scheduler.nextRuns().get(job) ?? null,
  ),

  'schedule.preview': procedure(
    'The next times of a schedule',
    { schedule: z.string(), timezone: z.string().optional(), count: z.int().min(1).max(100).default(3) },
    (engine, input) => {
      try {
        const [line, zone] = [schedule.read(input.schedule), input.timezone && timeZone.read(input.timezone)];
        const times = [];
        for (
          let at: number | undefined = engine.now();
          times.length < input.count && (at = nextOccurrence(line, at, zone));
        )
          times.push(iso(at));
        return times;
      } catch (error) {
        throw new Fault('invalid', `The schedule ${explain(error)}`);
      }
    },
  ),

  'models.list': procedure('The models that a CLI offers', { adapter: z.enum(ADAPTERS) }, ({ turns }, { adapter }) =>
    listModels(backendOf(adapter), turns.cliOptions(adapter)),
  ),

  doctor: procedure('CLIs, logins and sandboxes, each with its fix', {}, async (engine) =>
    (await import('../../engine/doctor.ts')).doctor(engine.env, engine),
  ),
};
