import { chmodSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { listFolder, readText, writeText } from '../../platform/files.ts';
import { machineSettings } from '../../platform/machine.ts';
import { isSecretName, withoutStoredSecrets } from '../../platform/redact.ts';
import { stateHome, type Env } from '../../platform/state.ts';
import { ownFiles } from '../../runs/permissions.ts';
import { claudeHome, codexHome, homeOf } from '../../sdk/environment.ts';
import { AgentError, capabilities, type PermissionMode, type SessionOptions } from '../../sdk/index.ts';
import { expandHome, isInside, realPath } from '../../sdk/permissions/paths.ts';
import { PERMISSION_MODES } from '../../sdk/permissions/types.ts';
import { locate } from '../../sdk/process/locate.ts';
import { FLEET_FOLDER } from '../../vault/find.ts';
import type { Spec } from './protocol.ts';

/** What a worker's owner allows. Paths are real. */
export interface Confines {
  /** Where runs work and write. The first stands for the vault. */
  dirs: [string, ...string[]];
  /** What else they may read in the home folder. */
  readable: string[];
  maxMode: PermissionMode;
  network: boolean;
}

const refuse = (message: string, flag: string): never => {
  throw new AgentError('config', message, { fix: `Change the agent, or start the worker with ${flag}.` });
};

/** What the programs in a `bin` load from beside it. The rest, such as `~/.docker/config.json`, may be a login. */
const BESIDE_BIN = /^(bin|shims|lib\w*|include|share|versions|installs?|tools|pyvenv\.cfg|codex-.+)$/;

/** What the CLI and the programs on the PATH need. */
function toolchains(env: Env, home: string, cli: string): string[] {
  const program = locate(cli, env, 'Install it on the worker.');
  const shared = [home, join(home, '.local')];
  const beside = (parent: string) =>
    listFolder(parent).flatMap(({ name }) => (BESIDE_BIN.test(name) ? join(parent, name) : []));
  const folders = [...(env.PATH?.split(delimiter) ?? []), ...[program.command, ...program.args].map(dirname)];
  return folders
    .filter(Boolean)
    .map((folder) => realPath(folder, home))
    .map((folder) => /^.*?[/\\]node_modules(?=[/\\]|$)/.exec(folder)?.[0] ?? folder)
    .flatMap((folder) =>
      /[/\\](bin|shims)$/.test(folder) && !shared.includes(dirname(folder)) ? beside(dirname(folder)) : folder,
    )
    .filter((folder) => !isInside(home, folder));
}

/** All that is in `folder`, apart from the `kept` paths and the way to them. */
const allBut = (folder: string, kept: string[]): string[] =>
  kept.some((path) => isInside(folder, path))
    ? []
    : kept.some((path) => isInside(path, folder))
      ? listFolder(folder).flatMap((entry) => (entry.isSymbolicLink() ? [] : allBut(join(folder, entry.name), kept)))
      : [folder];

/** The worker's owner keeps their home folder to themselves. */
function privateParts({ dirs, readable }: Confines, env: Env, cli: string, cwd: string): string[] {
  const home = realPath(homeOf(env), '');
  // Where the CLIs keep what their own shell needs.
  const working = [
    ...['shell-snapshots', 'session-env'].map((name) => join(claudeHome(env), name)),
    join(codexHome(env), 'tmp'),
    // Claude saves a large output with this folder's sessions, and tells the agent to read it there.
    join(claudeHome(env), 'projects', cwd.replace(/[^a-z\d]/gi, '-')),
  ];
  const kept = [...dirs, ...readable, ...toolchains(env, home, cli), ...working.map((path) => realPath(path, home))];
  return [stateHome(env), ...allBut(home, kept)];
}

/** Puts skills' files where they are in the vault, so that the agent's rules and commands fit. */
export function placeFiles({ files }: Spec, { dirs: [root] }: Confines): void {
  for (const { path, text, executable } of files) {
    const file = realPath(path, root);
    if (!isInside(file, join(root, FLEET_FOLDER, 'skills')) || /(^|[/\\])\./.test(path))
      throw new AgentError('config', `A skill's file cannot be put at ${path}.`);
    if (readText(file) !== text) writeText(file, text);
    chmodSync(file, executable ? 0o755 : 0o644);
  }
}

/** A session's options on this worker. What its owner does not allow is refused, and never quietly narrowed. */
export function confine({ cwd = '.', permissions, options }: Spec, confines: Confines, env: Env): SessionOptions {
  const { dirs, maxMode, network } = confines;
  const { mode } = permissions;
  if (PERMISSION_MODES.indexOf(mode) > PERMISSION_MODES.indexOf(maxMode))
    refuse(`The worker allows modes up to ${maxMode}, and the agent has ${mode}.`, `--max-mode ${mode}`);
  const unwalled = maxMode === 'bypassPermissions';
  if (permissions.network && !network && !unwalled) refuse('The worker does not allow the network.', '--network');
  const within = (path: string, from: string) => {
    const real = realPath(expandHome(path, homeOf(env)), from);
    return dirs.some((dir) => isInside(real, dir)) ? real : refuse(`${path} is outside the worker's folders.`, '--dir');
  };
  const folder = within(cwd, dirs[0]);
  const cli = { cliPath: machineSettings(env)[`${options.backend}_path`], env: withoutStoredSecrets(env) };
  // These would reach past the walls, even if a rule or the engine's owner allowed them.
  const beyond = [...(network ? [] : ['WebFetch']), ...(capabilities(options.backend, cli).sandbox ? [] : ['Bash'])];
  return {
    ...options,
    ...cli,
    cwd: folder,
    permissions: {
      ...permissions,
      deny: [...permissions.deny, ...(unwalled ? [] : beyond)],
      writablePaths: permissions.writablePaths.map((path) => within(path, folder)),
      protectedPaths: [...ownFiles(env), ...dirs.flatMap((dir) => [join(dir, FLEET_FOLDER), join(dir, '.obsidian')])],
      hiddenPaths: privateParts(confines, env, cli.cliPath ?? options.backend, folder),
      hiddenEnv: Object.keys(env).filter((name) => isSecretName(name) || /^PG|_(URL|DSN)$/.test(name)),
    },
  };
}
