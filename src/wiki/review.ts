import { posix } from 'node:path';
import { Fault } from '../platform/errors.ts';
import { localTime } from '../platform/time.ts';
import { trash } from '../vault/changes.ts';
import { check, contradictionOn } from './checks.ts';
import { writeIndex } from './contents.ts';
import { CHECKS, type Finding } from './findings.ts';
import { linkTo } from './links.ts';
import { addToLog } from './log.ts';
import { asWritten, without } from './markdown.ts';
import { disputeIn, parsePage, withBullets, type Page } from './page.ts';
import { isUnder } from './places.ts';
import { errorNoteOf } from './sources.ts';
import { changeState, stateOf } from './state.ts';
import { gist } from './text.ts';
import { addClaim, additionTo, addTo, Topics, withSummaryDue } from './topics.ts';
import type { Wiki } from './wiki.ts';

/** The finding with this id, as the files stand now. */
async function findingOf(wiki: Wiki, id: string): Promise<Finding> {
  const found = (await check(wiki, await wiki.readPages())).find((one) => one.id === id);
  if (!found)
    throw new Fault('not_found', `Nothing in the review queue has the id ${id}. It may have been dealt with.`);
  return found;
}

const logReview = (wiki: Wiki, what: string) => addToLog(wiki, [`${localTime(wiki.core.now())} review: ${what}`]);

/** For good: the id goes in the state file, which is synced with the vault. */
export async function dismiss(wiki: Wiki, id: string): Promise<void> {
  await findingOf(wiki, id);
  changeState(wiki, (state) => {
    state.dismissed.push(id);
    state.held = state.held.filter((held) => held.id !== id);
  });
}

function accept(wiki: Wiki, { id }: Finding): void {
  for (const { topic, claim, source } of stateOf(wiki).held.filter((held) => held.id === id)) {
    const addition = additionTo(new Topics(wiki, wiki.pages()).findOrPlan(topic));
    addClaim(addition, claim, linkTo(source));
    addTo(wiki, addition, wiki.resolver());
    writeIndex(wiki);
    logReview(wiki, `accepted a claim on ${linkTo(addition.topic.file, addition.topic.name)}`);
  }
  changeState(wiki, (state) => void (state.held = state.held.filter((held) => held.id !== id)));
}

function retry(wiki: Wiki, { file }: Finding): void {
  changeState(wiki, ({ failures }) => void delete failures[file]);
  if (!isUnder(file, wiki.places.failed)) return;
  wiki.move(file, wiki.freeFile(`${wiki.places.inbox}/${posix.basename(file)}`));
  if (wiki.exists(errorNoteOf(file))) trash(wiki.core.vault.root, errorNoteOf(file));
}

function link(wiki: Wiki, { file, other = '' }: Finding): void {
  const related = [linkTo(other, wiki.find(other).name)];
  addTo(wiki, { ...additionTo(wiki.find(file)), related }, wiki.resolver());
}

const FIXES: Partial<Record<string, (wiki: Wiki, finding: Finding) => void>> = {
  accept,
  retry,
  link,
  reindex: (wiki) => writeIndex(wiki),
};

/** Does the one thing that a finding calls for, where that needs neither a choice nor a model. */
export async function fix(wiki: Wiki, id: string): Promise<void> {
  const found = await findingOf(wiki, id);
  const { action } = CHECKS[found.check];
  const mend = FIXES[action ?? ''];
  if (!mend)
    throw new Fault(
      'usage',
      `This has no automatic fix. ${action ? `Use "${action}"` : `Edit ${found.file}`}, or dismiss it.`,
    );
  mend(wiki, found);
}

/** `new`: the disputing claim is right. `old`: it is wrong. `both`: they do not conflict after all. */
export type Verdict = 'new' | 'old' | 'both';

function claimSaying(page: Page, words: string) {
  const wanted = gist(words);
  const candidates = page.claims.filter((claim) => !claim.derived && wanted && gist(claim.statement).includes(wanted));
  const exact = candidates.filter((claim) => gist(claim.statement) === wanted);
  return exact.length > 0 || candidates.length > 1 ? exact : candidates;
}

/** Settles a contradiction. The claim that loses moves to `## Resolved`, so nothing is lost and it is not filed again. */
export async function resolve(wiki: Wiki, id: string, keep: Verdict, replaces?: string): Promise<void> {
  const found = await findingOf(wiki, id);
  wiki.edit(found.file, (text = '') => {
    const page = parsePage(found.file, text);
    const disputing = page.contradictions.find((claim) => contradictionOn(page, claim).id === id);
    if (!disputing) throw new Fault('usage', `${id} is not a contradiction.`);
    const beaten = keep === 'new' ? claimSaying(page, replaces ?? found.against ?? '') : [];
    if (keep === 'new' && replaces !== '' && beaten.length === 0)
      throw new Fault(
        'usage',
        `Say which claim of ${found.file} it replaces, in words that only that claim has. An empty text means none.`,
      );
    const [own] = disputeIn(asWritten(text, disputing));
    const lost =
      keep === 'old'
        ? [`${own} (rejected ${wiki.today})`]
        : beaten.map((claim) => `${asWritten(text, claim)} (superseded ${wiki.today})`);
    const rest = without(text, [disputing, ...beaten]);
    return withSummaryDue(
      withBullets(withBullets(rest, 'Claims', keep === 'old' ? [] : [own]), 'Resolved', lost),
      page,
    );
  });
  const verdict = { new: 'the newer claim', old: 'the earlier claim', both: 'both claims' }[keep];
  logReview(wiki, `resolved a contradiction on ${linkTo(found.file)}, keeping ${verdict}`);
}
