import { posix } from 'node:path';
import { clipped } from '../platform/text.ts';
import { iso, localDay, localTime } from '../platform/time.ts';
import { formatNote } from '../vault/edit.ts';
import { unreadIn } from './extract.ts';
import { linkTo } from './links.ts';
import { listed } from './log.ts';
import { DERIVED, parsePage } from './page.ts';
import { lineHashes, type Reading } from './reading.ts';
import { modifiedAt, type Source } from './sources.ts';
import type { Held } from './state.ts';
import { dayIn, inert, plural, sha1 } from './text.ts';
import { addClaim, additionTo, Topics, type Addition, type Topic } from './topics.ts';
import type { Wiki } from './wiki.ts';

const MAX_NAME_CHARS = 120;
const MAX_CLAIM_CHARS = 2000;

/** All that filing one source will write, with every name and date settled. Carrying it out twice changes nothing. */
export interface Plan {
  source: string;
  hash: string;
  modified: string;
  /** For a source from the inbox. */
  archive?: string;
  summary?: { file: string; text: string };
  /** The hashes of its lines, so that it is not filed again when it grows. */
  lines?: string[];
  /** The names of an email's attachments that gave no text. */
  unread?: string[];
  additions: Addition[];
  created: string[];
  held: Held[];
  log: string[];
}

type Loaded = Source & { hash: string };

const nameIn = (name: string) => clipped(inert(name), MAX_NAME_CHARS);
const sentence = (text: string) => clipped(inert(text), MAX_CLAIM_CHARS);
const linkOf = (topic: Topic) => linkTo(topic.file, topic.name);

/** For a source with nothing to add: it is only recorded, and archived if it is in the inbox. */
export function emptyPlan(wiki: Wiki, { file, origin, hash }: Loaded): Plan {
  const month = wiki.today.slice(0, 7).replace('-', '/');
  const archive =
    origin === 'inbox' ? wiki.freeFile(`${wiki.places.archive}/${month}/${posix.basename(file)}`) : undefined;
  const log = archive
    ? [`${localTime(wiki.core.now())} inbox: archived ${linkTo(archive)}, which was read before`]
    : [];
  return {
    source: file,
    hash,
    modified: iso(modifiedAt(wiki, file)),
    archive,
    additions: [],
    created: [],
    held: [],
    log,
  };
}

export function planFiling(wiki: Wiki, source: Loaded, text: string, readings: Reading[]): Plan {
  const plan = emptyPlan(wiki, source);
  const { name: stem, base } = posix.parse(source.file);
  const past = (value?: string) => [dayIn(value)].find((day) => day && day <= wiki.today);
  const written =
    readings.map(({ date }) => past(date)).find(Boolean) ??
    past(base) ??
    (source.origin === 'watched' ? past(localDay(Date.parse(plan.modified))) : undefined) ??
    wiki.today;
  const cited = plan.archive
    ? wiki.newPage('summary', `${written} ${stem.replace(/^\d{4}-\d\d-\d\d/, '')}`)
    : source.file;
  // An answer that finds its way back in as a source is still no evidence.
  const derived = parsePage('', text.slice(0, 2000)).kind === 'synthesis';

  const topics = new Topics(wiki, wiki.pages());
  const additions = new Map<string, Addition>();
  const additionFor = (topic: Topic) => {
    const addition = additions.get(topic.file) ?? additionTo(topic);
    additions.set(topic.file, addition);
    return addition;
  };
  const quotations = new Map<Addition, Set<string>>();
  const found = readings.flatMap((reading) => reading.topics.map((topic) => ({ ...topic, tag: reading.kind })));
  for (const { name, type, date, claims, tag } of found) {
    const wanted = { name: nameIn(name) || nameIn(stem), type, date: dayIn(date) };
    for (const given of claims.filter((claim) => inert(claim.text))) {
      const claim = {
        date: past(given.date) ?? written,
        tag: derived ? DERIVED : tag,
        text: sentence(given.text),
        quote: sentence(given.quote),
        against: derived ? '' : sentence(given.contradicts.replace(/^(- )?\d{4}-\d\d-\d\d: /, '')),
      };
      if (given.supported) {
        const addition = additionFor(topics.findOrPlan(wanted));
        addClaim(addition, claim, linkTo(cited));
        quotations.getOrInsert(addition, new Set()).add(claim.quote);
      } else {
        const id = sha1([cited, wanted.name, claim.text].join('\n')).slice(0, 10);
        plan.held.push({ id, topic: wanted, source: cited, claim });
      }
    }
  }
  const claimed = [...additions.values()];
  for (const { name, related } of found) {
    const topic = topics.find(nameIn(name));
    if (!topic || !claimed.some((addition) => addition.topic.file === topic.file)) continue;
    for (const other of related.flatMap((otherName) => topics.find(nameIn(otherName)) ?? [])) {
      if (other.file === topic.file) continue;
      additionFor(topic).related.push(linkOf(other));
      additionFor(other).related.push(linkOf(topic));
    }
  }

  if (plan.archive) {
    const body = [
      ...readings.map(({ summary }) => inert(summary)).filter(Boolean),
      `From ${linkTo(plan.archive, base)}.`,
      ...[...quotations].flatMap(([{ topic }, quotes]) => [
        `## ${linkOf(topic)}`,
        ...[...quotes].map((quote) => `> ${quote}`),
      ]),
    ].join('\n\n');
    const others = topics.mentionedIn(body).filter(({ file }) => !claimed.some(({ topic }) => topic.file === file));
    const seeAlso =
      others.length > 0 ? `\n\n## See also\n\n${others.map((topic) => `- ${linkOf(topic)}`).join('\n')}` : '';
    const keys = { type: derived ? DERIVED : 'summary', source: base, date: written };
    plan.summary = { file: cited, text: formatNote(keys, body + seeAlso) };
  }
  plan.lines = lineHashes(text);
  plan.unread = unreadIn(text).map(nameIn);
  plan.additions = [...additions.values()];
  plan.created = claimed.map(({ topic }) => topic.file).filter((file) => !wiki.exists(file));
  plan.log = logLines(wiki, source, plan, claimed);
  return plan;
}

function logLines(wiki: Wiki, source: Source, plan: Plan, claimed: Addition[]): string[] {
  const link = linkTo(plan.archive ?? source.file);
  const pages = (verb: string, isNew: boolean) => {
    const links = claimed
      .filter(({ topic }) => plan.created.includes(topic.file) === isNew)
      .map(({ topic }) => linkOf(topic));
    return links.length > 0 && `${verb} ${listed(links)}`;
  };
  const held = plan.held.length > 0 && `held ${plural(plan.held.length, 'claim')} for review`;
  const unread = plan.unread?.length && `could not read the attached ${listed(plan.unread)}`;
  const done = [`read ${link}`, unread, pages('created', true), pages('updated', false), held].filter(Boolean);
  return [
    `${localTime(wiki.core.now())} ${source.origin}: ${done.join('; ')}`,
    ...claimed.flatMap(({ topic, contradictions }) =>
      contradictions.map((line) => `CONFLICT: ${linkOf(topic)}: ${line}`),
    ),
  ];
}
