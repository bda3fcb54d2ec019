import { posix } from 'node:path';
import { explain } from '../platform/errors.ts';
import { iso, localTime } from '../platform/time.ts';
import type { Run } from '../runs/run.ts';
import { AgentError } from '../sdk/index.ts';
import { formatNote } from '../vault/edit.ts';
import { extractText } from './extract.ts';
import { file, resume } from './filing.ts';
import { Journal } from './journal.ts';
import { linkTo } from './links.ts';
import { addToLog, listed } from './log.ts';
import { isBadRequest, Model, OverBudget } from './model.ts';
import { paced } from './pace.ts';
import { emptyPlan, planFiling, type Plan } from './plan.ts';
import { lineHashes, readSource, type Reader } from './reading.ts';
import { errorNoteOf, failureKey, inboxFiles, load, MAX_FAILURES, watchedFiles, type Source } from './sources.ts';
import { changeState, stateOf } from './state.ts';
import { inert, plural } from './text.ts';
import type { Wiki } from './wiki.ts';

export interface IngestReport {
  read: string[];
  created: string[];
  updated: string[];
  contradictions: number;
  /** Claims that wait for review. */
  held: number;
  failed: { file: string; reason: string; quarantined: boolean }[];
  /** Attachments that gave no text, of emails that were read. */
  unread: { file: string; attachments: string[] }[];
  /** Sources that the budget did not reach. */
  remaining: string[];
}

/** A fault of one source, which must not hold up the others. */
class Unreadable extends Error {}

/** A source that cannot be loaded has no hash, so its size and time stand in. */
function versionOf(wiki: Wiki, source: string): string | undefined {
  try {
    return load(wiki, source)?.hash;
  } catch {
    return wiki.stampOf(source);
  }
}

/** What is to be read. A source that has failed, or has used up a budget, lets the others go first. */
async function waiting(wiki: Wiki, journal: Journal): Promise<Source[]> {
  const [state, halfRead] = [stateOf(wiki), journal.halfRead()];
  const isSlow = ({ file: source }: Source) =>
    halfRead.has(source) || Object.hasOwn(state.failures, failureKey(wiki, source));
  const isNew = (source: string) => {
    const version = versionOf(wiki, source);
    const failure = state.failures[source];
    const givenUp = failure && failure.count >= MAX_FAILURES && failure.version === version;
    return state.hashes[source] !== version && !givenUp;
  };
  const watched = await paced(watchedFiles(wiki, state), (source) => (isNew(source) ? [source] : []));
  return [
    ...inboxFiles(wiki).map((source) => ({ file: source, origin: 'inbox' as const })),
    ...watched.map((source) => ({ file: source, origin: 'watched' as const })),
  ].sort((a, b) => Number(isSlow(a)) - Number(isSlow(b)));
}

/** Nothing, if the source has gone. */
async function planFor(reader: Reader, source: Source, signal: AbortSignal): Promise<Plan | undefined> {
  const { wiki, journal } = reader;
  let loaded, text;
  try {
    loaded = load(wiki, source.file);
    text = loaded && (await extractText(source.file, loaded.bytes, signal));
  } catch (error) {
    // A stopped run, or a converter that could not start, says nothing about the file.
    if (signal.aborted || (loaded && error instanceof Error && 'syscall' in error)) throw error;
    throw new Unreadable(explain(error));
  }
  if (!loaded || text === undefined) return undefined;
  if (!text && source.origin === 'inbox')
    throw new Unreadable('It holds no text. If it is a scan, run OCR on it first.');
  const { hash } = loaded;
  const { hashes } = stateOf(wiki);
  // A watched note may have been renamed, but a file that was taken back out of the archive is meant to be read again.
  const isCopy = ([other, known]: [string, string]) =>
    known === hash && (source.origin === 'watched' || wiki.exists(other));
  // Its lines are noted under the new name, or all of it would be filed again when it next grows.
  if (Object.entries(hashes).some(isCopy)) return { ...emptyPlan(wiki, { ...source, hash }), lines: lineHashes(text) };
  // Deleting the state file is how one has the watched folders read afresh.
  if (source.origin === 'watched' && !Object.hasOwn(hashes, source.file)) journal.forgetLines(source.file);
  const readings = await readSource(reader, source, text);
  // Claims must not cite a file that was taken back meanwhile. If it was renamed, its readings serve the next ingest.
  if (!wiki.exists(source.file)) return undefined;
  return readings.length > 0
    ? planFiling(wiki, { ...source, hash }, text, readings)
    : emptyPlan(wiki, { ...source, hash });
}

