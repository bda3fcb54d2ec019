import { termsOf } from '../platform/terms.ts';
import type { Summary } from './learning.ts';
import { namesOf } from './project.ts';

/** The share of their words that two notes have in common when they say the same thing. */
const ALIKE = 0.5;
/** Notes are compared only if they have one of these in common: the rarest words of each that any other has. */
const RARE_WORDS = 6;
const MAX_NOTES = 10_000;
const MAX_GROUP = 50;

/** Groups of one project's notes that say nearly the same, the most trusted first. Only the first so many are compared. */
export function groupsAmong(notes: Summary[]): Summary[][] {
  const counts = new Map<string, number>();
  const entries = notes.slice(0, MAX_NOTES).map((note) => {
    const words = new Set(termsOf(`${note.title} ${note.key_insight}`).flatMap((term) => (term.weak ? [] : term.text)));
    for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
    return { note, words, rare: [] as string[] };
  });
  type Entry = (typeof entries)[number];

  const countOf = (word: string) => counts.get(word) ?? 0;
  const having = new Map<string, Set<Entry>>();
  for (const entry of entries) {
    const shared = [...entry.words].filter((word) => countOf(word) > 1);
    entry.rare = shared.sort((a, b) => countOf(a) - countOf(b) || (a < b ? -1 : 1)).slice(0, RARE_WORDS);
    for (const word of entry.rare) having.getOrInsert(word, new Set()).add(entry);
  }

  function alikeTo({ note, words, rare }: Entry): Entry[] {
    const [projects, found] = [namesOf(note.project), new Set<Entry>()];
    for (const word of rare)
      for (const other of having.get(word) ?? []) {
        if (found.size === MAX_GROUP) break;
        let shared = 0;
        for (const theirs of other.words) if (words.has(theirs)) shared++;
        if (shared / (words.size + other.words.size - shared) >= ALIKE && projects.includes(other.note.project ?? ''))
          found.add(other);
      }
    return [...found];
  }

  return entries.flatMap((entry) => {
    const group = alikeTo(entry);
    if (group.length < 2) return [];
    for (const member of group) for (const word of member.rare.splice(0)) having.get(word)?.delete(member);
    return [group.map(({ note }) => note).sort((a, b) => b.confidence - a.confidence || b.proof_count - a.proof_count)];
  });
}
