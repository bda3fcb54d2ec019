import { WebSocketServer } from 'ws';
import { lengths, PlatformServer, Refusal, repeats } from './server.ts';

const error = (code) => new Refusal(200, { ok: false, error: code });
const LIMIT = new Refusal(429, { ok: false, error: 'ratelimited' }, { 'retry-after': '1' });
const BOT = 'UBOT';
/** Slack may give fewer items than were asked for. */
const PAGE = 50;

const escaped = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** The text of a rich text block. Throws what Slack would not accept. */
export function readRichText({ elements }) {
  const read = (part) => {
    if (!/^rich_text_(section|quote|preformatted)$/.test(part.type) || part.elements.length === 0)
      throw new Error(`A bad ${part.type}`);
    for (const { type, text, url, style = {} } of part.elements) {
      if (!text || !(type === 'text' || (type === 'link' && url))) throw new Error(`A bad ${type}`);
      if (Object.keys(style).some((key) => !/^(bold|italic|strike|code)$/.test(key))) throw new Error('A bad style');
    }
    return part.elements.map(({ text }) => text).join('');
  };
  return elements.map(read).join('\n');
}

export class SlackServer extends PlatformServer {
  type = 'slack';
  limit = 4000;
  tokens = ['xoxb-slack-test-token', 'xapp-slack-test-token'];
  secret = this.tokens.join(' ');
  users = { owner: 'U1001', friend: 'U1002', stranger: 'U1003' };
  #history = new Map();
  #acks = new Map();
  #next = 1;
  #lastTs = 0;

  dm = (user = this.users.owner) => ({ chat: `D${user}`, user });
  group = () => ({ chat: `C${this.#next++}`, flat: true });
  thread = () => ({ chat: `C${this.#next++}` });
  target = ({ chat }) => chat;

  async start() {
    await super.start();
    this.sockets = new WebSocketServer({ server: this.http }).on('connection', (socket) => {
      this.connections++;
      socket.on('error', () => undefined).send(JSON.stringify({ type: 'hello' }));
      socket.on('message', (data) => {
        const { envelope_id, payload } = JSON.parse(data);
        this.#acks.get(envelope_id)?.(payload);
      });
    });
    return this;
  }

  /** A place with no thread stands for its whole chat. */
  in({ chat, thread, flat }) {
    return this.sent.filter((message) => message.chat === chat && (flat || !thread || message.thread === thread));
  }

  /** With no socket open, the event is lost, as it is once Slack's retries have run out. */
  #emit(type, payload, extra) {
    const envelope_id = `envelope-${this.#next++}`;
    [...this.sockets.clients].at(-1)?.send(JSON.stringify({ type, envelope_id, payload, ...extra }));
    return new Promise((resolve) => this.#acks.set(envelope_id, resolve));
  }

  #store(chat, fields, at = Date.now()) {
    this.#lastTs = Math.max(this.#lastTs + 1, at * 1000);
    const ts = String(this.#lastTs).replace(/\d{6}$/, '.$&');
    const messages = this.#history.get(chat) ?? [];
    const parent = messages.find((message) => message.ts === fields.thread_ts);
    if (parent) Object.assign(parent, { latest_reply: ts, thread_ts: parent.ts });
    const message = { type: 'message', ts, parent_user_id: parent?.user, ...fields };
    this.#history.set(chat, [...messages, message]);
    return message;
  }

  /** The first message in a place begins its thread, and later ones go there. */
  say(place, text, { user = place.user ?? this.users.owner, mention, replyTo, file, bot, at } = {}) {
    if (replyTo) place.thread = replyTo.thread ?? replyTo.id;
    const fields = { user, text: (mention ? `<@${BOT}> ` : '') + escaped(text), thread_ts: place.thread };
    if (bot) fields.bot_id = 'BOTHER';
    if (file) {
      const path = `/files/${this.#next++}`;
      this.files.set(path, file.bytes);
      const url_private_download = file.url ?? this.url + path;
      Object.assign(fields, {
        subtype: 'file_share',
        files: [{ name: file.name, size: file.bytes.length, url_private_download }],
      });
    }
    const message = this.#store(place.chat, fields, at);
    if (!place.flat) place.thread ??= message.ts;
    const emit = (type, extra) => this.#emit('events_api', { event: { ...message, type, channel: place.chat } }, extra);
    emit('message');
    if (mention) emit('app_mention');
    return { again: () => emit('message', { retry_attempt: 1, retry_reason: 'timeout' }) };
  }

