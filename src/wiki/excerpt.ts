import { clipped } from '../platform/text.ts';
import { evidenceOf, proseOf, type Claim, type Page } from './page.ts';
import { dayIn, unlinked, wordsOf } from './text.ts';

const MAX_CLAIM_CHARS = 500;

export const claimText = ({ date, statement }: Claim): string =>
  clipped(`- ${date ? `${date}: ` : ''}${unlinked(statement)}`, MAX_CLAIM_CHARS);

/** The day of a page's newest evidence. */
export const freshnessOf = (page: Page): string | undefined =>
  page.kind === 'topic'
    ? evidenceOf(page)
        .flatMap((claim) => claim.date ?? [])
        .sort()
        .at(-1)
    : dayIn(page.data.refreshed ?? page.data.date);

/** The lines that fit: those that share the rarest words with `about` first, then the latest. */
function fitting(lines: string[], about: Set<string>, maxChars: number): string {
  const shared = lines.map((line) => [...new Set(wordsOf(line))].filter((word) => about.has(word)));
  const counts = new Map<string, number>();
  for (const word of shared.flat()) counts.set(word, (counts.get(word) ?? 0) + 1);
  const scores = shared.map((words) => words.reduce((sum, word) => sum + 1 / (counts.get(word) ?? 1), 0));
  let room = maxChars;
  return lines
    .map((line, at) => ({ line, at, score: scores[at] ?? 0 }))
    .sort((a, b) => b.score - a.score || b.at - a.at)
    .filter(({ line }) => line.length < room && (room -= line.length + 1) >= 0)
    .sort((a, b) => a.at - b.at)
    .map(({ line }) => line)
    .join('\n');
}

/** A page in about `maxChars`, whatever its size: the summary first, then what bears on `about`. Nothing derived. */
export function excerpt(page: Page, about: string, maxChars: number): string {
  const words = new Set(wordsOf(about));
  const listed = (claims: Claim[]) => claims.filter((claim) => !claim.derived).map(claimText);
  const paragraphs = (unlinked(proseOf(page)).match(/\S.*/g) ?? []).map((line) => clipped(line, MAX_CLAIM_CHARS));
  const summary = clipped(unlinked(page.summary), maxChars / 3);
  const disputed = fitting(listed(page.contradictions), words, maxChars / 2);
  const left = maxChars - summary.length - disputed.length;
  const notes = fitting(paragraphs, words, page.claims.length > 0 ? left / 3 : left);
  const claims = fitting(listed(page.claims), words, left - notes.length);
  return Object.entries({ Summary: summary, Claims: claims, Disputed: disputed, Notes: notes })
    .flatMap(([title, text]) => (text ? [`${title}:\n${text}`] : []))
    .join('\n');
}
