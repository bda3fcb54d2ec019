import { termsOf } from './terms.ts';

/** A text says early what it is about: its first word counts this much more, and half of that this many words on. */
const LEAD = 2.5;
const LEAD_WORDS = 6;
/** What two neighbouring words of the query earn, as a share of their weight, by being neighbours in the document. */
const PHRASE = 0.2;

/**
 * A document as an index keeps it. `terms` has the real words of each field in order, then every other term, with a
 * space on both sides of each and two between fields. `mark` is a term that it has without saying it.
 */
export function analyse(fields: [text: string, weight: number][], mark: string) {
  const frequencies = new Map([[mark, 1]]);
  const others = new Set([mark]);
  const words: string[] = [];
  let length = 0;
  for (const [field, weight] of fields) {
    for (const { text, weak, whole } of termsOf(field)) {
      const lead = (LEAD * LEAD_WORDS) / (LEAD_WORDS + words.length);
      frequencies.set(text, (frequencies.get(text) ?? 0) + weight + lead);
      if (weak || whole) others.add(text);
      else words.push(text);
      if (!weak && !whole) length += weight;
    }
    words.push('');
  }
  return { frequencies, length: Math.max(length, 1), terms: ` ${words.join(' ')} ${[...others].join('  ')} ` };
}

/** What a document's `terms` earn for the pairs of `words` that they have side by side. `weights` are of those it has. */
export function phraseScore(terms: string, words: string[], weights: Map<string, number>): number {
  const pairs = new Map<string, number>();
  words.forEach((word, at) => {
    const next = words[at + 1] ?? '';
    const [own, theirs] = [weights.get(word), weights.get(next)];
    if (own && theirs) pairs.set(` ${word} ${next} `, own + theirs);
  });
  return [...pairs].reduce((sum, [pair, weight]) => sum + (terms.includes(pair) ? PHRASE * weight : 0), 0);
}

/** The share of the words in a document's first field that were matched. */
export function openingCovered(terms: string, matched: Map<string, number>): number {
  const opening = terms.slice(1, terms.indexOf('  ')).split(' ');
  return opening.filter((term) => matched.has(term)).length / opening.length;
}
