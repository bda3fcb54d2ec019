import { join } from 'node:path';
import { Cron as Reference } from 'croner';
import * as fc from 'fast-check';
import { FAILSAFE_SCHEMA, load, nullCoreTag } from 'js-yaml';
import { expect, test } from 'vitest';
import { Fault } from '../../src/platform/errors.ts';
import { Cron } from '../../src/vault/cron.ts';
import { editNote } from '../../src/vault/edit.ts';
import { readFlatYaml } from '../../src/vault/flat-yaml.ts';
import { parseNote } from '../../src/vault/frontmatter.ts';
import { formatRunLog, readRunLog, runLogPath } from '../../src/vault/run-log.ts';
import { nextOccurrence, schedule } from '../../src/vault/schedule.ts';
import { Vault } from '../../src/vault/vault.ts';
import { filesIn } from '../support/cli.ts';
import { testWorld } from '../support/harness.ts';
import { PROJECT, writeFiles } from '../support/world.ts';

const SCALE = Number(process.env.FUZZ_SCALE ?? 1);
const check = (runs, ...parts) => fc.assert(fc.property(...parts), { seed: 13, numRuns: runs * SCALE });
const joined = (pieces, maxLength, between = '') =>
  fc.array(fc.constantFrom(...pieces), { maxLength }).map((list) => list.join(between));

const SAMPLE = join(PROJECT, 'test/fixtures/vault');
const sample = new Vault(SAMPLE);
/** What a message says when it comes from a slip in our code rather than from a check. */
const ACCIDENT = /undefined|NaN|is not a function|is not iterable|Cannot (read prop|convert)|Invalid time|\[object/;
const NOISE = [
  ...'\n\r\t :#-,[]{}"\'\\*&!|>“0\u00A0\u2028\uFEFF😀',
  '\n---\n',
  ': ',
  '\n  - ',
  '\n  x: ',
  '1e999',
  '__proto__',
  '[[a]]',
  '{toString: 1}',
];

/** One of these texts with a few pieces cut out or put in, mostly near its top, where the keys are. */
const mangled = (files) =>
  fc
    .tuple(fc.constantFrom(...files), fc.array(fc.tuple(fc.nat(), fc.nat(12), joined(NOISE, 2)), { maxLength: 3 }))
    .map(([[file, whole], edits]) => {
      let text = whole;
      for (const [place, cut, noise] of edits) {
        const at = place % Math.min(text.length + 1, 500);
        text = text.slice(0, at) + noise + text.slice(at + (cut % 3 ? 0 : cut));
      }
      return { file, text };
    });
const fleetFiles = [...sample.fleet.sources.values()].map(({ file, text }) => [file, text]);

test('the quick reader of frontmatter agrees with YAML wherever it answers', async () => {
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
  await check(6000, fc.array(line, { minLength: 1, maxLength: 3 }), (lines) => {
    const flat = readFlatYaml(lines);
    if (!flat || !lines.join('')) return;
    answered++;
    expect(flat).toStrictEqual(load(`${lines.join('\n')}\n`, { schema: FAILSAFE_SCHEMA.withTags(nullCoreTag) }));
  });
  expect(answered).toBeGreaterThan(300);
});

test('a cron line fires when an independent implementation says that it does', async () => {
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
  await check(400, line, fc.integer({ min: 1.7e12, max: 2e12 }), ([seconds, ...fields], after) => {
    const text = seconds + fields.join(' ');
    const [ours, theirs] = [new Cron(text), new Reference(text, { utcOffset: 0, sloppyRanges: true })];
    for (let count = 0, at = after; count < 3 && at; count++) {
      const expected = theirs.nextRun(new Date(at))?.getTime();
      expect((at = ours.next(at)), text).toBe(expected);
    }
  });
});

test('a mangled fleet file is read, or is a problem with a place and a fix, and never stops the rest', () =>
  check(400, mangled(fleetFiles), ({ file, text }) => {
    const fleet = sample.preview(new Map([[file, text]]));
    for (const { message, line = 1 } of fleet.problems)
      expect([message, line > 0]).toEqual([expect.not.stringMatching(ACCIDENT), true]);
    expect(fleet.entries.agent.size).toBeGreaterThanOrEqual(sample.fleet.entries.agent.size - 1);
  }));

test('an edit of a mangled file changes its one key and nothing else, or is refused', () =>
  check(
    400,
    mangled(fleetFiles.filter(([file]) => file.endsWith('.md'))),
    fc.constantFrom('tags', 'enabled', 'schedule', 'description', 'novel'),
    fc.oneof(joined(NOISE, 3), fc.array(joined(NOISE, 2), { maxLength: 2 }), fc.constant(null)),
    ({ file, text }, key, value) => {
      const before = sample.preview(new Map([[file, text]])).sources.get(file);
      fc.pre(!before.problem);
      let after;
      try {
        after = parseNote(editNote(text, { [key]: value }));
      } catch (error) {
        return void expect(error).toBeInstanceOf(Fault);
      }
      const written = Object.keys(before.data).find((name) => name.replace(/[\s_-]/g, '') === key) ?? key;
      expect([after.data, after.body]).toEqual([{ ...before.data, [written]: value ?? undefined }, before.body]);
    },
  ));

test('any schedule is refused with advice, or has times that only go forward', async () => {
  const words = [
    ...'every daily weekly monthly on the last day at and mon fridays noon 9am 25:00 2:30 0 1 5 31 60 m h'.split(' '),
    ...'* */5 */0 1-5 5-1 1,,2 L 5L 1W 1#6 ? @daily @reboot feb - / #'.split(' '),
  ];
  const cron = fc.array(fc.constantFrom('*', '*', '*', '*', '*', '1', '2', '1,2', ...words.slice(-16)), {
    minLength: 5,
    maxLength: 6,
  });
  const zones = fc.constantFrom('UTC', 'America/New_York', 'Australia/Lord_Howe', 'Asia/Kathmandu');
  const changes = fc.constantFrom('2026-03-08T06:50Z', '2026-11-01T05:50Z', '2026-10-03T15:20Z', '2028-02-28T23:59Z');
  await check(
    1500,
    fc.oneof(
      joined(words, 4, ' '),
      cron.map((fields) => fields.join(' ')),
    ),
    zones,
    changes,
    (typed, zone, from) => {
      let line;
      try {
        line = schedule.read(typed);
      } catch ({ message }) {
        return void expect([message, message]).toEqual([
          expect.stringMatching(/Write|write|Check/),
          expect.not.stringMatching(ACCIDENT),
        ]);
      }
      for (let count = 0, at = Date.parse(from); count < 3; count++) {
        const next = nextOccurrence(line, at, zone);
        expect(next).toBeGreaterThan(at);
        at = next;
      }
    },
  );
});

test('a mangled run log is still a record, and any text survives being logged', async () => {
  const { work } = await testWorld();
  const read = (text) => (writeFiles(work, { 'log.md': text }), readRunLog(work, 'log.md'));
  await check(300, mangled(Object.entries(filesIn(join(SAMPLE, '_fleet/runs')))), ({ text }) => {
    const { run_id, agent, task, started, duration_seconds } = read(text);
    expect([run_id + agent + task, Date.parse(started), duration_seconds].join()).not.toMatch(ACCIDENT);
  });
  const text = joined([...NOISE, 'word', '## Result', '\\## Output', '\r## Prompt\r'], 5).map(
    (piece) => `a${piece.toWellFormed()}z`,
  );
  await check(300, text, text, (result, error) => {
    const log = read(
      formatRunLog({
        status: 'failure',
        error,
        tags: [error],
        result,
        tools: '',
        output: 'out',
        prompt: '',
        stderr: '',
      }),
    );
    expect(log).toMatchObject({ error, tags: [error], result: result.replace(/\r\n?/g, '\n'), output: 'out' });
  });
});

test('no name takes a run log out of its folder, or past the length of a file name', async () => {
  const name = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 80, size: 'max' }),
    joined(['..', '/', '\\', '\0', 'CON', ':', '𠮷'.repeat(30)], 6),
  );
  await check(300, name, name, (agent, task) => {
    const path = runLogPath('_fleet', {
      agent,
      task,
      run_id: crypto.randomUUID(),
      started: '2027-01-04T12:00:00.000Z',
    });
    const [, file] = /^_fleet\/runs\/2027-01-04\/([\p{L}\p{N}\p{M}-]+\.md)$/u.exec(path);
    // With room for the ending of its temporary file.
    expect(Buffer.byteLength(file)).toBeLessThanOrEqual(255 - 11);
  });
});

