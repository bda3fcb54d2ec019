import { setTimeout as sleep } from 'node:timers/promises';
import { Api, GrammyError, HttpError } from 'grammy';
import type { Message, Update, User, BotFullInfo } from 'grammy/types';
import { explain } from '../../platform/errors.ts';
import { MINUTE } from '../../platform/time.ts';
import { Failure, httpFailure, inRows, networkFailure, partsOf, REQUEST_TIMEOUT_MS } from '../adapter.ts';
import type { Adapter, AdapterOptions, Attachment, Incoming, Listener, Outgoing, Place } from '../adapter.ts';
import { COMMANDS } from '../command-list.ts';
import { plainText } from '../format/document.ts';
import { TELEGRAM, telegramHtml } from '../format/telegram.ts';

/** Under the request timeout, so that a dead connection is noticed. */
const POLL_SECONDS = 25;
/** An album comes as one message for each file, and nothing marks the last. It is whole once this brings no more. */
const ALBUM_MS = 1000;

/** grammY's types name a polyfill, and it takes the real thing. */
type Signal = Parameters<Api['getMe']>[0];

/** grammY's own fetch knows its polyfilled signal by the name of its class, which a minified bundle changes. */
async function request(url: string, { method, headers, body, signal }: RequestInit): Promise<Response> {
  const abort = new AbortController();
  signal?.addEventListener('abort', () => abort.abort());
  if (signal?.aborted) abort.abort();
  const response = await fetch(url, { method, headers, body, signal: abort.signal });
  // Such an answer comes from a proxy, and is not JSON.
  if (response.status >= 500) throw httpFailure('Telegram', response.status);
  return response;
}

function whereIs({ chat, is_topic_message, message_thread_id }: Message, user: User) {
  const thread = is_topic_message ? String(message_thread_id) : undefined;
  return {
    conversation: `tg:${chat.id}${thread ? `:topic:${thread}` : ''}`,
    place: { chat: String(chat.id), thread },
    user: String(user.id),
    userName: [user.first_name, user.last_name].filter(Boolean).join(' '),
    direct: chat.type === 'private',
    threaded: thread !== undefined,
  };
}

function filesOf({ photo, document, audio, video, voice, video_note }: Message): Attachment[] {
  const files = {
    'photo.jpg': photo?.at(-1),
    file: document,
    audio,
    'video.mp4': video ?? video_note,
    'voice.ogg': voice,
  };
  return Object.entries(files).flatMap(([name, file]) =>
    file ? { name: ('file_name' in file && file.file_name) || name, ref: file.file_id, bytes: file.file_size } : [],
  );
}

function incoming(message: Message, me: BotFullInfo): Incoming | undefined {
  const { from, chat, text = message.caption ?? '' } = message;
  const forBot = /^\/\w+@(\w+)/.exec(text)?.[1];
  if (!from || from.is_bot || (forBot && forBot.toLowerCase() !== me.username?.toLowerCase())) return undefined;
  // In a topic, a message that replies to nothing is given as a reply to the topic's creation.
  const replied = message.reply_to_message?.forum_topic_created ? undefined : message.reply_to_message;
  const toBot = replied?.from?.id === me.id;
  const own = me.username ? text.replace(new RegExp(`@${me.username}\\b`, 'gi'), '') : text;
  return {
    ...whereIs(message, from),
    id: `${chat.id}:${message.message_id}`,
    at: message.date * 1000,
    // What is forwarded was written by someone else, so it is never a command.
    text: message.forward_origin ? '' : own.trim(),
    quote: message.forward_origin ? text : toBot ? undefined : (replied?.text ?? replied?.caption),
    files: filesOf(message),
    addressed: toBot || own !== text,
    replyTo: replied && `${chat.id}:${replied.message_id}`,
  };
}

/** The messages that were sent together with this one, itself included. */
const albumOf = (message: Message, updates: Update[]): Message[] =>
  message.media_group_id
    ? updates.flatMap(({ message: other }) =>
        other && other.media_group_id === message.media_group_id && other.chat.id === message.chat.id ? other : [],
      )
    : [message];

function asOne(album: Incoming[]): Incoming | undefined {
  const [first] = album;
  const all = (key: 'text' | 'quote') => [...new Set(album.flatMap((part) => part[key] || []))].join('\n');
  const [files, addressed] = [album.flatMap((part) => part.files), album.some((part) => part.addressed)];
  return first && { ...first, text: all('text'), quote: all('quote') || undefined, files, addressed };
}

const textOf = ({ blocks, plain }: Outgoing) => (plain ? plainText(blocks) : telegramHtml(blocks));

const optionsOf = ({ plain, buttons }: Outgoing) => ({
  parse_mode: plain ? undefined : ('HTML' as const),
  // A preview would fetch any address that a model writes.
  link_preview_options: { is_disabled: true },
  reply_markup: {
    inline_keyboard: inRows(
      buttons.map(({ label, value }) => ({ text: label, callback_data: value })),
      2,
    ),
  },
});

