import { distance } from 'fastest-levenshtein';
import { stemOf } from './links.ts';
import type { Page } from './page.ts';

/** Up to this many pages of one source, every pair is compared. Above it, each with this many on either spelling order. */
const NEIGHBOURS = 40;

const slugOf = (page: Page) => stemOf(page.file).toLowerCase();
const forwards = (slug: string) => slug;
const backwards = (slug: string) => [...slug].reverse().join('');

function areAlike(a: string, b: string, threshold: number): boolean {
  const allowed = (1 - threshold) * Math.max(a.length, b.length) + 1e-9;
  if (Math.abs(a.length - b.length) > allowed || distance(a, b) > allowed) return false;
  // `budget-2026` and `budget-2027` are two things.
  const [first, second] = [a, b].map((slug) => slug.match(/\d+/g)?.join());
  return !first || !second || first === second;
}

/** Topics of one type that have similar file names and share a source. The work grows in step with the claims. */
export function duplicatesAmong(
  topics: Page[],
  sourcesOf: (page: Page) => string[],
  threshold: number,
): [Page, Page][] {
  const groups = new Map<string, { page: Page; slug: string }[]>();
  for (const page of topics) {
    const entry = { page, slug: slugOf(page) };
    for (const source of sourcesOf(page)) {
      const key = `${page.type} ${source}`;
      const group = groups.get(key);
      if (!group) groups.set(key, [entry]);
      else if (group.at(-1) !== entry) group.push(entry);
    }
  }
  const pairs = new Map<string, [Page, Page]>();
  for (const group of groups.values()) {
    for (const spelled of group.length > NEIGHBOURS ? [forwards, backwards] : [forwards]) {
      const sorted = group
        .map(({ page, slug }) => ({ page, slug, key: spelled(slug) }))
        .sort((a, b) => (a.key < b.key ? -1 : 1));
      sorted.forEach((a, at) => {
        for (const b of sorted.slice(at + 1, at + 1 + NEIGHBOURS)) {
          if (!areAlike(a.slug, b.slug, threshold)) continue;
          const pair: [Page, Page] = a.page.file < b.page.file ? [a.page, b.page] : [b.page, a.page];
          pairs.set(`${pair[0].file}\n${pair[1].file}`, pair);
        }
      });
    }
  }
  return [...pairs.values()];
}
