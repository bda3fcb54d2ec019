import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { learningsRoot } from '../learnings/place.ts';
import { packageFile } from '../platform/package.ts';
import { stateHome, type Env } from '../platform/state.ts';
import type { PermissionMode, Permissions } from '../sdk/index.ts';
import { expandHome, slashed } from '../sdk/permissions/paths.ts';
import { UNKNOWN } from '../sdk/permissions/rules.ts';
import { readScript } from '../sdk/permissions/shell.ts';
import { configFolders } from '../vault/agent-fleet.ts';
import type { Agent } from '../vault/schemas/agent.ts';
import type { Core } from './core.ts';

const homeOf = (env: Env) => env.HOME ?? env.USERPROFILE ?? homedir();

/** On this machine. The `cwd` of an agent on a worker is a place there, so here it has the vault. */
export const cwdOf = ({ vault, env }: Core, agent: Agent): string =>
  agent.worker ? vault.root : resolve(vault.root, expandHome(agent.cwd ?? '.', homeOf(env)));

export const modeOf = ({ permission_mode: mode }: Agent): PermissionMode =>
  mode === 'read-only' ? 'plan' : mode === 'workspace-write' ? 'auto' : mode;

/** What no agent on this machine may change: Flotilla itself, and the notes that steer the user's own sessions. */
export const ownFiles = (env: Env): string[] => [
  packageFile('dist'),
  packageFile('templates'),
  learningsRoot(env),
  join(homeOf(env), '.learnings'),
];

/** An agent's rules, and the walls that keep it from promoting itself. */
export function permissionsOf(core: Core, agent: Agent): Permissions {
  const { vault, env } = core;
  const obsidian = configFolders(vault.root).map((folder) => join(vault.root, folder));
  return {
    mode: modeOf(agent),
    ...agent.permissions,
    network: agent.network,
    writablePaths: agent.writable_paths,
    protectedPaths: [vault.path(), ...obsidian, ...scriptsRunByEngine(core), ...ownFiles(env)],
    // Agent Fleet once kept channel tokens there in plain text.
    hiddenPaths: [
      stateHome(env),
      ...(vault.fleet.inherited.file ? [join(vault.root, vault.fleet.inherited.file)] : []),
    ],
    hiddenEnv: [
      ...Object.keys(env).filter((name) => /^(FLOTILLA_SECRET_|(SLACK|TELEGRAM|DISCORD)_\w*(TOKEN|SECRET))/.test(name)),
      ...vault.fleet.all('mcp').flatMap((server) => server.env_secret_keys),
    ],
  };
}

/** The files named by MCP servers and gates, which the engine runs with no sandbox. */
function scriptsRunByEngine(core: Core): string[] {
  const { fleet, root } = core.vault;
  const home = homeOf(core.env);
  const quoted = (word: string) => `'${expandHome(word, home).replaceAll("'", `'"'"'`)}'`;
  const gate = (line: string | undefined, agent: Agent | undefined) =>
    line && agent ? [{ line, cwd: cwdOf(core, agent) }] : [];
  const lines = [
    ...fleet.all('mcp').map(({ command = '', args, cwd = '.' }) => ({
      line: [command, ...args].map(quoted).join(' '),
      cwd: resolve(root, expandHome(cwd, home)),
    })),
    ...fleet
      .all('task')
      .flatMap((task) => gate(task.gate_command, task.gate_command ? fleet.find('agent', task.agent) : undefined)),
    ...fleet.all('agent').flatMap((agent) => gate(agent.heartbeat?.gate_command, agent)),
  ];
  return lines
    .flatMap(({ line, cwd }) => readScript(slashed(line), cwd, home).commands)
    .flatMap(({ words: written, argv, inputs, cwds }) =>
      // The files of a glob, as in `ls inbox/*`, are data.
      [...(written.some((word) => word.includes('*')) ? written : argv), ...inputs].flatMap((word, at, words) =>
        cwds
          .map((cwd) => resolve(cwd, expandHome(word.replace(/^--?[\w-]+=/, ''), home)))
          .filter((path) => !word.includes(UNKNOWN) && isScript(path, word, words[at - 1])),
      ),
    );
}

/** Data that a gate only looks at, as in `test -s inbox.md`, stays writable. */
function isScript(path: string, word: string, previous: string | undefined): boolean {
  if (/^-[el]*c$/.test(previous ?? '') && /\s/.test(word)) return false;
  if (
    /\.([cm]?[jt]s|py|rb|pl|php|lua|sh|bash|zsh|ps1|bat|cmd|jar|exe)$/i.test(word) &&
    !/\s/.test(word.replace(/.*\//, ''))
  )
    return true;
  if (
    previous === undefined
      ? /[/\\]/.test(word)
      : /(^|\/)((ba|da|z)?sh|node|python[\d.]*|ruby|perl|deno|bun|source|\.)$/.test(previous) &&
        /^[^-\s]\S*$/.test(word)
  )
    return true;
  try {
    const stat = statSync(path, { throwIfNoEntry: false });
    return Boolean(stat?.isFile() && stat.mode & 0o111);
  } catch {
    return false;
  }
}
