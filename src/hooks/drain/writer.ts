import { machineSettings } from '../../platform/machine.ts';
import { makePrivateFolder } from '../../platform/state.ts';
import { HOUR, MINUTE } from '../../platform/time.ts';
import { prompt } from '../../runs/prompts.ts';
import { AgentError, costOf, highestPrice, startSession, type BackendName, type Session } from '../../sdk/index.ts';
import { withoutSearchPath } from '../errors.ts';
import type { Settings } from '../settings.ts';
import { hooksFile } from '../state.ts';
import type { Books, Entry } from './books.ts';
import { ANSWER_SCHEMA } from './operations.ts';

const DEADLINE_MS = 5 * MINUTE;
/** One request, and room for the CLI to ask again for an answer that fits. */
const MAX_REQUESTS = 3;
/** The rest of a subscription's quota is left to its owner. */
const QUOTA_PERCENT = 92;
/** Failures of the CLI or its account, for which the transcript is not to blame. */
const UNUSABLE = ['not_found', 'outdated', 'auth', 'usage_limit', 'gate'];

/** No CLI can be used just now. */
export class NoWriter extends Error {}

/** Puts excerpts to whichever CLI works, and books what that costs. */
export class Writer {
  private readonly unusable = new Map<BackendName, string>();

  constructor(
    private readonly books: Books,
    private readonly settings: Settings,
    private readonly options: { background?: boolean; signal?: AbortSignal },
  ) {}

  /** The session's own vendor comes first, having seen it all already. */
  async ask(entry: Entry, text: string) {
    const { books, settings } = this;
    const either: BackendName[] = entry.harness === 'codex' ? ['codex', 'claude'] : ['claude', 'codex'];
    const reasons: string[] = [];
    for (const backend of settings.backend === 'auto' ? either : [settings.backend as BackendName]) {
      const known = this.unusable.get(backend) ?? (this.options.background ? books.restingBecause(backend) : undefined);
      try {
        if (!known) return await this.call(backend, entry, text);
      } catch (error) {
        if (!(error instanceof AgentError) || !UNUSABLE.includes(error.code)) throw error;
        const reason = withoutSearchPath(error);
        this.unusable.set(backend, reason);
        if (error.code === 'usage_limit') books.rest(backend, error.resetsAt?.getTime() ?? books.now() + HOUR, reason);
      }
      reasons.push(known ?? this.unusable.get(backend) ?? '');
    }
    throw new NoWriter(reasons.join(' '));
  }

  private async call(backend: BackendName, entry: Entry, text: string) {
    const { books, settings } = this;
    const { signal } = this.options;
    const session = await startSession({
      backend,
      cliPath: machineSettings(books.env)[`${backend}_path`],
      // Claude Code marks its hooks' processes as being inside a session.
      env: { ...books.env, CLAUDECODE: undefined },
      model: settings[`${backend}_model`] || undefined,
      effort: 'low',
      cwd: makePrivateFolder(hooksFile(books.env, 'writer')),
      systemPrompt: prompt('drain'),
      builtinTools: false,
      permissions: { mode: 'dontAsk' },
      outputSchema: ANSWER_SCHEMA,
      limits: { turns: MAX_REQUESTS },
      deadlineMs: DEADLINE_MS,
      signal,
    });
    const stop = () => void session.interrupt();
    signal?.addEventListener('abort', stop);
    try {
      signal?.throwIfAborted();
      return await this.turn(session, entry, text);
    } finally {
      signal?.removeEventListener('abort', stop);
      await session.close();
    }
  }

  private async turn(session: Session, entry: Entry, text: string) {
    const { books } = this;
    const book = books.openRun(entry, session.model);
    const turn = session.send(text);
    for await (const event of turn) {
      if (event.type !== 'rate_limit' || (event.usedPercent ?? 0) < QUOTA_PERCENT) continue;
      const until = event.resetsAt?.getTime() ?? books.now() + HOUR;
      books.rest(session.backend, until, `The ${session.backend} quota is nearly used up.`);
    }
    const { status, usage, output, error } = await turn;
    const cost_usd = usage.costUsd ?? costOf(usage, highestPrice());
    const estimated = usage.estimated || usage.costUsd === undefined;
    const turnedAway = error && UNUSABLE.includes(error.code) && usage.totalTokens === 0;
    const outcome = turnedAway ? 'unavailable' : status === 'interrupted' ? status : 'failed';
    book({ tokens: usage.totalTokens, cost_usd, estimated, outcome });
    if (status !== 'completed') throw error ?? new Error('The drain was stopped.');
    return { output, model: session.model, book };
  }
}
