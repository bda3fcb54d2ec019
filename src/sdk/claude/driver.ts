import { randomUUID } from 'node:crypto';
import type { AuthSource, Driver, Prompt, TurnEnd, TurnHost } from '../backend.ts';
import { AgentError } from '../errors.ts';
import type { SessionOptions } from '../options.ts';
import type { Policy } from '../permissions/types.ts';
import type { CliProcess } from '../process/cli-process.ts';
import { serverOf } from '../tools.ts';
import { authOf, CLAUDE } from './launch.ts';
import type { ControlRequest, McpRequest } from './protocol.ts';
import { initializeFields, type SessionLaunch } from './session-launch.ts';
import { TurnReader } from './turn-reader.ts';

const NO_TURN = 'No turn is running.';

export class ClaudeDriver implements Driver {
  readonly id: string;
  readonly process: CliProcess;
  model = '';
  auth: AuthSource = 'none';
  private turn?: TurnReader;

  constructor(
    private readonly cli: SessionLaunch,
    private readonly options: SessionOptions,
    private readonly policy: Policy,
  ) {
    this.id = cli.id;
    this.process = cli.process;
    cli.connection.onMessage = (message) => this.turn?.read(message);
    cli.connection.onRequest = (request) => this.answer(request);
  }

  async start(): Promise<this> {
    const { options, policy } = this;
    const { info, model } = await this.cli
      .handshake(initializeFields(options, policy), options.signal)
      .catch((error: unknown) => {
        const lost =
          options.resume &&
          error instanceof AgentError &&
          /No (conversation|message) found|valid session/i.test(error.stderr ?? '');
        throw lost
          ? new AgentError('session_not_found', `${CLAUDE.title} has no session ${options.resume}.`, { cause: error })
          : error;
      });
    if (!info.hooks_applied || (policy.sandboxed && !info.sandbox_enabled)) {
      await this.close();
      throw new AgentError(
        'gate',
        `${CLAUDE.title} did not apply the ${info.hooks_applied ? 'sandbox' : 'permission hook'}.`,
        {
          fix: "Check whether your organisation's managed settings turn it off.",
        },
      );
    }
    this.model = model;
    this.auth = authOf(info);
    return this;
  }

  send(prompt: Prompt, host: TurnHost): Promise<TurnEnd> {
    return this.run(host, (turn) => this.say(turn, prompt));
  }

  compact(host: TurnHost): Promise<TurnEnd> {
    return this.run(host, () => this.process.write({ type: 'user', message: { role: 'user', content: '/compact' } }));
  }

  steer(prompt: Prompt): Promise<void> {
    const { turn } = this;
    if (!turn?.unanswered.size || turn.interrupting) return Promise.reject(new Error(NO_TURN));
    // During a tool call the message joins the turn by itself; `now` would abort the tool.
    this.say(turn, prompt, turn.approved.size > 0 || turn.gating > 0 ? undefined : 'now');
    return Promise.resolve();
  }

  async interrupt(): Promise<void> {
    if (this.turn) this.turn.interrupting = true;
    await this.cli.connection.control('interrupt', { cancel_queued: true });
  }

  close(): Promise<void> {
    return this.cli.close();
  }

  private async run(host: TurnHost, begin: (turn: TurnReader) => void): Promise<TurnEnd> {
    const turn = (this.turn = new TurnReader(host));
    begin(turn);
    try {
      return await this.process.whileAlive(turn.end.promise);
    } finally {
      this.model = turn.model ?? this.model;
      this.turn = undefined;
      if (turn.sandboxLost) await this.close();
    }
  }

  private say(turn: TurnReader, { text, images }: Prompt, priority?: 'now'): void {
    const uuid = randomUUID();
    const pictures = images.map(({ mediaType, data }) => ({
      type: 'image',
      source: { type: 'base64', media_type: mediaType, data },
    }));
    turn.unanswered.add(uuid);
    // `client_composed` keeps `@path` from inlining a file past the gate, and `/name` from running a command.
    const message = { role: 'user', content: [...pictures, { type: 'text', text }] };
    this.process.write({ type: 'user', uuid, priority, client_composed: true, message });
  }

  private async answer(request: ControlRequest): Promise<object> {
    if (request.subtype === 'mcp_message') {
      const { id = 0 } = request.message;
      return {
        mcp_response: { jsonrpc: '2.0', id, result: await this.serveTools(request.server_name, request.message) },
      };
    }
    if (request.subtype === 'can_use_tool') {
      // The CLI asks again about calls that it finds sensitive, and about each host that the sandbox is asked for.
      const { tool_name: name, tool_use_id: id, input } = request;
      const networkRefusal = this.policy.network ? undefined : 'This agent has no network access.';
      const refusal = name === 'SandboxNetworkAccess' ? networkRefusal : await this.gate(id, name, input);
      return refusal ? { behavior: 'deny', message: refusal } : { behavior: 'allow', updatedInput: input };
    }
    if (request.callback_id === 'batch') return { continue: this.turn?.host.mayContinue() ?? false };
    const { tool_use_id: id, tool_name: name, tool_input: input, cwd } = request.input;
    const refusal = await this.gate(id, name, input, cwd);
    const decision = { permissionDecision: refusal ? 'deny' : 'allow', permissionDecisionReason: refusal };
    return { hookSpecificOutput: { hookEventName: 'PreToolUse', ...decision } };
  }

  private async gate(
    id: string,
    name: string,
    input: Record<string, unknown>,
    cwd?: string,
  ): Promise<string | undefined> {
    const { turn } = this;
    if (!turn) return NO_TURN;
    if (turn.approved.has(id)) return undefined;
    turn.gating++;
    const refusal = await turn.host.gate({ id, name, input, cwd });
    turn.gating--;
    if (!refusal) turn.approved.set(id, name);
    return refusal;
  }

  private async serveTools(server: string, { method, params = {} }: McpRequest): Promise<object> {
    if (method === 'initialize') {
      return {
        protocolVersion: params.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: server, version: '1' },
      };
    }
    if (method === 'tools/list') {
      const tools = this.options.tools?.filter((tool) => serverOf(tool) === server) ?? [];
      return { tools: tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })) };
    }
    if (method !== 'tools/call') return {};
    const result = await this.turn?.host.runTool(`mcp__${server}__${params.name}`, params.arguments ?? {});
    const images = result?.images?.map(({ mediaType, data }) => ({ type: 'image', mimeType: mediaType, data })) ?? [];
    return { content: [{ type: 'text', text: result?.text ?? NO_TURN }, ...images], isError: result?.isError ?? true };
  }
}
