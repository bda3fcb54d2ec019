import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { CliOptions, Environment } from './options.ts';

/** Variables that make a CLI bill an API account instead of its saved login. */
const API_KEYS = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'OPENAI_API_KEY', 'CODEX_API_KEY'];

/** Everything that pays for a model, and so stays out of the agent's shell. */
export const PROVIDER_SECRETS = [
  ...API_KEYS,
  'ANTHROPIC_CUSTOM_HEADERS',
  'ANTHROPIC_FOUNDRY_API_KEY',
  'AWS_BEARER_TOKEN_BEDROCK',
  'AWS_SECRET_ACCESS_KEY',
  'AWS_SESSION_TOKEN',
  'AZURE_OPENAI_API_KEY',
  'CLAUDE_CODE_OAUTH_TOKEN',
  'CODEX_ACCESS_TOKEN',
];

export function environmentOf(options: CliOptions, defaults: Environment = {}): Environment {
  const env = { ...process.env, ...defaults, ...options.env };
  const dropped = options.auth === 'subscription' ? API_KEYS : [];
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => value !== undefined && !dropped.includes(name)),
  );
}

export const homeOf = (env: Environment): string => env.HOME ?? env.USERPROFILE ?? homedir();
export const claudeHome = (env: Environment): string => env.CLAUDE_CONFIG_DIR ?? join(homeOf(env), '.claude');
export const claudeState = (env: Environment): string => join(env.CLAUDE_CONFIG_DIR ?? homeOf(env), '.claude.json');
export const codexHome = (env: Environment): string => env.CODEX_HOME ?? join(homeOf(env), '.codex');

/** The variables that hold the keys of the user's own Codex providers. Claude's shell must not see them either. */
export function codexProviderKeys(env: Environment): string[] {
  const file = join(codexHome(env), 'config.toml');
  const config = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const settings = config.match(/\benv_key\s*=.*|env_http_headers\s*=.*|env_http_headers\][^[]*/g) ?? [];
  return settings.flatMap((setting) => [...setting.matchAll(/=\s*["'](\w+)["']/g)].flatMap((match) => match[1] ?? []));
}
