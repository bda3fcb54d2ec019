import { Fault } from '../platform/errors.ts';
import { redact } from '../platform/redact.ts';
import { knownSecrets, NO_KEYCHAIN_FIX, secretName } from '../platform/secrets.ts';
import { MINUTE } from '../platform/time.ts';
import type { JsonSchema } from '../sdk/index.ts';
import { formatProblem, isError } from '../vault/problem.ts';
import type { Agent } from '../vault/schemas/agent.ts';
import type { McpServerEntry } from '../vault/schemas/mcp-server.ts';
import { Credentials, KEYS, withoutSecrets } from './credentials.ts';
import type { Host } from './host.ts';
import { clashOf, serverKey, toolKeys } from './names.ts';
import { Pool } from './pool.ts';
import { answerOf, type Answer } from './results.ts';
import { portableSchema } from './schema.ts';
import type { SignIn } from './sign-in.ts';
import { Statuses, type ToolInfo } from './statuses.ts';
import { SessionLost, Trouble } from './trouble.ts';

/** A server that let one run wait in vain is not waited for again this soon. */
const SLOW_REST_MS = MINUTE;
/** Every request to the model carries all of an agent's tools. This is about 500,000 tokens. */
const MAX_LISTING_CHARS = 2_000_000;

export interface Offer {
  instructions?: string;
  /** `key` is the name that agents use. */
  tools: (ToolInfo & { key: string; inputSchema: JsonSchema })[];
}

export const isGranted = ({ mcp_servers }: Agent, name: string): boolean =>
  mcp_servers.includes('*') || mcp_servers.includes(name);

export const isOffered = ({ enabled_tools, disabled_tools }: McpServerEntry, tool: string): boolean =>
  (enabled_tools?.includes(tool) ?? true) && !disabled_tools.includes(tool);

/** The vault's MCP servers, with the engine as their client. */
export class Servers {
  private readonly pool: Pool;
  private readonly statuses: Statuses;
  private readonly signIns = new Map<string, SignIn>();
  private readonly slow = new WeakMap<McpServerEntry, { until: number; trouble: Trouble }>();

  constructor(private readonly host: Host) {
    this.pool = new Pool(host);
    this.statuses = new Statuses(host);
    host.bus.on('vault.changed', () => this.pool.prune());
    host.bus.on('secrets.changed', ({ name }) => this.secretChanged(name));
  }

  /** Every server with what was last seen of it. It starts none. */
  list() {
    const { fleet } = this.host.vault;
    return [...fleet.entries.mcp.values()].map(({ name, unit, problems }) => {
      const server = fleet.find('mcp', name);
      const credentials = server && new Credentials(this.host, server);
      const secrets = credentials?.wanted() ?? [];
      const seen = server && this.statuses.of(server);
      const lacking = credentials?.lacking();
      const signed_in = credentials?.has(KEYS.oauth) ?? false;
      const unseen = server?.auth === 'oauth' && !signed_in && !server.oauth?.grant ? 'signed_out' : 'unchecked';
      const status = !server ? 'invalid' : !server.enabled ? 'disabled' : (lacking?.status ?? seen?.status ?? unseen);
      const error = server ? (lacking?.message ?? seen?.error) : problems.filter(isError).map(formatProblem).join('\n');
      return {
        ...server,
        name,
        file: unit.main.file,
        status,
        error: (status !== 'disabled' && error) || null,
        checked_at: seen?.checked_at ?? null,
        tools: seen?.tools ?? null,
        agents: fleet.all('agent').flatMap((agent) => (isGranted(agent, name) ? [agent.name] : [])),
        secrets,
        signed_in,
      } as const;
    });
  }

  /** What a server offers now. Throws a `Trouble` if it cannot be used. */
  async offer(server: McpServerEntry): Promise<Offer> {
    const slow = this.slow.get(server);
    if (slow && slow.until > this.host.now()) throw slow.trouble;
    const ask = () =>
      this.pool.use(server, async (connection, rested) => {
        if (rested) await connection.refresh();
        return connection;
      });
    try {
      const clash = clashOf(server.name, this.host.vault.fleet.entries.mcp.keys());
      if (clash) throw new Trouble('down', `Its name cannot be told from "${clash}". Rename one of them.`);
      const wasOpen = this.pool.has(server.name);
      // An old connection may have died alone, so a new one has the last word.
      const connection = await ask().catch((error: Error) =>
        wasOpen && error instanceof Trouble && error.status === 'down' ? ask() : Promise.reject(error),
      );
      const listed = [...new Map(connection.tools.map((tool) => [tool.name, tool])).values()].filter(({ name }) =>
        isOffered(server, name),
      );
      const keys = toolKeys(
        server.name,
        listed.map(({ name }) => name),
      );
      const tools = listed.map(({ name, title, description = title ?? '', inputSchema }, at) => {
        const key = keys[at] ?? name;
        return {
          name,
          key,
          rule: `mcp__${serverKey(server.name)}__${key}`,
          description: withoutSecrets(description, this.host.env),
          inputSchema: portableSchema(inputSchema),
        };
      });
      if (JSON.stringify(tools).length > MAX_LISTING_CHARS)
        throw new Trouble(
          'down',
          `Its ${tools.length} tools are too much text for a model. Name those that you need in enabled_tools, in ${server.file}.`,
        );
      this.statuses.record(server, { status: 'ok', tools: tools.map(({ key, inputSchema, ...info }) => info) });
      const { instructions } = connection;
      return { tools, instructions: instructions && withoutSecrets(instructions, this.host.env) };
    } catch (error) {
      const trouble = await this.noted(server, error);
      if (trouble.status === 'slow') this.slow.set(server, { until: this.host.now() + SLOW_REST_MS, trouble });
      throw trouble;
    }
  }

