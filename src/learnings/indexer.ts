import { posix } from 'node:path';
import type { SearchDocument } from '../platform/keyword-index.ts';
import { iso } from '../platform/time.ts';
import { entityKey, stampOf, WITHDRAWN, type Catalog, type Field } from './catalog.ts';
import { isNotePath, readLearning, scan, sidecarsOf } from './files.ts';
import { statusAt, type Learning } from './learning.ts';
import { keysOf, withoutComments } from './parse.ts';
import { meaningHash } from './semantic.ts';

/** Each batch is one transaction, so a first indexing that is cut short keeps what it has done. */
const BATCH = 2048;
const LOOKS_PER_STEP = 5000;
const TITLE_CHARS = 100;
const DETAIL_KEYS = ['problem', 'root_cause', 'fix', 'rule', 'statement', 'description'];
/** Every note has these headings, so they tell none apart. */
const TEMPLATE = /^#+ (problem|solution|anti-pattern|context)[ \t]*$|\*\*how to apply:?\*\*/gim;

export interface Refreshed {
  /** Paths that were read again, and paths that are gone. */
  changed: string[];
  removed: string[];
  /** How many are still to be read after this step. */
  pending: number;
}

export interface RefreshOptions {
  /** Only these paths, relative to the store. */
  only?: string[];
  /** Told after each batch of a long indexing. */
  progress?: (done: number, total: number) => void;
}

interface Stamps {
  path: string;
  stamp: string;
  sidecar_stamp: string;
}

