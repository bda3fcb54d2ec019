import * as z from 'zod';
import type { Engine } from '../../engine/engine.ts';
import { explain, Fault } from '../../platform/errors.ts';
import { heartbeatRequest, taskRequest } from '../../runs/request.ts';
import { toInstant } from '../../vault/fields.ts';
import { lookUp } from '../../vault/names.ts';
import { RUN_STATUSES } from '../../vault/schemas/run.ts';
import { procedure } from '../procedure.ts';
import { freshFleet, freshHistory } from './fresh.ts';

const MAX_PROMPT_CHARS = 2_000_000;
const run = { run_id: z.string().min(1) };

function instantOf(text: string | undefined): number | undefined {
  try {
    return text === undefined ? undefined : toInstant(text);
  } catch (error) {
    throw new Fault('usage', `The time ${explain(error)}`);
  }
}

/** An active run can be named by the start of its id, by its task or by its agent. */
function activeId({ runner }: Engine, name: string): string | undefined {
  const matches = runner
    .active()
    .filter(({ run_id, task, agent }) => run_id.startsWith(name) || task === name || agent === name);
  if (matches.length > 1)
    throw new Fault(
      'usage',
      `"${name}" fits several runs: ${matches.map(({ run_id }) => run_id.slice(0, 8)).join(', ')}.`,
    );
  return matches[0]?.run_id;
}

export const runProcedures = {
  'tasks.run': procedure('Queues a task now, also a disabled one', { task: z.string() }, async (engine, { task }) => ({
    run_id: await engine.startRun({ ...taskRequest(freshFleet(engine).get('task', task)), trigger: 'manual' }),
  })),

  'agents.ask': procedure(
    "Queues one prompt for an agent. With no prompt, its heartbeat's",
    { agent: z.string(), prompt: z.string().trim().min(1).max(MAX_PROMPT_CHARS).optional() },
    async (engine, { agent, prompt }) => {
      const { name, heartbeat } = freshFleet(engine).get('agent', agent);
      if (!prompt && !heartbeat?.prompt) throw new Fault('usage', `${name} has no heartbeat to run. Give it a prompt.`);
      return {
        run_id: await engine.startRun({
          ...(prompt ? { agent: name, source: 'manual', prompt } : heartbeatRequest(name)),
          trigger: 'manual',
        }),
      };
    },
  ),

  'runs.wait': procedure(
    'Answers with the log once the run is over',
    run,
    ({ runner, history }, { run_id }) => runner.finished(run_id) ?? history.get(run_id),
  ),

  'runs.get': procedure(
    "A run's log, so far if it is running. It takes the start of an id, or a task for its latest run",
    run,
    async (engine, { run_id }) => {
      const live = engine.runner.live(activeId(engine, run_id) ?? '');
      if (live) return live;
      await freshHistory(engine);
      return engine.history.get(run_id);
    },
  ),

  'runs.stop': procedure('Stops a queued or running run, and answers with its log', run, (engine, { run_id }) =>
    engine.runner.stop(activeId(engine, run_id) ?? run_id),
  ),

  'runs.list': procedure(
    'Past runs, newest first',
    {
      agent: z.string().optional(),
      task: z.string().optional(),
      status: z.enum(RUN_STATUSES).optional(),
      search: z.string().max(1000).optional(),
      since: z.string().optional(),
      until: z.string().optional(),
      limit: z.int().min(1).max(100_000).default(50),
      offset: z.int().min(0).default(0),
    },
    async (engine, { since, until, ...filter }) => {
      await freshHistory(engine);
      // As the logs spell it. One that is gone still has its runs.
      const spelt = (kind: 'agent' | 'task', name = filter[kind]) =>
        name && (lookUp<{ name: string }>(engine.vault.fleet.entries[kind], name)?.name ?? name);
      const names = { agent: spelt('agent'), task: spelt('task') };
      return engine.history.list({ ...filter, ...names, since: instantOf(since), until: instantOf(until) });
    },
  ),

  reindex: procedure('Reads every run log that has changed again', {}, ({ history }) => history.rebuild()),
};
