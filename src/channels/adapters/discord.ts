import { createHash } from 'node:crypto';
import { API, ApplicationCommandOptionType, ButtonStyle, ComponentType, MessageFlags } from '@discordjs/core';
import { GatewayDispatchEvents as Events, InteractionType } from '@discordjs/core';
import type { APIInteraction, GatewayDispatchPayload, RESTPatchAPIChannelMessageJSONBody } from '@discordjs/core';
import { DiscordAPIError, HTTPError, REST } from '@discordjs/rest';
import { clipped } from '../../platform/text.ts';
import { Failure, httpFailure, inRows, networkFailure, partsOf, REQUEST_TIMEOUT_MS } from '../adapter.ts';
import type { Adapter, AdapterOptions, Incoming, Listener, Outgoing } from '../adapter.ts';
import { COMMANDS } from '../command-list.ts';
import { DISCORD, discordMarkdown } from '../format/discord.ts';
import { plainText } from '../format/document.ts';
import { fromInteraction, fromMessage, idAt, timeOf, type Room } from './discord-events.ts';
import { BAD_TOKEN, Gateway } from './discord-gateway.ts';

const PAGE = 100;
const INVALID_FORM_BODY = 50035;
const STYLES = { primary: ButtonStyle.Success, danger: ButtonStyle.Danger, plain: ButtonStyle.Secondary } as const;
const NO_PINGS = { allowed_mentions: { parse: [] } };

const SLASH_COMMANDS = Object.entries(COMMANDS).map(([name, description]) => ({
  name,
  description,
  options: name === 'run' ? [{ type: ApplicationCommandOptionType.String as const, name: 'task', description }] : [],
}));

const contentOf = ({ blocks, buttons, plain }: Outgoing) =>
  ({
    ...NO_PINGS,
    content: plain ? plainText(blocks) : discordMarkdown(blocks),
    flags: MessageFlags.SuppressEmbeds,
    components: inRows(buttons, 5).map((row) => ({
      type: ComponentType.ActionRow,
      components: row.map(({ label, value, style }) => ({
        type: ComponentType.Button,
        label,
        custom_id: value,
        style: STYLES[style ?? 'plain'],
      })),
    })),
  }) satisfies RESTPatchAPIChannelMessageJSONBody;

function failure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  if (error instanceof HTTPError) return httpFailure('Discord', error.status);
  if (!(error instanceof DiscordAPIError)) return networkFailure('Discord', error);
  if (error.status === 401) return new Failure('auth', BAD_TOKEN);
  return new Failure(error.code === INVALID_FORM_BODY ? 'format' : 'refused', `Discord refused it (${error.message}).`);
}

/** A chat that the bot may not read has nothing to catch up on. */
const unlessClosed = (error: unknown) => {
  if (!(error instanceof DiscordAPIError) || error.status === 401) throw error;
  return [];
};

