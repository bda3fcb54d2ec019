import { createHash, timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Engine } from '../engine/engine.ts';
import { explain, Fault } from '../platform/errors.ts';
import { MEGABYTE } from '../platform/files.ts';
import { AgentError } from '../sdk/index.ts';
import { MAX_REQUEST_BYTES, TOO_LARGE } from './client.ts';
import { sendPage, SignInCodes } from './dashboard.ts';
import { dispatch } from './dispatch.ts';

/** A client that falls this far behind is dropped; it reconnects and asks for the present state. */
const MAX_UNSENT_BYTES = 8 * MEGABYTE;
const MAX_SIGN_IN_BYTES = 1024;
const KEEP_ALIVE_MS = 25_000;
const OBSIDIAN_ORIGIN = 'app://obsidian.md';
const STATUS: Record<string, number> = {
  usage: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  unavailable: 503,
  internal: 500,
};

const digest = (text: string) => createHash('sha256').update(text).digest();

function reply(response: ServerResponse, status: number, json: string): void {
  response.writeHead(status, { 'content-type': 'application/json; charset=utf-8' }).end(json);
}

const refuse = (response: ServerResponse, code: string, message: string) =>
  reply(response, STATUS[code] ?? 422, JSON.stringify({ error: { code, message } }));

/** The dashboard, and for callers on this machine that hold the token, `POST /api/<procedure>` and `GET /api/events`. */
export function apiServer(engine: Engine, token: string): Server {
  const codes = new SignInCodes(engine.now);

  async function signIn(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { code } = (parseBody((await readBody(request, MAX_SIGN_IN_BYTES)) ?? '') ?? {}) as { code?: unknown };
    if (typeof code !== 'string' || !codes.redeem(code))
      return refuse(
        response,
        'unauthorized',
        'This link is used or out of date. Run `flotilla serve` for a fresh one.',
      );
    reply(response, 200, JSON.stringify({ token, vault: digest(engine.vault.root).toString('hex', 0, 6) }));
  }

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { host = '', origin, authorization = '' } = request.headers;
    response.setHeader('cache-control', 'no-store').setHeader('x-content-type-options', 'nosniff');
    // A web page can point its own name at 127.0.0.1, so the Host header is checked too. Any port may be a tunnel's.
    if (!/^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(host))
      return refuse(response, 'forbidden', 'The engine answers only as localhost.');
    if (origin !== undefined && origin !== `http://${host}` && origin !== OBSIDIAN_ORIGIN)
      return refuse(response, 'forbidden', 'That origin is not allowed.');
    if (origin === OBSIDIAN_ORIGIN)
      response
        .setHeader('access-control-allow-origin', origin)
        .setHeader('access-control-allow-headers', 'authorization, content-type');
    if (request.method === 'OPTIONS') return void response.writeHead(204, { 'access-control-max-age': '7200' }).end();

    const [path = ''] = (request.url ?? '').split('?');
    if (await sendPage(path, response)) return;
    const name = /^\/api\/(.*)/.exec(path)?.[1];
    if (name === 'sign-in') return signIn(request, response);
    if (name === undefined) return refuse(response, 'not_found', 'The API is under /api.');
    if (!timingSafeEqual(digest(authorization), digest(`Bearer ${token}`)))
      return refuse(response, 'unauthorized', "Send the engine's token as a Bearer token.");
    if (name === 'events') return streamEvents(engine, response);
    if (request.method !== 'POST') return refuse(response, 'usage', 'Use POST, with a JSON body.');
    if (name === 'sign-in-code') return reply(response, 200, JSON.stringify(codes.issue()));
    const body = await readBody(request, MAX_REQUEST_BYTES);
    if (body === undefined) return refuse(response.setHeader('connection', 'close'), 'too_large', TOO_LARGE);
    reply(response, 200, await dispatch(engine, name, parseBody(body)));
  }

  return createServer({ noDelay: true }, (request, response) => {
    handle(request, response).catch((error: unknown) => {
      const expected = error instanceof Fault || error instanceof AgentError;
      if (!expected) engine.bus.report(error);
      refuse(response, expected ? error.code : 'internal', explain(error));
    });
  });
}

/** Nothing, if it is too large. */
async function readBody(request: IncomingMessage, maxBytes: number): Promise<string | undefined> {
  if (Number(request.headers['content-length']) > maxBytes) return undefined;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function parseBody(body: string): unknown {
  try {
    return JSON.parse(body || '{}');
  } catch {
    throw new Fault('usage', 'The body is not JSON.');
  }
}

function streamEvents({ bus }: Engine, response: ServerResponse): void {
  response.writeHead(200, { 'content-type': 'text/event-stream; charset=utf-8' }).write(': listening\n\n');
  const unsubscribe = bus.subscribe((event) => {
    if (response.writableLength > MAX_UNSENT_BYTES) response.destroy();
    else response.write(`data: ${JSON.stringify(event)}\n\n`);
  });
  const keepAlive = setInterval(() => response.write(':\n\n'), KEEP_ALIVE_MS);
  response.on('close', () => {
    unsubscribe();
    clearInterval(keepAlive);
  });
}
