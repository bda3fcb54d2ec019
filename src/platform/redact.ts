import type { SecretLintRuleHandlerCreator } from '@secretlint/types';
import type { Env } from './state.ts';

export const MASK = '[redacted]';

/** Shorter values are ordinary words too often to mask wherever they stand. */
const MIN_SECRET_CHARS = 8;
const SECRET_NAME =
  '(?:api[_-]?key|access[_-]?key|private[_-]?key|secret(?:[_-]key)?|token|passw(?:or)?d|passphrase|credentials?)';

/** What secretlint misses. The secret is what follows the first group. */
const PATTERNS = [
  new RegExp(`(${SECRET_NAME}\\\\?["']?[ \\t]{0,3}[=:][ \\t]{0,3}\\\\?["'])[^"'\\\\\\n]{4,500}`, 'gi'),
  new RegExp(`((?:${SECRET_NAME}|_key)=)(?![$<[{=])[^\\s"'&\\\\]{4,}`, 'gi'),
  // After a colon it may be prose, so the value must look generated.
  new RegExp(`(${SECRET_NAME}(?:: {1,3}| = ))(?=[^\\s"'\\\\]{0,200}\\d)[^\\s"',;\\\\()]{8,}`, 'gi'),
  /(\b(?:Bearer|Authorization: Basic) )(?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{12,}/gi,
  /(:\/\/[^\s/:@]{1,200}:)[^\s/@]{1,200}(?=@)/g,
  /()\b(?:sk-[\w-]{20,}|flt_[\w-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|xapp-[\w-]{10,}|eyJ[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]+)/g,
  /((?:\b|bot))\d{8,10}:[\w-]{35}(?![\w-])/g,
  /()(?<![\w-])[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}/g,
];

export const isSecretName = (name: string): boolean =>
  new RegExp(`(?:${SECRET_NAME}|[_-]key|^authorization)$`, 'i').test(name);

/** The values of variables whose names say that they are secret. */
export const secretsIn = (env: Env): string[] =>
  Object.entries(env).flatMap(([name, value]) => (value && isSecretName(name) ? [value] : []));

/** For a child process. The names stay, unset, so that they also mask the variables that it would inherit. */
export const withoutStoredSecrets = (env: Env): Env =>
  Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, name.startsWith('FLOTILLA_SECRET_') ? undefined : value]),
  );

/** The quick part of `redact`, for where its scanner costs too much to load. */
export const redactPatterns = (text: string): string =>
  PATTERNS.reduce((result, pattern) => result.replace(pattern, `$1${MASK}`), text);

type Range = readonly [number, number];

let scanner: Promise<(text: string) => Promise<Range[]>> | undefined;

/** secretlint's rules, run directly: its own runner keeps a profile of every call for ever, and slows as that grows. */
async function loadScanner() {
  const preset = await import('@secretlint/secretlint-rule-preset-recommend');
  // Without its comment rule, text cannot switch masking off.
  const rules = preset.rules.filter((rule) => !rule.meta.id.includes('filter-comments'));
  return async (content: string) => {
    const ranges: Range[] = [];
    const context = { createTranslator: () => () => '', report: ({ range }: { range: Range }) => ranges.push(range) };
    for (const rule of rules as SecretLintRuleHandlerCreator[])
      await rule.create(context as never, {}).file?.({ content, filePath: 'text.md', ext: '.md' } as never);
    return ranges;
  };
}

/** Masks these values alone. The longest goes first, so that one which holds another is masked whole. */
export const redactKnown = (text: string, known: Iterable<string>): string =>
  [...known]
    .filter((secret) => secret.length >= MIN_SECRET_CHARS)
    .sort((a, b) => b.length - a.length)
    .reduce((masked, secret) => masked.replaceAll(secret, MASK), text);

/** Masks the `known` secrets, and anything that looks like one. Commit hashes and ids are left alone. */
export async function redact(text: string, known: Iterable<string> = []): Promise<string> {
  if (text.length < MIN_SECRET_CHARS) return text;
  const masked = redactKnown(text, known);
  const ranges = await (await (scanner ??= loadScanner()))(masked);
  let kept = '';
  let at = 0;
  for (const [start, end] of ranges.sort((a, b) => a[0] - b[0])) {
    if (start >= at) kept += masked.slice(at, start) + MASK;
    at = Math.max(at, end);
  }
  return redactPatterns(kept + masked.slice(at));
}

/** `redact` for every string in a JSON value. */
export async function redactValue<T>(value: T, known: string[]): Promise<T> {
  if (typeof value === 'string') return (await redact(value, known)) as T;
  if (Array.isArray(value)) return (await Promise.all(value.map((item: unknown) => redactValue(item, known)))) as T;
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).map(async ([key, item]: [string, unknown]) => [
    key,
    typeof item === 'string' && isSecretName(key) && key.length > 4 && /\d/.test(item)
      ? MASK
      : await redactValue(item, known),
  ]);
  return Object.fromEntries(await Promise.all(entries)) as T;
}
