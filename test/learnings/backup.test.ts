import { linkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exportStore, importStore } from '../../src/learnings/backup.ts';
import { filesIn } from '../support/cli.ts';
import { openStore } from './support.ts';

test('a backup restores notes that are hard links of each other', async () => {
  const [from, to] = [await openStore({ one: { title: 'One' }, two: { title: 'Two' } }), await openStore({})];
  for (const name of ['a', 'z'])
    linkSync(from.store.fileOf('documents/one.md'), from.store.fileOf(`documents/${name}.md`));
  const { file } = await exportStore(from.store, join(from.world.work, 'notes.tar.gz'));
  expect(await importStore(to.store, file)).toMatchObject({ added: 4 });
  expect(filesIn(to.store.root)).toEqual(filesIn(from.store.root));
});