  /** The same when a person asks, who may just have put it right. */
  probe(name: string): Promise<Offer> {
    const server = this.host.vault.fleet.get('mcp', name);
    this.slow.delete(server);
    return this.offer(server).finally(() => server.enabled || this.pool.retire(server.name));
  }

  /** A call that may have reached the server is never repeated. */
  async call(
    server: McpServerEntry,
    tool: string,
    input: Record<string, unknown>,
    signal?: AbortSignal,
  ): Promise<Answer> {
    const send = () => this.pool.use(server, (connection) => connection.call(tool, input, signal));
    try {
      const result = await send().catch((error: Error) =>
        error instanceof SessionLost ? send() : Promise.reject(error),
      );
      if (this.statuses.of(server)?.status !== 'ok') this.statuses.record(server, { status: 'ok' });
      return answerOf(result, this.host.env);
    } catch (error) {
      throw await this.noted(server, error);
    }
  }

  /** Starts a sign-in, in place of any that is waiting. */
  async beginSignIn(name: string): Promise<SignIn> {
    const server = this.host.vault.fleet.get('mcp', name);
    const credentials = new Credentials(this.host, server);
    if (server.transport === 'stdio' || (server.auth ?? 'oauth') !== 'oauth' || credentials.unattended)
      throw new Fault('usage', `${server.name} does not sign in with a browser. See ${server.file}.`);
    const problem = await credentials.secrets.problem();
    if (problem) throw new Fault('unavailable', `${problem} ${NO_KEYCHAIN_FIX}`);
    const { beginSignIn } = await import('./sign-in.ts');
    this.signIns.get(server.name)?.cancel();
    const signIn = await beginSignIn(credentials, this.statuses.of(server)?.scope);
    const done = signIn.done.then(async () => {
      this.pool.retire(server.name);
      // If it still cannot be used, its status says why.
      await this.probe(server.name).catch(() => undefined);
    });
    done.catch(() => undefined);
    this.signIns.get(server.name)?.cancel();
    this.signIns.set(server.name, { ...signIn, done });
    return this.signInOf(server.name);
  }

  /** The latest sign-in that was started. */
  signInOf(name: string): SignIn {
    const signIn = this.signIns.get(this.host.vault.fleet.entry('mcp', name).name);
    if (signIn) return signIn;
    throw new Fault('not_found', `No sign-in to ${name} is waiting. Start one.`);
  }

  /** Whether there was a sign-in or a token to forget. */
  async signOut(name: string): Promise<boolean> {
    const server = this.host.vault.fleet.get('mcp', name);
    const credentials = new Credentials(this.host, server);
    this.signIns.get(server.name)?.cancel();
    const hadGrant = credentials.has(KEYS.oauth) && (await (await import('./sign-in.ts')).signOut(credentials));
    const token = credentials.secrets.list().find((secret) => secret.name === credentials.nameOf(KEYS.token));
    // One that is kept for the whole machine serves other vaults too.
    const hadToken = token?.scope === 'vault' && (await credentials.secrets.remove(token.name));
    this.pool.retire(server.name);
    this.statuses.forget(server.name);
    return hadGrant || hadToken;
  }

  async close(): Promise<void> {
    for (const signIn of this.signIns.values()) signIn.cancel();
    await Promise.all([this.pool.close(), Promise.allSettled([...this.signIns.values()].map(({ done }) => done))]);
  }

  /** Records a server's trouble. Anything else, such as a stopped run, is thrown on. */
  private async noted(server: McpServerEntry, error: unknown): Promise<Trouble> {
    if (!(error instanceof Trouble)) throw error;
    const trouble = new Trouble(error.status, await redact(error.message, knownSecrets(this.host.env)));
    this.statuses.record(server, { status: error.status, error: trouble.message, scope: error.challenge?.needed });
    return trouble;
  }

  private secretChanged(secret: string): void {
    for (const server of this.host.vault.fleet.all('mcp')) {
      const credentials = new Credentials(this.host, server);
      const { keys } = credentials;
      // A renewed sign-in is the connection's own doing.
      const own = [...keys, ...Object.values(KEYS)].filter((key) => key !== KEYS.oauth || !credentials.has(key));
      if (![...own.map((key) => credentials.nameOf(key)), ...keys.map(secretName)].includes(secret)) continue;
      this.slow.delete(server);
      this.pool.retire(server.name);
      this.statuses.forget(server.name);
    }
  }
}
