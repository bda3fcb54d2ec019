import { clipped } from '../platform/text.ts';
import { indexEntries, isIndexed } from './contents.ts';
import { duplicatesAmong } from './duplicates.ts';
import { finding, type Finding } from './findings.ts';
import type { Resolver } from './links.ts';
import { bodyStart } from './markdown.ts';
import { paced } from './pace.ts';
import { disputeIn, evidenceOf, type Claim, type Page } from './page.ts';
import { whyDue } from './refresh.ts';
import { errorNoteOf, MAX_FAILURES, quarantined } from './sources.ts';
import { stateOf, type State } from './state.ts';
import { dayIn, daysBetween, unlinked } from './text.ts';
import { Topics } from './topics.ts';
import type { Wiki } from './wiki.ts';

const OLD_CONTRADICTION_DAYS = 30;
const OLD_EVENT_DAYS = 365;
const UNREFERENCED_DAYS = 90;
const MAX_REASON_CHARS = 400;

/** The wiki as it was read, with every link resolved once. */
interface Survey {
  wiki: Wiki;
  state: State;
  resolver: Resolver;
  pages: Page[];
  topics: Page[];
  /** The other pages that each page links to. */
  linked: Map<Page, Set<Page>>;
  /** The days since a date, or none if it is not one. */
  age: (date: unknown) => number | undefined;
}

/** Where a page's links lead. */
interface Destinations {
  files: string[];
  /** The targets that lead nowhere. */
  broken: string[];
  /** What its evidence cites. */
  sources: string[];
}

const resolved = new WeakMap<Resolver, WeakMap<Page, Destinations>>();

/** Worked out again only when the page or the vault's list of files has changed. */
function destinationsOf(page: Page, resolver: Resolver): Destinations {
  const known = resolved.getOrInsertComputed(resolver, () => new WeakMap());
  let found = known.get(page);
  if (found) return found;
  known.set(page, (found = { files: [], broken: [], sources: [] }));
  const cited = new Set(evidenceOf(page).map(({ source }) => source));
  for (const target of page.links) {
    const file = resolver.resolve(target, page.file);
    (file ? found.files : found.broken).push(file ?? target);
    if (cited.has(target)) found.sources.push(file ?? target);
  }
  return found;
}

function* brokenLinks({ pages, resolver }: Survey) {
  for (const page of pages)
    for (const target of destinationsOf(page, resolver).broken)
      yield finding('broken-link', page.file, target, `Its link to "${target}" leads to no file.`);
}

function* orphans({ pages, linked }: Survey) {
  const reached = new Set<Page>();
  for (const others of linked.values()) for (const other of others) reached.add(other);
  for (const page of pages) {
    const exempt = page.kind === 'redirect' || (page.kind === 'synthesis' && linked.get(page)?.size);
    if (!reached.has(page) && !exempt) yield finding('orphan', page.file, '', 'No other page of the wiki links to it.');
  }
}

function* unlinkedMentions({ wiki, pages, topics, linked }: Survey) {
  let names;
  for (const page of pages.filter(({ kind }) => kind === 'summary')) {
    names ??= new Topics(wiki, topics);
    const files = new Set([...(linked.get(page) ?? [])].map(({ file }) => file));
    for (const { file, name } of names.mentionedIn(page.text.slice(bodyStart(page.text))))
      if (!files.has(file))
        yield finding('unlinked-mention', page.file, file, `It names ${name} without a link.`, { other: file });
  }
}

function* oneWayLinks({ topics, linked }: Survey) {
  for (const page of topics)
    for (const other of linked.get(page) ?? []) {
      if (other.kind !== 'topic' || linked.get(other)?.has(page)) continue;
      const message = `${page.name} links to it, and it does not link back.`;
      yield finding('one-way-link', other.file, page.file, message, { other: page.file });
    }
}

export function contradictionOn({ file }: Page, { text, statement, date }: Claim, days?: number): Finding {
  const [claim, against] = disputeIn(unlinked(statement));
  const recent = days !== undefined && days <= OLD_CONTRADICTION_DAYS;
  return finding('contradiction', file, text, `Disputed${date ? ` since ${date}` : ''}: ${claim}`, {
    claim,
    against,
    recent,
  });
}

const contradictions = ({ topics, age }: Survey) =>
  topics.flatMap((page) => page.contradictions.map((claim) => contradictionOn(page, claim, age(claim.date))));

