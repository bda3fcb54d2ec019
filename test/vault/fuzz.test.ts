import { Cron as Reference } from 'croner';
import fc from 'fast-check';
import { FAILSAFE_SCHEMA, load, nullCoreTag } from 'js-yaml';
import { expect, test } from 'vitest';
import { Cron } from '../../src/vault/cron.ts';
import { readFlatYaml } from '../../src/vault/flat-yaml.ts';

const SCALE = Number(process.env.FUZZ_SCALE ?? 1);
const check = (runs, ...parts) => fc.assert(fc.property(...parts), { seed: 13, numRuns: runs * SCALE });
const joined = (pieces, maxLength, between = '') =>
  fc.array(fc.constantFrom(...pieces), { maxLength }).map((list) => list.join(between));

test('the quick reader of frontmatter agrees with YAML wherever it answers', () => {
  const value = joined(
    [
      ...'aab1  :#-,[]"\'\\~*&!|>?%@{}.=<\t\u00A0\u0085\u2028\uFEFF\uD83Dé😀',
      'null',
      'word',
      '[a, b]',
      '"x"',
      '[]',
      '---',
    ],
    4,
  );
  const start = fc.constantFrom(
    'a: ',
    'b: ',
    'c:',
    'd:',
    'e:  ',
    'Null: ',
    '__proto__: ',
    '- ',
    '  - ',
    '  - ',
    '  -',
    '  ',
  );
  const line = fc.oneof(
    fc.tuple(start, value).map((parts) => parts.join('')),
    fc.constantFrom('f:', '  - x', ''),
  );
  let answered = 0;
  check(6000, fc.array(line, { minLength: 1, maxLength: 3 }), (lines) => {
    const flat = readFlatYaml(lines);
    if (!flat || !lines.join('')) return;
    answered++;
    expect(flat).toStrictEqual(load(`${lines.join('\n')}\n`, { schema: FAILSAFE_SCHEMA.withTags(nullCoreTag) }));
  });
  expect(answered).toBeGreaterThan(300);
});

test('a cron line fires when an independent implementation says that it does', () => {
  const field = (min, max, ...special) => {
    const value = fc.integer({ min, max });
    const span = fc.tuple(value, value).map((ends) => ends.sort((a, b) => a - b).join('-'));
    const start = fc.oneof(fc.constant('*'), value, span);
    const stepped = fc.tuple(start, fc.integer({ min: 1, max: 6 })).map((parts) => parts.join('/'));
    const item = fc.oneof(value, span, stepped, fc.constantFrom(min, ...special));
    return fc.oneof(fc.constantFrom('*', '*', '?'), fc.array(item, { minLength: 1, maxLength: 2 }).map(String));
  };
  const line = fc.tuple(
    fc.constantFrom('', '', '30 ', '*/20 '),
    field(0, 59),
    field(0, 23),
    field(1, 31, 'L', 'LW', '1W', '15W', '30W', '31W'),
    field(1, 12, 'FEB', 'mar-jul'),
    field(0, 7, 'MON-FRI', 'sat-sun', 'sun', 'fri#2', '1#5', '5L', 'wed#L'),
  );
  check(400, line, fc.integer({ min: 1.7e12, max: 2e12 }), ([seconds, ...fields], after) => {
    const text = seconds + fields.join(' ');
    const [ours, theirs] = [new Cron(text), new Reference(text, { utcOffset: 0, sloppyRanges: true })];
    for (let count = 0, at = after; count < 3 && at; count++) {
      const expected = theirs.nextRun(new Date(at))?.getTime();
      expect((at = ours.next(at)), text).toBe(expected);
    }
  });
});
