import { linkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Header } from 'tar';
import { expect, test } from 'vitest';
import { exportStore, importStore } from '../../src/learnings/backup.ts';
import { filesIn } from '../support/cli.ts';
import { writeFiles } from '../support/world.ts';
import { openStore } from './support.ts';

test('a backup restores notes that are hard links of each other', async () => {
  const [from, to] = [await openStore({ one: { title: 'One' }, two: { title: 'Two' } }), await openStore({})];
  for (const name of ['a', 'z'])
    linkSync(from.store.fileOf('documents/one.md'), from.store.fileOf(`documents/${name}.md`));
  const { file } = await exportStore(from.store, join(from.world.work, 'notes.tar.gz'));
  expect(await importStore(to.store, file)).toMatchObject({ added: 4 });
  expect(filesIn(to.store.root)).toEqual(filesIn(from.store.root));
});

/** An archive of one note of this size, and hard links with these targets. */
function archiveOf(size, targets) {
  const block = (fields) => {
    const bytes = Buffer.alloc(512);
    new Header({ mode: 0o644, size: 0, ...fields }).encode(bytes, 0);
    return bytes;
  };
  const links = targets.map((linkpath, at) => block({ type: 'Link', path: `documents/${at}.md`, linkpath }));
  const note = [block({ type: 'File', path: 'documents/note.md', size }), Buffer.alloc(size, 'a')];
  return Buffer.concat([...note, ...links, Buffer.alloc(1024)]);
}

test('hard links take an import neither past its limit nor to a file outside the archive', async () => {
  const { world, store } = await openStore({ own: { title: 'Own' } });
  writeFiles(world.work, { 'outside.md': 'Not in the archive.' });
  const file = join(world.work, 'notes.tar');
  for (const [archive, why] of [
    [archiveOf(512, [join(world.work, 'outside.md')]), 'Nothing was imported'],
    [archiveOf(512, ['../../../../../work/outside.md']), 'Nothing was imported'],
    [archiveOf(8 * 1024 ** 2, Array(520).fill('documents/note.md')), 'over 4 GB'],
  ]) {
    writeFileSync(file, archive);
    await expect(importStore(store, file)).rejects.toThrow(why);
  }
  expect(Object.keys(filesIn(store.root))).toEqual(['documents/own.md']);
});
