import { createHash } from 'node:crypto';
import { readText } from '../platform/files.ts';
import { entityKey, WITHDRAWN } from './catalog.ts';
import { groupsAmong } from './duplicates.ts';
import { GENERAL, passes, type Filter } from './filter.ts';
import { tierOf, type Summary } from './learning.ts';
import { linkedTo } from './related.ts';
import { learningSettings } from './place.ts';
import type { LearningStore } from './store.ts';

const MAX_MATCHES = 500;
const MAX_FACETS = 100;
const MAX_GRAPH_NODES = 40;

const remembered = new WeakMap<LearningStore, { version: string; notes: Summary[] }>();

/** Every note, newest first. It is read again only when the index has changed. */
function everything(store: LearningStore): Summary[] {
  const version = store.version();
  if (remembered.get(store)?.version !== version) {
    const rows = store.db.all<{ path: string; summary: string }>('SELECT path, summary FROM notes ORDER BY place DESC');
    remembered.set(store, { version, notes: rows.map(({ path, summary }) => store.revive(path, summary)) });
  }
  return remembered.get(store)?.notes ?? [];
}

/** A filter as a test of one note, its `query` aside. */
export function testOf(store: LearningStore, filter: Filter): (note: Summary) => boolean {
  const sql = "SELECT path FROM names WHERE kind = 'entity' AND name = ?";
  const about =
    filter.entity &&
    new Set(store.db.all<{ path: string }>(sql, entityKey(filter.entity)).map(({ path }) => store.fileOf(path)));
  return (note) => passes(note, filter) && (!about || about.has(note.file));
}

/** The notes that a filter chooses: best first if it has a query, and otherwise newest first. */
export async function select(store: LearningStore, filter: Filter): Promise<Summary[]> {
  const only = testOf(store, filter);
  const { query, status = 'active' } = filter;
  if (!query?.trim()) return everything(store).filter(only);
  const active = status === 'active' || status === 'any' ? await store.recall(query, { limit: MAX_MATCHES, only }) : [];
  const withdrawn =
    status === 'active' ? [] : store.keywords.search(query, { limit: MAX_MATCHES, scopes: [WITHDRAWN] });
  return [...active, ...withdrawn.flatMap(({ key }) => store.summary(key) ?? []).filter(only)];
}

/** The commonest values first. */
export function tally(values: (string | undefined)[]): { name: string; count: number }[] {
  const counts = new Map<string, number>();
  for (const value of values) if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts]
    .sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1))
    .slice(0, MAX_FACETS)
    .map(([name, count]) => ({ name, count }));
}

export function overview(store: LearningStore) {
  const all = everything(store);
  const active = all.filter((note) => note.status === 'active');
  const semantic = store.semantic();
  return {
    folder: store.root,
    active: active.length,
    statuses: tally(all.map((note) => note.status)),
    projects: tally(active.map((note) => note.project ?? GENERAL)),
    categories: tally(active.map((note) => note.category)),
    tags: tally(active.flatMap((note) => note.tags)),
    confidence: tally(active.map((note) => tierOf(note.confidence))),
    problems: all.flatMap(({ file, error }) => (error ? { file, message: error } : [])).slice(0, MAX_FACETS),
    warnings: active.flatMap(({ file, warning }) => (warning ? { file, message: warning } : [])).slice(0, MAX_FACETS),
    reranker: learningSettings(store.env).reranker?.name ?? null,
    semantic: semantic ? { model: semantic.model.name, pending: semantic.missing().length } : null,
  };
}

/** Changes whenever the file's text does, so that an editor can tell that it is out of date. */
export const versionOf = (file: string): string =>
  createHash('sha1')
    .update(readText(file) ?? '')
    .digest('hex')
    .slice(0, 12);

/** A note, with those that it links with, replaced, or was replaced by. */
export function detail(store: LearningStore, name: string) {
  const note = store.read(name);
  const successor = note.superseded_by && store.pathOf(note.superseded_by);
  return {
    ...note,
    version: note.status === 'unreadable' ? '' : versionOf(note.file),
    related: linkedTo(store, store.relative(note.file)).flatMap((path) => store.summary(path) ?? []),
    replaces: everything(store).filter((other) => other.superseded_by === note.id),
    replaced_by: (successor && store.summary(successor)) || null,
  };
}

/** The best-connected entities, or those within two steps of one, and the relations among them. */
export function graph({ db }: LearningStore, around?: string) {
  type Edge = { source: string; target: string; type: string };
  const edges = db.all<Edge>('SELECT DISTINCT source, target, type FROM relations WHERE source != target');
  const entities = db.all<{ key: string; name: string; type: string | null; notes: number }>(
    "SELECT name AS key, min(label) AS name, max(type) AS type, count(*) AS notes FROM names WHERE kind = 'entity' GROUP BY 1",
  );
  const neighbours = new Map<string, string[]>(entities.map(({ key }) => [key, []]));
  for (const { source, target } of edges) {
    neighbours.get(source)?.push(target);
    neighbours.get(target)?.push(source);
  }
  const step = (keys: string[]) => [...new Set([...keys, ...keys.flatMap((key) => neighbours.get(key) ?? [])])];
  const weight = ({ key, notes }: { key: string; notes: number }) => notes + 2 * (neighbours.get(key)?.length ?? 0);
  const keys = around
    ? step(step([entityKey(around)]))
    : entities.sort((a, b) => weight(b) - weight(a)).map(({ key }) => key);
  const shown = new Set(keys.slice(0, MAX_GRAPH_NODES));
  return {
    total: entities.length,
    nodes: entities.filter(({ key }) => shown.has(key)),
    edges: edges.filter(({ source, target }) => shown.has(source) && shown.has(target)),
  };
}

/** Groups of active notes that say nearly the same. */
export const duplicates = (store: LearningStore): Summary[][] =>
  groupsAmong(everything(store).filter((note) => note.status === 'active'));

/** The others are superseded by the kept note, which takes their tags and proofs, and links to them. */
export async function merge(store: LearningStore, keep: string, others: string[]) {
  const kept = store.read(keep);
  const merged = others.map((name) => store.read(name));
  for (const { file, session_id, id } of merged) {
    store.retire(file, { by: kept.file });
    store.reinforce(kept.file, session_id ?? id);
  }
  const union = (values: string[]) => [...new Set(values)];
  return store.update(kept.file, {
    tags: union([kept, ...merged].flatMap((note) => note.tags)),
    links: union([...kept.links, ...merged.map((note) => note.id)]),
  });
}
