import { Fault } from '../platform/errors.ts';
import type { Runtime } from '../runs/index.ts';
import type { Job } from '../schedule/index.ts';
import type { Fleet } from '../vault/fleet.ts';
import type { Problem } from '../vault/problem.ts';
import type { Agent } from '../vault/schemas/agent.ts';
import { unreflected } from './briefing.ts';
import { memoryExtension } from './extension.ts';
import { REFLECTION } from './fact.ts';
import { findLeftovers } from './leftovers.ts';
import { Memories, reflectionJob } from './memories.ts';
import { Proposals } from './proposals.ts';
import type { Recall } from './recall.ts';
import { Store, Unusable } from './store.ts';
import { problemsOf, viewOf } from './view.ts';

export { MAX_FACT_CHARS, OWNER } from './fact.ts';
export { PROPOSAL_STATUSES } from './proposals.ts';
export { SECTIONS } from './sections.ts';
export { reflectionJob };

const requestFor = ({ name }: Agent) =>
  ({ agent: name, source: REFLECTION, job: reflectionJob(name), priority: 'low' }) as const;

/** Agents' memories, their reflections and the skills that they propose. */
export function createMemory(runtime: Runtime) {
  const memories = new Memories(runtime);
  const proposals = new Proposals(runtime);
  let recall: Promise<Recall> | undefined;
  const search = async (agent: Agent, query: string, limit: number) => {
    recall ??= import('./recall.ts').then(({ Recall }) => new Recall(runtime.index));
    return (await recall).search(memories.open(agent), query, limit);
  };
  runtime.turns.register(memoryExtension(memories, search));
  runtime.runner.handle(({ request }) =>
    request.source === REFLECTION
      ? async (run) => (await import('./reflection.ts')).reflect(memories, proposals, run)
      : undefined,
  );

  function nothingNew(agent: Agent): string | undefined {
    const store = new Store(runtime, agent);
    const isNew = findLeftovers(store) ?? unreflected(store, store.horizon()).length > 0;
    return isNew ? undefined : `${agent.name} has nothing new to reflect on.`;
  }

  function skipReason(agent: Agent): string | undefined {
    try {
      return nothingNew(agent);
    } catch (error) {
      if (error instanceof Unusable) return error.message;
      throw error;
    }
  }

  return {
    memories,
    proposals,
    search,
    view: (agent: Agent) => ({ ...viewOf(memories.open(agent)), problems: problemsOf(runtime, agent) }),
    history: async (agent: Agent) => (await import('./revisions.ts')).listRevisions(memories.open(agent)),

    async undo(agent: Agent, id?: string) {
      const { undoRevision } = await import('./revisions.ts');
      return memories.change(agent, (store) => undoRevision(store, id));
    },

    /** Queues a reflection, unless there is nothing to reflect on. */
    async reflect(agent: Agent, force = false): Promise<{ run_id?: string; skipped?: string }> {
      if (!agent.memory)
        throw new Fault(
          'refused',
          `${agent.name} keeps no memory. Turn it on with \`flotilla set agent ${agent.name} memory=true\`.`,
        );
      const skipped = nothingNew(agent);
      if (skipped && !(force && memories.open(agent).working.facts.length > 0)) return { skipped };
      return { run_id: await runtime.startRun({ ...requestFor(agent), trigger: 'manual' }) };
    },

    /** A night that the engine slept through is made up for, since a laptop is rarely awake at three. */
    jobs: (fleet: Fleet): Job[] =>
      fleet
        .all('agent')
        .filter((agent) => agent.memory && agent.reflection_enabled)
        .map((agent) => ({
          request: requestFor(agent),
          enabled: agent.enabled,
          schedule: agent.reflection_schedule,
          catch_up: true,
          skipReason: () => skipReason(agent),
        })),

    problems(): Problem[] {
      const remembering = runtime.vault.fleet.all('agent').filter((agent) => agent.memory);
      const problems = remembering.flatMap((agent) => problemsOf(runtime, agent));
      proposals.list(({ problem }) => problems.push({ ...problem, severity: 'warning' }));
      return problems;
    },
  };
}