const topicOf = ({ thread }: Place) => ({ message_thread_id: thread ? Number(thread) : undefined });

function failure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  if (error instanceof HttpError)
    return error.error instanceof Failure ? error.error : networkFailure('Telegram', error.error);
  if (!(error instanceof GrammyError)) return new Failure('refused', explain(error));
  const { error_code: code, description, parameters } = error;
  if (code === 401 || code === 404)
    return new Failure('auth', 'Telegram refused the bot token. Get a new one from @BotFather.');
  if (code === 429) return new Failure('later', 'Telegram asked for a pause.', (parameters.retry_after ?? 5) * 1000);
  if (code === 409)
    return new Failure('later', `Another program reads this bot's messages. Stop it. (${description})`, MINUTE);
  return new Failure(/entit|url/i.test(description) ? 'format' : 'refused', `Telegram refused it (${description}).`);
}

export function createAdapter({ botToken, apiUrl = 'https://api.telegram.org' }: AdapterOptions): Adapter {
  const api = new Api(botToken, {
    apiRoot: apiUrl,
    fetch: request,
    timeoutSeconds: REQUEST_TIMEOUT_MS / 1000,
  });

  /** Asking again from the same offset confirms nothing, so an album is not lost while its rest is waited for. */
  async function poll(offset: number | undefined, timeout: number, signal: AbortSignal): Promise<Update[]> {
    const inAlbums = (updates: Update[]) => updates.filter(({ message }) => message?.media_group_id).length;
    for (let known = 0; ;) {
      const updates = await api.getUpdates(
        { offset, timeout: known > 0 ? 0 : timeout, allowed_updates: ['message', 'callback_query'] },
        signal as Signal,
      );
      if (inAlbums(updates) <= known) return updates;
      known = inAlbums(updates);
      await sleep(ALBUM_MS, undefined, { signal });
    }
  }

  async function take(
    { message, callback_query: press }: Update,
    batch: Update[],
    me: BotFullInfo,
    listener: Listener,
  ) {
    const album = message ? albumOf(message, batch) : [];
    const heard = album[0] === message && asOne(album.flatMap((part) => incoming(part, me) ?? []));
    if (heard) await listener.message(heard);
    if (!press?.message || !press.data) return;
    const where = whereIs(press.message, press.from);
    const text = listener.press({
      ...where,
      id: press.id,
      at: Date.now(),
      text: press.data,
      files: [],
      addressed: true,
    });
    // A press that waited for the engine is too old to be acknowledged.
    api.answerCallbackQuery(press.id, { text }).catch(() => undefined);
  }

  return {
    measure: TELEGRAM,
    busyEveryMs: 4000,
    failure,

    async listen(listener, abort) {
      const signal = abort as Signal;
      const me = await api.getMe(signal);
      // Asking for an offset confirms all before it. It is not kept: what was not confirmed comes again, and is known.
      let offset: number | undefined;
      for (let timeout = 0; !abort.aborted; timeout = POLL_SECONDS) {
        const updates = await poll(offset, timeout, abort);
        if (timeout === 0) {
          await listener.connected(me.username ? `@${me.username}` : me.first_name);
          const menu = Object.entries(COMMANDS).map(([command, description]) => ({ command, description }));
          api.setMyCommands(menu, {}, signal).catch(() => undefined);
        }
        for (const update of updates) await take(update, updates, me, listener);
        // Once confirmed, an offset is dropped: after a quiet week, Telegram starts its numbers afresh at random.
        const last = updates.at(-1);
        offset = last && last.update_id + 1;
      }
    },

    async send(place, message) {
      const sent = await api.sendMessage(place.chat, textOf(message), { ...optionsOf(message), ...topicOf(place) });
      return `${sent.chat.id}:${sent.message_id}`;
    },

    async edit(id, message) {
      const [chat, number] = partsOf(id);
      await api.editMessageText(chat, Number(number), textOf(message), optionsOf(message)).catch((error: unknown) => {
        if (!(error instanceof GrammyError && error.description.includes('message is not modified'))) throw error;
      });
    },

    // One message a second in a chat, 20 a minute in a group, 30 a second in all.
    rates: ({ chat }) => [
      { key: chat, everyMs: /^\d/.test(chat) ? 1000 : 3500, burst: 3 },
      { key: 'all', everyMs: 40, burst: 5 },
    ],

    async busy(place, on) {
      if (on) await api.sendChatAction(place.chat, 'typing', topicOf(place));
    },

    async download({ ref }, signal) {
      const { file_path } = await api.getFile(ref, signal as Signal);
      return fetch(`${apiUrl}/file/bot${botToken}/${file_path}`, { signal });
    },
  };
}
