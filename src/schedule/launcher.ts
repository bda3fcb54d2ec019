import { explain } from '../platform/errors.ts';
import { redact, secretsIn } from '../platform/redact.ts';
import type { Runtime } from '../runs/index.ts';
import { scopesOf } from '../runs/pauses.ts';
import { cwdOf } from '../runs/permissions.ts';
import type { RunRequest } from '../runs/request.ts';
import { AgentError } from '../sdk/index.ts';
import { isActive } from '../vault/schedule.ts';
import { changesBetween, type FileChanges } from './file-changes.ts';
import { runGateCommand } from './gate-command.ts';
import type { GateMemory } from './gate-memory.ts';
import type { Job } from './jobs.ts';

const MAX_LISTED_FILES = 200;

/** Why a job does not start. If it is only `held`, the same occurrence could start later. */
export interface Obstacle {
  reason: string;
  held?: boolean;
}

export function listChanges(files: string[]): string {
  const more = files.length > MAX_LISTED_FILES ? [`… and ${files.length - MAX_LISTED_FILES} more`] : [];
  return `These files were added, changed or removed:\n${[...files.slice(0, MAX_LISTED_FILES), ...more].map((file) => `- ${file}`).join('\n')}`;
}

/** The checks that stand between any trigger and a run. None of them starts a CLI. */
export class Launcher {
  private readonly abort = new AbortController();

  constructor(
    private readonly runtime: Runtime,
    private readonly files: FileChanges,
    private readonly memory: GateMemory,
  ) {}

  /** What holds a job back also once it is queued. */
  notNow(job: Job | undefined): string | undefined {
    const { vault, now } = this.runtime;
    if (job && !isActive(job.active_hours, now(), job.timezone))
      return `Outside its active hours, ${job.active_hours}.`;
    const trouble = vault.whyUnwritable();
    return trouble && `Its log could not be written. ${trouble}`;
  }

  /** What can be known at once. */
  obstacle(job: Job): Obstacle | undefined {
    const { pauses, queue, turns, vault } = this.runtime;
    const { agent: name, job: key } = job.request;
    const held = (reason: string) => ({ reason, held: true });
    const pause = pauses.on(...scopesOf(name, key));
    if (pause) return held(pause.reason);
    const wait = this.notNow(job);
    if (wait) return held(wait);
    if (queue.holds(key)) return held('Its previous run had not finished.');
    const own = job.skipReason?.();
    if (own) return { reason: own };
    const agent = vault.fleet.find('agent', name);
    const refusal = agent ? turns.refusal(agent) : new Error(`Its agent ${name} has an error. Run \`flotilla check\`.`);
    // A run waits out a usage limit in the queue.
    return refusal && !(refusal instanceof AgentError && refusal.code === 'usage_limit')
      ? held(explain(refusal))
      : undefined;
  }

  /** Tries the job's gates. When they are open, gives what they have to tell the agent. */
  async gates(job: Job): Promise<Obstacle | Pick<RunRequest, 'input'>> {
    const { env, vault } = this.runtime;
    const input = [];
    const watched = this.files.watched(job, 'gate_files');
    if (watched) {
      const changed = changesBetween(this.files.seen(watched) ?? {}, await this.files.scan(watched));
      if (changed.length === 0) return { reason: `No file matching ${watched.globs.join(', ')} has changed.` };
      input.push(listChanges(changed));
    }
    if (job.gate_command) {
      const cwd = cwdOf(this.runtime, vault.fleet.get('agent', job.request.agent));
      const scope = JSON.stringify([cwd, job.gate_command]);
      // A variable cannot hold a NUL.
      const FLOTILLA_LAST_OUTPUT = this.memory.handled(job.request.job, scope).replaceAll('\0', '');
      const gate = await runGateCommand(job.gate_command, cwd, { ...env, FLOTILLA_LAST_OUTPUT }, this.abort.signal);
      this.abort.signal.throwIfAborted();
      if ('closed' in gate) return { reason: await redact(gate.closed, secretsIn(env)) };
      this.memory.opened(job.request.job, scope, gate.output);
      if (gate.output) input.push(`The gate command printed:\n${gate.output}`);
    }
    return { input: input.join('\n\n') || undefined };
  }

  close(): void {
    this.abort.abort();
  }
}
