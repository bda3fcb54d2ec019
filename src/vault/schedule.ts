import { explain } from '../platform/errors.ts';
import { HOUR, instantOf, MINUTE, offsetAt, wallClock } from '../platform/time.ts';
import { Cron, WEEKDAYS } from './cron.ts';
import { fail, fromWords } from './fields.ts';

const DAY_NAME = '(?:sun|mon|tue|wed|thu|fri|sat)[a-z]*';
const TIME = String.raw`\d\d?(?::\d\d ?(?:[ap]m)?| ?[ap]m)|noon|midnight`;
const TIME_FIRST = new RegExp(`^(?:at )?(${TIME}),? ([a-z].*)`);
const TIME_WITHOUT_AT = new RegExp(`(?<=(?:day|days|daily|weekends?)),? (${TIME})$`);
/** A time that could be before noon or after. */
const HALF_SAID = /^([1-9]|1[01])([:.]\d\d)?$/;

/** Minutes after midnight for `9`, `9am`, `6:30 pm`, `18:30`, `noon`. */
function minutesOf(time: string): number {
  const named = { noon: '12:00', midnight: '0:00' }[time] ?? time;
  const [, hour, minute = '0', half] = /^(\d\d?)(?:[:.h](\d\d))?\s*(?:([ap])\.?m\.?)?$/.exec(named) ?? [];
  const hours = half ? (Number(hour) % 12) + (half === 'p' ? 12 : 0) : Number(hour);
  if (!(Number(hour) <= (half ? 12 : 24) && Number(minute) < 60))
    fail(`has a time that cannot be read: "${time}". Write 9am or 18:30.`);
  return hours * 60 + Number(minute);
}

function everyFew(count: number, unit: string): string {
  const minutes = unit.startsWith('h') ? count * 60 : count;
  if (minutes > 0 && minutes < 60 && 60 % minutes === 0) return `*/${minutes} * * * *`;
  if (minutes > 0 && minutes % 60 === 0 && 24 % (minutes / 60) === 0)
    return `0 */${minutes / 60} * * *`.replace('*/24', '0');
  return fail(
    'must divide an hour or a day evenly, such as every 20m or every 6h. For anything else, write a cron line.',
  );
}

/** The cron line for a phrase such as `weekdays at 9am`. Anything else is taken to be cron already. */
function toCron(schedule: string): string {
  const phrase = schedule.toLowerCase().replace(/\s{2,}|[^\S ]/g, ' ');
  if (!/[a-z]/.test(phrase)) return phrase;
  const interval = /^every ?(\d+)? ?(m|mins?|minutes?|h|hrs?|hours?)$/.exec(phrase.replace(/^hourly$/, 'every hour'));
  if (interval) return everyFew(Number(interval[1] ?? 1), interval[2] ?? '');
  const timeLast = phrase.replace(TIME_FIRST, '$2 at $1').replace(TIME_WITHOUT_AT, ' at $1');
  const [, when = '', time = '9am'] = /^(.*?)(?: at (.+))?$/.exec(timeLast) ?? [];
  const dayOfMonth = /^(?:monthly|every month)(?: on (?:the )?(\d\d?|last)(?:st|nd|rd|th| day)?)?$/.exec(when);
  let days: string | undefined;
  if (/^(daily|every ?day)$/.test(when)) days = '* * *';
  else if (/^(every )?weekdays?$/.test(when)) days = '* * 1-5';
  else if (/^(every )?weekends?$/.test(when)) days = '* * 0,6';
  else if (/^(weekly|every week)$/.test(when)) days = '* * 1';
  else if (dayOfMonth) days = `${dayOfMonth[1] === 'last' ? 'L' : (dayOfMonth[1] ?? 1)} * *`;
  else if (new RegExp(`^(weekly on |every |on )?${DAY_NAME}((, ?| and )${DAY_NAME})*$`).test(when)) {
    days = `* * ${WEEKDAYS.flatMap((day, index) => (new RegExp(`\\b${day.slice(0, 3)}`).test(when) ? [index] : [])).join(',')}`;
  }
  if (!days) return phrase;
  const typed = time.split(/,? and |, ?/);
  // `9,15` may be a quarter past nine, and `3 and 5pm` may well start at 3pm.
  if (/^\d\d?,\d\d$/.test(time) || (/p\.?m/.test(time) && typed.some((one) => HALF_SAID.test(one))))
    fail(`is ambiguous: "${time}". Write each time in full, as in "9am and 3pm" or "9:15".`);
  const times = typed.map(minutesOf);
  const [minute, other] = new Set(times.map((minutes) => minutes % 60));
  if (other !== undefined) fail('has times at different minutes past the hour. Write a task for each.');
  return `${minute} ${times.map((minutes) => Math.floor(minutes / 60) % 24).join(',')} ${days}`;
}

