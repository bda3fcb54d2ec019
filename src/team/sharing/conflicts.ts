import { statSync } from 'node:fs';
import { posix } from 'node:path';
import type { Catalog } from '../../learnings/catalog.ts';
import { freePath, moveNote, readAt } from '../../learnings/files.ts';
import type { LearningStore } from '../../learnings/store.ts';
import { Fault } from '../../platform/errors.ts';
import { listFolder } from '../../platform/files.ts';
import { iso } from '../../platform/time.ts';
import { copiesIn, keyOf, readBody, standalone, writeBody } from './copies.ts';

/** Beside `documents/`, so that what waits here is not recalled. */
const FOLDER = 'conflicts';
const SETTLED = `${FOLDER}/settled`;

/** Keeps this machine's version of a note, before the workspace's takes its place. */
export function keepForReview(store: Catalog, path: string, folder = FOLDER): void {
  const body = standalone(path, readBody(store, path));
  writeBody(store, freePath(store.root, `${folder}/${posix.basename(path)}`), body);
}

export const listConflicts = (store: Catalog): string[] =>
  listFolder(store.fileOf(FOLDER))
    .filter((entry) => entry.isFile())
    .flatMap(({ name }) => /^(.+)\.md$/.exec(name)?.[1] ?? [])
    .sort();

/** Each with both versions. `theirs` is the note as it now stands. */
export async function describeConflicts(store: LearningStore) {
  const names = listConflicts(store);
  if (names.length === 0) return [];
  const { createTwoFilesPatch } = await import('diff');
  const copies = copiesIn(store);
  return names.map((name) => {
    const path = `${FOLDER}/${name}.md`;
    const note = readAt(store.root, path);
    const current = copies.get(keyOf(note))?.path;
    const [mine, theirs] = [path, current].map((each) => (each ? readBody(store, each).text : ''));
    const patch = createTwoFilesPatch('theirs', 'mine', theirs ?? '', mine ?? '', '', '', { timeout: 1000 });
    return {
      name,
      ...{ id: note.id, title: note.title, project: note.project, file: note.file },
      found: iso(statSync(note.file).mtimeMs),
      diff: patch?.slice(patch.indexOf('---')) ?? 'The two versions are too different to compare.',
    };
  });
}

/** The version that loses goes to `conflicts/settled/`. Keeping `mine` is an edit, which the next sync publishes. */
export function resolveConflict(store: LearningStore, name: string, keep: 'mine' | 'theirs'): void {
  if (!listConflicts(store).includes(name))
    throw new Fault('not_found', `There is no conflict "${name}". See them with: flotilla team conflicts`);
  const path = `${FOLDER}/${name}.md`;
  if (keep === 'mine') {
    const note = readAt(store.root, path);
    if (note.error) throw new Fault('invalid', `${note.file} cannot be read. ${note.error}`);
    const current = copiesIn(store).get(keyOf(note))?.path;
    if (current) keepForReview(store, current, SETTLED);
    const target = current ?? freePath(store.root, `documents/${name}.md`);
    writeBody(store, target, readBody(store, path));
    store.refresh({ only: [target] });
  }
  moveNote(store.root, path, `${SETTLED}/${name}.md`);
}
