import { Approvals } from './approvals.ts';
import { Budgets } from './budgets.ts';
import type { Core } from './core.ts';
import { History } from './history.ts';
import { Notices } from './notices.ts';
import { Owners } from './owners.ts';
import { Pauses } from './pauses.ts';
import { Queue } from './queue.ts';
import { recover } from './recovery.ts';
import type { RunRequest } from './request.ts';
import { Runner } from './runner.ts';
import { skillsExtension } from './skills.ts';
import { Turns } from './turns.ts';

/** The core, with everything that takes a turn from prompt to log. Features are built on this. */
export type Runtime = ReturnType<typeof createRuntime>;

export function createRuntime(core: Core) {
  const notices = new Notices(core);
  const pauses = new Pauses(core);
  const owners = new Owners(core);
  const approvals = new Approvals(core);
  const budgets = new Budgets(core, notices);
  const history = new History(core);
  const queue = new Queue(core);
  const turns = new Turns(core, { approvals, budgets, notices, owners, pauses });
  const runner = new Runner(core, { turns, history, queue, pauses });
  turns.register(skillsExtension(core.vault));
  core.db.onLoss((keptAs) => {
    // What had been paused is no longer known, and must not start spending again by itself.
    pauses.pause('all', 'Paused, since the state database was damaged. Run `flotilla resume` to go on.');
    notices.post(
      keptAs,
      `The state database was damaged, and is kept as ${keptAs}. Its pauses, queued runs and unsent messages are lost, so everything is paused. Run \`flotilla resume\`, then pause again what should not run.`,
    );
  });
  const recoverAll = () => recover(core, { owners, queue, budgets, history });

  return {
    ...core,
    ...{ notices, pauses, owners, approvals, budgets, history, queue, turns, runner },
    recover: recoverAll,

    /** Queues a run that someone asked for. A crashed run of the same job is cleared away first. */
    async startRun(request: RunRequest): Promise<string> {
      await recoverAll();
      return runner.submit(request);
    },
  };
}
