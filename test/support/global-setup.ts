import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { preparePaths, PROJECT } from './world.ts';

const changed = (file) => statSync(join(PROJECT, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;

export default function setup() {
  preparePaths();
  // The build writes this file last.
  const built = changed('dist/LICENSES.txt');
  const sources = globSync(['src/**', 'scripts/**', 'package*.json'], { cwd: PROJECT });
  if (sources.every((file) => changed(file) < built)) return;
  execFileSync(process.execPath, ['scripts/build.ts', '--no-types'], {
    cwd: PROJECT,
    stdio: 'inherit',
  });
}
