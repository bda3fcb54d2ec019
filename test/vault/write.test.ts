import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readText, writeText } from '../../src/platform/files.ts';
import { testWorld } from '../support/harness.ts';

function spyOnDisk(name) {
  const spy = vi.spyOn(fs, name);
  syncBuiltinESMExports();
  onTestFinished(() => (spy.mockRestore(), syncBuiltinESMExports()));
  return spy;
}

async function oldFile() {
  const path = join((await testWorld()).work, 'a.md');
  fs.writeFileSync(path, 'old');
  return path;
}

test("text is on the disk before it takes the old file's place", async () => {
  const path = await oldFile();
  const [flush, rename] = [spyOnDisk('fsyncSync'), spyOnDisk('renameSync')];
  writeText(path, 'new');
  expect(flush).toHaveBeenCalledBefore(rename);
});

test('a write keeps a link, and the rights and group of its file', async () => {
  const path = await oldFile();
  const group = process.getuid() === 0 ? 1 : process.getgroups().at(-1);
  fs.chownSync(path, -1, group);
  fs.chmodSync(path, 0o660);
  fs.symlinkSync(path, `${path}.link`);
  writeText(`${path}.link`, 'new');
  const { mode, gid } = fs.statSync(path);
  expect([readText(path), mode & 0o777, gid]).toEqual(['new', 0o660, group]);
});

test('a disk with no rights to set can still be written', async () => {
  const path = await oldFile();
  for (const name of ['chmodSync', 'chownSync'])
    spyOnDisk(name).mockImplementation(() => {
      throw Object.assign(new Error('operation not permitted'), { code: 'EPERM' });
    });
  writeText(path, 'new');
  expect(readText(path)).toBe('new');
});