function fieldsOf(note: Learning): Record<Field, string> {
  const keys = keysOf(note.frontmatter);
  const body = withoutComments(note.body).replace(TEMPLATE, '').trim();
  const [opening = '', first = ''] = /^(?:```.*\n)?(.*)\n?/.exec(body) ?? [];
  const named = keys.text('title') ?? keys.text('name');
  // With no title, a short first line serves as one. A note that is one paragraph has none.
  const implied = !named && (first.startsWith('#') || (opening !== body && first.length <= TITLE_CHARS));
  return {
    title: implied ? first : named ? note.title : '',
    insight: keys.text('key_insight') ?? '',
    labels: [
      ...note.tags,
      ...note.entities.map(({ name }) => name),
      ...keys.list('symptoms'),
      keys.text('speaker'),
    ].join('\n'),
    details: [
      ...[...DETAIL_KEYS, 'category', 'language', 'framework', 'domain'].map(keys.text),
      ...note.entities.map(({ description }) => description),
    ].join('\n'),
    body: implied ? body.slice(opening.length) : body,
  };
}

/** What is embedded: the gist first, because a model reads only so much. */
export function meaningOf(note: Learning, { title, insight, body, labels } = fieldsOf(note)): string {
  const parts = [title.replace(/…$/, ''), insight, body].map((part) => part.replace(/\s+/g, ' ').trim());
  const distinct = parts.filter((part, at) => !parts.slice(at + 1).some((later) => later.includes(part)));
  return [...distinct, labels].join('\n').trim() || note.title;
}

/** Orders notes in time, and those of one moment by id, with `2` before `10`. */
const placeOf = ({ created, id }: Learning) => `${created ?? '0'} ${id.replace(/\d+/g, (n) => n.padStart(10, '0'))}`;

function forget({ db }: Catalog, path: string): void {
  if (db.run('DELETE FROM notes WHERE path = ?', path) === 0) return;
  db.run('DELETE FROM names WHERE path = ?', path);
  db.run('DELETE FROM relations WHERE path = ?', path);
}

function record(catalog: Catalog, { path, stamp, sidecar_stamp }: Stamps, note: Learning): SearchDocument<Field> {
  const { db } = catalog;
  const { body: _body, frontmatter: _keys, provenance, file: _file, entities, relations, links, ...summary } = note;
  const active = statusAt(note, catalog.now()) === 'active';
  const scope = active ? (note.project ?? '') : WITHDRAWN;
  const fields = fieldsOf(note);
  forget(catalog, path);
  db.run(
    'INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)',
    ...[path, stamp, sidecar_stamp, note.id, scope, (active && note.forget_after) || null, note.session_id ?? null],
    ...[placeOf(note), meaningHash(meaningOf(note, fields)), fields.labels, JSON.stringify(summary)],
  );
  const name = (kind: string, key: string, label: string | null = null, type: string | null = null) =>
    key && db.run('INSERT OR IGNORE INTO names VALUES (?, ?, ?, ?, ?)', path, kind, key, label, type);
  for (const alias of [note.id, posix.basename(path).slice(0, -3)]) name('alias', alias.toLowerCase());
  name('source', provenance.source_path ?? '');
  name('hash', provenance.content_hash ?? '');
  for (const link of links) name('link', link.toLowerCase());
  if (active) {
    name('speaker', entityKey(note.speaker ?? ''));
    for (const entity of entities) name('entity', entityKey(entity.name), entity.name, entity.type);
    for (const { source, target, type } of relations) {
      for (const end of [source, target]) name('entity', entityKey(end), end);
      db.run('INSERT OR IGNORE INTO relations VALUES (?, ?, ?, ?)', path, entityKey(source), entityKey(target), type);
    }
  }
  return { key: path, scope, fields };
}

/** What each path's files were like when they were indexed. A note that has lapsed since has no stamps. */
function stampsIn({ db, now }: Catalog, only?: string[]): Map<string, string> {
  const rows = only ? 'notes WHERE path IN (SELECT value FROM json_each(?))' : 'notes';
  // As one text, since making a row of each would take longer than looking at all the files.
  const { json = '[]' } =
    db.get<{ json: string }>(
      `SELECT json_array(json_group_array(path), json_group_array(stamp || ' ' || sidecar_stamp)) AS json FROM ${rows}`,
      ...(only ? [JSON.stringify(only)] : []),
    ) ?? {};
  const [paths = [], stamps = []] = JSON.parse(json) as string[][];
  const known = new Map<string, string>();
  paths.forEach((path, at) => known.set(path, stamps[at] ?? ''));
  for (const { path } of db.all<{ path: string }>('SELECT path FROM notes WHERE expires <= ?', iso(now())))
    if (known.has(path)) known.set(path, '');
  return known;
}

/** Brings the index up to date with the files, a step at a time. It reads only those that changed. */
export function* refreshInSteps(catalog: Catalog, only?: string[]): Generator<Refreshed> {
  const { db, root } = catalog;
  const known = stampsIn(catalog, only);
  const files = only ? undefined : scan(root).files;
  const hasSidecars = !files || [...files].some((name) => name.endsWith('.yaml'));
  const stale: (Stamps & { sidecar?: string })[] = [];
  let looked = 0;
  for (const path of files ?? new Set(only)) {
    if (++looked % LOOKS_PER_STEP === 0) yield { changed: [], removed: [], pending: stale.length };
    const indexed = known.get(path);
    const stamp = (indexed !== undefined || isNotePath(path)) && stampOf(`${root}/${path}`);
    if (!stamp) continue;
    const sidecar = hasSidecars
      ? sidecarsOf(path).find((name) => (files ? files.has(name) : stampOf(`${root}/${name}`)))
      : undefined;
    const sidecar_stamp = sidecar ? stampOf(`${root}/${sidecar}`) : '';
    if (indexed !== `${stamp} ${sidecar_stamp}`) stale.push({ path, stamp, sidecar, sidecar_stamp });
    known.delete(path);
  }

  // A file may have been written, and indexed by another, since the folders were listed.
  const removed = [...known.keys()].filter((path) => !isNotePath(path) || !stampOf(`${root}/${path}`));
  if (removed.length > 0)
    db.transaction(() => {
      for (const path of removed) forget(catalog, path);
      catalog.keywords.remove(removed);
    });
  yield { changed: [], removed, pending: stale.length };
  while (stale.length > 0) {
    const batch = stale.splice(0, BATCH).map((at) => [at, readLearning(root, at.path, at.sidecar)] as const);
    db.transaction(() => catalog.keywords.put(batch.map(([stamps, note]) => record(catalog, stamps, note))));
    yield { changed: batch.map(([{ path }]) => path), removed: [], pending: stale.length };
  }
}

export function refresh(catalog: Catalog, { only, progress }: RefreshOptions = {}): Refreshed {
  const steps: Refreshed[] = [];
  let done = 0;
  for (const step of refreshInSteps(catalog, only)) {
    steps.push(step);
    done += step.changed.length;
    if (step.pending > 0) progress?.(done, done + step.pending);
  }
  const all = (key: 'changed' | 'removed') => steps.flatMap((step) => step[key]);
  return { changed: all('changed'), removed: all('removed'), pending: 0 };
}
