import { setImmediate as breathe } from 'node:timers/promises';
import { Collection } from '../learnings/collection.ts';
import type { Database } from '../platform/sqlite.ts';
import { evidenceOf, proseOf, type Page } from './page.ts';
import { unlinked } from './text.ts';
import type { Wiki } from './wiki.ts';

/** Pages indexed between two turns of the event loop. */
const BATCH = 500;

const documentOf = (page: Page) => ({
  title: [page.name, ...page.aliases].join('\n'),
  summary: unlinked(page.summary),
  body: unlinked([...evidenceOf(page).map(({ statement }) => statement), proseOf(page)].join('\n')),
});

const collections = new WeakMap<Database, Collection<keyof ReturnType<typeof documentOf>>>();

/** One for all of a vault's wikis. */
function collectionIn(index: Database) {
  const known = collections.get(index);
  if (known) return known;
  const collection = new Collection(index, 'wiki', { title: 4, summary: 1.5, body: 1 });
  index.define('wiki_pages', [
    'CREATE TABLE wiki_pages (wiki TEXT, file TEXT, stamp TEXT NOT NULL, PRIMARY KEY (wiki, file)) WITHOUT ROWID',
    // Read again, for search by meaning.
    "UPDATE wiki_pages SET stamp = ''",
  ]);
  collections.set(index, collection);
  return collection;
}

/** The pages that best match a text. The index first catches up with the files, reading only those that changed. */
export async function search(wiki: Wiki, text: string, limit: number, kinds: Page['kind'][]): Promise<Page[]> {
  const { index } = wiki.core;
  const { topics } = wiki.places;
  const collection = collectionIn(index);
  const keyOf = (file: string) => `${topics}\n${file}`;
  const scopeOf = (kind: string) => `${topics}\n${kind}`;

  const rows = index.all<{ file: string; stamp: string }>('SELECT file, stamp FROM wiki_pages WHERE wiki = ?', topics);
  const known = new Map(rows.map(({ file, stamp }) => [file, stamp]));
  const present = new Map(wiki.pageFiles().map((file) => [file, wiki.stampOf(file)]));
  const changed = [...new Set([...known.keys(), ...present.keys()])].filter(
    (file) => known.get(file) !== present.get(file),
  );
  for (let from = 0; from < changed.length; from += BATCH) {
    const files = changed.slice(from, from + BATCH);
    const pages = wiki.pages(files.filter((file) => present.has(file)));
    index.transaction(() => {
      collection.remove(files.map(keyOf));
      collection.put(
        pages.map((page) => ({ key: keyOf(page.file), scope: scopeOf(page.kind), fields: documentOf(page) })),
      );
      for (const file of files) index.run('DELETE FROM wiki_pages WHERE wiki = ? AND file = ?', topics, file);
      for (const { file } of pages)
        index.run('INSERT INTO wiki_pages VALUES (?, ?, ?)', topics, file, present.get(file) ?? '');
    });
    await breathe();
  }
  const pageOf = (key: string) => wiki.page(key.slice(topics.length + 1));
  const read = (key: string) => {
    const page = pageOf(key);
    return page && documentOf(page);
  };
  const keys = await collection.search(text, { limit, scopes: kinds.map(scopeOf), core: wiki.core, read });
  return keys.flatMap((key) => pageOf(key) ?? []);
}
