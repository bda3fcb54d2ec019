import { entityKey, type Catalog } from './catalog.ts';

/** The share of a note's score that passes to a note it links with, and to its nearest neighbours in a session. */
const LINKED = 0.3;
const BEFORE = [0.3, 0.25];
const AFTER = [0.4, 0.25];
/** What follows a question is likely its answer. */
const AFTER_QUESTION = [0.75, 0.25];
/** The share of the best score for a note about something that the query's entity is related to. */
const RELATED_ENTITY = 0.15;
/** The share of the matches, from the top, that lend their score. */
const SEEDS = 0.3;
const MIN_SEEDS = 6;
const MAX_SEEDS = 30;
const MAX_FAN_OUT = 8;
const MAX_ENTITY_WORDS = 3;
const MAX_QUERY_WORDS = 40;

const paths = (rows: { path: string }[]) => rows.map((row) => row.path);

/** Notes that link to this one or that it links to. */
export function linkedTo({ db }: Catalog, path: string): string[] {
  const sql = `SELECT other.path FROM names own CROSS JOIN names other ON other.kind = ? AND other.name = own.name
    WHERE own.path = ? AND own.kind = ? AND other.path != own.path LIMIT ${MAX_FAN_OUT}`;
  return [
    ...new Set(
      paths([
        ...db.all<{ path: string }>(sql, 'alias', path, 'link'),
        ...db.all<{ path: string }>(sql, 'link', path, 'alias'),
      ]),
    ),
  ];
}

/** The notes just before it and just after it in its session, each with its share. */
function neighboursOf({ db }: Catalog, path: string): [path: string, share: number][] {
  const note = db.get<{ session: string; place: string; asks: number }>(
    `SELECT session, place, summary ->> 'key_insight' GLOB '*[?？؟]*' AS asks FROM notes
     WHERE path = ? AND session IS NOT NULL`,
    path,
  );
  if (!note) return [];
  const beside = (side: string, shares: number[]) =>
    paths(
      db.all(
        `SELECT path FROM notes WHERE session = ? AND place ${side} LIMIT ?`,
        note.session,
        note.place,
        shares.length,
      ),
    ).map((other, at): [string, number] => [other, shares[at] ?? 0]);
  return [
    ...beside('< ? ORDER BY place DESC', BEFORE),
    ...beside('> ? ORDER BY place', note.asks ? AFTER_QUESTION : AFTER),
  ];
}

/** Notes about the entities one step from those that the query names. */
function byEntityLinks({ db }: Catalog, query: string): string[] {
  if (!db.get('SELECT 1 FROM relations')) return [];
  const words = entityKey(query).split(' ').slice(0, MAX_QUERY_WORDS);
  const named = words.flatMap((_word, at) =>
    Array.from({ length: MAX_ENTITY_WORDS }, (_none, more) => words.slice(at, at + more + 1).join(' ')),
  );
  const related = db.all<{ name: string }>(
    `SELECT target AS name FROM relations WHERE source IN (SELECT value FROM json_each(?1))
     UNION ALL SELECT source FROM relations WHERE target IN (SELECT value FROM json_each(?1)) LIMIT ${MAX_FAN_OUT * 2}`,
    JSON.stringify(named),
  );
  const sql = `SELECT path FROM names WHERE kind = 'entity' AND name = ? LIMIT ${MAX_FAN_OUT + 1}`;
  // An entity that many notes mention points at none of them.
  const groups = related.map(({ name }) => paths(db.all(sql, name))).filter((group) => group.length <= MAX_FAN_OUT);
  return [...new Set(groups.flat())];
}

/** Adds context to scores: an answer is often in the note beside the one that has the question's words. */
export function withContext(catalog: Catalog, query: string, scores: Map<string, number>): Map<string, number> {
  const lenders = Math.min(Math.max(scores.size * SEEDS, MIN_SEEDS), MAX_SEEDS);
  const seeds = [...scores].sort((a, b) => b[1] - a[1]).slice(0, lenders);
  const best = seeds[0]?.[1] ?? 0;
  const context = new Map<string, number>();
  const lend = (path: string, score: number) => context.set(path, Math.max(context.get(path) ?? 0, score));
  for (const [path, score] of seeds) {
    for (const other of linkedTo(catalog, path)) lend(other, score * LINKED);
    for (const [other, share] of neighboursOf(catalog, path)) lend(other, score * share);
  }
  if (best > 0) for (const path of byEntityLinks(catalog, query)) lend(path, best * RELATED_ENTITY);
  // Context closes part of the gap to the best match, and so never lifts a note above it.
  const result = new Map(scores);
  for (const [path, lent] of context) {
    const own = scores.get(path) ?? 0;
    result.set(path, own + lent * (1 - own / best));
  }
  return result;
}
