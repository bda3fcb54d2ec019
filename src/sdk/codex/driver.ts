import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { AuthSource, Driver, Prompt, TurnEnd, TurnHost } from '../backend.ts';
import { AgentError, messageOf } from '../errors.ts';
import type { AgentEvent } from '../events.ts';
import type { Image, SessionOptions, Tool } from '../options.ts';
import { Turnstile } from '../permissions/turnstile.ts';
import type { Policy, ToolCall } from '../permissions/types.ts';
import type { CliProcess } from '../process/cli-process.ts';
import { Refusal } from '../process/requests.ts';
import { withProjectNotes } from '../project-notes.ts';
import { fullName, serverOf } from '../tools.ts';
import type { AppServer } from './app-server.ts';
import type { Hook, Notification, ServerRequest, ThreadReply, UserConfig } from './protocol.ts';
import { strictSchema } from './strict-schema.ts';
import { isGate, PROFILE, threadParams } from './thread-config.ts';
import { LOGIN_FIX, TurnReader } from './turn-reader.ts';

const EFFORTS = ['minimal', 'low', 'medium', 'high', 'xhigh', 'max', 'ultra'];

/** Codex keeps the `mcp__` prefix for real servers. */
const wireName = (tool: Tool) => `${serverOf(tool)}__${tool.name}`.replace(/\W/g, '_');

const dataUrl = ({ mediaType, data }: Image) => `data:${mediaType};base64,${data}`;

const inputOf = ({ text, images }: Prompt) => [
  ...images.map((image) => ({ type: 'image', url: dataUrl(image) })),
  { type: 'text', text },
];

export class CodexDriver implements Driver {
  readonly process: CliProcess;
  id = '';
  model = '';
  auth: AuthSource = 'none';
  private readonly scratch = realpathSync(mkdtempSync(join(tmpdir(), 'flotilla-')));
  /** MCP servers fail whenever they like; the next turn reports it. */
  private readonly untold = new Map<string, AgentEvent>();
  private readonly totals = new Map<string, number>();
  private effort?: string;
  private turn?: TurnReader;

  constructor(
    private readonly server: AppServer,
    private readonly options: SessionOptions,
    private readonly policy: Policy,
  ) {
    this.process = server.process;
    server.onNotification = (notification) => this.notice(notification);
    server.onRequest = (request) => this.answer(request);
    server.gate.decide = (call) => this.turn?.gate(this.named(call)) ?? Promise.resolve('No turn is running.');
  }

  async start(): Promise<this> {
    try {
      await this.process.starting(() => this.openThread(), this.options.signal);
      return this;
    } catch (error) {
      await this.close();
      if (!(error instanceof Refusal)) throw error;
      const lost = this.options.resume && /no rollout|not found|invalid (thread|session) id/i.test(error.message);
      throw new AgentError(lost ? 'session_not_found' : 'config', `Codex could not open the session: ${error.message}`);
    }
  }

  send(prompt: Prompt, host: TurnHost): Promise<TurnEnd> {
    const { outputSchema } = this.options;
    const strict = outputSchema && strictSchema(outputSchema);
    const format =
      outputSchema && !strict
        ? `\n\nEnd with only a JSON value that fits this schema:\n${JSON.stringify(outputSchema)}`
        : '';
    const input = inputOf({ ...prompt, text: prompt.text + format });
    return this.run(host, 'turn/start', { input, effort: this.effort, outputSchema: strict });
  }

  compact(host: TurnHost): Promise<TurnEnd> {
    return this.run(host, 'thread/compact/start', {});
  }

  async steer(prompt: Prompt): Promise<void> {
    await this.server.call('turn/steer', {
      threadId: this.id,
      expectedTurnId: await this.turnId(),
      input: inputOf(prompt),
    });
  }

  async interrupt(): Promise<void> {
    await this.server.call('turn/interrupt', { threadId: this.id, turnId: await this.turnId() });
  }

  async close(): Promise<void> {
    await this.server.close();
    rmSync(this.scratch, { recursive: true, force: true });
  }

