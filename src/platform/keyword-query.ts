import { synonymsOf } from './keyword-synonyms.ts';
import { termsOf } from './terms.ts';

/** What a term is worth beside a real word of the query. */
const WEAK = 0.25;
const JOINED = 0.25;
const LONGER = 0.5;
const SHORTER = 0.6;
const SYNONYM = 0.5;
const CORRECTED = 0.7;
/** A shorter start of a word is too often a word of its own: "cat" in "category". */
const MIN_START = 4;
/** Limits that keep a long query quick. Only a short one is worth guessing about. */
const MAX_LOOKUPS = 256;
const MAX_WORDS_TO_GUESS = 16;
const MAX_CORRECTIONS = 2;
const LETTERS = [...'abcdefghijklmnopqrstuvwxyz'];

/** What an index knows about its terms. */
export interface Vocabulary {
  total: number;
  /** How many documents have each of these, leaving out those that none has. */
  counts(terms: string[]): Map<string, number>;
  /** A few terms that start with this one. */
  longer(term: string): string[];
}

interface Weighed {
  text: string;
  /** How many documents have it. */
  count: number;
  weight: number;
}

export interface QueryTerm extends Weighed {
  /** A `word` was typed. A `weak` one was too, and says little alone. A `joined` one is two words run together. */
  kind: 'word' | 'weak' | 'joined';
  /** What a document may have in its place. Of a word and these, only the best counts. */
  standIns: Weighed[];
}

/** One slip away: a letter dropped, added or swapped, or in a long word, mistyped. */
function slipsOf(word: string): string[] {
  return [...word].flatMap((letter, at) => {
    const [before, after] = [word.slice(0, at), word.slice(at + 1)];
    const replaced = word.length > 6 ? LETTERS.map((other) => before + other + after) : [];
    const added = LETTERS.map((other) => before + other + letter + after);
    return at === 0 ? [] : [before + after, before + after.charAt(0) + letter + after.slice(1), ...added, ...replaced];
  });
}

/** What else a word may have been written as, each with its share of the word's weight. */
function guessesFor(word: string, vocabulary: Vocabulary, misspelt: boolean): Map<string, number> {
  const guesses = new Map<string, number>();
  const guess = (texts: string[], share: number) => texts.forEach((text) => guesses.set(text, share));
  guess(synonymsOf(word), SYNONYM);
  if (word.length < MIN_START) return guesses;
  // "file" finds "filename", and "mentorship" finds "mentor".
  guess(vocabulary.longer(word), LONGER);
  guess(
    Array.from({ length: word.length - MIN_START }, (_none, more) => word.slice(0, MIN_START + more)),
    SHORTER,
  );
  const [likeliest] = misspelt ? [...vocabulary.counts(slipsOf(word))].sort((a, b) => b[1] - a[1]) : [];
  if (likeliest) guess([likeliest[0]], CORRECTED);
  return guesses;
}

/** The terms to search for, weighed by rarity, and the query's real words in order. `literal` guesses at nothing. */
export function planQuery(
  query: string,
  vocabulary: Vocabulary,
  literal = false,
): { terms: QueryTerm[]; words: string[] } {
  const rarity = (count: number) => Math.log(1 + (vocabulary.total - count + 0.5) / (count + 0.5));
  const asked = termsOf(query);
  const strong = asked.filter((term) => !term.weak);
  const typed = [...new Map([...strong, ...asked].map((term) => [term.text, term.weak]))].slice(0, MAX_LOOKUPS);
  const counts = vocabulary.counts(typed.map(([text]) => text));
  const terms = typed.map(([text, weak]): QueryTerm => {
    const count = counts.get(text) ?? 0;
    return {
      text,
      count,
      kind: weak ? 'weak' : 'word',
      weight: rarity(count) * (weak ? WEAK : 1),
      standIns: [],
    };
  });
  const words = strong.filter((term) => !term.whole).map((term) => term.text);
  if (literal || words.length > MAX_WORDS_TO_GUESS) return { terms, words };

  const untyped = (texts: Iterable<string>) => [...vocabulary.counts([...texts].filter((text) => !counts.has(text)))];
  const latin = terms.filter(({ kind, text }) => kind === 'word' && /^[a-z]{2,20}$/.test(text));
  const misspelt = latin.filter(({ text, count }) => count === 0 && text.length > 4).slice(0, MAX_CORRECTIONS);
  for (const term of latin) {
    const guesses = guessesFor(term.text, vocabulary, misspelt.includes(term));
    term.standIns = untyped(guesses.keys()).map(([text, count]) => ({
      text,
      count,
      weight: (guesses.get(text) ?? 0) * Math.min(rarity(count), term.weight),
    }));
  }
  // "data frame" finds "dataframe".
  const typedWords = query.match(/\w+/g)?.slice(0, MAX_WORDS_TO_GUESS * 2) ?? [];
  const joined = typedWords.slice(1).flatMap((word, at) => termsOf(`${typedWords[at]}${word}`.toLowerCase()));
  for (const [text, count] of untyped(joined.flatMap((term) => (term.weak ? [] : term.text))))
    terms.push({ text, count, kind: 'joined', weight: JOINED * rarity(count), standIns: [] });
  return { terms, words };
}