  async command({ chat }, text, user = this.users.owner) {
    const body = { command: '/flotilla', text: text.slice(1), user_id: user, channel_id: chat };
    return (await this.#emit('slash_commands', { ...body, trigger_id: `trigger-${this.#next++}` })).text;
  }

  stopButton({ chat, thread }, user = this.users.owner) {
    const event = {
      type: 'agent_session_stopped',
      channel: chat,
      thread_ts: thread,
      user,
      event_ts: `${this.#next++}`,
    };
    return this.#emit('events_api', { event });
  }

  /** Slack has no reply to a press, so a refusal comes as an ephemeral message. */
  press(message, label, user = this.users.owner) {
    const { value } = message.offered.find((button) => button.text.text === label);
    const told = new Promise((resolve) => (this.tell = resolve));
    this.#emit('interactive', {
      type: 'block_actions',
      user: { id: user, username: `User ${user}` },
      channel: { id: message.chat },
      message: { ts: message.id, thread_ts: message.thread },
      actions: [{ value, action_ts: String(this.#next++) }],
    });
    return told;
  }

  #content({ text = '', blocks: json = '[]', link_names, unfurl_links }) {
    const blocks = JSON.parse(json);
    if (text.length > 4000) this.violate('Too long.', error('msg_too_long'));
    if (!text && blocks.length === 0) this.violate('Empty.', error('no_text'));
    const buttons = blocks.find((block) => block.type === 'actions')?.elements ?? [];
    let visible = text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
    try {
      if (blocks.length > 0) visible = readRichText(blocks[0]);
    } catch ({ message }) {
      this.violate(message, error('invalid_blocks'));
    }
    // Slack does not publish this one. Its users meet it at about 13,200.
    this.enforce({ 'blocks, as JSON': [json.length, 0, 13_000] }, error('msg_blocks_too_long'));
    const links = blocks[0]?.elements.flatMap((part) => part.elements).filter(({ type }) => type === 'link') ?? [];
    this.enforce(
      {
        blocks: [blocks.length, 0, 50],
        buttons: [buttons.length, blocks.length > 1 ? 1 : 0, 25],
        label: [lengths(buttons, (button) => button.text.text), 1, 75],
        value: [lengths(buttons, (button) => button.value), 1, 2000],
        action_id: [lengths(buttons, (button) => button.action_id), 1, 255],
        'repeated action_ids': [repeats(buttons.map((button) => button.action_id)), 0, 0],
        'unknown styles': [buttons.filter(({ style = 'primary' }) => !/^(primary|danger)$/.test(style)).length, 0, 0],
        url: [lengths(links, (link) => link.url), 1, 3000],
      },
      error('invalid_blocks'),
    );
    return {
      ...{ text: visible, raw: json, plain: blocks.length === 0, buttons: buttons.map((button) => button.text.text) },
      ...(buttons.length > 0 && { offered: buttons }),
      unfurls: unfurl_links !== 'false',
      pings: /<[!@]/.test(text) || link_names === 'true',
    };
  }

  #page(key, items, { cursor = 0, limit = 100 }) {
    this.enforce({ limit: [Number(limit), 1, 999] }, error('invalid_limit'));
    const end = Number(cursor) + PAGE;
    const next_cursor = end < items.length ? String(end) : '';
    return { [key]: items.slice(Number(cursor), end), response_metadata: { next_cursor } };
  }

  handle(call) {
    const method = call.path.replace('/api/', '');
    if (call.path === '/signin') return { headers: { 'content-type': 'text/html' }, body: 'Sign in' };
    const token = this.tokens[method === 'apps.connections.open' ? 1 : 0];
    if (call.auth !== `Bearer ${token}` || this.revoked) throw error('invalid_auth');
    if (this.files.has(call.path) && this.oldScopes) return { status: 302, headers: { location: '/signin' } };
    if (this.files.has(call.path)) return { body: this.files.get(call.path) };
    return { body: { ok: true, ...this.methods[method](call.body, call) } };
  }

  methods = {
    'auth.test': () => ({ team_id: 'T1', user_id: BOT, user: 'fleet' }),
    'apps.connections.open': () => ({ url: this.url.replace('http', 'ws') }),
    'chat.postEphemeral': (body) => this.tell(this.#content(body).text),
    'agents.sessions.setStatus': ({ channel_id, status }) => {
      if (!/^(active|processing|suspended|closed)$/.test(status)) this.violate('Status.', error('invalid_arguments'));
      if (status === 'processing') this.signs.push(channel_id);
    },
    'users.conversations': (body) => {
      if (this.oldScopes) throw error('missing_scope');
      const chats = [...this.#history.keys()].map((id) => ({ id }));
      return this.#page('channels', chats, body);
    },
    'conversations.history': (body) => {
      const tops = this.#history.get(body.channel).filter(({ ts, thread_ts = ts }) => thread_ts === ts);
      return this.#page('messages', tops.toReversed(), body);
    },
    'conversations.replies': (body) => {
      if (body.ts === this.deletedThread) throw error('thread_not_found');
      const thread = this.#history.get(body.channel).filter(({ thread_ts }) => thread_ts === body.ts);
      return this.#page('messages', thread, body);
    },
    'chat.postMessage': (body, call) => {
      const chat = body.channel.replace(/^U/, 'DU');
      this.meetFault(call, { limit: LIMIT, format: error('invalid_blocks'), refuse: error('not_in_channel') });
      this.spend(`channel ${chat}`, 1000, 5, LIMIT);
      const content = this.#content(body);
      const message = this.#store(chat, { user: BOT, bot_id: 'B1', text: body.text, thread_ts: body.thread_ts });
      this.sent.push({ id: message.ts, chat, thread: body.thread_ts, ...content, edits: 0 });
      this.#emit('events_api', { event: { ...message, channel: chat } });
      return { channel: chat, ts: message.ts };
    },
    'chat.update': (body) => {
      const message = this.sent.find(({ id, chat }) => id === body.ts && chat === body.channel);
      if (!message) throw error('message_not_found');
      this.spend('chat.update', 60_000 / 50, 5, LIMIT);
      Object.assign(message, this.#content(body), { edits: message.edits + 1, unfurls: message.unfurls });
    },
  };
}
