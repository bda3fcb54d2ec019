import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { AuthSource } from '../backend.ts';
import { environmentOf } from '../environment.ts';
import { AgentError, messageOf } from '../errors.ts';
import type { CliOptions } from '../options.ts';
import { CliProcess } from '../process/cli-process.ts';
import { locate, type Program } from '../process/locate.ts';
import { Requests } from '../process/requests.ts';
import { explainStartFailure, requireVersion, type Requirement } from '../process/version.ts';
import { GATE_HOOK, GATE_VARIABLE, GateServer } from './gate-server.ts';
import type { Account, Hook, ModelEntry, Notification, ServerRequest } from './protocol.ts';

export const CODEX: Requirement = {
  title: 'Codex',
  minimum: '0.177.4',
  updateFix: 'Run `npm install -g @openai/codex@latest`.',
};
const INSTALL_FIX = 'Install it with `npm install -g @openai/codex`.';

const FEATURES_OFF = [
  // Typing into a running command is invisible to hooks.
  'unified_exec_tty',
  // Without this, Codex waits for ever on a refused connection.
  'unbounded_connection_retries',
  // A snapshot would save the environment, keys included, and load it into each command.
  'shell_snapshot',
  // Tools and instructions that the agent was not granted.
  ...[
    'apps',
    'plugins',
    'remote_plugin',
    'tool_suggest',
    'memories',
    'goals',
    'image_generation',
    'browser_use',
    'computer_use',
    'worktrees',
  ],
];

const toml = (fields: object) =>
  Object.entries(fields)
    .map(([key, value]) => `${key}=${JSON.stringify(value)}`)
    .join(',');

const ARGS = [
  'app-server',
  ...[
    `hooks.PreToolUse=[{hooks=[{${toml(GATE_HOOK)}}]}]`,
    'features.hooks=true',
    'notify=[]',
    // An agent has only the skills that it was given.
    'skills.include_instructions=false',
    'skills.bundled.enabled=false',
    ...FEATURES_OFF.map((feature) => `features.${feature}=false`),
  ].flatMap((setting) => ['-c', setting]),
];

/** The npm launcher costs a Node start, and orphans Codex when it is killed. */
function nativeProgram(program: Program): Program {
  const [script] = program.args;
  if (!script?.endsWith(join('bin', 'codex.js'))) return program;
  const cpu = process.arch === 'arm64' ? 'aarch64' : 'x86_64';
  const system =
    { darwin: 'apple-darwin', win32: 'pc-windows-msvc' }[process.platform as string] ?? 'unknown-linux-musl';
  const binary = join('vendor', `${cpu}-${system}`, 'bin', process.platform === 'win32' ? 'codex.exe' : 'codex');
  const packages = createRequire(script).resolve.paths('@openai/codex') ?? [];
  const command = [
    ...packages.map((folder) => join(folder, `@openai/codex-${process.platform}-${process.arch}`)),
    dirname(dirname(script)),
  ]
    .map((folder) => join(folder, binary))
    .find(existsSync);
  return command ? { path: program.path, command, args: [] } : program;
}

type Frame = { id?: string | number; method?: string; result?: unknown; error?: { message: string } };

/** A started and logged-in `codex app-server`, with no thread yet. */
export class AppServer {
  onNotification: (notification: Notification) => void = () => undefined;
  onRequest: (request: ServerRequest) => Promise<object> = () => Promise.reject(new Error('Not in a session.'));
  version = '';
  private readonly requests: Requests;

  private constructor(
    readonly path: string,
    readonly process: CliProcess,
    readonly gate: GateServer,
  ) {
    this.requests = new Requests(process);
    process.onMessage = (frame) => this.receive(frame as Frame);
  }

  static async start(options: CliOptions, signal?: AbortSignal, base = ARGS): Promise<AppServer> {
    const env = environmentOf(options);
    const program = nativeProgram(locate(options.cliPath ?? 'codex', env, INSTALL_FIX));
    // App-server ignores both variables, so we log in with the key, in memory only.
    const apiKey = options.apiKey || env.CODEX_API_KEY || env.OPENAI_API_KEY;
    const args = apiKey ? [...base, '-c', 'cli_auth_credentials_store="ephemeral"'] : base;
    const gate = new GateServer();
    env[GATE_VARIABLE] = await gate.listen();
    const server = new AppServer(
      program.path,
      new CliProcess(CODEX.title, program, args, { cwd: tmpdir(), env }),
      gate,
    );
    await server.process
      .starting(() => server.initialize(apiKey), signal)
      .catch((error: unknown) => {
        gate.close();
        throw explainStartFailure(CODEX, error);
      });
    return server;
  }

  call<Reply>(method: string, params: object = {}): Promise<Reply> {
    return this.requests.send((id) => ({ id, method, params }));
  }

  async auth(): Promise<AuthSource> {
    const { account, requiresOpenaiAuth } = await this.call<Account>('account/read');
    if (!requiresOpenaiAuth) return 'provider';
    if (!account) return 'none';
    return account.type === 'apiKey' ? 'api-key' : 'subscription';
  }

  async hooks(scope: { cwds: string[] } | { threadId: string }): Promise<Hook[]> {
    return (await this.call<{ data: { hooks: Hook[] }[] }>('hooks/list', scope)).data.flatMap((entry) => entry.hooks);
  }

  /** The files of the skills that Codex finds by itself, the user's and the folder's. */
  async skills(cwd: string): Promise<string[]> {
    const params = { cwds: [cwd], forceReload: true };
    const { data } = await this.call<{ data: { skills: { path: string }[] }[] }>('skills/list', params);
    return data.flatMap((entry) => entry.skills.map((skill) => skill.path));
  }

  async models(): Promise<ModelEntry[]> {
    return (await this.call<{ data: ModelEntry[] }>('model/list', { includeHidden: true })).data;
  }

  async close(): Promise<void> {
    this.gate.close();
    await this.process.end();
  }

  private async initialize(apiKey?: string): Promise<void> {
    const { userAgent } = await this.call<{ userAgent?: string }>('initialize', {
      clientInfo: { name: 'flotilla', version: '1' },
      capabilities: { experimentalApi: true },
    });
    this.version = requireVersion(CODEX, /\/(\d+\.\d+\.\d+)/.exec(userAgent ?? '')?.[1]);
    this.process.write({ method: 'initialized' });
    if (!apiKey) return;
    await this.call('account/login/start', { type: 'apiKey', apiKey }).catch((cause: unknown) => {
      throw cause instanceof AgentError
        ? cause
        : new AgentError('auth', `Codex refused the API key: ${messageOf(cause)}`);
    });
  }

  private receive(frame: Frame): void {
    const { id, method } = frame;
    if (!method) return this.requests.settle(String(id), frame.result, frame.error?.message);
    if (id === undefined) return this.onNotification(frame as Notification);
    this.onRequest(frame as ServerRequest).then(
      (result) => this.process.write({ id, result }),
      (error) => this.process.write({ id, error: { code: -32601, message: messageOf(error) } }),
    );
  }
}
