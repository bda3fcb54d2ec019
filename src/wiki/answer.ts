import * as z from 'zod';
import { clipped } from '../platform/text.ts';
import { localTime } from '../platform/time.ts';
import { editNote, formatNote } from '../vault/edit.ts';
import { writeIndex } from './contents.ts';
import { freshnessOf } from './excerpt.ts';
import { linkTo } from './links.ts';
import { addToLog } from './log.ts';
import { withBlock } from './markdown.ts';
import { claimLine, DERIVED, type Page } from './page.ts';
import { inert, nameKey, plural } from './text.ts';
import { additionTo, addTo } from './topics.ts';
import type { Wiki } from './wiki.ts';

/** About 500 tokens. */
const LONG_ANSWER_CHARS = 2000;
const MAX_BULLET_CHARS = 300;
const MAX_LABEL_CHARS = 80;

export const judgementShape = {
  gaps: z.array(z.string()).describe('What was asked and the pages do not say'),
  kind: z
    .enum(['yes_no', 'lookup', 'new_connection', 'settles_conflict'])
    .describe('new_connection: it joins pages into something that none of them says'),
};

interface Statement {
  text: string;
  /** The files that it cites. */
  pages: string[];
}

/** An answer as a model gave it. */
export type Draft = z.output<z.ZodObject<typeof judgementShape>> & {
  question: string;
  answer: Statement[];
  details: Statement[];
};

export interface Answer {
  question: string;
  /** Markdown: the short answer, details, gaps, sources and where it was filed. */
  text: string;
  sources: { file: string; name: string; as_of?: string }[];
  gaps: string[];
  /** The synthesis page. */
  filed?: string;
}

export type Linker = (file: string, label: string) => string;

/** A question that starts with `/quick` is never filed. */
export const withoutQuick = (question: string): string => question.replace(/^(\/quick\b\s*)+/i, '');

/** Checks a draft's citations, leaves out what has none, and files it if it is worth keeping. */
export async function conclude(wiki: Wiki, given: Draft, link: Linker = linkTo): Promise<Answer> {
  const draft = await wiki.masked(given);
  const cited = new Map<string, Page>();
  const checked = (statements: Statement[]) =>
    statements.flatMap(({ text, pages: files }) => {
      const pages = [...new Set(files)]
        .flatMap((file) => wiki.page(file) ?? [])
        .filter(({ kind }) => kind === 'topic' || kind === 'summary');
      if (pages.length === 0 || !inert(text)) return [];
      for (const page of pages) cited.set(page.file, page);
      return [{ text: inert(text), pages }];
    });
  const [answer, details] = [checked(draft.answer), checked(draft.details)];
  const statements = [...answer, ...details];
  const dropped = draft.answer.length + draft.details.length - statements.length;
  const gaps = draft.gaps.map(inert).filter(Boolean);
  if (dropped > 0) gaps.push(`Left out: ${plural(dropped, 'statement')} that cited no page of the wiki.`);
  const sources = [...cited.values()].map((page) => ({ file: page.file, name: page.name, as_of: freshnessOf(page) }));

  const render = (to: Linker) => {
    const citing = ({ text, pages }: (typeof answer)[number]) =>
      `${text} (${pages.map(({ file, name }) => to(file, name)).join(', ')})`;
    const lists = {
      Details: details.map(citing),
      Gaps: gaps,
      Sources: sources.map(({ file, name, as_of }) => to(file, name) + (as_of ? `, as of ${as_of}` : '')),
    };
    return [
      answer.map(citing).join(' ') || 'The wiki does not answer this.',
      ...Object.entries(lists).flatMap(([title, lines]) =>
        lines.length > 0 ? [`**${title}**\n\n${lines.map((line) => `- ${line}`).join('\n')}`] : [],
      ),
    ].join('\n\n');
  };

  const substantive =
    draft.kind === 'settles_conflict' ||
    (draft.kind === 'new_connection' && cited.size > 1) ||
    (draft.kind !== 'yes_no' && statements.map(({ text }) => text).join(' ').length > LONG_ANSWER_CHARS);
  const asked = withoutQuick(draft.question);
  const question = inert(asked);
  const worthKeeping =
    asked === draft.question && wiki.config.file_substantive_answers && substantive && answer.length > 0;
  const filed = worthKeeping ? await fileAnswer(wiki, question, render(linkTo), statements) : undefined;
  const text = render(link) + (filed ? `\n\nFiled as ${link(filed, clipped(question, MAX_LABEL_CHARS))}.` : '');
  return { question: asked, text, sources, gaps, filed };
}

/** A question that was filed before keeps its page, which gets the new answer, and its one bullet on each topic. */
async function fileAnswer(wiki: Wiki, question: string, body: string, statements: { text: string; pages: Page[] }[]) {
  await wiki.readPages();
  const same = (page: Page) => page.kind === 'synthesis' && !page.fault && nameKey(page.name) === nameKey(question);
  const file = wiki.pages().find(same)?.file ?? wiki.newPage('synthesis', `${wiki.today} ${question}`);
  const fresh = formatNote({ type: DERIVED, question, refreshed: wiki.today, derived: true }, '');
  const notice = '*Derived from the pages that it cites. It is not evidence.*';
  wiki.edit(file, (text = fresh) =>
    withBlock(editNote(text, { refreshed: wiki.today }), 'wiki-keeper', `${notice}\n\n${body}`),
  );

  const resolver = wiki.resolver();
  const link = linkTo(file, clipped(question, MAX_LABEL_CHARS));
  for (const topic of new Set(statements.flatMap(({ pages }) => pages))) {
    const hasBullet = topic.claims.some(({ source = '' }) => resolver.resolve(source, topic.file) === file);
    const text = clipped(statements.find(({ pages }) => pages.includes(topic))?.text ?? '', MAX_BULLET_CHARS);
    const claims = [claimLine({ date: wiki.today, tag: DERIVED, text }, link)];
    if (topic.kind === 'topic' && !hasBullet) addTo(wiki, { ...additionTo(topic), claims }, resolver);
  }
  writeIndex(wiki);
  addToLog(wiki, [`${localTime(wiki.core.now())} query: filed ${link}`]);
  return file;
}
