import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Summary } from '../../learnings/learning.ts';
import { projectsAt } from '../../learnings/project.ts';
import type { LearningStore } from '../../learnings/store.ts';
import { explain } from '../../platform/errors.ts';
import { redact, secretsIn } from '../../platform/redact.ts';
import { MINUTE } from '../../platform/time.ts';
import { prompt } from '../../runs/prompts.ts';
import { logError } from '../errors.ts';
import { visible } from '../scrub.ts';
import { readSettings, type Settings } from '../settings.ts';
import { readTranscript } from '../transcripts/read.ts';
import type { Books, Entry } from './books.ts';
import { excerptOf, findSignals, withoutHidden } from './excerpt.ts';
import { apply, validated, type Applied } from './operations.ts';
import { confirmSpeculative, noteSignals, withdrawProvisional } from './provisional.ts';
import { demoteReverted, noteCommits } from './reverts.ts';
import { NoWriter, Writer } from './writer.ts';

/** In the background, a session that has not ended must be this quiet, and a failure this old. */
const QUIET_MS = 10 * MINUTE;
const MAX_RELATED = 8;

export interface DrainOptions {
  /** Nobody asked: leave live sessions, recent failures and a nearly spent quota alone. */
  background?: boolean;
  /** Take up the transcripts that were set aside. */
  retry?: boolean;
  signal?: AbortSignal;
  progress?: (doing: string, done?: number, total?: number) => void;
}

export interface DrainReport extends Applied {
  runs: number;
  /** Transcripts that had no signal, and so cost nothing. */
  skipped: number;
  failed: { transcript: string; error: string }[];
  cost_usd: number;
  /** Still waiting afterwards. */
  queued: number;
  /** Why some were not tried: a daily cap, or no CLI to use. */
  stopped?: { code: 'cap' | 'no_cli'; message: string };
}

/** Distils the queued transcripts into notes. One drain runs at a time, and the next waits for it. */
export async function drain(books: Books, store: LearningStore, options: DrainOptions = {}): Promise<DrainReport> {
  const settings = readSettings(books.env);
  let unlock;
  while (!(unlock = books.lock())) {
    options.progress?.('Waiting for another drain');
    await sleep(200, undefined, { signal: options.signal });
  }
  try {
    return await new Drain(books, store, settings, options).run();
  } finally {
    unlock();
  }
}

class Drain {
  private readonly report: DrainReport = {
    runs: 0,
    created: [],
    updated: [],
    retired: [],
    skipped: 0,
    failed: [],
    cost_usd: 0,
    queued: 0,
  };
  private readonly writer: Writer;

  constructor(
    private readonly books: Books,
    private readonly store: LearningStore,
    private readonly settings: Settings,
    private readonly options: DrainOptions,
  ) {
    this.writer = new Writer(books, settings, options);
  }

  async run(): Promise<DrainReport> {
    const { books, store, report, options } = this;
    const before = books.total();
    books.takeIn();
    if (options.retry) books.retry();
    await noteSignals(books, store);
    const queued = books.queued();
    for (const [done, entry] of queued.entries()) {
      options.progress?.('Distilling sessions', done, queued.length);
      try {
        if (!this.isDue(entry)) continue;
        while (await this.pass(entry));
        if (entry.ended && !entry.subagent) await confirmSpeculative(books, store, entry.session);
      } catch (error) {
        if (options.signal?.aborted) break;
        await this.failed(entry, error);
      }
    }
    report.updated.push(...(await demoteReverted(books, store)));
    const after = books.total();
    return {
      ...report,
      runs: after.runs - before.runs,
      cost_usd: after.cost_usd - before.cost_usd,
      queued: books.backlog(),
    };
  }

  private isDue({ transcript, background, ended, failed_at }: Entry): boolean {
    if (!this.options.background) return true;
    const written = ended ? 0 : (statSync(transcript, { throwIfNoEntry: false })?.mtimeMs ?? 0);
    return Boolean(background) && Math.max(written, failed_at ?? 0) <= this.books.now() - QUIET_MS;
  }

