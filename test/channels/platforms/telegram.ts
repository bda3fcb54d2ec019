import { lengths, PlatformServer, Refusal } from './server.ts';

const error = (code, description, parameters) =>
  new Refusal(code, { ok: false, error_code: code, description, parameters });
const LIMIT = error(429, 'Too Many Requests: retry after 1', { retry_after: 1 });
const BAD_REQUEST = error(400, 'Bad Request');
const BOT = { id: 700, is_bot: true, first_name: 'Fleet', username: 'fleet_bot' };
const ENTITIES = { lt: '<', gt: '>', amp: '&', quot: '"' };

/** The text of a message in Telegram's HTML. Throws what Telegram would not accept. */
export function readHtml(html) {
  const open = [];
  const visible = html.replace(
    /<(\/?)([a-z-]+)((?: [a-z]+="[^"<>]*")*)>|&(\w+);|[<>&]/g,
    (all, end, tag, _rest, name) => {
      if (name && ENTITIES[name]) return ENTITIES[name];
      if (!/^(b|i|u|s|a|code|pre|blockquote)$/.test(tag ?? '')) throw new Error(`Unsupported start tag "${all}"`);
      if (end && open.pop() !== tag) throw new Error(`Unmatched end tag "${tag}"`);
      if (!end && (open.includes('code') || open.includes(tag))) throw new Error(`"${tag}" cannot be nested`);
      if (!end) open.push(tag);
      return '';
    },
  );
  if (open.length > 0) throw new Error(`Can't find end tag corresponding to start tag "${open[0]}"`);
  return visible;
}

export class TelegramServer extends PlatformServer {
  type = 'telegram';
  limit = 4096;
  secret = '700:telegram-test-token';
  tokens = [this.secret];
  users = { owner: '1001', friend: '1002', stranger: '1003' };
  /** Kept until an offset confirms them. */
  updates = [];
  #next = 41;
  #polls = new Set();
  #presses = new Map();
  #all = new Map();

  dm = (user = this.users.owner) => ({ chat: user, user });
  group = () => ({ chat: String(-1000 - this.#next++) });
  thread = () => ({ ...this.group(), thread: '7' });
  target = ({ chat, thread }) => (thread ? `${chat}:topic:${thread}` : chat);

  #message({ chat, thread }, from, fields) {
    const message = {
      message_id: this.#next++,
      date: Math.floor(Date.now() / 1000),
      chat: { id: Number(chat), type: chat.startsWith('-') ? 'supergroup' : 'private' },
      from,
      ...(thread && { is_topic_message: true, message_thread_id: Number(thread) }),
      ...fields,
    };
    this.#all.set(message.message_id, message);
    return message;
  }

  #push(update) {
    this.updates.push({ update_id: this.#next++, ...update });
    for (const poll of this.#polls) poll.wake();
  }

  say(place, text, { user = place.user ?? this.users.owner, mention, replyTo, file, album, bot = false } = {}) {
    const fields = { [file ? 'caption' : 'text']: mention ? `@fleet_bot ${text}` : text, media_group_id: album };
    if (replyTo) fields.reply_to_message = this.#all.get(replyTo.id);
    if (file) {
      const file_id = `file${this.#next++}`;
      this.files.set(file_id, file.bytes);
      const sized = { file_id, file_size: file.bytes.length };
      if (file.name.endsWith('.png')) fields.photo = [{ file_id: 'thumbnail' }, sized];
      else fields.document = { ...sized, file_name: file.name };
    }
    const message = this.#message(place, { id: Number(user), is_bot: bot, first_name: `User ${user}` }, fields);
    this.#push({ message });
    return { again: () => this.#push({ message }) };
  }

  command(place, text, user) {
    this.say(place, text.replace(/^\S+/, '$&@fleet_bot'), { user });
  }

  press(message, label, user = this.users.owner) {
    const id = String(this.#next++);
    const data = message.offered.find((button) => button.text === label).callback_data;
    const from = { id: Number(user), first_name: `User ${user}` };
    this.#push({ callback_query: { id, from, message: this.#all.get(message.id), data } });
    return new Promise((resolve) => this.#presses.set(id, resolve));
  }

  drop() {
    for (const poll of this.#polls) poll.response.destroy();
  }

  #content({ text, parse_mode, reply_markup, link_preview_options }) {
    let visible = text;
    try {
      if (parse_mode) visible = readHtml(text);
    } catch ({ message }) {
      this.violate(message, error(400, `Bad Request: can't parse entities: ${message}`));
    }
    if (!visible.trim()) this.violate('Empty.', error(400, 'Bad Request: message text is empty'));
    if (visible.length > 4096) this.violate('Too long.', error(400, 'Bad Request: message is too long'));
    const buttons = reply_markup?.inline_keyboard.flat() ?? [];
    const html = parse_mode ? text : '';
    // Only the size of `callback_data` is published. The rest is what the users of its libraries report.
    this.enforce(
      {
        callback_data: [lengths(buttons, (button) => Buffer.from(button.callback_data)), 1, 64],
        label: [lengths(buttons, (button) => button.text.trim()), 1, Infinity],
        buttons: [buttons.length, 0, 100],
        'buttons in a row': [lengths(reply_markup?.inline_keyboard ?? [], (row) => row), 1, 8],
        reply_markup: [Buffer.byteLength(JSON.stringify(reply_markup ?? {})), 0, 10_000],
        entities: [html.split('</').length - 1, 0, 100],
        'addresses of links': [(html.match(/(?<=href=")[^"]*/g) ?? []).join('').length, 0, 9500],
      },
      BAD_REQUEST,
    );
    return {
      ...{ text: visible, raw: text, plain: !parse_mode, buttons: buttons.map((button) => button.text) },
      ...(buttons.length > 0 && { offered: buttons }),
      unfurls: !link_preview_options?.is_disabled,
      pings: text.includes('href="tg://user'),
    };
  }

  #pace(chat) {
    this.spend(`chat ${chat}`, chat.startsWith('-') ? 3000 : 1000, 5, LIMIT);
    this.spend('all chats', 1000 / 30, 30, LIMIT);
  }

  async handle(call) {
    const [, file, token, method] = /^(\/file)?\/bot([^/]+)\/(.+)$/.exec(call.path);
    if (token !== this.secret || this.revoked) throw error(401, 'Unauthorized');
    if (file) return { body: this.files.get(method) };
    return { body: { ok: true, result: (await this[method](call.body, call)) ?? true } };
  }

  getMe() {
    this.connections++;
    return BOT;
  }

  getFile({ file_id }) {
    this.enforce({ 'file size': [this.files.get(file_id).length, 0, 20 * 2 ** 20] }, BAD_REQUEST);
    return { file_id, file_path: file_id };
  }

  setMyCommands({ commands }) {
    this.enforce(
      {
        commands: [commands.length, 0, 100],
        command: [lengths(commands, ({ command }) => /^[a-z\d_]+$/.exec(command)?.[0]), 1, 32],
        description: [lengths(commands, ({ description }) => description), 1, 256],
      },
      BAD_REQUEST,
    );
    this.menu = commands.map(({ command }) => command);
  }

  sendChatAction({ chat_id, action }) {
    if (action !== 'typing') this.violate('An unknown action.', BAD_REQUEST);
    this.signs.push(String(chat_id));
  }

  answerCallbackQuery({ callback_query_id, text }) {
    this.enforce({ text: [text?.length ?? 0, 0, 200] }, BAD_REQUEST);
    this.#presses.get(callback_query_id)(text);
  }

  async getUpdates({ offset = 0, timeout = 0 }, { response }) {
    if (this.webhook) throw error(409, "Conflict: can't use getUpdates method while webhook is active");
    this.updates = this.updates.filter((update) => update.update_id >= offset);
    if (this.updates.length === 0 && timeout > 0) {
      const poll = { response };
      await new Promise((wake) => {
        this.#polls.add(Object.assign(poll, { wake }));
        response.on('close', wake);
      });
      this.#polls.delete(poll);
    }
    return this.updates.slice(0, 100);
  }

  sendMessage(body, call) {
    const place = { chat: String(body.chat_id), thread: body.message_thread_id?.toString() };
    this.meetFault(call, {
      limit: LIMIT,
      format: error(400, "Bad Request: can't parse entities: Unsupported start tag"),
      refuse: error(403, 'Forbidden: bot was blocked by the user'),
    });
    this.#pace(place.chat);
    const content = this.#content(body);
    const message = this.#message(place, BOT, { text: content.text });
    this.sent.push({ id: message.message_id, ...place, ...content, edits: 0 });
    return message;
  }

  editMessageText(body) {
    const message = this.sent.find(({ id }) => id === body.message_id);
    if (!message) throw error(400, 'Bad Request: message to edit not found');
    this.#pace(message.chat);
    const content = this.#content(body);
    if (content.raw === message.raw && `${content.buttons}` === `${message.buttons}`)
      throw error(400, 'Bad Request: message is not modified');
    Object.assign(message, content, { edits: message.edits + 1 });
  }
}