  private async openThread(): Promise<void> {
    const { server, options, policy, scratch } = this;
    const { resume, fork, forkAt, tools = [] } = options;
    const systemPrompt = withProjectNotes(options, policy, ['AGENTS.md', 'CLAUDE.md']);
    const [hooks, skills, { config: user }, auth, models] = await Promise.all([
      server.hooks({ cwds: [policy.cwd] }),
      server.skills(policy.cwd),
      server.call<{ config: UserConfig }>('config/read'),
      server.auth(),
      options.effort ? server.models() : [],
    ]);
    if (auth === 'none') throw new AgentError('auth', 'Codex is not logged in.', { fix: LOGIN_FIX });
    const params = threadParams({ options, policy, user, scratch, hooks, skills });
    const dynamicTools = tools.map((tool) => ({
      type: 'function',
      name: wireName(tool),
      description: tool.description,
      inputSchema: tool.inputSchema,
    }));
    const reply = await (resume
      ? server.call<ThreadReply>(fork ? 'thread/fork' : 'thread/resume', {
          ...params,
          threadId: resume,
          lastTurnId: fork ? forkAt : undefined,
          excludeTurns: true,
        })
      : server.call<ThreadReply>('thread/start', {
          ...params,
          dynamicTools,
          developerInstructions: systemPrompt,
          // Given its folder now, a thread would start a sandbox just to look for skills there, as each turn does anyway.
          environments: [],
        }));
    if (policy.mode !== 'bypassPermissions' && reply.activePermissionProfile?.id !== PROFILE) {
      throw new AgentError('gate', 'Codex did not apply the sandbox for this run.');
    }
    this.id = reply.thread.id;
    if (policy.builtinTools) await server.call('thread/settings/update', { threadId: this.id, cwd: policy.cwd });
    const inForce = (hook: Hook) => isGate(hook) && hook.enabled && hook.trustStatus === 'trusted';
    if (!(await server.hooks({ threadId: this.id })).some(inForce))
      throw new AgentError('gate', 'Codex does not trust the permission hook for this run.');
    this.model = reply.model;
    this.auth = auth;
    const offered = models
      .find((model) => model.id === reply.model)
      ?.supportedReasoningEfforts.map((level) => level.reasoningEffort);
    const wanted = options.effort === 'ultracode' ? 'xhigh' : options.effort;
    this.effort =
      EFFORTS.slice(0, EFFORTS.indexOf(wanted ?? '') + 1).findLast((level) => offered?.includes(level)) ?? wanted;
    // A resumed thread ignores new instructions, so they join its history.
    if (resume && options.systemPrompt) {
      const content = [
        { type: 'input_text', text: `These instructions replace your earlier ones.\n\n${systemPrompt}` },
      ];
      await server.call('thread/inject_items', {
        threadId: this.id,
        items: [{ type: 'message', role: 'developer', content }],
      });
    }
  }

  private async run(host: TurnHost, method: string, params: object): Promise<TurnEnd> {
    const turn = (this.turn = new TurnReader(host, this.id, this.model, this.totals));
    for (const event of this.untold.values()) host.emit(event);
    this.untold.clear();
    try {
      // As a turn starts, Codex looks for skills from inside a sandbox, placeholders and all.
      const turnstile = new Turnstile('codex', this.policy);
      await turnstile.starting(() => this.server.call(method, { threadId: this.id, ...params }));
      const end = await this.process.whileAlive(turn.end.promise);
      await Promise.allSettled([...turn.unfinished].map((subagent) => this.stopSubagent(...subagent)));
      if (end.interrupted) await this.endCommands(this.id);
      return end;
    } catch (error) {
      if (error instanceof Refusal)
        return { error: new AgentError('config', `Codex refused the turn: ${messageOf(error)}`) };
      throw error;
    } finally {
      this.turn = undefined;
      turn.id.resolve('');
    }
  }

  /** Left alone, it would go on spending after the turn, where no limit counts it. It may have just finished. */
  private async stopSubagent(threadId: string, turnId: string): Promise<void> {
    await this.server.call('turn/interrupt', { threadId, turnId });
    await this.endCommands(threadId);
  }

  /** An interrupt leaves commands running. */
  private async endCommands(threadId: string): Promise<void> {
    await this.server.call('thread/backgroundTerminals/clean', { threadId });
  }

  private async turnId(): Promise<string> {
    const id = await this.turn?.id.promise;
    if (!id) throw new Error('No turn is running.');
    return id;
  }

  private notice(notification: Notification): void {
    if (notification.method === 'thread/tokenUsage/updated' && !this.turn)
      this.totals.set(notification.params.threadId ?? '', notification.params.tokenUsage.total.totalTokens);
    if (notification.method !== 'mcpServer/startupStatus/updated') return this.turn?.read(notification);
    const { name, status, error } = notification.params;
    if (status !== 'failed') return;
    const event: AgentEvent = { type: 'mcp_error', server: name, error: error ?? status };
    if (this.turn) this.turn.host.emit(event);
    else this.untold.set(name, event);
  }

  /** Gives a call the name that it has on every backend. */
  private named(call: ToolCall): ToolCall {
    if (call.name === 'Bash' && process.platform === 'win32') return { ...call, name: 'PowerShell' };
    const tool = this.options.tools?.find((candidate) => wireName(candidate) === call.name);
    if (tool) return { ...call, name: fullName(tool) };
    // Codex runs the namespace of its own tools into their names, where no rule for them would match.
    const own = /^(?:collaboration|multi_agent_v\d+|clock)([a-z]\w*)$/.exec(call.name)?.[1];
    if (own) return { ...call, name: own };
    const prefix = (server: string) => `mcp__${server.replace(/\W/g, '_')}__`;
    const server = this.policy.mcpServers.find((name) => call.name.startsWith(prefix(name)));
    return server ? { ...call, name: `mcp__${server}__${call.name.slice(prefix(server).length)}` } : call;
  }

  private async answer({ method, params }: ServerRequest): Promise<object> {
    if (method === 'mcpServer/elicitation/request') return { action: 'decline' };
    if (method !== 'item/tool/call' || !this.turn) throw new Error('Flotilla does not answer this request.');
    const { name } = this.named({ id: '', name: params.tool, input: {} });
    const { text, images = [], isError } = await this.turn.host.runTool(name, params.arguments);
    return {
      success: !isError,
      contentItems: [
        { type: 'inputText', text },
        ...images.map((image) => ({ type: 'inputImage', imageUrl: dataUrl(image) })),
      ],
    };
  }
}