// Each took minutes or more when a pattern backtracked, so the test's own time limit is the check on speed.
test.each([
  ['spaces in a key', (n) => `a${' '.repeat(n)}b`],
  ['spaces for a value', (n) => `a:${' '.repeat(n)}`],
  ['spaces in a value', (n) => `a: b${' '.repeat(n)}b: c\nb: ! ${' '.repeat(n)}x`],
  ['open brackets', (n) => `tags: a${'('.repeat(n)}${'{'.repeat(n)}`],
  ['a list of stars', (n) => `on_change: [${'*, '.repeat(n / 2)}"x"`],
  ['lines to mend', (n) => Array.from({ length: n / 10 }, (_, at) => `k${at}: a: b`).join('\n')],
  ['a commented list', (n) => `tags:\n${'  - a # c\n'.repeat(n / 20)}`],
  ['a long number', (n) => `max_budget_usd: ${'1'.repeat(n)}x`],
  ['too much', (n) => `a: ${'x'.repeat(n * 3)}`],
])('frontmatter with %s, 200,000 characters of it, is dealt with', (_what, yaml) => {
  const text = `---\ntask_id: t\nagent: proofreader\n${yaml(200_000)}\n---\nGo.`;
  const fleet = sample.preview(new Map([['_fleet/tasks/t.md', text]]));
  if (fleet.find('task', 't')) expect(parseNote(editNote(text, { tags: ['b'] })).data.tags).toEqual(['b']);
  else expect(() => fleet.get('task', 't')).toThrow(/^.*\n_fleet\/tasks\/t\.md:\d+: .{20,200}$/);
});
