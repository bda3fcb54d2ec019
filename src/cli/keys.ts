import { table } from './output.ts';

/** Typed text as a file would have it, with no quotes round a number. The engine checks it. */
export function valueOf(text: string, type = 'text'): unknown {
  if (type === 'yes/no' && /^(true|false)$/.test(text)) return text === 'true';
  if (/^(number|seconds)$/.test(type) && /^(0|[1-9]\d{0,9})(\.\d{1,2})?$/.test(text)) return Number(text);
  return text;
}

export const shownValue = (value: unknown): string | undefined =>
  typeof value === 'string' ? value : JSON.stringify(value);

/** Every key of a kind of file, with its value there and its meaning. */
export function showKeys(keys: { key: string; about: string }[], values: object): void {
  const byKey = new Map<string, unknown>(Object.entries(values));
  table(keys, {
    key: ({ key }) => key,
    value: ({ key }) => shownValue(byKey.get(key))?.replace(/^(.{39}).{2,}/su, '$1…'),
    meaning: ({ about }) => about,
  });
}
