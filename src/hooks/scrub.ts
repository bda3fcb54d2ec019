import { splitPrivate } from '../learnings/private.ts';
import { MASK, redactPatterns } from '../platform/redact.ts';

const WRAPPERS =
  /<(flotilla-[\w-]+|system[-_]reminder|task-notification|local-command-\w+|bash-std\w+|environment_context|subagent_notification)\b[^<>]{0,200}>[^]*?(?:<\/\1>|$)/gi;

/** Without private spans, our own injections and what the harness adds. */
export const visible = (text: string): string =>
  (text.includes('<') ? splitPrivate(text).open.replace(WRAPPERS, '') : text).trim();

/** Keeps both ends, since a command's output tends to end in its verdict. */
export const clip = (text: string, chars: number): string =>
  text.length <= chars ? text : `${text.slice(0, chars / 2)} … ${text.slice(-chars / 2)}`;

const isGenerated = (word: string) => /\d/.test(word) && /[a-z]/i.test(word) && !/^[\da-f]{40}$/.test(word);

/** One short line that is safe to keep. A hook has no time for the secret scanner, so it masks every long token. */
export function glimpse(text: string, chars = 300): string {
  const line = visible(text)
    .replace(/-----BEGIN [^]*/, MASK)
    .slice(0, chars + 1000);
  // Compiling the patterns is slow, and none matches a line of short words.
  return (/[=:]|[\w-]{12}|bearer/i.test(line) ? redactPatterns(line) : line)
    .replace(/[\w+=-]{20,}/g, (word) => (isGenerated(word) || /^[a-z]{2,10}_[^\W_]{30}/.test(word) ? MASK : word))
    .replace(/\s+/g, ' ')
    .slice(0, chars);
}
