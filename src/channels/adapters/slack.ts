import { SocketModeClient } from '@slack/socket-mode';
import { LogLevel, WebAPIHTTPError, WebAPIPlatformError, WebAPIRateLimitedError, WebClient } from '@slack/web-api';
import type { KnownBlock, Logger } from '@slack/web-api';
import { MINUTE } from '../../platform/time.ts';
import { Failure, httpFailure, networkFailure, partsOf, REQUEST_TIMEOUT_MS } from '../adapter.ts';
import type { Adapter, AdapterOptions, Listener, Outgoing } from '../adapter.ts';
import { escapeAngles, plainText } from '../format/document.ts';
import { SLACK, slackRichText } from '../format/slack.ts';
import { fromCommand, fromMessage, fromPress, fromStop } from './slack-events.ts';
import type { Identity, SlackCommand, SlackEvent, SlackPress } from './slack-events.ts';
import { History } from './slack-history.ts';

type Envelope = { ack(reply?: object): Promise<void> } & (
  | { type: 'events_api'; body: { event: SlackEvent } }
  | { type: 'slash_commands'; body: SlackCommand }
  | { type: 'interactive'; body: SlackPress }
);

const nothing = () => undefined;
/** The libraries would print messages and socket tickets. Failures reach the channel's status instead. */
const logger: Logger = {
  ...{ debug: nothing, info: nothing, warn: nothing, error: nothing, setLevel: nothing, setName: nothing },
  getLevel: () => LogLevel.ERROR,
};

const BAD_TOKEN = /^(invalid_auth|not_authed|account_inactive|token_(revoked|expired)|not_allowed_token_type)$/;
const FIXES: Record<string, string> = {
  not_in_channel: ' Invite the app to that channel.',
  channel_not_found: ' Check the id, and invite the app to that channel.',
  missing_scope: ' Update the app from `flotilla channels manifest`, and reinstall it.',
};

function failure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  if (error instanceof WebAPIRateLimitedError)
    return new Failure('later', 'Slack asked for a pause.', error.retryAfter * 1000);
  if (error instanceof WebAPIHTTPError) return httpFailure('Slack', error.statusCode);
  if (!(error instanceof WebAPIPlatformError))
    return networkFailure('Slack', error instanceof Error && 'original' in error ? error.original : error);
  const code = error.data.error;
  if (BAD_TOKEN.test(code))
    return new Failure('auth', `Slack refused a token (${code}). Copy both again from the app's settings.`);
  const message = `Slack refused it (${code}).${FIXES[code] ?? ''}`;
  if (/^(service_unavailable|request_timeout|rate_?limited)$/.test(code)) return new Failure('later', message);
  if (/^(fatal|internal)_error$/.test(code)) return new Failure('unsure', message);
  return new Failure(/blocks/.test(code) ? 'format' : 'refused', message);
}

function contentOf({ blocks, buttons, plain }: Outgoing) {
  const text = plainText(blocks);
  const elements = buttons.map(({ label, value, style }, at) => ({
    type: 'button' as const,
    action_id: `button-${at}`,
    text: { type: 'plain_text' as const, text: label },
    value,
    style,
  }));
  const body = slackRichText(plain ? [{ kind: 'text', spans: [{ text }] }] : blocks);
  const all: KnownBlock[] = buttons.length > 0 ? [body, { type: 'actions', elements }] : plain ? [] : [body];
  // With `<` escaped and names not linked, no text can be a mention.
  return { text: escapeAngles(text), blocks: all, parse: 'none' as const, link_names: false };
}

export function createAdapter({ botToken, appToken = '', apiUrl = 'https://slack.com' }: AdapterOptions): Adapter {
  // The library's own retries could post a message twice.
  const clientOptions = {
    slackApiUrl: `${apiUrl}/api/`,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    timeout: REQUEST_TIMEOUT_MS,
  };
  const web = new WebClient(botToken, { ...clientOptions, logger });

  /** Gives the reply that goes with the acknowledgement. */
  async function take(envelope: Envelope, me: Identity, listener: Listener): Promise<object | undefined> {
    if (envelope.type === 'slash_commands') {
      const text = listener.command(fromCommand(me, envelope.body));
      return text ? { text } : undefined;
    }
    if (envelope.type === 'interactive') {
      const press = fromPress(me, envelope.body);
      const text = press && listener.press(press);
      if (press && text) {
        const { user, place } = press;
        web.chat.postEphemeral({ channel: place.chat, thread_ts: place.thread, user, text }).catch(nothing);
      }
      return undefined;
    }
    const { event } = envelope.body;
    if (event.type === 'agent_session_stopped') listener.command(fromStop(me, event));
    const message = (event.type === 'message' || event.type === 'app_mention') && fromMessage(me, event.channel, event);
    if (message) await listener.message(message);
    return undefined;
  }

  return {
    measure: SLACK,
    busyEveryMs: 10 * MINUTE,
    failure,

    async listen(listener, signal) {
      const { team_id: team = '', user_id: user = '', user: name } = await web.auth.test();
      signal.throwIfAborted();
      const me = { team, user };
      const socket = new SocketModeClient({
        appToken,
        logger,
        clientOptions,
        autoReconnectEnabled: false,
        clientPingTimeout: REQUEST_TIMEOUT_MS,
      });
      const ended = Promise.withResolvers<void>();
      signal.addEventListener('abort', () => ended.resolve());
      socket.on('disconnected', () => ended.resolve());
      socket.on('slack_event', (envelope: Envelope) => {
        take(envelope, me, listener)
          .then((reply) => envelope.ack(reply))
          .catch((error: unknown) => ended.reject(error));
      });
      const history = new History(web, me, signal);
      socket
        .start()
        .then(() => listener.connected(`@${name}`, history.recent.bind(history), history.older.bind(history)))
        .catch((error: unknown) => ended.reject(error));
      await ended.promise.finally(() => socket.disconnect());
    },

    async send({ chat, thread }, message) {
      const { channel, ts } = await web.chat.postMessage({
        ...contentOf(message),
        channel: chat,
        thread_ts: thread,
        mrkdwn: false,
        unfurl_links: false,
        unfurl_media: false,
      });
      return `${channel}:${ts}`;
    },

    async edit(id, message) {
      const [channel, ts] = partsOf(id);
      await web.chat.update({ ...contentOf(message), channel, ts });
    },

    // One post a second in a channel, and 50 edits a minute in the workspace.
    rates: ({ chat }, action) => [
      action === 'send' ? { key: chat, everyMs: 1000, burst: 3 } : { key: 'edits', everyMs: 1300, burst: 3 },
    ],

    async busy({ chat, thread }, on) {
      if (thread)
        await web.agents.sessions.setStatus({
          channel_id: chat,
          thread_ts: thread,
          status: on ? 'processing' : 'active',
        });
    },

    async download({ name, ref }, signal) {
      // A shared file can live anywhere, and the token is for Slack alone.
      if (!ref.startsWith(`${apiUrl}/`) && !ref.startsWith('https://files.slack.com/'))
        throw new Failure('refused', 'It is not stored in Slack.');
      const response = await fetch(ref, { headers: { authorization: `Bearer ${botToken}` }, signal });
      // An app that may not read files is sent to the sign-in page.
      if (
        response.redirected &&
        response.headers.get('content-type')?.startsWith('text/html') &&
        !/\.html?$/i.test(name)
      )
        throw new Failure('refused', `The app may not read files.${FIXES.missing_scope}`);
      return response;
    },
  };
}
