import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** Thrown by a handler to answer with an error. */
export class Refusal {
  constructor(status, body, headers = {}) {
    Object.assign(this, { status, body, headers });
  }
}

export const lengths = (items, read) => items.map((item) => read(item)?.length ?? 0);
export const repeats = (values) => values.length - new Set(values).size;

/**
 * What the three loopback platforms share. Each is written from its API reference, and offers a test the same things:
 *
 *   dm(user), group(), thread()        places to write in
 *   say(place, text, options)          options: user, mention, replyTo, file { name, bytes }, bot
 *   command(place, text, user)         a command, in the platform's own way
 *   press(message, label, user)        resolves to what only the presser is told
 *   sent, in(place)                    the bot's messages: { id, chat, thread, text, raw, buttons, edits, plain }
 *   faults                             what the next posts meet: limit, format, refuse, gateway, lost, hang, { held() }
 *   drop(), revoked, down              cut every connection; refuse the token; refuse all requests
 *   violations                         each request that broke one of the platform's rules
 */
export class PlatformServer {
  sent = [];
  signs = [];
  faults = [];
  violations = [];
  requests = [];
  files = new Map();
  revoked = false;
  down = false;
  /** How many times a client has begun to listen. */
  connections = 0;
  #buckets = new Map();
  #quietUntil = 0;

  async start() {
    this.http = createServer((request, response) => {
      this.#serve(request, response).catch((error) => {
        this.violations.push(String(error.stack));
        response.destroy();
      });
    });
    // On a busy machine, closing an idle connection could cross a request.
    this.http.keepAliveTimeout = 0;
    await once(this.http.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.http.address().port}`;
    this.env = { [`FLOTILLA_${this.type.toUpperCase()}_URL`]: this.url, FLOTILLA_SECRET_BOT: this.secret };
    return this;
  }

  async #serve(request, response) {
    const url = new URL(request.url, this.url);
    const raw = await text(request).catch(() => undefined);
    if (raw === undefined) return;
    const isJson = request.headers['content-type']?.includes('json');
    const body = isJson ? JSON.parse(raw || '{}') : Object.fromEntries(new URLSearchParams(raw));
    const call = { method: request.method, path: url.pathname, query: url.searchParams, body, response };
    call.auth = request.headers.authorization;
    this.requests.push(call.path);
    let answer;
    try {
      if (this.down) throw new Refusal(503, { ok: false, error_code: 503, description: 'Service Unavailable' });
      answer = { status: 200, headers: {}, ...(await this.handle(call)) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      answer = error;
    }
    if (call.fault === 'hang') return;
    if (call.fault === 'lost') return void response.destroy();
    // The platform took the message, and a proxy in front of it gave up.
    if (call.fault === 'gateway') return void response.writeHead(502).end('Bad Gateway');
    await call.fault?.held?.(call);
    if (Buffer.isBuffer(answer.body)) return void response.end(answer.body);
    response.writeHead(answer.status, { 'content-type': 'application/json', ...answer.headers });
    response.end(JSON.stringify(answer.body));
  }

  /** Applies the next scripted fault to a post. `errors` holds the platform's answer for each. */
  meetFault(call, errors) {
    if (performance.now() < this.#quietUntil) this.violate('It did not wait for the retry delay.', errors.limit);
    const fault = (call.fault = this.faults.shift());
    if (fault === 'limit') this.#quietUntil = performance.now() + 950;
    if (errors[fault]) throw errors[fault];
  }

  violate(rule, refusal) {
    this.violations.push(rule);
    throw refusal;
  }

  /** `limits` maps each field's name to its size, and the least and the most that the platform takes. */
  enforce(limits, refusal) {
    for (const [field, [sizes, least, most]] of Object.entries(limits))
      for (const size of [sizes].flat())
        if (!(size >= least && size <= most))
          this.violate(`${field}: ${size} is not from ${least} to ${most}.`, refusal);
  }

  /** A steady rate with short bursts, which is how Slack and Telegram describe theirs. Neither gives the burst's size. */
  spend(key, everyMs, burst, refusal) {
    const now = performance.now();
    const whole = Math.max(this.#buckets.get(key) ?? 0, now);
    if (whole - now > burst * everyMs) this.violate(`It exceeded the rate of ${key}.`, refusal);
    this.#buckets.set(key, whole + everyMs);
  }

  in({ chat, thread }) {
    return this.sent.filter((message) => message.chat === chat && message.thread === thread);
  }

  drop() {
    for (const socket of this.sockets?.clients ?? []) socket.terminate();
  }

  async close() {
    this.drop();
    this.http.close();
    this.http.closeAllConnections();
    await once(this.http, 'close');
  }
}
