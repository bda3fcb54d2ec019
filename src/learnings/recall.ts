import type { Ranked } from '../platform/keyword-index.ts';
import { termsOf } from '../platform/terms.ts';
import { DAY, iso } from '../platform/time.ts';
import type { Catalog } from './catalog.ts';
import { CANDIDATES, fuse, shortened, type Similarities } from './fusion.ts';
import { SPECULATIVE, type Hit, type Summary } from './learning.ts';
import { periodIn } from './period.ts';
import { withContext } from './related.ts';

export interface RecallOptions {
  limit?: number;
  /** General notes and these projects' notes, as `projectsAt` names them. Unset searches every project. */
  projects?: string[];
  /** From semantic search, if it is on. */
  similar?: Similarities;
  /** Looks at few keyword matches, for a caller that wants only the very best and is in a hurry. */
  shallow?: boolean;
  /** Keeps only the notes that it accepts. */
  only?: (note: Summary) => boolean;
}

export interface Candidate {
  path: string;
  hit: Hit;
  /** The query's terms that the note has. */
  matched: string[];
  cosine?: number;
}

export interface Ranking extends Omit<Ranked, 'hits'> {
  candidates: Candidate[];
}

const OWN_PROJECT = 1.05;
const NAMED_DOMAIN = 1.1;
const IN_PERIOD = 1.5;
/** A question about someone is mostly answered by what they said. */
const NAMED_SPEAKER = 1.6;
/** The most that `standing`, the project and the domain come to. */
const MAX_BOOST = 1.5;
const FILTERED_CANDIDATES = 5000;
const HALF_LIFE = 180 * DAY;

/** Near 1: how far a note is trusted decides between close matches, and never outweighs relevance. */
function standing(note: Summary, now: number): number {
  const age = now - Date.parse(note.updated ?? note.created ?? '');
  const freshness = Number.isNaN(age) ? 0 : 0.5 ** (Math.max(age, 0) / HALF_LIFE);
  return (
    (1 + 0.25 * (note.confidence - 0.6)) *
    (1 + ((note.authority ?? 0.6) - 0.6) / 6) *
    (1 + 0.05 * freshness) *
    (1 + 0.05 * (1 - 1 / note.proof_count)) *
    (note.tags.includes(SPECULATIVE) ? 0.9 : 1)
  );
}

/** The latest notes of a period, for a query that asks for little but the period. */
function madeIn({ db }: Catalog, [from, to]: [number, number], scopes: string[]): string[] {
  const sql = 'SELECT path FROM notes WHERE scope = ? AND place >= ? AND place < ? ORDER BY place DESC LIMIT 20';
  return scopes.flatMap((scope) => db.all<{ path: string }>(sql, scope, iso(from), iso(to)).map(({ path }) => path));
}

/** The one ranking behind every recall. It reads the index as it stands. */
export function rank(
  catalog: Catalog,
  text: string,
  { limit = 10, projects, similar, only, shallow }: RecallOptions = {},
): Ranking {
  const query = shortened(text);
  const now = catalog.now();
  const scopes = projects ? ['', ...projects] : catalog.activeScopes();
  const depth = only ? FILTERED_CANDIDATES : Math.max(limit, shallow && !similar ? 0 : CANDIDATES);
  const { hits, ...statistics } = catalog.keywords.rank(query, { limit: depth, scopes, hurried: shallow });
  const matches = new Map(hits.map((hit) => [hit.key, hit.matched]));
  const waiting = similar && catalog.unembedded([...matches.keys()].filter((path) => !similar.has(path)));
  const scores = withContext(catalog, query, fuse(hits, similar, waiting));
  const period = periodIn(query, now);
  for (const path of period ? madeIn(catalog, period.span, scopes) : []) if (!scores.has(path)) scores.set(path, 0.05);

  const isNamed = (name = '') => termsOf(name).some(({ text }) => statistics.shares.has(text));
  const reach = MAX_BOOST * NAMED_SPEAKER * (period ? IN_PERIOD : 1);
  const candidates: Candidate[] = [];
  for (const [path, score] of [...scores].sort((a, b) => b[1] - a[1])) {
    // No boost can lift the rest into the list.
    if (score <= 0 || score * reach < (candidates[limit - 1]?.hit.score ?? 0)) break;
    const note = catalog.summary(path);
    if (note?.status !== 'active' || !scopes.includes(note.project ?? '') || only?.(note) === false) continue;
    if (candidates.some(({ hit }) => hit.id === note.id && hit.title === note.title)) continue;
    const timely = period?.has(Date.parse(note.created ?? ''));
    const boost =
      standing(note, now) *
      (projects && note.project ? OWN_PROJECT : 1) *
      (isNamed(note.domain) ? NAMED_DOMAIN : 1) *
      (timely ? IN_PERIOD : 1) *
      (isNamed(note.speaker) ? NAMED_SPEAKER : 1);
    const hit = { ...note, score: Number((score * boost).toPrecision(4)) };
    candidates.push({ path, hit, matched: matches.get(path) ?? [], cosine: similar?.get(path) });
    candidates.sort((a, b) => b.hit.score - a.hit.score).splice(limit);
  }
  return { candidates, ...statistics };
}
