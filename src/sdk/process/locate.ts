import { accessSync, constants, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { homeOf } from '../environment.ts';
import { AgentError } from '../errors.ts';
import type { Environment } from '../options.ts';
import { isInside } from '../permissions/paths.ts';

/** A program that can be spawned without a shell. */
export interface Program {
  /** Where it was found. */
  path: string;
  command: string;
  args: string[];
}

/** Finds a CLI as a GUI app must: such apps inherit a PATH without the user's version managers. */
export function locate(name: string, env: Environment, installFix: string, platform = process.platform): Program {
  const given = name.replace(/^~(?=[/\\])/, () => homeOf(env));
  const explicit = /[/\\]/.test(given);
  const onPath = explicit ? findIn([''], resolve(given), platform) : findIn(pathFolders(env), given, platform);
  const others = onPath || explicit ? [] : installFolders(env);
  const path = onPath ?? findIn(others, given, platform);
  if (!path) {
    const short = (folder: string) => (isInside(folder, homeOf(env)) ? `~${folder.slice(homeOf(env).length)}` : folder);
    const searched = explicit
      ? ''
      : ` Searched: ${[...new Set([...pathFolders(env), ...others])].map(short).join(', ')}.`;
    throw new AgentError('not_found', `Cannot find ${name}.${searched}`, { fix: installFix });
  }
  const target = realpathSync(/\.(cmd|bat)$/i.test(path) ? shimTarget(path) : path);
  // A script's `#!/usr/bin/env node` would depend on the PATH that we may not have.
  return /\.[cm]?js$/.test(target)
    ? { path, command: process.execPath, args: [target] }
    : { path, command: target, args: [] };
}

export const isOnPath = (name: string, env: Environment): boolean =>
  findIn(pathFolders(env), name, process.platform) !== undefined;

/** Relative entries are left out: they would find a program planted in the working directory. */
const pathFolders = (env: Environment): string[] =>
  (env.PATH ?? env.Path ?? '').split(delimiter).filter((folder) => /^([a-z]:)?[/\\]/i.test(folder));

function installFolders(env: Environment): string[] {
  const home = homeOf(env);
  const appData = env.APPDATA ?? join(home, 'AppData/Roaming');
  const fnm = [join(home, '.local/share/fnm'), join(home, 'Library/Application Support/fnm'), join(home, '.fnm')];
  return [
    join(home, '.local/bin'),
    join(home, '.claude/local'),
    ...newestFirst(join(env.NVM_DIR ?? join(home, '.nvm'), 'versions/node')).map((version) => join(version, 'bin')),
    ...(env.FNM_DIR ? [env.FNM_DIR] : [...fnm, join(appData, 'fnm')])
      .flatMap((root) => newestFirst(join(root, 'node-versions')))
      .flatMap((version) => [join(version, 'installation/bin'), join(version, 'installation')]),
    join(env.VOLTA_HOME ?? join(home, '.volta'), 'bin'),
    ...['.bun/bin', '.npm-global/bin', '.asdf/shims', '.local/share/mise/shims'].map((folder) => join(home, folder)),
    join(appData, 'npm'),
    ...(env.HOMEBREW_PREFIX
      ? [env.HOMEBREW_PREFIX]
      : ['/opt/homebrew', '/usr/local', '/home/linuxbrew/.linuxbrew']
    ).map((prefix) => join(prefix, 'bin')),
  ];
}

function newestFirst(folder: string): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  const versions = readdirSync(folder).sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
  return versions.map((version) => join(folder, version));
}

function findIn(folders: string[], name: string, platform: NodeJS.Platform): string | undefined {
  const names =
    platform === 'win32' && !/\.(exe|cmd|bat|[cm]?js)$/i.test(name) ? [`${name}.exe`, `${name}.cmd`] : [name];
  return folders.flatMap((folder) => names.map((file) => join(folder, file))).find(isRunnable);
}

function isRunnable(path: string): boolean {
  try {
    if (!/\.(cmd|bat|[cm]?js)$/i.test(path)) accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Running an npm `.cmd` shim takes a shell, which splits arguments and orphans the child, so start what it names. */
function shimTarget(shim: string): string {
  const target = /"%~?dp0%?\\([^"]+)"\s+%\*/i.exec(readFileSync(shim, 'utf8'))?.[1];
  if (target) return join(dirname(shim), ...target.split('\\'));
  throw new AgentError('not_found', `${shim} is not an npm shim.`, {
    fix: 'Give the path of the program that it starts.',
  });
}