export function createAdapter(options: AdapterOptions): Adapter {
  const { botToken, apiUrl = 'https://discord.com' } = options;
  const rest = new REST({ api: `${apiUrl}/api`, timeout: REQUEST_TIMEOUT_MS }).setToken(botToken);
  const api = new API(rest);
  const gateway = new Gateway(botToken, rest);
  const parents = new Map<string, string | undefined>();
  const addThread = (thread: { id: string; parent_id?: string | null }) =>
    parents.set(thread.id, thread.parent_id ?? undefined);
  const roomOf = (id: string, guild?: string): Room => ({ id, guild, parent: parents.get(id) });
  let hasMenu = false;

  /** Discord keeps events only while a session can be resumed. After that, only the history has them. */
  async function missed(me: string, since: number, signal: AbortSignal): Promise<Incoming[]> {
    const found: Incoming[] = [];
    async function read(chat: { id: string; last_message_id?: string | null }, guild?: string) {
      if (!chat.last_message_id || timeOf(chat.last_message_id) < since) return;
      for (let after: string | undefined = idAt(since); after;) {
        const newestFirst = await api.channels.getMessages(chat.id, { after, limit: PAGE }, { signal });
        found.push(...newestFirst.toReversed().flatMap((one) => fromMessage(me, roomOf(chat.id, guild), one) ?? []));
        after = newestFirst.length === PAGE ? newestFirst[0]?.id : undefined;
      }
    }
    const readDirect = (user: string) => api.users.createDM(user, { signal }).then(read).catch(unlessClosed);
    await Promise.all(options.users().map(readDirect));
    async function readGuild(id: string) {
      const active = (await api.guilds.getActiveThreads(id, { signal })).threads;
      active.forEach(addThread);
      const chats = [...(await api.guilds.getChannels(id, { signal })), ...active];
      await Promise.all(chats.map((chat) => read(chat, id).catch(unlessClosed)));
    }
    for (const { id } of await api.users.getGuilds({}, { signal })) await readGuild(id).catch(unlessClosed);
    return found;
  }

  /** Discord wants a response within three seconds. The real answer follows as an ordinary message. */
  function interact(interaction: APIInteraction, listener: Listener): Promise<unknown> | undefined {
    const { id, token, type, channel, guild_id } = interaction;
    const heard = channel && fromInteraction(roomOf(channel.id, guild_id), interaction);
    if (!heard) return undefined;
    const content =
      type === InteractionType.MessageComponent
        ? listener.press(heard)
        : (listener.command(heard) ?? clipped(heard.text, DISCORD.limit));
    const response = content
      ? api.interactions.reply(id, token, { ...NO_PINGS, content, flags: MessageFlags.Ephemeral })
      : api.interactions.deferMessageUpdate(id, token);
    return response.catch(() => undefined);
  }

  async function take({ t, d }: GatewayDispatchPayload, me: string, listener: Listener): Promise<void> {
    if (t === Events.ThreadCreate || t === Events.ThreadUpdate) addThread(d);
    if (t === Events.GuildCreate) d.threads?.forEach(addThread);
    if (t === Events.InteractionCreate) await interact(d, listener);
    const message = t === Events.MessageCreate && fromMessage(me, roomOf(d.channel_id, d.guild_id), d);
    if (message) await listener.message(message);
    if (t === Events.Ready && !hasMenu) {
      hasMenu = true;
      await api.applicationCommands
        .bulkOverwriteGlobalCommands(d.application.id, SLASH_COMMANDS)
        .catch(() => undefined);
    }
  }

  const directChats = new Map<string, string>();
  /** `@id` stands for the direct messages of a user. */
  async function channelOf(chat: string): Promise<string> {
    if (!chat.startsWith('@')) return chat;
    const id = directChats.get(chat) ?? (await api.users.createDM(chat.slice(1))).id;
    directChats.set(chat, id);
    return id;
  }

  return {
    measure: DISCORD,
    busyEveryMs: 8000,
    failure,

    async listen(listener, signal) {
      // The library forgets a token that has been refused.
      rest.setToken(botToken);
      const { id: me, username } = await api.users.getCurrent({ signal });
      const ready = () => listener.connected(username, (since) => missed(me, since, signal));
      await gateway.hold({ ready, dispatch: (payload) => take(payload, me, listener) }, signal);
    },

    async send({ chat }, message) {
      // With the nonce, the library's retries cannot post it twice.
      const nonce = createHash('sha1').update(message.key).digest('hex').slice(0, 25);
      const body = { ...contentOf(message), nonce, enforce_nonce: true };
      const sent = await api.channels.createMessage(await channelOf(chat), body);
      return `${sent.channel_id}:${sent.id}`;
    },

    edit: async (id, message) => void (await api.channels.editMessage(...partsOf(id), contentOf(message))),

    // Discord gives its limits in headers, which the library follows. This only keeps edits from crowding out replies.
    rates: ({ chat }, action) => (action === 'edit' ? [{ key: chat, everyMs: 1000, burst: 3 }] : []),

    async busy({ chat }, on) {
      if (on) await api.channels.showTyping(chat);
    },

    download: ({ ref }, signal) => fetch(ref, { signal }),
  };
}
