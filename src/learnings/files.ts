import { existsSync, mkdirSync, renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { listFolder, readText } from '../platform/files.ts';
import { isConflictCopy } from '../vault/names.ts';
import type { Learning } from './learning.ts';
import { parseLearning, problemOf } from './parse.ts';

/** Imported originals and session summaries are sources of notes, not notes. */
const NOT_NOTES = /(^|\/)(documents\/(memories|episodes)|nano_graphrag_cache|\.(?!forgotten(\/|$))[^/]*)(\/|$)/;
const NOTE_FOLDERS = /^(shards\/.+\/)?(documents|archived)\//;
const MAX_DEPTH = 8;

/** Whether a path, relative to the store and with forward slashes, is where a note may be. */
export const isNotePath = (path: string): boolean =>
  /\.md$/i.test(path) && NOTE_FOLDERS.test(path) && !NOT_NOTES.test(path) && !isConflictCopy(path);

export const sidecarsOf = (note: string): string[] => [
  note.replace(/\.md$/i, '.entities.yaml'),
  `${note}.entities.yaml`,
];

/** Whether it came from another member of a workspace, so that a change to it reaches them all. */
export const isReceived = (path: string): boolean => /^(documents|archived)\/team\/[^/]+-[\da-f]{4}\//.test(path);

export const isArchived = (path: string): boolean => /(^|\/)(archived|\.forgotten)\//.test(path);

/** Where a note belongs once it is archived, or restored. */
export function shelved(path: string, archived: boolean): string {
  if (archived) return isArchived(path) ? path : path.replace(/(^|\/)documents\//, '$1archived/');
  return path.replace(/(^|\/)archived\//, '$1documents/').replace('.forgotten/', '');
}

/** This path, or the next that is free. */
export function freePath(root: string, wanted: string): string {
  let path = wanted;
  for (let copy = 2; existsSync(join(root, path)); copy++) path = wanted.replace(/\.md$/i, `-${copy}.md`);
  return path;
}

/** With its sidecar. Gives the path that it got. */
export function moveNote(root: string, from: string, wanted: string): string {
  const to = freePath(root, wanted);
  mkdirSync(dirname(join(root, to)), { recursive: true });
  const targets = [to, ...sidecarsOf(to)];
  [from, ...sidecarsOf(from)].forEach((path, at) => {
    if (existsSync(join(root, path))) renameSync(join(root, path), join(root, targets[at] ?? to));
  });
  return to;
}

/** Every file and folder where notes are kept, relative to the store. */
export function scan(root: string): { files: Set<string>; folders: string[] } {
  const found = { files: new Set<string>(), folders: [] as string[] };
  function visit(folder: string, depth: number): void {
    found.folders.push(folder);
    for (const entry of listFolder(join(root, folder))) {
      const path = `${folder}/${entry.name}`;
      const isFolder = entry.isSymbolicLink() ? leadsToFolder(join(root, path)) : entry.isDirectory();
      if (!isFolder) found.files.add(path);
      else if (depth < MAX_DEPTH && !NOT_NOTES.test(path)) visit(path, depth + 1);
    }
  }
  for (const folder of ['documents', 'archived', 'shards']) visit(folder, 0);
  return found;
}

function leadsToFolder(link: string): boolean {
  try {
    return statSync(link).isDirectory();
  } catch {
    return false;
  }
}

/** A note that cannot be read is still a note, with the reason: it is listed, and never recalled. */
export function readLearning(root: string, path: string, sidecar?: string): Learning {
  const file = join(root, path);
  try {
    return parseLearning(path, file, readText(file) ?? '', sidecar && readText(join(root, sidecar)));
  } catch (error) {
    return { ...parseLearning(path, file, ''), status: 'unreadable', error: problemOf(error) };
  }
}

/** The same, with its sidecar if it has one. */
export const readAt = (root: string, path: string): Learning =>
  readLearning(
    root,
    path,
    sidecarsOf(path).find((sidecar) => existsSync(join(root, sidecar))),
  );
