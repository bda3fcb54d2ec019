import { distance } from 'fastest-levenshtein';
import { stemOf } from './links.ts';
import type { Page } from './page.ts';

/** Up to this many pages of one source, every pair is compared. Above it, each with this many on either spelling order. */
const NEIGHBOURS = 40;

interface Name {
  page: Page;
  slug: string;
  /** A bit for each of its characters, which some share. */
  letters: number;
}

function nameOf(page: Page): Name {
  const slug = stemOf(page.file).toLowerCase();
  let letters = 0;
  for (let at = 0; at < slug.length; at++) letters |= 1 << (slug.charCodeAt(at) % 32);
  return { page, slug, letters };
}

function countBits(bits: number): number {
  let count = 0;
  for (; bits; bits &= bits - 1) count++;
  return count;
}

function areAlike({ slug: a, letters: inA }: Name, { slug: b, letters: inB }: Name, threshold: number): boolean {
  const allowed = (1 - threshold) * Math.max(a.length, b.length) + 1e-9;
  // Each letter that only one has costs an edit, which rules out most pairs at once.
  const fewest = Math.max(Math.abs(a.length - b.length), countBits(inA & ~inB), countBits(inB & ~inA));
  if (fewest > allowed || distance(a, b) > allowed) return false;
  // `budget-2026` and `budget-2027` are two things.
  const [first, second] = [a, b].map((slug) => slug.match(/\d+/g)?.join());
  return !first || !second || first === second;
}

const sortedBy = (names: Name[], keyOf: (slug: string) => string) =>
  names
    .map((name) => ({ name, key: keyOf(name.slug) }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ name }) => name);
const spellingOrders = (names: Name[]) => [
  sortedBy(names, (slug) => slug),
  sortedBy(names, (slug) => [...slug].reverse().join('')),
];

/** Topics of one type that have similar file names and share a source. The work grows in step with the claims. */
export function duplicatesAmong(
  topics: Page[],
  sourcesOf: (page: Page) => string[],
  threshold: number,
): [Page, Page][] {
  const groups = new Map<string, Name[]>();
  for (const page of topics) {
    const entry = nameOf(page);
    for (const source of sourcesOf(page)) {
      const key = `${page.type} ${source}`;
      const group = groups.get(key);
      if (!group) groups.set(key, [entry]);
      else if (group.at(-1) !== entry) group.push(entry);
    }
  }
  const pairs = new Map<string, [Page, Page]>();
  for (const group of groups.values()) {
    for (const sorted of group.length > NEIGHBOURS ? spellingOrders(group) : [group]) {
      sorted.forEach((a, at) => {
        for (const b of sorted.slice(at + 1, at + 1 + NEIGHBOURS)) {
          if (!areAlike(a, b, threshold)) continue;
          const pair: [Page, Page] = a.page.file < b.page.file ? [a.page, b.page] : [b.page, a.page];
          pairs.set(`${pair[0].file}\n${pair[1].file}`, pair);
        }
      });
    }
  }
  return [...pairs.values()];
}
