import {
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SseError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type CallToolResult,
  type Tool,
  type Transport,
} from '@modelcontextprotocol/client';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isMissing } from '../platform/errors.ts';
import { VERSION } from '../platform/package.ts';
import { DAY } from '../platform/time.ts';
import { unlessAborted } from '../sdk/waiting.ts';
import { lastWords } from '../sdk/process/cli-process.ts';
import { Authorizer } from './authorizer.ts';
import { withoutSecrets, type Credentials } from './credentials.ts';
import { gauged } from './flood.ts';
import { Program } from './program.ts';
import { commandFor, reasonOf, SessionLost, Trouble } from './trouble.ts';

/** How long a server has to take its leave. */
const GOODBYE_MS = 1000;
const MAX_REASON_CHARS = 400;
const UNREADABLE = [SdkErrorCode.InvalidResult, SdkErrorCode.ListPaginationExceeded];

const milliseconds = (seconds: number) => Math.ceil(Math.min(seconds * 1000, DAY));

/** One live session with a server, on any transport. */
export class Connection {
  tools: Tool[] = [];
  /** Set once it is of no further use. */
  broken = false;
  private readonly client: Client;
  private readonly stop = new AbortController();
  /** Aborted, with what happened, when the server sends too much. */
  private readonly flood = new AbortController();
  private transport?: Transport;
  private program?: Program;
  private authorizer?: Authorizer;

  constructor(private readonly credentials: Credentials) {
    // On stdio, asking for the newest protocol would start the program twice.
    const mode = credentials.server.transport === 'http' ? 'auto' : 'legacy';
    this.client = new Client({ name: 'flotilla', version: VERSION }, { versionNegotiation: { mode }, logger: {} });
    setMaxListeners(0, this.flood.signal);
    this.client.onclose = () => (this.broken = true);
    // An SSE session ends with its stream. The library would reopen the stream, and go on as if it had not.
    this.client.onerror = (error) => {
      if (error instanceof SseError) this.transport?.close().catch(credentials.host.bus.report);
    };
  }

  get instructions(): string | undefined {
    return this.client.getInstructions();
  }

  open(): Promise<void> {
    return this.promptly(async (options) => {
      const transport = await this.makeTransport();
      options.signal.throwIfAborted();
      await Promise.all([
        this.client.connect((this.transport = transport), options),
        this.program?.track(this.flooded),
      ]);
      this.tools = (await this.client.listTools(undefined, options)).tools;
    });
  }

  /** Asks for its tools again, which also shows that it is still there. */
  refresh(): Promise<void> {
    return this.promptly(async (options) => {
      this.tools = (await this.client.listTools(undefined, { ...options, cacheMode: 'refresh' })).tools;
    });
  }

  async call(name: string, input: Record<string, unknown>, signal?: AbortSignal): Promise<CallToolResult> {
    const { call_timeout, file } = this.credentials.server;
    const options = { signal, timeout: milliseconds(call_timeout), resetTimeoutOnProgress: true, onprogress() {} };
    try {
      return await unlessAborted(this.client.callTool({ name, arguments: input }, options), this.flood.signal);
    } catch (error) {
      signal?.throwIfAborted();
      // The server is there, and did not like this call.
      if (error instanceof ProtocolError) return { isError: true, content: [{ type: 'text', text: error.message }] };
      if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout)
        throw new Trouble(
          'slow',
          `${name} gave no answer in ${call_timeout} s, and may or may not have acted. To wait longer, raise call_timeout in ${file}.`,
        );
      throw this.explain(error);
    }
  }

  async close(): Promise<void> {
    const { transport } = this;
    const briefly = (work?: Promise<void>) =>
      Promise.race([work?.catch(() => undefined), sleep(GOODBYE_MS, undefined, { ref: false })]);
    this.broken = true;
    this.stop.abort();
    if (transport instanceof StreamableHTTPClientTransport) await briefly(transport.terminateSession());
    await briefly(transport?.close());
    await this.program?.end();
    await this.authorizer?.settled();
  }

  private readonly flooded = (what: string): void => {
    this.broken = true;
    this.flood.abort(what);
    this.transport?.close().catch(this.credentials.host.bus.report);
  };

  private async makeTransport(): Promise<Transport> {
    const { credentials } = this;
    const { host, server } = credentials;
    const { url, headers, env } = await credentials.resolve();
    if (server.transport === 'stdio') {
      await host.owners.join();
      return (this.program = new Program(host, server, env)).transport;
    }
    const authorizer = (this.authorizer = await new Authorizer(credentials, url).load());
    const fetch: typeof authorizer.fetch = async (...request) =>
      gauged(await authorizer.fetch(...request), this.flooded);
    const Remote = server.transport === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport;
    return new Remote(new URL(url), { fetch, requestInit: { headers } });
  }

  /** The library's timeouts do not cover a keychain, or a stream that never opens. */
  private async promptly(work: (options: { signal: AbortSignal; timeout: number }) => Promise<void>): Promise<void> {
    const { start_timeout, file } = this.credentials.server;
    const late = new AbortController();
    const signal = AbortSignal.any([late.signal, this.stop.signal]);
    const timer = setTimeout(() => late.abort(), milliseconds(start_timeout));
    try {
      await unlessAborted(unlessAborted(work({ signal, timeout: DAY }), signal), this.flood.signal);
    } catch (error) {
      this.broken = true;
      if (!late.signal.aborted) throw this.explain(error);
      throw new Trouble(
        'slow',
        `It gave no answer in ${start_timeout} s. Check it, or raise start_timeout in ${file}.`,
      );
    } finally {
      clearTimeout(timer);
    }
  }

  private explain(error: unknown): Trouble {
    const { server, host } = this.credentials;
    const refusal = error instanceof Trouble ? error : this.authorizer?.refusal;
    this.broken = true;
    if (refusal) return refusal;
    const fix = `Check ${server.file}, then run ${commandFor('tools', server.name)}.`;
    const short = (text: string) => withoutSecrets(text, host.env).slice(0, MAX_REASON_CHARS);
    if (this.flood.signal.aborted) return new Trouble('down', `${this.flood.signal.reason as string} ${fix}`);
    if (error instanceof SdkError && UNREADABLE.includes(error.code))
      return new Trouble('down', `Its answer is not valid MCP: ${short(reasonOf(error))} ${fix}`);
    const hint = / -/.test(server.command ?? '') ? ' Its arguments go in args.' : '';
    if (isMissing(error)) return new Trouble('down', `There is no program "${server.command}".${hint} ${fix}`);
    if (this.program && error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed) {
      const said = lastWords(withoutSecrets(this.program.stderr, host.env));
      return new Trouble('down', `It stopped${said ? `, saying "${short(said)}"` : ''}. ${fix}`);
    }
    const status = error instanceof SdkHttpError ? error.status : undefined;
    const Kind = this.transport?.sessionId && (status === 404 || status === 400) ? SessionLost : Trouble;
    const what = status ? `It answered with HTTP ${status}.` : `It cannot be reached: ${short(reasonOf(error))}`;
    return new Kind('down', `${what} ${fix}`);
  }
}
