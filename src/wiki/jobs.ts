import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock } from '../platform/sqlite.ts';
import { makePrivateFolder, vaultState } from '../platform/state.ts';
import type { Run } from '../runs/run.ts';
import { ingest, type IngestReport } from './ingest.ts';
import { lint } from './lint.ts';
import { listed } from './log.ts';
import { query } from './query.ts';
import { recheck } from './queue.ts';
import { pagesToRefresh, refresh, type RefreshReport } from './refresh.ts';
import type { Job, Selection } from './requests.ts';
import { plural, sha1 } from './text.ts';
import type { Wiki } from './wiki.ts';

const LOCK_RETRY_MS = 250;

/** One ingest or refresh of a wiki at a time, in any process, so that nothing is paid for or filed twice. */
async function alone(wiki: Wiki, run: Run, work: () => Promise<string>): Promise<string> {
  const folder = makePrivateFolder(vaultState(wiki.core.env, wiki.core.vault.root));
  const take = () => tryLock(join(folder, `wiki-${sha1(wiki.places.state).slice(0, 12)}.lock`));
  const takeWhenFree = async () => {
    let taken;
    while (!(taken = take())) await sleep(LOCK_RETRY_MS, undefined, { signal: run.signal });
    return taken;
  };
  const release = take() ?? (await run.context.wait(takeWhenFree()));
  try {
    return await work();
  } finally {
    release();
  }
}

const sentences = (parts: (string | false)[]) => parts.filter(Boolean).join('\n');
const failures = (failed: { file: string; reason: string; quarantined?: boolean }[]) =>
  failed.map(({ file, reason, quarantined }) => `${quarantined ? 'Quarantined' : 'Failed on'} ${file}: ${reason}`);

const describeRefresh = ({ refreshed, remaining, failed }: RefreshReport) =>
  sentences([
    refreshed.length > 0 && `Refreshed ${plural(refreshed.length, 'summary', 'summaries')}.`,
    remaining.length > 0 &&
      `max_tokens_per_refresh was reached, with ${plural(remaining.length, 'page')} left for next time.`,
    ...failures(failed),
  ]);

const describeIngest = ({ read, created, updated, contradictions, held, unread, remaining, failed }: IngestReport) =>
  sentences([
    read.length > 0 &&
      `Read ${plural(read.length, 'source')}: ${plural(created.length, 'topic')} created, ${updated.length} updated.`,
    contradictions > 0 && `${plural(contradictions, 'contradiction')} to review.`,
    held > 0 && `${plural(held, 'claim')} with no quotation in the source, held for review.`,
    ...unread.map(({ file, attachments }) => `Could not read ${listed(attachments)}, attached to ${file}.`),
    remaining.length > 0 &&
      `max_tokens_per_ingest was reached, with ${plural(remaining.length, 'source')} left for next time.`,
    ...failures(failed),
  ]);

async function ingestAndRefresh(wiki: Wiki, run: Run): Promise<string> {
  const report = await ingest(wiki, run);
  run.log.structured_output = { ...report, refreshed: [] };
  // With nothing new there is no model call, not even for summaries that are due.
  const changed = report.created.length + report.updated.length > 0;
  const refreshed = changed ? await refresh(wiki, run, pagesToRefresh(wiki)) : undefined;
  run.log.structured_output = { ...report, refreshed: refreshed?.refreshed ?? [] };
  const quiet = run.request.trigger === 'manual' || run.request.trigger === 'agent' ? 'Nothing is new.' : 'All quiet.';
  return sentences([describeIngest(report), refreshed !== undefined && describeRefresh(refreshed)]) || quiet;
}

async function refreshSelection(wiki: Wiki, run: Run): Promise<string> {
  const { pages = [], all } = JSON.parse(run.request.input ?? '{}') as Selection;
  const chosen = pages.length > 0 ? [...new Set(pages.map((page) => wiki.find(page)))] : pagesToRefresh(wiki, all);
  const report = await refresh(wiki, run, chosen);
  run.log.structured_output = report;
  return describeRefresh(report) || 'No summary is due.';
}

/** Does a job as the body of a run, and gives the run's result. Its report is the log's `structured_output`. */
export async function doJob(wiki: Wiki, job: Job, run: Run): Promise<string> {
  if (job === 'lint') {
    const open = (await lint(wiki)).filter(({ fixed }) => !fixed).length;
    return open > 0 ? `Lint left ${plural(open, 'finding')} to review. See ${wiki.places.log}.` : 'All quiet.';
  }
  if (job === 'query') {
    const { text, ...answer } = await query(wiki, run, run.request.prompt ?? '');
    run.log.structured_output = answer;
    if (answer.filed) await recheck(wiki);
    return text;
  }
  await wiki.readPages();
  return alone(wiki, run, () =>
    (job === 'ingest' ? ingestAndRefresh : refreshSelection)(wiki, run).finally(() => recheck(wiki)),
  );
}
