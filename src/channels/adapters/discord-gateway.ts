import { GatewayCloseCodes, GatewayIntentBits, type GatewayDispatchPayload } from '@discordjs/core';
import type { REST } from '@discordjs/rest';
import { SimpleIdentifyThrottler, WebSocketManager, WebSocketShardEvents, type SessionInfo } from '@discordjs/ws';
import { Failure } from '../adapter.ts';

export const BAD_TOKEN = 'Discord refused the bot token. Reset it on the Bot page of the Developer Portal.';

const OUTDATED = 'Discord no longer accepts the way that Flotilla connects. Update Flotilla.';

/** The codes after which Discord says not to reconnect. */
const FATAL: Record<number, string> = {
  [GatewayCloseCodes.InvalidShard]: OUTDATED,
  [GatewayCloseCodes.InvalidAPIVersion]: OUTDATED,
  [GatewayCloseCodes.InvalidIntents]: OUTDATED,
  [GatewayCloseCodes.ShardingRequired]: 'The bot is in too many servers. Give Flotilla a bot of its own.',
  [GatewayCloseCodes.AuthenticationFailed]: BAD_TOKEN,
  [GatewayCloseCodes.DisallowedIntents]: 'Turn on Message Content Intent on the Bot page of the Developer Portal.',
};

const { Guilds, GuildMessages, DirectMessages, MessageContent } = GatewayIntentBits;

interface Handlers {
  ready(): Promise<void>;
  dispatch(payload: GatewayDispatchPayload): Promise<void>;
}

/** Discord's socket, one connection at a time. Each resumes the session of the one before, if it can. */
export class Gateway {
  private session: SessionInfo | null = null;
  private readonly throttler = new SimpleIdentifyThrottler(1);

  constructor(
    private readonly token: string,
    private readonly rest: REST,
  ) {}

  async hold(handlers: Handlers, signal: AbortSignal): Promise<void> {
    const ended = Promise.withResolvers<void>();
    const fail = (error: unknown) => ended.reject(error);
    let over = false;
    const manager = new WebSocketManager({
      token: this.token,
      rest: this.rest,
      intents: Guilds | GuildMessages | DirectMessages | MessageContent,
      shardCount: 1,
      handshakeTimeout: 10_000,
      buildIdentifyThrottler: () => this.throttler,
      // The library would reconnect twice a second for ever. It asks for the session first, so that is where it stops.
      retrieveSessionInfo: () => (over ? new Promise<never>(() => undefined) : this.session),
      updateSessionInfo: (_shard, session) => void (this.session = session),
    });
    // Destroying a socket that is still opening leaves its errors unhandled.
    const greeted = Promise.withResolvers<void>();
    manager.on(WebSocketShardEvents.Hello, () => greeted.resolve());
    manager.on(WebSocketShardEvents.Error, fail);
    manager.on(WebSocketShardEvents.Dispatch, (payload) => void handlers.dispatch(payload).catch(fail));
    manager.on(WebSocketShardEvents.Closed, (code) => {
      over = true;
      if (FATAL[code]) fail(new Failure('auth', FATAL[code]));
      else ended.resolve();
    });
    signal.throwIfAborted();
    signal.addEventListener('abort', () => ended.resolve());
    manager
      .connect()
      .then(() => handlers.ready())
      .catch(fail);
    await ended.promise.finally(() => {
      if (!over) greeted.promise.then(() => manager.destroy()).catch(() => undefined);
      over = true;
    });
  }
}