const compiled = new Map<string, Cron>();
/** A form that previews a schedule sends a new one at each key. */
const MAX_COMPILED = 10_000;

/** The cron runs on wall-clock times written as UTC, so that we decide what a change of clocks means. */
function compile(schedule: string): Cron {
  let cron = compiled.get(schedule);
  if (cron) return cron;
  const line = toCron(schedule);
  if (!/^(@\w+|[^a-z: ][^: ]*( [^: ]+){4,5})$/.test(line))
    fail(`cannot be "${schedule}". Write a cron line such as "0 9 * * 1-5", or a phrase such as "weekdays at 9am".`);
  try {
    cron = new Cron(line);
  } catch (error) {
    return fail(`is not a valid cron line: ${explain(error)}. Write one such as "0 9 * * 1-5".`);
  }
  if (!cron.everComes) fail(`names a day that never comes: "${schedule}". Check the day and the month.`);
  if (compiled.size >= MAX_COMPILED) compiled.clear();
  compiled.set(schedule, cron);
  return cron;
}

/**
 * The first occurrence after an instant. A time that the clocks skip comes just after the gap, and one that they
 * repeat comes only the first time; but a schedule for every hour also runs through the repeated hour.
 */
export function nextOccurrence(schedule: string, after: number, zone?: string): number | undefined {
  const cron = compile(schedule);
  const nextWall = (wall: number) => cron.next(wall);
  let wall = nextWall(wallClock(after, zone));
  while (wall !== undefined && instantOf(wall, zone) <= after) wall = nextWall(wall);
  const next = wall === undefined ? undefined : instantOf(wall, zone);
  if (!cron.everyHour || next === undefined) return next;
  const offset = offsetAt(after + 2 * HOUR, zone);
  const repeated = offset < offsetAt(after - 2 * HOUR, zone);
  for (
    wall = repeated ? nextWall(after + offset) : undefined;
    wall !== undefined && wall - offset < next;
    wall = nextWall(wall)
  ) {
    if (offsetAt(wall - offset, zone) === offset) return wall - offset;
  }
  return next;
}

export const schedule = fromWords('cron or phrase', (value) => {
  compile(value);
  return value;
});

function spanOf(hours: string): [number, number] {
  const [from, to, ...more] = hours
    .toLowerCase()
    .split(/[-–—]|\bto\b/)
    .map((time) => time.trim());
  if (!from || !to || more.length > 0) fail(`cannot be "${hours}". Write a span such as 08:00-20:00.`);
  const span: [number, number] = [minutesOf(from), minutesOf(to)];
  const backwards = /^\d\d?$/.test(to) && span[1] < span[0] && span[0] <= 12 * 60;
  // `1-5pm` may well start at 1pm, and `10-6am` at 10pm.
  const halfSaid = HALF_SAID.test(from) && /[ap]\.?m/.test(to);
  if (backwards || (halfSaid && (span[1] < span[0] || span[1] - span[0] > 12 * 60)))
    fail(`is ambiguous: "${hours}". Write 09:00-17:00 or 9am-5pm.`);
  return span[0] === span[1] ? fail('starts and ends at the same time. Remove it to run all day.') : span;
}

export const activeHours = fromWords('span of hours', (value) => {
  spanOf(value);
  return value;
});

/** A span may pass midnight, as `22:00-06:00` does. Its end is not in it. */
export function isActive(hours: string | undefined, instant: number, zone?: string): boolean {
  if (!hours) return true;
  const [from, to] = spanOf(hours);
  const now = Math.floor(wallClock(instant, zone) / MINUTE) % (24 * 60);
  return from < to ? now >= from && now < to : now >= from || now < to;
}
