import * as z from 'zod';
import { explain } from '../platform/errors.ts';
import { clipped } from '../platform/text.ts';
import { localTime } from '../platform/time.ts';
import type { Run } from '../runs/run.ts';
import { editNote } from '../vault/edit.ts';
import { claimText } from './excerpt.ts';
import { linksIn, linkTo } from './links.ts';
import { addToLog, listed } from './log.ts';
import { BudgetTooSmall, isBadRequest, Model, OverBudget } from './model.ts';
import { evidenceOf, withSummary, type Claim, type Page } from './page.ts';
import { dayIn, daysBetween, inert, plural, tagged } from './text.ts';
import { Topics } from './topics.ts';
import type { Wiki } from './wiki.ts';

const NEW_CLAIMS_THAT_MAKE_DUE = 5;
const MAX_BULLETS = 7;
const MAX_BULLET_CHARS = 600;
const LONG_PAGE_CLAIMS = 200;
const LATEST_CLAIMS = 100;
/** Pages share a call, since the CLI's own prompt costs more than most pages do. */
const MAX_PAGES_PER_CALL = 8;
const MAX_LINKABLE = 30;

const answerSchema = z.object({
  pages: z.array(z.object({ id: z.number().describe("The page's id"), bullets: z.array(z.string()) })),
});

export interface RefreshReport {
  refreshed: string[];
  failed: { file: string; reason: string }[];
  /** Pages that the budget did not reach. */
  remaining: string[];
}

const canRefresh = (page: Page) => page.kind === 'topic' && !page.fault && evidenceOf(page).length > 0;
const newClaimsOn = (page: Page) => evidenceOf(page).length - (Number(page.data.claims_at_refresh) || 0);

/** Why a page's summary is due, if it is. One whose claims have not changed never goes stale. */
export function whyDue(wiki: Wiki, page: Page): string | undefined {
  if (!canRefresh(page)) return undefined;
  const refreshed = dayIn(page.data.summary_refreshed);
  const added = newClaimsOn(page);
  if (!page.summary) return 'It has no summary.';
  if (!refreshed) return 'Its claims have changed since its summary was written.';
  if (added >= NEW_CLAIMS_THAT_MAKE_DUE) return `It has gained ${added} claims since its summary was written.`;
  if (added === 0) return undefined;
  if (page.contradictions.some(({ date = '' }) => date > refreshed)) return 'It has a new contradiction.';
  const age = daysBetween(refreshed, wiki.today);
  return age >= wiki.config.summary_stale_days
    ? `Its summary is ${age} days old, and its claims have changed.`
    : undefined;
}

/** Most changed first. */
export const pagesToRefresh = (wiki: Wiki, all = false): Page[] =>
  wiki
    .pages()
    .filter((page) => (all ? canRefresh(page) : whyDue(wiki, page)))
    .sort((a, b) => newClaimsOn(b) - newClaimsOn(a));

function material(page: Page, linkable: Page[]): string {
  const byDate = (claims: Claim[]) =>
    claims.filter((claim) => !claim.derived).sort((a, b) => (a.date ?? '').localeCompare(b.date ?? ''));
  const claims = byDate(page.claims);
  const lists = {
    Claims: (claims.length > LONG_PAGE_CLAIMS ? claims.slice(-LATEST_CLAIMS) : claims).map(claimText),
    Disputed: byDate(page.contradictions).slice(-LATEST_CLAIMS).map(claimText),
    'May link to': linkable.slice(0, MAX_LINKABLE).map(({ name }) => `- ${name}`),
  };
  return Object.entries(lists)
    .flatMap(([title, lines]) => (lines.length > 0 ? [`${title}:`, ...lines] : []))
    .join('\n');
}

/** A model's bullet. Its links survive only if they name one of `linkable`. */
function bulletOf(text: string, linkable: Topics): string {
  return clipped(text.replace(/^\s*[-*•]\s+/, ''), MAX_BULLET_CHARS)
    .split(/!?(\[\[[^[\]\n]+\]\])/)
    .map((piece, at) => {
      const link = at % 2 === 1 ? linksIn(piece)[0] : undefined;
      const topic = link && linkable.find(link.target);
      // The spaces at a piece's ends belong to the sentence.
      return topic ? linkTo(topic.file, link.label ?? topic.name) : inert(`.${piece}.`).slice(1, -1);
    })
    .join('')
    .trim();
}

/** Rewrites the summary block of each page, and its two tracking keys, as far as the budget goes. */
export async function refresh(wiki: Wiki, run: Run, pages: Page[]): Promise<RefreshReport> {
  const model = new Model(wiki, run, 'refresh', wiki.config.max_tokens_per_refresh);
  const report: RefreshReport = { refreshed: [], failed: [], remaining: [] };
  for (const page of pages.filter((candidate) => !canRefresh(candidate)))
    report.failed.push({ file: page.file, reason: page.fault ?? 'It is not a topic with claims to summarise.' });
  const resolver = wiki.resolver();
  const topics = new Map(wiki.pages().flatMap((page) => (page.kind === 'topic' ? [[page.file, page]] : [])));
  const queue = pages.filter(canRefresh).map((page) => {
    const linkable = page.links.flatMap((target) => topics.get(resolver.resolve(target, page.file) ?? '') ?? []);
    return { page, linkable, text: material(page, linkable) };
  });

  while (queue.length > 0) {
    model.place = { done: pages.length - queue.length, total: pages.length };
    let room = model.partChars;
    const batch = queue.slice(0, MAX_PAGES_PER_CALL).filter(({ text }, at) => (room -= text.length) >= 0 || at === 0);
    const blocks = batch.map(({ page, text }, at) =>
      tagged('page', { id: at + 1, name: page.name, type: page.type }, text),
    );
    let answer: z.output<typeof answerSchema> = { pages: [] };
    let reason = 'The model wrote no summary for it.';
    try {
      answer = await model.ask(answerSchema, blocks.join('\n\n'), `Summarising ${plural(batch.length, 'page')}`);
    } catch (error) {
      if (error instanceof OverBudget) break;
      if (!(error instanceof BudgetTooSmall) && !isBadRequest(error)) throw error;
      reason = explain(error);
    }
    queue.splice(0, batch.length);
    for (const [at, { page, linkable }] of batch.entries()) {
      const names = new Topics(wiki, linkable);
      const given = answer.pages.find(({ id }) => id === at + 1)?.bullets ?? [];
      const bullets = given
        .map((bullet) => bulletOf(bullet, names))
        .filter(Boolean)
        .slice(0, MAX_BULLETS);
      const keys = { summary_refreshed: wiki.today, claims_at_refresh: evidenceOf(page).length };
      try {
        if (bullets.length === 0) throw new Error(reason);
        if (!wiki.exists(page.file)) throw new Error('It was renamed or deleted meanwhile.');
        wiki.edit(page.file, (text) => text && withSummary(editNote(text, keys), bullets));
        report.refreshed.push(page.file);
      } catch (error) {
        report.failed.push({ file: page.file, reason: explain(error) });
      }
    }
  }

  report.remaining = queue.map(({ page }) => page.file);
  const done = [
    report.refreshed.length > 0 &&
      `summarised ${listed(report.refreshed.map((file) => linkTo(file, topics.get(file)?.name)))}`,
    queue.length > 0 && `stopped at the token budget, with ${plural(queue.length, 'page')} left`,
  ].filter(Boolean);
  if (done.length > 0) addToLog(wiki, [`${localTime(wiki.core.now())} refresh: ${done.join('; ')}`]);
  return report;
}
