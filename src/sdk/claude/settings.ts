import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { claudeHome, claudeState, environmentOf } from '../environment.ts';
import type { CliOptions, Environment } from '../options.ts';
import { slashed } from '../permissions/paths.ts';
import type { Policy } from '../permissions/types.ts';
import { wallsOf } from '../permissions/walls.ts';
import { loginStamp } from '../process/spare.ts';

/** The user's settings that say who pays and which model answers. Their rules, hooks and sandbox keys stay out. */
const CARRIED = [
  'apiKeyHelper',
  'awsAuthRefresh',
  'awsCredentialExport',
  'gcpAuthRefresh',
  'model',
  'modelOverrides',
  'effortLevel',
  'cleanupPeriodDays',
];

const RUN_ENV = {
  // A background task would start a turn of its own, after ours has ended.
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
  CLAUDE_CODE_DISABLE_CRON: '1',
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
  // It would run git, outside the sandbox, in a folder that the agent writes.
  CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS: '1',
  CLAUDE_CODE_DISABLE_BUNDLED_SKILLS: '1',
  // Tools are few, so load them all and save the model a search.
  ENABLE_TOOL_SEARCH: 'false',
  // In-process tools may wait for a person.
  CLAUDE_CODE_SDK_MCP_TOOL_IDLE_TIMEOUT: '0',
};

type Saved = { env?: Environment; oauthAccount?: Record<string, unknown> } & Record<string, unknown>;

function savedIn(file: string): Saved {
  try {
    return { ...(JSON.parse(readFileSync(file, 'utf8')) as object) };
  } catch {
    // Claude Code ignores a missing or broken file too.
    return {};
  }
}

/** The environment and settings that let the CLI log in as it does for the user. */
export function loginOf(options: CliOptions): { env: Environment; settings: Record<string, unknown> } {
  const user = savedIn(join(claudeHome(environmentOf(options)), 'settings.json'));
  const inherited = environmentOf(options, user.env);
  const key = options.apiKey ? { ANTHROPIC_API_KEY: options.apiKey, ANTHROPIC_AUTH_TOKEN: undefined } : {};
  const ownKey = options.apiKey !== undefined || options.auth === 'subscription';
  const carried = CARRIED.filter((name) => name in user && !(ownKey && name === 'apiKeyHelper'));
  return {
    // The default of ten retries takes three minutes to report a bad key.
    env: { CLAUDE_CODE_MAX_RETRIES: '4', ...inherited, ...key, ...RUN_ENV, CLAUDECODE: undefined },
    settings: Object.fromEntries(carried.map((name) => [name, user[name]])),
  };
}

/** All that decides who pays for a process that starts now. */
export function payerOf(options: CliOptions): unknown[] {
  const login = loginOf(options);
  // The CLI rewrites this file at every start, so its time says nothing.
  const { primaryApiKey, oauthAccount } = savedIn(claudeState(login.env));
  const stamp = loginStamp(options, [join(claudeHome(login.env), '.credentials.json')]);
  return [login, stamp, primaryApiKey, oauthAccount?.accountUuid, oauthAccount?.organizationUuid];
}

export function sandboxSettings(policy: Policy): Record<string, unknown> {
  const { writable, readOnly, hidden } = wallsOf(policy);
  return {
    failIfUnavailable: true,
    allowUnsandboxedCommands: false,
    credentials: { envVars: policy.hiddenEnv.map((name) => ({ name, mode: 'deny' })) },
    filesystem: {
      allowWrite: writable,
      // The working directory is writable unless we say otherwise.
      denyWrite: writable.includes(policy.cwd) ? readOnly : [policy.cwd, ...readOnly],
      denyRead: hidden.map(({ base, glob }) => (glob ? `${slashed(base)}/${glob}` : base)),
    },
  };
}
