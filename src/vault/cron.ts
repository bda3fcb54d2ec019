import { DAY } from '../platform/time.ts';

// The cron library takes 80 KB and a good part of a millisecond for each line, which every command would pay for every
// task. A test holds this to the same times.

interface Field {
  name: string;
  min: number;
  max: number;
  /** The names of its values, from `min`. Three letters of one are enough. */
  words?: string[];
  known?: Map<string, number[]>;
}

export const WEEKDAYS = 'sunday monday tuesday wednesday thursday friday saturday'.split(' ');
const SECOND: Field = { name: 'second', min: 0, max: 59 };
const MINUTE: Field = { name: 'minute', min: 0, max: 59 };
const HOUR: Field = { name: 'hour', min: 0, max: 23 };
const DATE: Field = { name: 'day', min: 1, max: 31 };
const MONTH: Field = {
  name: 'month',
  min: 1,
  max: 12,
  words: 'january february march april may june july august september october november december'.split(' '),
};
const WEEKDAY: Field = { name: 'day of the week', min: 0, max: 7, words: WEEKDAYS };

const NICKNAMES = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);

/** The longest wait for a day that does come: 29 February on one day of the week, across a year such as 2100. */
const HORIZON_MS = 41 * 366 * DAY;

interface Day {
  date: number;
  weekday: number;
  /** The last date of its month. */
  last: number;
}

type DayTest = (day: Day) => boolean;

/** The values of one item, such as `5`, `mon-fri` or `0-30/10`. */
function valuesOf(item: string, { name, min, max, words = [] }: Field): number[] {
  const [, from, to, step] = /^(?:\*|(\w+)(?:-(\w+))?|(?=\/))(?:\/(\d+))?$/.exec(item) ?? [undefined, ''];
  const read = (word: string) => {
    const value = /^\d+$/.test(word)
      ? Number(word)
      : words.findIndex((full) => word.length >= 3 && full.startsWith(word)) + min;
    if (value < min || value > max) throw new Error(`the ${name} cannot be "${item}"`);
    return value;
  };
  const first = from === undefined ? min : read(from);
  const last =
    to?.startsWith('sun') && read(to) === 0 && first > 0
      ? max
      : to
        ? read(to)
        : from && !step
          ? first
          : Math.max(first, max === 7 ? 6 : max);
  const stride = Number(step ?? 1);
  if (last < first) throw new Error(`the ${name} "${item}" runs backwards`);
  if (stride < 1 || stride > max - min + 1) throw new Error(`the ${name} cannot go in steps of ${stride}`);
  const values = [];
  for (let value = first; value <= last; value += stride) values.push(value);
  return values;
}

/** There are few texts as short as `30` or `1-5`, and most lines are made of them. */
const MAX_SHARED_CHARS = 4;

function listOf(text: string, field: Field): number[] {
  const known = (field.known ??= new Map<string, number[]>());
  const values =
    known.get(text) ?? [...new Set(text.split(',').flatMap((item) => valuesOf(item, field)))].sort((a, b) => a - b);
  if (text.length <= MAX_SHARED_CHARS) known.set(text, values);
  return values;
}

/** `L` is the last day of the month, and `15W` or `LW` the working day nearest to that one. */
function dateTest(item: string): DayTest {
  if (item === 'l') return ({ date, last }) => date === last;
  const near = /^(l|\d+)w$/.exec(item)?.[1];
  const dates = near === 'l' ? [] : valuesOf(near ?? item, DATE);
  if (!near) return ({ date }) => dates.includes(date);
  return ({ date, weekday, last }) => {
    const wanted = dates[0] ?? last;
    const falls = (weekday + wanted - date + 35) % 7;
    const shift = falls === 6 ? (wanted === 1 ? 2 : -1) : falls === 0 ? (wanted === last ? -2 : 1) : 0;
    return wanted <= last && date === wanted + shift;
  };
}

/** `fri#2` is the second Friday of the month, and `5L` or `fri#L` the last. */
function weekdayTest(item: string): DayTest {
  const [, days = item, nth] = /^(.+?)(?:#([1-5])|#?l)$/.exec(item) ?? [];
  const weekdays = valuesOf(days, WEEKDAY).map((value) => value % 7);
  return ({ date, weekday, last }) =>
    weekdays.includes(weekday) && (days === item || (nth ? Math.ceil(date / 7) === Number(nth) : date + 7 > last));
}

const testsOf = (list: string, testOf: (item: string) => DayTest) =>
  list === '*' ? undefined : list.split(',').map(testOf);

/** A cron line of five fields, or six with the seconds first. It knows no zones: its times are read as UTC. */
export class Cron {
  private readonly seconds: number[];
  private readonly minutes: number[];
  private readonly hours: number[];
  private readonly months: number[];
  private readonly byDate?: DayTest[];
  private readonly byWeekday?: DayTest[];
  private readonly needsBoth: boolean;

  /** Throws what is wrong with the line. */
  constructor(line: string) {
    const fields = (NICKNAMES.get(line) ?? line).toLowerCase().replaceAll('?', '*').split(' ');
    if (fields.length < 5 || fields.length > 6) throw new Error('it needs five or six fields');
    const field = (fromEnd: number) => fields.at(-fromEnd) ?? '0';
    this.seconds = listOf(field(6), SECOND);
    this.minutes = listOf(field(5), MINUTE);
    this.hours = listOf(field(4), HOUR);
    this.byDate = testsOf(field(3), dateTest);
    this.months = listOf(field(2), MONTH);
    this.needsBoth = field(1).startsWith('+');
    this.byWeekday = testsOf(field(1).slice(Number(this.needsBoth)), weekdayTest);
  }

  /** Whether it fires in every hour of its days. */
  get everyHour(): boolean {
    return this.hours.length === 24;
  }

  /** False for a line such as that for 30 February. */
  get everComes(): boolean {
    return !this.byDate || this.next(0) !== undefined;
  }

  /** Nothing, if its day never comes. */
  next(after: number): number | undefined {
    for (let midnight = Math.floor(after / DAY) * DAY; midnight < after + HORIZON_MS;) {
      const day = new Date(midnight);
      const nextMonth = Date.UTC(day.getUTCFullYear(), day.getUTCMonth() + 1);
      if (!this.months.includes(day.getUTCMonth() + 1)) {
        midnight = nextMonth;
        continue;
      }
      const date = day.getUTCDate();
      const matches = this.isDay({ date, weekday: day.getUTCDay(), last: date - 1 + (nextMonth - midnight) / DAY });
      const second = matches ? this.secondAfter((after - midnight) / 1000) : undefined;
      if (second !== undefined) return midnight + second * 1000;
      midnight += DAY;
    }
    return undefined;
  }

  /** As in every cron, a date or a weekday will do if both are given. A `+` asks for both. */
  private isDay(day: Day): boolean {
    const date = this.byDate?.some((test) => test(day));
    const weekday = this.byWeekday?.some((test) => test(day));
    return (date !== false && weekday !== false) || (!this.needsBoth && Boolean(date || weekday));
  }

  /** Both are counted from midnight. */
  private secondAfter(after: number): number | undefined {
    for (const hour of this.hours) {
      if ((hour + 1) * 3600 <= after) continue;
      for (const minute of this.minutes) {
        const start = hour * 3600 + minute * 60;
        const second = this.seconds.find((candidate) => start + candidate > after);
        if (second !== undefined) return start + second;
      }
    }
    return undefined;
  }
}
