import type { Block, Measure } from './format/document.ts';

/** Where a message can be sent. */
export interface Place {
  chat: string;
  thread?: string;
}

export interface Attachment {
  name: string;
  /** What `download` needs. */
  ref: string;
  bytes?: number;
}

export interface Incoming {
  /** The same each time that the platform hands this message over. For a real message, `<chat>:<its id>`. */
  id: string;
  /** As Agent Fleet wrote them: `tg:<chat>:topic:<id>` and so on. */
  conversation: string;
  place: Place;
  user: string;
  userName?: string;
  /** When it was sent. */
  at: number;
  /** Without the bot's own mention. */
  text: string;
  files: Attachment[];
  direct: boolean;
  /** It mentions the bot or replies to it. */
  addressed: boolean;
  /** It is in a thread or topic, where one mention is enough. */
  threaded: boolean;
  /** The id of the message that it replies to, or that its thread began with. */
  replyTo?: string;
  /** The text of someone else's message that it replies to. */
  quote?: string;
}

export interface Button {
  label: string;
  /** At most 64 bytes, which is Telegram's limit. */
  value: string;
  style?: 'primary' | 'danger';
}

/** One message, which fits. */
export interface Outgoing {
  blocks: Block[];
  buttons: Button[];
  /** Leave the formatting out. */
  plain: boolean;
  /** The same for each attempt at this message. */
  key: string;
}

/** What an adapter tells of its connection. */
export interface Listener {
  /**
   * Messages now arrive. `missed` fetches those since an instant, if the platform does not hand them over itself.
   * `rest` then searches for any that take too long to find for new messages to wait.
   */
  connected(
    bot: string,
    missed?: (since: number) => Promise<Incoming[]>,
    rest?: (since: number, take: (message: Incoming) => Promise<void>) => Promise<void>,
  ): Promise<void>;
  /** Resolves once the message is on disk. Only then may the platform be told that it arrived. */
  message(message: Incoming): Promise<void>;
  /** A slash command. Gives the refusal, if it is refused. */
  command(message: Incoming): string | undefined;
  /** A button, whose value is the `text`. Gives what only the presser should be told. */
  press(message: Incoming): string | undefined;
}

export interface Rate {
  /** What shares this allowance. */
  key: string;
  everyMs: number;
  burst: number;
}

/** All that differs between platforms. Methods throw what their library throws, and `failure` says what that means. */
export interface Adapter {
  measure: Measure;
  /** Holds one connection until it ends or `signal` is aborted. */
  listen(listener: Listener, signal: AbortSignal): Promise<void>;
  /** Gives the message's id, in the form of `Incoming.id`. */
  send(place: Place, message: Outgoing): Promise<string>;
  edit(id: string, message: Outgoing): Promise<void>;
  rates(place: Place, action: 'send' | 'edit'): Rate[];
  /** The typing or status sign. */
  busy(place: Place, on: boolean): Promise<void>;
  /** How often the sign must be renewed. */
  busyEveryMs: number;
  download(file: Attachment, signal: AbortSignal): Promise<Response>;
  failure(error: unknown): Failure;
}

export interface AdapterOptions {
  botToken: string;
  appToken?: string;
  apiUrl?: string;
  /** Who may write, for a platform that cannot list its direct messages. */
  users(): string[];
}

export const REQUEST_TIMEOUT_MS = 30_000;

/**
 * - `auth`: nothing will work until the user acts.
 * - `later`: the request had no effect, and may work later.
 * - `unsure`: it may have had its effect.
 * - `format`: the formatting was refused.
 * - `refused`: it will never work.
 */
type FailureKind = 'auth' | 'later' | 'unsure' | 'format' | 'refused';

export class Failure extends Error {
  constructor(
    readonly kind: FailureKind,
    message: string,
    /** The delay that the platform asked for. */
    readonly retryMs?: number,
  ) {
    super(message);
  }
}

/** Errors that come before any byte of the request is sent. */
const UNREACHED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(NET|HOST)(UNREACH|DOWN)|UND_ERR_CONNECT_TIMEOUT)$|CERT/;

function codeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  return codeOf(error.cause) ?? ('code' in error && typeof error.code === 'string' ? error.code : undefined);
}

/** Only the code is told: the message of a network error can hold the URL, and Telegram's URLs hold the token. */
export function networkFailure(platform: string, error: unknown): Failure {
  const code = codeOf(error);
  return code && UNREACHED.test(code)
    ? new Failure('later', `${platform} cannot be reached (${code}).`)
    : new Failure('unsure', `${platform} did not answer${code ? ` (${code})` : ''}.`);
}

/** Even a 502 or 503 can come from a proxy that has passed the request on. */
export const httpFailure = (platform: string, status: number): Failure =>
  new Failure(status >= 500 ? 'unsure' : 'refused', `${platform} answered with HTTP ${status}.`);

/** The two halves of a message's id. */
export function partsOf(id: string): [chat: string, message: string] {
  const at = id.indexOf(':');
  return [id.slice(0, at), id.slice(at + 1)];
}

export const inRows = <T>(items: T[], length: number): T[][] =>
  Array.from({ length: Math.ceil(items.length / length) }, (_row, at) => items.slice(at * length, (at + 1) * length));
