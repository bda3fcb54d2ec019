import type { ChildProcess } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { makePrivateFolder, vaultState } from '../platform/state.ts';
import { homeOf } from '../sdk/environment.ts';
import { endTree, startTimeOf, type ProcessTree } from '../sdk/index.ts';
import { expandHome } from '../sdk/permissions/paths.ts';
import { MARK_VARIABLE, newMark } from '../sdk/process/tree.ts';
import type { McpServerEntry } from '../vault/schemas/mcp-server.ts';
import { FloodGauge, MAX_MESSAGE_BYTES } from './flood.ts';
import type { Host } from './host.ts';
import { Trouble } from './trouble.ts';

/** What a program needs to run and to reach the network. The engine's other variables may be keys. */
const PASSED =
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_\w+|TZ|TMPDIR|XDG_\w+|(WAYLAND_)?DISPLAY|DOCKER_HOST|(HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE)$/i;
/** These take code and settings from the folder that they start in, and agents can write to the vault. */
const LAUNCHER = /(^|[\s/\\])(npx|npm|pnpm|pnpx|yarn|bunx|uvx|uv|pipx)(\.\w+)?(\s|$)|python[\d.]*(\.exe)? (-\w+ )*-m /i;
const KEPT_STDERR_CHARS = 4000;

function launchOf({ vault, env }: Host, { command = '', args, cwd }: McpServerEntry) {
  const words = [command, ...args].map((word) => expandHome(word, homeOf(env)));
  if (cwd !== undefined || !LAUNCHER.test(words.join(' ')))
    return { words, cwd: resolve(vault.root, expandHome(cwd ?? '.', homeOf(env))) };
  const isPath = (word: string) =>
    /^\.\.?($|[/\\])/.test(word) || (/\.([cm]?[jt]s|py)$/.test(word) && existsSync(resolve(vault.root, word)));
  return {
    words: words.map((word) => (isPath(word) ? resolve(vault.root, word) : word)),
    cwd: makePrivateFolder(join(vaultState(env, vault.root), 'mcp')),
  };
}

/** A server that the engine starts, with everything that it starts in turn. */
export class Program {
  readonly transport: StdioClientTransport;
  /** The end of what it has printed. */
  stderr = '';
  private readonly tree: ProcessTree = { mark: newMark() };

  constructor(
    private readonly host: Host,
    server: McpServerEntry,
    variables: Record<string, string>,
  ) {
    const { words, cwd } = launchOf(host, server);
    if (!existsSync(cwd)) throw new Trouble('down', `There is no folder ${cwd}. Correct cwd in ${server.file}.`);
    const [command = '', ...args] = words;
    const passed = Object.entries(host.env).flatMap(([name, value]) =>
      value !== undefined && PASSED.test(name) ? [[name, value] as const] : [],
    );
    const env = { ...Object.fromEntries(passed), ...variables, [MARK_VARIABLE]: this.tree.mark };
    this.transport = new StdioClientTransport({
      command,
      args,
      cwd,
      env,
      stderr: 'pipe',
      maxBufferSize: 2 * MAX_MESSAGE_BYTES,
    });
    this.transport.stderr?.on(
      'data',
      (chunk) => (this.stderr = (this.stderr + String(chunk)).slice(-KEPT_STDERR_CHARS)),
    );
  }

  /** Call it as soon as the transport has started. */
  async track(onFlood: (what: string) => void): Promise<void> {
    // The library drops what is not JSON without a word, so only the pipe itself shows a flood.
    const { pid, stdout } = (Reflect.get(this.transport, '_process') as ChildProcess | undefined) ?? {};
    if (!pid) return;
    const gauge = new FloodGauge(['\n']);
    stdout?.on('data', (chunk: Buffer) => {
      const flood = gauge.add(chunk);
      if (!flood) return;
      stdout.destroy();
      onFlood(flood);
    });
    Object.assign(this.tree, { pid, started: await startTimeOf(pid) });
    this.host.owners.track(this.tree);
  }

  async end(): Promise<void> {
    await endTree(this.tree);
  }
}
