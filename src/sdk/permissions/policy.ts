import { join, resolve } from 'node:path';
import { claudeHome, claudeState, codexHome, codexProviderKeys, homeOf, PROVIDER_SECRETS } from '../environment.ts';
import { AgentError } from '../errors.ts';
import type { Environment, SessionOptions } from '../options.ts';
import { fullName } from '../tools.ts';
import { expandHome, realPath } from './paths.ts';
import { parseRule } from './rules.ts';
import { PERMISSION_MODES, type Policy } from './types.ts';

/** What later runs, or instructs an agent, outside this agent's sandbox. Protected in any folder. */
export const PROTECTED_NAMES = [
  '.claude',
  '.codex',
  '.agents',
  '.mcp.json',
  '.git/hooks',
  '.git/config',
  'CLAUDE.md',
  'CLAUDE.local.md',
  'AGENTS.md',
  'AGENTS.override.md',
];

/** The same, in the home folder. */
const PROTECTED_AT_HOME = [
  ...['.bashrc', '.bash_profile', '.profile', '.zshrc', '.zshenv', '.zprofile', '.gitconfig', '.ssh', '.local/bin'],
  ...['.config/git', '.config/fish', '.config/systemd', '.config/autostart', 'Library/LaunchAgents'],
];

export function buildPolicy(options: SessionOptions, env: Environment, hasSandbox: boolean): Policy {
  const { mode = 'acceptEdits', ...given } = options.permissions ?? {};
  if (!PERMISSION_MODES.includes(mode)) {
    throw new AgentError('config', `Unknown permission mode "${mode}".`, {
      fix: `Use ${PERMISSION_MODES.join(', ')}.`,
    });
  }
  const cwd = realPath(resolve(options.cwd ?? '.'), '');
  const home = realPath(homeOf(env), cwd);
  const real = (paths: string[] = []) => [...new Set(paths.map((path) => realPath(expandHome(path, home), cwd)))];
  const walled = mode !== 'bypassPermissions';
  const logins = [
    join(claudeHome(env), '.credentials.json'),
    claudeState(env),
    join(codexHome(env), 'auth.json'),
    join(codexHome(env), '.credentials.json'),
    // These may hold keys too.
    join(claudeHome(env), 'settings.json'),
    join(claudeHome(env), 'backups'),
    join(codexHome(env), 'config.toml'),
    join(codexHome(env), '.env'),
    join(codexHome(env), 'shell_snapshots'),
  ];
  const startup = [claudeHome(env), codexHome(env), ...PROTECTED_AT_HOME.map((name) => join(home, name))];
  const { tools = [], builtinTools = true } = options;
  return {
    mode,
    cwd,
    home,
    allow: (given.allow ?? []).map(parseRule),
    ask: (given.ask ?? []).map(parseRule),
    deny: (given.deny ?? []).map(parseRule),
    // With no shell there is nothing to put in one, and it takes time to start.
    sandboxed: walled && hasSandbox && builtinTools,
    network: given.network ?? false,
    builtinTools,
    roots: real([cwd, ...(given.writablePaths ?? [])]),
    protectedPaths: walled ? real([...startup, ...(given.protectedPaths ?? [])]) : [],
    hiddenPaths: walled ? real([...logins, ...(given.hiddenPaths ?? [])]) : [],
    hiddenEnv: walled ? [...PROVIDER_SECRETS, ...codexProviderKeys(env), ...(given.hiddenEnv ?? [])] : [],
    ownTools: tools.filter((tool) => !tool.server).map(fullName),
    mcpServers: [...Object.keys(options.mcpServers ?? {}), ...tools.flatMap((tool) => tool.server ?? [])],
  };
}
