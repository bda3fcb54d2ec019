import { WebSocketServer } from 'ws';
import { lengths, PlatformServer, Refusal, repeats } from './server.ts';

const error = (status, code, message) => new Refusal(status, { code, message });
const INVALID = error(400, 50035, 'Invalid Form Body');
const LIMIT = new Refusal(
  429,
  { message: 'You are being rate limited.', retry_after: 1, global: false },
  { 'retry-after': '1' },
);
const BOT = { id: '700', username: 'fleet', bot: true };
const GUILD = '800';
const MESSAGE_CONTENT = 1 << 15;

/** The text that Discord would show, near enough: code as it is, and elsewhere no marks and no escapes. */
export const readMarkdown = (content) =>
  content
    .replace(
      /\\([^\w\s]|_)|```[\w+#-]*\n([^]*?)\n```|`` ([^]*?) ``|`([^`]*)`|\]\(<[^>]*>\)|<(https?:[^>]*)>|\*|~~|\[|^> /gm,
      (_all, ...groups) => groups.slice(0, 5).find((group) => group !== undefined) ?? '',
    )
    .replaceAll('\u200b', '');

export class DiscordServer extends PlatformServer {
  type = 'discord';
  limit = 2000;
  secret = 'discord.test.token-for-loopback';
  tokens = [this.secret];
  users = { owner: '1001', friend: '1002', stranger: '1003' };
  identifies = 0;
  #chats = new Map();
  #session;
  #lastId = 0n;
  #answers = new Map();
  #windows = new Map();

  #id() {
    const now = BigInt(Date.now() - 1_420_070_400_000) << 22n;
    return String((this.#lastId = now > this.#lastId ? now : this.#lastId + 1n));
  }

  #chat(fields) {
    const chat = this.#chats.get(fields.id) ?? { id: this.#id(), messages: [], ...fields };
    this.#chats.set(chat.id, chat);
    return chat;
  }

  #described = ({ messages, ...chat }) => ({ ...chat, last_message_id: messages.at(-1)?.id ?? null });

  dm = (user = this.users.owner) => ({ chat: this.#chat({ id: `9${user}`, type: 1 }).id, user });
  group = () => ({ chat: this.#chat({ type: 0, guild_id: GUILD }).id });
  target = ({ chat }) => chat;

  /** Under a message, or else in a channel of its own. */
  thread(under) {
    const chat = this.#chat({
      type: 11,
      guild_id: GUILD,
      parent_id: under?.chat ?? this.group().chat,
      ...(under && { id: under.id }),
    });
    this.#dispatch('THREAD_CREATE', this.#described(chat));
    return { chat: chat.id };
  }

  async start() {
    await super.start();
    this.sockets = new WebSocketServer({ server: this.http }).on('connection', (socket) => {
      const send = (payload) => socket.send(JSON.stringify(payload));
      socket.on('error', () => undefined).on('message', (data) => this.#hear(JSON.parse(data), socket, send));
      // A clean close ends the session, and its events are no longer kept.
      socket.on('close', (code) => code === 1000 && this.#session?.send === send && (this.#session = undefined));
      send({ op: 10, d: { heartbeat_interval: 41_250 } });
    });
    return this;
  }

  #hear({ op, d }, socket, send) {
    if (op === 1) return send({ op: 11 });
    if (d.token !== this.secret || this.revoked) return socket.close(4004);
    if (op === 6 && d.session_id !== this.#session?.id) return send({ op: 9, d: false });
    if (op === 2 && d.intents & MESSAGE_CONTENT && this.noContentIntent) return socket.close(4014);
    this.connections++;
    if (op === 6) {
      this.#session.send = send;
      this.#session.events.slice(d.seq).forEach(send);
      return this.#dispatch('RESUMED', {});
    }
    this.identifies++;
    const { id } = (this.#session = { id: this.#id(), events: [], send });
    const resume_gateway_url = this.url.replace('http', 'ws');
    this.#dispatch('READY', { user: BOT, session_id: id, resume_gateway_url, application: { id: BOT.id } });
  }

  #dispatch(t, d) {
    if (!this.#session) return;
    const event = { op: 0, t, d, s: this.#session.events.length + 1 };
    this.#session.events.push(event);
    this.#session.send(event);
  }

  #store(chat, fields) {
    const { messages, guild_id } = this.#chats.get(chat);
    const message = { id: this.#id(), channel_id: chat, type: 0, attachments: [], ...fields };
    messages.push(message);
    const again = () => this.#dispatch('MESSAGE_CREATE', { ...message, guild_id });
    again();
    return { message, again };
  }

  say(place, text, { user = place.user ?? this.users.owner, mention, replyTo, file, bot } = {}) {
    const fields = { author: { id: user, username: `User ${user}`, bot }, content: mention ? `<@700> ${text}` : text };
    if (replyTo) Object.assign(fields, { type: 19, referenced_message: { id: replyTo.id, author: BOT } });
    if (file) {
      const path = `/attachments/${this.#id()}`;
      this.files.set(path, file.bytes);
      fields.attachments = [{ filename: file.name, size: file.bytes.length, url: this.url + path }];
    }
    return this.#store(place.chat, fields);
  }

  #interact(chat, user, type, data) {
    const [id, { guild_id }, who] = [this.#id(), this.#chats.get(chat), { id: user, username: `User ${user}` }];
    const from = guild_id ? { guild_id, member: { user: who } } : { user: who };
    this.#dispatch('INTERACTION_CREATE', { id, token: 'interaction', type, channel: { id: chat }, data, ...from });
    return new Promise((resolve) => this.#answers.set(id, resolve));
  }

  command({ chat }, text, user = this.users.owner) {
    const [name, value] = text.slice(1).split(' ');
    return this.#interact(chat, user, 2, { name, options: value && [{ name: 'task', type: 3, value }] });
  }

  press(message, label, user = this.users.owner) {
    const { custom_id } = message.offered.find((button) => button.label === label);
    return this.#interact(message.chat, user, 3, { custom_id, component_type: 2 });
  }

  #content({ content = '', components = [], allowed_mentions, flags, nonce = '' }) {
    const buttons = components.flatMap((row) => row.components);
    this.enforce(
      {
        content: [content.length, 0, 2000],
        nonce: [nonce.length, 0, 25],
        rows: [components.length, 0, 5],
        'buttons in a row': [lengths(components, (row) => row.components), 1, 5],
        label: [lengths(buttons, ({ label }) => label), 1, 80],
        custom_id: [lengths(buttons, ({ custom_id }) => custom_id), 1, 100],
        'repeated custom_ids': [repeats(buttons.map(({ custom_id }) => custom_id)), 0, 0],
        style: [buttons.map(({ style }) => style), 1, 4],
      },
      INVALID,
    );
    if (!content.trim()) this.violate('Empty.', error(400, 50006, 'Cannot send an empty message'));
    return {
      ...{ text: readMarkdown(content), raw: content, plain: !content.includes('*') },
      buttons: buttons.map(({ label }) => label),
      ...(buttons.length > 0 && { offered: buttons }),
      unfurls: !(flags & 4),
      pings: allowed_mentions?.parse?.length !== 0 && /@everyone|@here|<@/.test(content),
    };
  }

  /** Five in five seconds for each channel, told in the headers. A client that knows of no bucket yet may hit it. */
  #bucket(name, chat) {
    const now = performance.now();
    const last = this.#windows.get(name + chat);
    const window = last?.ends > now ? last : { ends: now + 5000, left: 5 };
    this.#windows.set(name + chat, window);
    const after = ((window.ends - now) / 1000).toFixed(3);
    const headers = { 'x-ratelimit-bucket': name, 'x-ratelimit-limit': '5', 'x-ratelimit-reset-after': after };
    if (window.left === 0)
      throw new Refusal(429, LIMIT.body, { ...headers, 'x-ratelimit-remaining': '0', 'retry-after': after });
    return { ...headers, 'x-ratelimit-remaining': String(--window.left) };
  }

  #post(chat, call) {
    const { nonce, enforce_nonce } = call.body;
    if (!this.#chats.has(chat)) throw error(404, 10003, 'Unknown Channel');
    this.meetFault(call, { limit: LIMIT, format: INVALID, refuse: error(403, 50013, 'Missing Permissions') });
    const headers = this.#bucket('post', chat);
    const earlier = enforce_nonce && this.sent.find((message) => message.nonce === nonce);
    if (earlier) return { headers, body: { id: earlier.id, channel_id: chat } };
    const content = this.#content(call.body);
    const { message } = this.#store(chat, { author: BOT, content: content.raw });
    this.sent.push({ id: message.id, chat, nonce, ...content, edits: 0 });
    return { headers, body: message };
  }

  handle(call) {
    if (this.files.has(call.path)) return { body: this.files.get(call.path) };
    const { method, body, query } = call;
    const path = decodeURIComponent(call.path).replace('/api/v10', '');
    const [first, second] = path.match(/\d+/g) ?? [];
    const route = `${method} ${path.replace(/\d+/g, 'ID')}`;
    if (route === 'POST /interactions/ID/interaction/callback') {
      if (body.data) this.#content(body.data);
      this.#answers.get(first)(body.data?.content);
      return { status: 204, headers: { 'content-type': 'text/plain' } };
    }
    if (call.auth !== `Bot ${this.secret}` || this.revoked) throw error(401, 0, '401: Unauthorized');
    const ofType = (type) => [...this.#chats.values()].filter((chat) => chat.type === type).map(this.#described);
    switch (route) {
      case 'GET /users/@me':
        return { body: BOT };
      case 'GET /gateway/bot': {
        const session_start_limit = { total: 1000, remaining: 999, reset_after: 60_000, max_concurrency: 1 };
        return { body: { url: this.url.replace('http', 'ws'), shards: 1, session_start_limit } };
      }
      case 'PUT /applications/ID/commands': {
        const named = body.flatMap((command) => [command, ...command.options]);
        this.enforce(
          {
            commands: [body.length, 0, 100],
            options: [lengths(body, ({ options }) => options), 0, 25],
            name: [lengths(named, ({ name }) => /^[-_a-z\d]+$/.exec(name)?.[0]), 1, 32],
            description: [lengths(named, ({ description }) => description), 1, 100],
          },
          INVALID,
        );
        this.menu = body.map(({ name }) => name);
        return { body };
      }
      case 'POST /users/@me/channels':
        return { body: this.#described(this.#chats.get(this.dm(body.recipient_id).chat)) };
      case 'GET /users/@me/guilds':
        return { body: [{ id: GUILD }] };
      case 'GET /guilds/ID/channels':
        return { body: ofType(0) };
      case 'GET /guilds/ID/threads/active':
        return { body: { threads: ofType(11) } };
      case 'GET /channels/ID/messages': {
        this.enforce({ limit: [Number(query.get('limit')), 1, 100] }, INVALID);
        const later = this.#chats.get(first).messages.filter(({ id }) => BigInt(id) > BigInt(query.get('after')));
        return { body: later.slice(0, Number(query.get('limit'))).reverse() };
      }
      case 'POST /channels/ID/typing':
        this.signs.push(first);
        return { status: 204, headers: { 'content-type': 'text/plain' } };
      case 'POST /channels/ID/messages':
        return this.#post(first, call);
      case 'PATCH /channels/ID/messages/ID': {
        const message = this.sent.find(({ id }) => id === second);
        if (!message) throw error(404, 10008, 'Unknown Message');
        const headers = this.#bucket('edit', first);
        Object.assign(message, this.#content(body), { edits: message.edits + 1 });
        return { headers, body: { id: second } };
      }
      default:
        throw new Error(`No route: ${route}`);
    }
  }
}
