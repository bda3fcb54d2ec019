import { DAY } from '../platform/time.ts';

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const MONTH = `(${MONTHS.join('|')})`;
const DAYS: Record<string, number> = { day: 1, week: 7, month: 31, year: 366 };

export interface Period {
  /** As `[from, to)`. For a month with no year, the latest one. */
  span: [number, number];
  has(time: number): boolean;
}

/** The time that a query names. Its ends are generous, since people's are. */
export function periodIn(text: string, now: number): Period | undefined {
  const query = text.toLowerCase();
  const span = spanIn(query, now);
  if (span) return { span, has: (time) => time >= span[0] && time < span[1] };
  const month = MONTHS.findIndex((name) => query.includes(name) && new RegExp(`\\b(in|during) ${name}\\b`).test(query));
  if (month < 0) return undefined;
  const today = new Date(now);
  const year = today.getUTCFullYear() - Number(month > today.getUTCMonth());
  return {
    span: [Date.UTC(year, month), Date.UTC(year, month + 1)],
    has: (time) => new Date(time).getUTCMonth() === month,
  };
}

function spanIn(query: string, now: number): [number, number] | undefined {
  if (!/\d{4}|day|week|month|year/.test(query)) return undefined;
  const [, year, month, day] = /\b(\d{4})-(\d\d)(?:-(\d\d))?\b/.exec(query) ?? spelled(query) ?? [];
  if (year && month) {
    const start = Date.UTC(Number(year), Number(month) - 1, Number(day ?? 1));
    return day ? [start - DAY / 2, start + 2 * DAY] : [start, Date.UTC(Number(year), Number(month), 1)];
  }
  if (/\btoday\b/.test(query)) return [now - DAY, now + DAY];
  if (/\byesterday\b/.test(query)) return [now - 2 * DAY, now];
  const [, which, count, unit = ''] = /\b(last|past|this) (\d{1,3} )?(day|week|month|year)s?\b/.exec(query) ?? [];
  if (which) return [now - Number(count ?? (which === 'last' ? 2 : 1)) * (DAYS[unit] ?? 1) * DAY, now + DAY];
  const whole = /\b(?:in|during) ((?:19|20)\d\d)\b/.exec(query)?.[1];
  return whole ? [Date.UTC(Number(whole), 0), Date.UTC(Number(whole) + 1, 0)] : undefined;
}

/** `3 May 2026`, `May 3rd, 2026` and `May 2026`, in the shape of a match for `2026-05-03`. */
function spelled(query: string): (string | undefined)[] | undefined {
  const day = '(\\d\\d?)(?:st|nd|rd|th)?';
  const [all, before, month = '', after, year] =
    new RegExp(`\\b(?:${day} (?:of )?)?${MONTH}(?: ${day})?,? (\\d{4})\\b`).exec(query) ?? [];
  return all ? [all, year, String(MONTHS.indexOf(month) + 1), before ?? after] : undefined;
}
