import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { cronOf, inWords, repeatOf, USUAL } from '../../src/ui/pages/shared/repeat.ts';
import { parseRoute, pathTo } from '../../src/ui/route.ts';
import { schedule } from '../../src/vault/schedule.ts';

test('any name survives a route', async () => {
  const text = fc.string({ unit: 'grapheme', minLength: 1 });
  await fc.assert(
    fc.property(text, text, (name, q) => {
      expect(parseRoute(pathTo(['agents', name], { q }))).toEqual({ page: 'agents', parts: [name], query: { q } });
    }),
    { seed: 1 },
  );
  expect(parseRoute('/runs/100%').parts).toEqual(['100%']);
});

test.for([
  [{ every: 'minutes', step: '15' }, 'Every 15 minutes'],
  [{ every: 'hours', step: '1' }, 'Every hour'],
  [{ every: 'hours', step: '6' }, 'Every 6 hours'],
  [{ every: 'day', time: '00:05' }, 'Daily at 00:05'],
  [{ every: 'weekday' }, 'Weekdays at 09:00'],
  [{ every: 'week', days: ['0', '3'] }, 'Sun, Wed at 09:00'],
  [{ every: 'month', date: 'L' }, 'Monthly, last day, at 09:00'],
])('the picker writes %j as a schedule that it and the engine read back', ([part, words]) => {
  const cron = cronOf({ ...USUAL, ...part });
  expect(() => schedule.read(cron)).not.toThrow();
  expect(repeatOf(cron)).toEqual({ ...USUAL, ...part });
  expect(inWords(cron)).toBe(words);
});

test('a schedule that the picker has no controls for is shown as it is', () => {
  for (const cron of ['0 9 1 * 1', '0 9 * 6 *', '*/7 * * * *', '0 9,17 * * *']) expect(inWords(cron)).toBe(cron);
});
