import * as z from 'zod';
import { explain } from '../platform/errors.ts';
import { instantOf, iso, zoneName } from '../platform/time.ts';
import { plainKey } from './edit.ts';
import { didYouMean, nearest } from './problem.ts';

/** Reads a value as a person may have typed it. It throws the fix for one that it cannot read. */
export interface Reader<T> {
  /** For the reference page. */
  type: string;
  read(value: unknown): T;
}

export interface FieldInfo {
  type: string;
  about: string;
  fallback?: unknown;
  required?: boolean;
}

interface Field {
  info: FieldInfo;
  read: (value: unknown) => unknown;
  /** It is neither required nor has a default. */
  mayBeAbsent: boolean;
}

const fields = new WeakMap<object, Field>();
const listed = new WeakMap<z.ZodObject, (Field & { key: string })[]>();

/** A schema's keys, with how each is described and read. */
export function fieldsOf(schema: z.ZodObject): (Field & { key: string })[] {
  const list =
    listed.get(schema) ??
    Object.entries<object>(schema.shape).flatMap(([key, part]) => {
      const field = fields.get(part);
      return field ? [{ key, ...field }] : [];
    });
  listed.set(schema, list);
  return list;
}

const isBlank = (value: unknown) =>
  value === undefined || value === null || (typeof value === 'string' && !value.trim());

function field<T>(reader: Reader<T>, info: Omit<FieldInfo, 'type'>, whenBlank: () => T) {
  const read = (value: unknown) => (isBlank(value) ? whenBlank() : reader.read(value));
  const schema = z.transform((value: unknown, context): T => {
    try {
      return read(value);
    } catch (error) {
      context.issues.push({ code: 'custom', input: value, message: explain(error) });
      return z.NEVER;
    }
  });
  fields.set(schema, {
    info: { type: reader.type, ...info },
    read,
    mayBeAbsent: !info.required && !('fallback' in info),
  });
  return schema;
}

/** Reads a schema made of these fields, several times quicker than zod would. `onError` hears of each bad value. */
export function readFields<Schema extends z.ZodObject>(
  schema: Schema,
  raw: Record<string, unknown>,
  onError: (key: string, message: string) => void = (key, message) => fail(`${key} ${message}`),
): z.output<Schema> {
  const value: Record<string, unknown> = {};
  for (const field of fieldsOf(schema)) {
    const { key } = field;
    if (raw[key] === undefined && field.mayBeAbsent) continue;
    try {
      const read = field.read(raw[key]);
      if (read !== undefined) value[key] = read;
    } catch (error) {
      onError(key, explain(error));
    }
  }
  return value as z.output<Schema>;
}

export const optional = <T>(reader: Reader<T>, about: string) =>
  field<T | undefined>(reader, { about }, () => undefined);

export const defaulted = <T>(reader: Reader<T>, fallback: NoInfer<T>, about: string) =>
  field(reader, { about, fallback }, () =>
    Array.isArray(fallback) ? ([...fallback] as T) : typeof fallback === 'object' ? { ...fallback } : fallback,
  );

export const required = <T>(reader: Reader<T>, about: string) =>
  field(reader, { about, required: true }, () => fail('is missing. Add it to the frontmatter.'));

export function fail(message: string): never {
  throw new Error(message);
}

const normalized = (typed: string, form: string) => (/[^ -~]/.test(typed) ? typed.normalize(form) : typed);

const shown = (value: unknown) => JSON.stringify(value).slice(0, 80);

export const text: Reader<string> = {
  type: 'text',
  read(value) {
    // YAML reads an unquoted [[link]] as a list in a list.
    if (Array.isArray(value) && value.length === 1 && Array.isArray(value[0])) return `[[${value[0].join(', ')}]]`;
    return typeof value === 'object'
      ? fail(`must be text, not ${shown(value)}. Put it in quotes.`)
      : normalized(`${value as string}`.trim(), 'NFC');
  },
};

const MAX_VALUE_CHARS = 10_000;

/** A reader that starts from text. */
export const fromText = <T>(type: string, read: (text: string) => T): Reader<T> => ({
  type,
  read(value) {
    const typed = text.read(value);
    return typed.length > MAX_VALUE_CHARS ? fail(`is over ${MAX_VALUE_CHARS} characters. Shorten it.`) : read(typed);
  },
});

/** For words and numbers, which an East Asian keyboard may have typed in full-width forms. */
export const fromWords = <T>(type: string, read: (text: string) => T): Reader<T> =>
  fromText(type, (value) => read(normalized(value, 'NFKC')));

export const flag = fromWords('yes/no', (value) => {
  if (/^(true|yes|y|on|1)$/i.test(value)) return true;
  return /^(false|no|n|off|0)$/i.test(value) ? false : fail(`must be true or false, not "${value}".`);
});