/** Counts a failure. At the third, a source in the inbox is quarantined, and a watched one left until it changes. */
function recordFailure(wiki: Wiki, source: Source, reason: string): boolean {
  const key = failureKey(wiki, source.file);
  const now = wiki.core.now();
  const version = versionOf(wiki, source.file);
  const before = stateOf(wiki).failures[key];
  const count = before && (before.version ?? version) === version ? before.count + 1 : 1;
  const moved = count >= MAX_FAILURES && source.origin === 'inbox' && version !== undefined;
  const target = moved ? wiki.freeFile(`${wiki.places.failed}/${posix.basename(source.file)}`) : source.file;
  if (moved) {
    const keys = { source: key, attempts: count, date: wiki.today };
    wiki.edit(errorNoteOf(target), () => formatNote(keys, inert(reason)));
    wiki.move(source.file, target);
  }
  changeState(wiki, ({ failures }) => {
    if (moved) delete failures[key];
    else failures[key] = { count, lastError: reason, lastAttempt: iso(now), version };
  });
  const what = moved ? `quarantined ${linkTo(target)}` : `failed on ${inert(key)} (${count} of ${MAX_FAILURES})`;
  addToLog(wiki, [`${localTime(now)} ${source.origin}: ${what}: ${inert(reason)}`]);
  return moved;
}

/** Reads what is new in the inbox and the watched folders, as far as the budget goes. */
export async function ingest(wiki: Wiki, run: Run): Promise<IngestReport> {
  const journal = new Journal(wiki);
  const model = new Model(wiki, run, 'ingest', wiki.config.max_tokens_per_ingest);
  const plans = [resume(wiki, journal) ?? []].flat();
  const sources = await waiting(wiki, journal);
  const failed: IngestReport['failed'] = [];
  let remaining: Source[] = [];

  for (const [at, source] of sources.entries()) {
    run.signal.throwIfAborted();
    model.place = { done: at, total: sources.length };
    try {
      const plan = await planFor({ wiki, model, journal }, source, run.signal);
      if (plan) file(wiki, journal, plan);
      if (plan) plans.push(plan);
    } catch (error) {
      if (error instanceof OverBudget) {
        remaining = sources.slice(at);
        const left = `${plural(remaining.length, 'source')} left: ${listed(remaining.map((left) => inert(posix.basename(left.file))))}`;
        addToLog(wiki, [`${localTime(wiki.core.now())} ${source.origin}: stopped at the token budget, with ${left}`]);
        break;
      }
      if (!(error instanceof Unreadable) && !isBadRequest(error)) throw error;
      const reason = await wiki.masked(explain(error));
      failed.push({ file: source.file, reason, quarantined: recordFailure(wiki, source, reason) });
      // It may be the provider that hangs, and then every other source would fail as slowly.
      if (error instanceof AgentError && error.code === 'timeout') throw error;
    }
  }

  journal.keepOnly(sources.map((source) => source.file));
  const additions = plans.flatMap((plan) => plan.additions);
  const created = plans.flatMap((plan) => plan.created);
  return {
    read: plans.filter((plan) => plan.log.length > 0).map((plan) => plan.source),
    created,
    updated: [...new Set(additions.map(({ topic }) => topic.file))].filter((page) => !created.includes(page)),
    contradictions: additions.flatMap((addition) => addition.contradictions).length,
    held: plans.flatMap((plan) => plan.held).length,
    failed,
    unread: plans.flatMap(({ source, unread = [] }) =>
      unread.length > 0 ? { file: source, attachments: unread } : [],
    ),
    remaining: remaining.map((source) => source.file),
  };
}
