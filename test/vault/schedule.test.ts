import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { isActive, nextOccurrence } from '../../src/vault/schedule.ts';

function times(schedule, after, zone, count) {
  let at = Date.parse(after);
  return Array.from({ length: count }, () =>
    new Date((at = nextOccurrence(schedule, at, zone))).toISOString().slice(5, 16),
  );
}

test.each([
  ['every 5m', ['01-02T12:05', '01-02T12:10']],
  ['Hourly', ['01-02T13:00', '01-02T14:00']],
  ['every 2h', ['01-02T14:00', '01-02T16:00']],
  ['every 24 hours', ['01-03T00:00', '01-04T00:00']],
  ['daily at 6pm', ['01-02T18:00', '01-03T18:00']],
  ['every day at 12am', ['01-03T00:00', '01-04T00:00']],
  ['weekdays at 9am', ['01-04T09:00', '01-05T09:00']],
  ['weekly on monday', ['01-04T09:00', '01-11T09:00']],
  ['mondays and thursdays at 18:30', ['01-04T18:30', '01-07T18:30']],
  ['monthly on 1st', ['02-01T09:00', '03-01T09:00']],
  ['monthly on the last day at noon', ['01-31T12:00', '02-28T12:00']],
  ['weekly', ['01-04T09:00', '01-11T09:00']],
  ['6pm daily', ['01-02T18:00', '01-03T18:00']],
  ['at 7:30 am every Monday', ['01-04T07:30', '01-11T07:30']],
  ['weekdays 8:15', ['01-04T08:15', '01-05T08:15']],
  ['every weekday at 9am and 5pm', ['01-04T09:00', '01-04T17:00']],
  ['0 9 * January Saturday-Sunday', ['01-03T09:00', '01-09T09:00']],
  ['0 9 1-7 * +mon', ['01-04T09:00', '02-01T09:00']],
  ['@daily', ['01-03T00:00', '01-04T00:00']],
  ['0 30 8 * * SUN', ['01-03T08:30', '01-10T08:30']],
])('%s', (schedule, expected) => expect(times(schedule, '2027-01-02T12:00Z', 'UTC', 2)).toEqual(expected));

const NEW_YORK = 'America/New_York';

test('a time that the clocks skip comes once, just after the gap', () => {
  expect(times('30 2 * * *', '2026-03-07T12:00Z', NEW_YORK, 2)).toEqual(['03-08T07:00', '03-09T06:30']);
  expect(times('*/30 * * * *', '2026-03-08T06:15Z', NEW_YORK, 3)).toEqual([
    '03-08T06:30',
    '03-08T07:00',
    '03-08T07:30',
  ]);
});

test('a time that they repeat comes only the first time, also seen from inside the second', () => {
  expect(times('30 1 * * *', '2026-10-31T12:00Z', NEW_YORK, 2)).toEqual(['11-01T05:30', '11-02T06:30']);
  expect(times('30 1 * * *', '2026-11-01T06:10Z', NEW_YORK, 1)).toEqual(['11-02T06:30']);
});

test.each(['*', '0-23'])('a schedule for the hours %s keeps its pace through the repeated hour', (hours) => {
  expect(times(`*/30 ${hours} * * *`, '2026-11-01T05:15Z', NEW_YORK, 4)).toEqual([
    '11-01T05:30',
    '11-01T06:00',
    '11-01T06:30',
    '11-01T07:00',
  ]);
});

test('a daily time comes exactly once a day through a change of clocks, in any zone', async () => {
  const changes = [
    [NEW_YORK, '2026-03-08'],
    [NEW_YORK, '2026-11-01'],
    ['Europe/London', '2026-10-25'],
    ['Australia/Lord_Howe', '2026-10-04'],
    ['America/Santiago', '2026-09-06'],
  ];
  const property = fc.property(
    fc.constantFrom(...changes),
    fc.integer({ min: 0, max: 4 }),
    fc.integer({ min: 0, max: 59 }),
    ([zone, day], hour, minute) => {
      const dayOf = new Intl.DateTimeFormat('en-CA', { timeZone: zone });
      let at = Date.parse(day) - 3 * 86_400_000;
      const days = Array.from({ length: 6 }, () =>
        Date.parse(dayOf.format((at = nextOccurrence(`${minute} ${hour} * * *`, at, zone)))),
      );
      expect(days.map((one) => (one - days[0]) / 86_400_000)).toEqual([0, 1, 2, 3, 4, 5]);
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 100 });
});

test.each([
  ['08:00-20:00', '08:00', true],
  ['8am to 8pm', '20:00', false],
  ['22:00–06:00', '03:00', true],
  ['22:00-06:00', '12:00', false],
])('the hours %s at %s: %s', (hours, time, active) =>
  expect(isActive(hours, Date.parse(`2027-01-02T${time}+09:00`), 'Asia/Tokyo')).toBe(active),
);