function toNumber(value: string, whole: boolean): number {
  if (/^\d{1,15}$/.test(value)) return Number(value);
  const digits = value.replace(/^(US)?\$\s*|(?<!\s)\s*(%|\$|USD)$|(?<=\d)[_ '](?=\d{3})/gi, '').replace('−', '-');
  const grouped = /^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(digits);
  if (!whole && /^[1-9]\d{0,2},\d{3}$/.test(digits))
    fail(`is ambiguous: write ${digits.replace(',', '')} or ${digits.replace(',', '.')}.`);
  if (whole && /^[1-9]\d{0,2}\.\d{3}$/.test(digits)) fail(`is ambiguous: write ${value} with no separator.`);
  const plain = grouped ? digits.replaceAll(',', '') : digits.replace(',', '.');
  const number = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
  if (!Number.isFinite(number)) fail(`must be a number, not "${value}".`);
  return whole && !Number.isInteger(number) ? fail(`must be a whole number, not "${value}".`) : number;
}

export const number = fromWords('number', (value) => toNumber(value, false));

export const dollars = fromWords('number', (value) => {
  const read = toNumber(value, false);
  return read >= 0 ? read : fail(`cannot be below 0. Write an amount such as ${-read}.`);
});

export const integer = (min = -Infinity, max = Infinity): Reader<number> =>
  fromWords('number', (value) => {
    const read = toNumber(value, true);
    return read >= min && read <= max
      ? read
      : fail(`must be ${max === Infinity ? `at least ${min}` : `from ${min} to ${max}`}, not ${read}.`);
  });

export const seconds = fromWords('seconds', (value) => {
  const [, amount = value, unit = 's'] =
    /^(.*?)(?<!\s)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$/i.exec(value) ?? [];
  const scale = { s: 1, m: 60, h: 3600 }[unit.charAt(0).toLowerCase()] ?? 1;
  const read = toNumber(amount, false) * scale;
  return read > 0 ? read : fail('must be more than 0 seconds.');
});

/** One of `values`, in any letter case and with any separators. */
export const choice = <const T extends string>(values: readonly T[], aliases: Record<string, T> = {}): Reader<T> =>
  fromWords(values.map((value) => `\`${value}\``).join(', '), (value) => {
    if (values.includes(value as T)) return value as T;
    const known = [...values.map((name) => [name, name] as const), ...Object.entries(aliases)];
    const found = known.find(([name]) => plainKey(name) === plainKey(value))?.[1];
    return found ?? fail(`cannot be "${value}". Use one of: ${values.join(', ')}.${didYouMean(value, values)}`);
  });

/** Commas inside brackets or braces belong to the item, as in `Bash(echo a, b)` or `*.{md,txt}`. */
const commaList = (value: string) => value.match(/(?:\((?:[^()]|\([^()]*\))*\)|\{[^{}]*\}|[^,;\n])+/g) ?? [];

export const listOf = <T>(item: Reader<T>, type = 'list'): Reader<T[]> => ({
  type,
  read(value) {
    const items: unknown[] = Array.isArray(value)
      ? value
      : typeof value === 'object'
        ? [value]
        : commaList(text.read(value));
    return items.filter((entry) => !isBlank(entry)).map((entry) => item.read(entry));
  },
});

export const list = listOf(text);

export const mapOf = <T>(item: Reader<T>, type = 'map'): Reader<Record<string, T>> => ({
  type,
  read(value) {
    if (typeof value !== 'object' || Array.isArray(value)) fail('must be indented lines of "name: value".');
    return Object.fromEntries(Object.entries({ ...value }).map(([key, entry]) => [key, item.read(entry ?? '')]));
  },
});

export const textMap = mapOf(text);

export const anything: Reader<unknown> = { type: 'any', read: (value) => value };

/** A block of keys with a schema of its own. As at the top, their spelling is free, and a likely slip is an error. */
export const block = <Schema extends z.ZodObject>(schema: Schema): Reader<z.output<Schema>> => ({
  type: 'map',
  read(value) {
    const keys = Object.keys(schema.shape);
    const entries = Object.entries(mapOf(anything).read(value)).map(([written, entry]): [string, unknown] => {
      const key = keys.find((known) => plainKey(known) === plainKey(written));
      const meant = key ? undefined : nearest(written, keys);
      return meant ? fail(`has no key "${written}". Write "${meant}".`) : [key ?? written, entry];
    });
    return readFields(schema, Object.fromEntries(entries));
  },
});

export const timeZone = fromText('time zone', (value) => {
  // The system takes BST for Bangladesh, and EST for a zone with no summer time.
  if (/^[a-z]{2}T$/i.test(value) && !/^(GMT|[CEMW]ET)$/i.test(value))
    fail(`is ambiguous: "${value}". Use a name such as America/New_York or Europe/London.`);
  try {
    return zoneName(value);
  } catch {
    return fail(`cannot be "${value}". Use a name such as Europe/Paris.`);
  }
});

const DATE_TIME =
  /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:(?:T|,?\s+(?:at )?)(\d\d?)(?::(\d\d))?(?::(\d\d(?:\.\d+)?))?\s*([ap]m)?)?\s*(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$/i;

/** The instant of a typed date and time. One with no offset is in `zone`, or else this machine's. */
export function toInstant(value: string, zone?: string): number {
  const [, year, month, day, hour = '0', minute = '0', second = '0', half, offset] = DATE_TIME.exec(value) ?? [];
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  const wall =
    Date.UTC(Number(year), Number(month) - 1, Number(day), hours, Number(minute)) + Math.round(Number(second) * 1000);
  const date = new Date(wall);
  if (
    date.getUTCMonth() + 1 !== Number(month) ||
    date.getUTCDate() !== Number(day) ||
    date.getUTCMinutes() !== Number(minute)
  ) {
    fail(`cannot be "${value}". Write a date and time like 2027-03-01 07:30, year first.`);
  }
  if (!offset) return instantOf(wall, zone);
  const [, sign = '+', offsetHours = '0', offsetMinutes = '0'] = /([+-])(\d\d):?(\d\d)?/.exec(offset) ?? [];
  return wall - Number(`${sign}1`) * (Number(offsetHours) * 60 + Number(offsetMinutes)) * 60_000;
}

export const instant = fromText('date and time', (value) => iso(toInstant(value)));

/** The same reader, but a value that it cannot read counts as unset. For records, where nothing depends on it. */
export const lenient = <T>(reader: Reader<T>): Reader<T | undefined> => ({
  type: reader.type,
  read(value) {
    try {
      return reader.read(value);
    } catch {
      return undefined;
    }
  },
});
