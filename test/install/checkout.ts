import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll } from 'vitest';
import { PROJECT, writeFiles } from '../support/world.ts';

export const LONG = 900_000;

/** npm and git run as the user would run them, to reach the registry. The product never does. */
export const tool = (command, args, cwd, env = {}) =>
  promisify(execFile)(command, args, {
    cwd,
    env: { ...globalThis.npmEnv, PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, ...env },
    maxBuffer: 2 ** 26,
  });

/**
 * A repository of the files as they are now, committed or not, for the tests of one file. Packing builds, and must not
 * take the project's own `dist` from under other tests.
 */
export function useCheckout() {
  const outside = mkdtempSync(join(tmpdir(), 'flotilla-install-'));
  const repository = join(outside, 'repository');
  beforeAll(async () => {
    const { stdout } = await tool('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], PROJECT);
    const files = stdout.split('\0').filter((file) => file && existsSync(join(PROJECT, file)));
    writeFiles(repository, Object.fromEntries(files.map((file) => [file, readFileSync(join(PROJECT, file))])));
    const commit = 'git init -q && git add -A && git -c user.name=t -c user.email=t@example.invalid commit -qm all';
    await tool('sh', ['-c', commit], repository);
    symlinkSync(join(PROJECT, 'node_modules'), join(repository, 'node_modules'));
  });
  afterAll(() => rmSync(outside, { recursive: true, force: true }), LONG);
  return { outside, repository };
}