function* staleEvents({ pages, topics, linked, age }: Survey) {
  const old = topics.filter(({ type, data }) => type === 'event' && (age(data.date) ?? 0) > OLD_EVENT_DAYS);
  if (old.length === 0) return;
  const isRecent = (date: unknown) => (age(date) ?? Infinity) <= UNREFERENCED_DAYS;
  const isActive = (page: Page) =>
    page.kind === 'summary' ? isRecent(page.data.date) : evidenceOf(page).some(({ date }) => isRecent(date));
  const referenced = new Set(pages.filter(isActive).flatMap((page) => [page, ...(linked.get(page) ?? [])]));
  for (const page of old.filter((event) => !referenced.has(event))) {
    yield finding(
      'stale-event',
      page.file,
      '',
      `It was over a year ago, and nothing has referred to it for ${UNREFERENCED_DAYS} days.`,
    );
  }
}

function* indexMismatches({ wiki, pages, resolver }: Survey) {
  const entries = indexEntries(wiki, resolver);
  const files = new Set(entries.map(({ file }) => file));
  for (const { index, target, file } of entries)
    if (!file) yield finding('index', index, target, `It lists "${target}", which does not exist.`);
  for (const page of pages)
    if (isIndexed(page) && !files.has(page.file)) yield finding('index', page.file, '', 'It is not in the index.');
}

function* frontmatter({ pages }: Survey) {
  for (const { file, fault, kind, type, data } of pages) {
    const needed = {
      topic: type === 'event' ? ['type', 'name', 'date'] : ['type', 'name'],
      summary: ['type', 'source', 'date'],
      synthesis: ['type', 'question'],
      redirect: [],
    }[kind];
    // An event whose date no source has given has the key, empty.
    const missing = needed.filter((key) => (key === 'date' ? !(key in data) : !data[key]));
    if (fault) yield finding('frontmatter', file, fault, fault);
    else if (missing.length > 0)
      yield finding('frontmatter', file, missing.join(), `Its frontmatter has no ${missing.join(' or ')}.`);
  }
}

const staleSummaries = ({ wiki, topics }: Survey) =>
  topics.flatMap((page) => {
    const why = whyDue(wiki, page);
    return why ? [finding('stale-summary', page.file, '', why)] : [];
  });

function duplicates({ wiki, topics, resolver }: Survey) {
  const sourcesOf = (page: Page) => destinationsOf(page, resolver).sources;
  return duplicatesAmong(topics, sourcesOf, wiki.config.dedup_similarity_threshold).map(([a, b]) =>
    finding('duplicate', a.file, b.file, `${a.name} and ${b.name} have similar names and share a source.`, {
      other: b.file,
    }),
  );
}

function* failures({ wiki, state }: Survey) {
  for (const file of quarantined(wiki)) {
    const note = (wiki.allows(errorNoteOf(file)) && wiki.read(errorNoteOf(file))) || '';
    const reason = clipped(note.slice(bodyStart(note)).replace(/\s+/g, ' ').trim(), MAX_REASON_CHARS);
    yield finding('quarantined', file, '', `It could not be read. ${reason}`.trim());
  }
  for (const [file, { count, lastError }] of Object.entries(state.failures))
    if (count >= MAX_FAILURES && wiki.exists(file))
      yield finding('quarantined', file, '', `It is skipped until it changes. ${lastError}`);
}

const unverifiedClaims = ({ state }: Survey) =>
  state.held.map(({ id, topic, source, claim }) => {
    const why = claim.quote ? `The source does not say "${claim.quote}".` : 'The model gave no quotation.';
    return finding('unverified-claim', source, '', unlinked(`For ${topic.name}: "${claim.text}" ${why}`), {
      id,
      claim: claim.text,
    });
  });

const ALL = [
  ...[contradictions, unverifiedClaims, failures, duplicates, brokenLinks, frontmatter, staleSummaries],
  ...[indexMismatches, unlinkedMentions, oneWayLinks, orphans, staleEvents],
];

/** All that is wrong with the wiki and has not been dismissed, the most pressing first. It writes nothing. */
export async function check(wiki: Wiki, pages: Page[]): Promise<Finding[]> {
  const [resolver, state, today] = [wiki.resolver(), stateOf(wiki), wiki.today];
  const byFile = new Map(pages.map((page) => [page.file, page]));
  const linksOf = (page: Page) => {
    const others = new Set<Page>();
    for (const file of destinationsOf(page, resolver).files) {
      const other = byFile.get(file);
      if (other && other !== page) others.add(other);
    }
    return others;
  };
  const survey: Survey = {
    ...{ wiki, state, resolver, pages },
    topics: pages.filter(({ kind }) => kind === 'topic'),
    linked: new Map(await paced(pages, (page) => [[page, linksOf(page)] as const])),
    age(date) {
      const day = dayIn(date);
      return day ? daysBetween(day, today) : undefined;
    },
  };
  const seen = new Set(state.dismissed);
  return (await paced(ALL, (one) => [...one(survey)])).filter(({ id }) => seen.size < seen.add(id).size);
}
