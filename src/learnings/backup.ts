import {
  constants,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { create, extract } from 'tar';
import { globSync } from 'tinyglobby';
import { explain, Fault } from '../platform/errors.ts';
import { makePrivateFolder } from '../platform/state.ts';
import type { LearningStore } from './store.ts';

const FOLDERS = ['documents', 'archived', 'shards', 'slots', 'corpora'];
const MAX_BYTES = 4 * 1024 ** 3;

const filesIn = (cwd: string) =>
  globSync(
    FOLDERS.map((folder) => `${folder}/**`),
    { cwd, dot: true, ignore: ['**/nano_graphrag_cache/**', '**/.git/**'] },
  ).sort();

/** Everything that cannot be rebuilt, as a gzipped tar file. */
export async function exportStore({ root }: LearningStore, target: string, replace = false) {
  const file = resolve(target);
  if (existsSync(file) && !replace) throw new Fault('conflict', `${file} exists. Choose another name, or add --force.`);
  const files = filesIn(root);
  if (files.length === 0) throw new Fault('invalid', `There is nothing to export in ${root}.`);
  const partial = `${file}.${process.pid}.part`;
  mkdirSync(dirname(file), { recursive: true });
  try {
    await create({ file: partial, cwd: root, gzip: true, portable: true, follow: true }, files);
    renameSync(partial, file);
  } finally {
    rmSync(partial, { force: true });
  }
  return { file, files: files.length };
}

/** Adds an export's files to the store. One that the store has with other text is left alone, unless `replace`. */
export async function importStore(store: LearningStore, file: string, replace = false) {
  if (!existsSync(file)) throw new Fault('not_found', `There is no file ${file}.`);
  const cwd = mkdtempSync(join(makePrivateFolder(store.state), 'import-'));
  try {
    let bytes = 0;
    // A symbolic link could lead out of the store. A hard one is how tar keeps a second name of the same file.
    const filter = (_path: string, entry: { size: number; type?: string }) =>
      (entry.type === 'File' || entry.type === 'Link') && (bytes += entry.size) <= MAX_BYTES;
    await extract({ file, cwd, filter, strict: true, preserveOwner: false }).catch((error: unknown) => {
      throw new Fault('invalid', `${file} is not a whole export (${explain(error)}). Nothing was imported.`);
    });
    // A hard link has no size in the archive, and becomes a whole copy in the store.
    const unpacked = globSync('**', { cwd, dot: true }).reduce((sum, path) => sum + statSync(join(cwd, path)).size, 0);
    if (Math.max(bytes, unpacked) > MAX_BYTES)
      throw new Fault('invalid', `${file} holds over 4 GB. Nothing was imported.`);
    // An archive of the whole folder has its name on top.
    const top = [cwd, ...globSync('*', { cwd, dot: true, onlyDirectories: true, absolute: true })].find(
      (folder) => filesIn(folder).length > 0,
    );
    if (!top) throw new Fault('invalid', `${file} holds no learnings.`);
    const result = { added: 0, same: 0, conflicts: [] as string[] };
    for (const path of filesIn(top)) {
      const [from, to] = [join(top, path), store.fileOf(path)];
      // What was archived since the export stays archived.
      const present = [to, store.fileOf(path.replace(/(^|\/)documents\//, '$1archived/'))].find((name) =>
        existsSync(name),
      );
      if (present && readFileSync(present).equals(readFileSync(from))) result.same++;
      else if (present && !replace) result.conflicts.push(present);
      else {
        mkdirSync(dirname(to), { recursive: true });
        copyFileSync(from, present ?? to, present ? 0 : constants.COPYFILE_EXCL);
        result.added++;
      }
    }
    store.refresh();
    return result;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