  private async failed(entry: Entry, error: unknown): Promise<void> {
    const { books, report } = this;
    const message = await redact(explain(error), secretsIn(books.env));
    logError(books.env, 'drain', message);
    if (error instanceof NoWriter) report.stopped = { code: 'no_cli', message };
    else {
      books.fail(entry, message);
      report.failed.push({ transcript: entry.transcript, error: message });
    }
  }

  private capReached(): string | undefined {
    const { runs, cost_usd } = this.books.today();
    const { daily_runs, daily_usd } = this.settings;
    const cap = runs >= daily_runs ? `daily_runs ${daily_runs}` : cost_usd >= daily_usd && `daily_usd ${daily_usd}`;
    return cap ? `Today's cap (${cap}) is reached, so the rest wait. To raise it: flotilla hooks config` : undefined;
  }

  /** Reads on from where it last stopped, with one model call at most. True if there is more to read. */
  private async pass(entry: Entry): Promise<boolean> {
    const { books, store, report } = this;
    const readAt = books.now();
    const stat = statSync(entry.transcript, { throwIfNoEntry: false });
    if (!stat?.isFile()) {
      // The harness kept none, or has cleared it away.
      books.advance(entry, 0, false);
      report.skipped++;
      return false;
    }
    const offset = entry.offset > stat.size ? 0 : entry.offset;
    const read = await readTranscript(entry.harness, entry.transcript, offset);
    const { steps, hidden } = withoutHidden(
      read.steps.map((step) => (entry.subagent && step.role === 'user' ? { ...step, role: 'task' } : step)),
    );
    noteCommits(books, entry, steps);
    const signals = findSignals(steps).filter(
      ({ at, key }) => (steps[at]?.end ?? 0) > offset && !books.isDistilled(key),
    );
    if (signals.length === 0) {
      books.advance(entry, read.reached, read.more);
      if (!read.more) report.skipped++;
      return read.more;
    }
    const cap = this.capReached();
    if (cap) {
      report.stopped = { code: 'cap', message: cap };
      return false;
    }
    const { text, taken, topics } = await excerptOf(steps, signals, [...secretsIn(books.env), ...hidden]);
    await this.distil(entry, text, topics);
    // Signals that did not fit are found again by the next pass, and these are not.
    const whole = taken.length === signals.length;
    const more = read.more || !whole;
    books.advance(
      entry,
      whole ? read.reached : offset,
      more,
      taken.map(({ key }) => key),
    );
    if (!more && !entry.subagent) withdrawProvisional(books, store, entry.session, readAt);
    return more;
  }

  private async distil(entry: Entry, excerpt: string, topics: string[]): Promise<void> {
    const { books, store, report } = this;
    const projects = projectsAt(entry.cwd, books.env);
    const shown = await this.related(topics, projects);
    const notes = shown.map(({ id, title, key_insight, project }) =>
      JSON.stringify({ id, title, key_insight, scope: project ? 'project' : 'general' }),
    );
    const { output, model, book } = await this.writer.ask(
      entry,
      prompt('drain-input', {
        project: projects[0] ?? 'none',
        notes: (await redact(visible(notes.join('\n')), secretsIn(books.env))) || 'None.',
        excerpt,
      }),
    );
    const { applied, files } = await apply(store, validated(output, shown), {
      entry,
      project: projects[0],
      model,
      shown,
      speculative: Boolean(this.options.background) && !entry.ended,
    });
    for (const file of files) books.noteFrom(entry.session, file, false);
    const { created, updated, retired } = applied;
    const outcome = created.length + updated.length + retired.length > 0 ? 'learned' : 'nothing';
    book({ outcome, created: created.length, updated: updated.length, retired: retired.length });
    for (const kind of ['created', 'updated', 'retired'] as const) report[kind].push(...applied[kind]);
  }

  /** The best matches of each signal first. Provisional notes are left out, since the answer replaces them. */
  private async related(topics: string[], projects: string[]): Promise<Summary[]> {
    this.store.refresh();
    const ranked = [];
    for (const topic of topics) {
      const hits = await this.store.recall(topic, { projects, limit: MAX_RELATED });
      ranked.push(...hits.filter((hit) => !(hit.category === 'signal' && hit.forget_after)).entries());
    }
    const byId = new Map(ranked.sort(([a], [b]) => a - b).map(([, hit]) => [hit.id, hit]));
    return [...byId.values()].slice(0, MAX_RELATED);
  }
}
