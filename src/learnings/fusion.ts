/** The cosine between a query and each of the documents nearest to it, by key. */
export type Similarities = Map<string, number>;

/** How many documents each kind of search puts forward. */
export const CANDIDATES = 100;
/** A pasted log is searched by its start and its end, where people put the question. */
const MAX_QUERY_CHARS = 4000;
/** Meaning's share of a fused score. */
const SEMANTIC = 0.6;
/** When nothing is near in meaning, the least far must not score as if it were. */
const MIN_SPREAD = 0.1;

export const shortened = (query: string): string =>
  query.length > MAX_QUERY_CHARS
    ? `${query.slice(0, MAX_QUERY_CHARS / 2)}\n${query.slice(-MAX_QUERY_CHARS / 2)}`
    : query;

/**
 * Both kinds of score are put on a scale of 0 to 1 and blended, which keeps the margins that rank fusion loses.
 * A hit that is `waiting` for its vector must not lose to the others for that, so its words count in full.
 */
export function fuse(
  hits: { key: string; score: number }[],
  similar: Similarities = new Map(),
  waiting = new Set<string>(),
): Map<string, number> {
  const best = hits[0]?.score || 1;
  const share = similar.size > 0 ? SEMANTIC : 0;
  const fused = new Map(hits.map(({ key, score }) => [key, ((waiting.has(key) ? 1 : 1 - share) * score) / best]));
  const nearest = Math.max(...similar.values());
  const floor = similar.size < CANDIDATES ? 0 : Math.min(...similar.values());
  for (const [key, cosine] of similar)
    fused.set(
      key,
      (fused.get(key) ?? 0) + (share * Math.max(cosine - floor, 0)) / Math.max(nearest - floor, MIN_SPREAD),
    );
  return fused;
}
