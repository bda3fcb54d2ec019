import { termsOf } from '../platform/terms.ts';
import { entityKey, type Catalog } from './catalog.ts';
import { shortened } from './fusion.ts';

/** A word is everywhere once this share of the notes have it, and this many at the least. */
const EVERYWHERE = 0.4;
const MIN_NOTES = 20;
const WORD = /[\p{L}\p{N}_]+(?:['’]s\b)?/gu;

/**
 * A query as it is embedded: without the words that are all over the store, or the names of its regular speakers.
 * They pull its meaning towards notes that say little else, such as "Thanks, Ana!". Keywords still count them.
 */
export function distinctive({ db, keywords }: Catalog, text: string): string {
  const query = shortened(text);
  const termOf = (word: string) => entityKey(word.replace(/['’]s$/, ''));
  const terms = [...new Set(query.match(WORD)?.map(termOf))];
  const speakers = db.all<{ name: string }>(
    `SELECT name FROM names WHERE kind = 'speaker' AND name IN (SELECT value FROM json_each(?))
     GROUP BY name HAVING count(*) >= ?`,
    ...[JSON.stringify(terms), MIN_NOTES],
  );
  const vocabulary = keywords.vocabulary();
  const common = [...vocabulary.counts(terms)].filter(
    ([, count]) => count >= Math.max(vocabulary.total * EVERYWHERE, MIN_NOTES),
  );
  const idle = new Set([...speakers.map(({ name }) => name), ...common.map(([term]) => term)]);
  const rest = query.replace(WORD, (word) => (idle.has(termOf(word)) ? '' : word));
  return termsOf(rest).some((term) => !term.weak) ? rest : query;
}
