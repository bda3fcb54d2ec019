import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { AuthSource } from '../backend.ts';
import { AgentError } from '../errors.ts';
import type { CliOptions, Environment } from '../options.ts';
import type { Turnstile } from '../permissions/turnstile.ts';
import { CliProcess } from '../process/cli-process.ts';
import { locate } from '../process/locate.ts';
import type { Started } from '../process/spare.ts';
import { explainStartFailure, requireVersion, type Requirement } from '../process/version.ts';
import { Connection } from './connection.ts';
import type { Initialized, SettingsReport } from './protocol.ts';
import { loginOf } from './settings.ts';

export const CLAUDE: Requirement = { title: 'Claude Code', minimum: '2.1.358', updateFix: 'Run `claude update`.' };
const INSTALL_FIX = 'Install it with `npm install -g @anthropic-ai/claude-code`.';

const BASE_ARGS = [
  ...[
    '-p',
    '--input-format',
    'stream-json',
    '--output-format',
    'stream-json',
    '--verbose',
    '--include-partial-messages',
  ],
  // Nothing from the user's or the folder's own settings: no hooks, rules, plugins or MCP servers.
  ...['--setting-sources', '', '--strict-mcp-config'],
  // Were our hook ever skipped, this mode still asks us before each action.
  ...['--permission-mode', 'manual', '--permission-prompt-tool', 'stdio'],
];

export interface Launch extends Started {
  connection: Connection;
  path: string;
  /** Sends `initialize`, and resolves once the CLI has accepted it and our settings. */
  handshake(fields: object, signal?: AbortSignal): Promise<{ info: Initialized; version: string; model: string }>;
}

interface Extras {
  cwd?: string;
  args?: string[];
  sandbox?: { settings: object; turnstile: Turnstile };
  mcpServers?: object;
  /** Variables to remove from each shell, where no sandbox does it. */
  unset?: string[];
}

/** Settings travel in private files: argv is visible to other users, and short on Windows. */
export function launch(options: CliOptions, { cwd, args = [], sandbox, mcpServers, unset = [] }: Extras = {}): Launch {
  const login = loginOf(options);
  const program = locate(options.cliPath ?? 'claude', login.env, INSTALL_FIX);
  const folder = mkdtempSync(join(tmpdir(), 'flotilla-'));
  const file = (name: string, text: string) => {
    writeFileSync(join(folder, name), text, { mode: 0o600 });
    return join(folder, name);
  };
  // The user's other sessions could otherwise send this one messages, and so start turns that no limit counts.
  const settings = {
    ...login.settings,
    crossSessionInbound: 'refuse',
    sandbox: { ...sandbox?.settings, enabled: false },
  };
  const files = ['--settings', file('settings.json', JSON.stringify(settings))];
  if (mcpServers) files.push('--mcp-config', file('mcp.json', JSON.stringify({ mcpServers })));
  const env: Environment = { ...login.env };
  const names = unset.filter((name) => /^\w+$/.test(name));
  if (names.length > 0) env.CLAUDE_ENV_FILE = file('env.sh', `unset ${names.join(' ')}\n`);
  const process = new CliProcess(CLAUDE.title, program, [...BASE_ARGS, ...files, ...args], { cwd: cwd ?? folder, env });
  const connection = new Connection(process);
  const walled = sandbox && enableSandbox(connection, sandbox.turnstile);
  // A spare may never be asked how that went.
  walled?.catch(() => undefined);

  async function close() {
    await process.end();
    rmSync(folder, { recursive: true, force: true });
  }

  async function steps(fields: object) {
    await walled;
    const [info, report] = await Promise.all([
      connection
        .control<Initialized>('initialize', fields)
        .then((reply) => ({ ...reply, version: requireVersion(CLAUDE, reply.claude_code_version) })),
      connection.control<SettingsReport>('get_settings').catch(() => undefined),
    ]);
    // It may hold a server's secrets, and has been read by now.
    rmSync(join(folder, 'mcp.json'), { force: true });
    // One invalid field makes the CLI drop all of our settings, sandbox included, without a word.
    if (!report || report.errors?.length) {
      throw new AgentError(
        'gate',
        `${CLAUDE.title} rejected the settings for this run: ${JSON.stringify(report?.errors)}`,
      );
    }
    return { info, version: info.version, model: report.applied.model };
  }

  const handshake: Launch['handshake'] = (fields, signal) =>
    process
      .starting(() => steps(fields), signal)
      .catch(async (error: unknown) => {
        await close();
        throw explainStartFailure(CLAUDE, error);
      });
  return { connection, process, path: program.path, handshake, close };
}

/**
 * A sandbox that is on at launch holds everything up while its proxy starts. Turned on just after, it holds up only the
 * first command. The reply to `initialize` says whether it is on, or why the CLI could not answer.
 */
async function enableSandbox(connection: Connection, turnstile: Turnstile): Promise<void> {
  const send = (subtype: string, fields?: object) => connection.control(subtype, fields).catch(() => undefined);
  // Once the CLI answers, its turn will be short.
  await send('get_settings');
  // It would take Codex's placeholder for `.git` to be a repository, and leave files there for good.
  await turnstile.starting(() => send('apply_flag_settings', { settings: { sandbox: { enabled: true } } }));
}

export function authOf({ account = {} }: Initialized): AuthSource {
  if (account.apiProvider && account.apiProvider !== 'firstParty') return 'provider';
  if (account.apiKeySource || /ANTHROPIC_AUTH_TOKEN|apiKeyHelper/.test(account.tokenSource ?? '')) return 'api-key';
  const signedIn = account.subscriptionType ?? account.email ?? (account.tokenSource ?? 'none') !== 'none';
  return signedIn ? 'subscription' : 'none';
}
