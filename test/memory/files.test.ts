import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { appendEntries, readEntries } from '../../src/memory/archive.ts';
import { select } from '../../src/memory/budget.ts';
import { oneLine } from '../../src/memory/fact.ts';
import { Working } from '../../src/memory/working.ts';
import { testWorld } from '../support/harness.ts';
import { FOLDER, memoryWorld } from './support.ts';

const disk = vi.hoisted(() => ({ room: Infinity }));
vi.mock('node:fs', async (original) => {
  const fs = await original();
  const appendFileSync = (file, text) => {
    fs.appendFileSync(file, text.slice(0, disk.room));
    if (text.length > disk.room) throw Object.assign(new Error('no space'), { code: 'ENOSPC' });
  };
  return { ...fs, appendFileSync };
});

const holds = (...property) => fc.assert(fc.property(...property), { seed: 7, numRuns: 300 });
const madeOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 16 }).map((chosen) => chosen.join(''));
const MARKS = [
  'a',
  ' ',
  '- ',
  '[pin]',
  '[x] ',
  '<!--',
  '-->',
  'src:',
  'run:1',
  '2027-01-01',
  '```',
  '# ',
  '\n',
  '\u2028',
];
const factText = madeOf(...MARKS)
  .map(oneLine)
  .filter(Boolean);

test('any fact is read back from the archive as it was written', async () => {
  const { work } = await testWorld();
  const texts = await fc.sample(factText, { seed: 7, numRuns: 1000 });
  const entries = texts.map((text, at) => ({ at: at + 1, source: 'chat:1', pinned: at % 2 === 0, text }));
  appendEntries(join(work, 'day.md'), entries);
  expect(readEntries(join(work, 'day.md'))).toEqual(entries);
});

test('any fact is read back from any working memory, and takes nothing from what was there', async () => {
  await holds(madeOf(...MARKS, '\n- ', '\n  ', '\n## Recent\n', '\n~~~\n'), factText, (body, words) => {
    const working = new Working(body.trim());
    const before = working.facts.map(({ fact }) => fact);
    const fact = { text: `${words} new`, section: 'recent', pinned: false, source: 'chat:1', date: '2027-01-10' };
    working.add(fact);
    const after = new Working(working.toString()).facts.map((block) => block.fact);
    expect(after).toHaveLength(before.length + 1);
    expect(after).toEqual(expect.arrayContaining([...before, fact]));
  });
});

test.each([' ', '<!--', '<!-- src:'])('a fact that ends in endless %j is read', (unit) => {
  const working = new Working(`- a <!--${unit.repeat(500_000 / unit.length)}x\n- b`);
  expect(select(working, 1500).text).toBe('- b');
});

test('a full disk leaves no half of a fact, and says so', async () => {
  const { world, capture, texts, search } = await memoryWorld();
  await capture('Corks are late.');
  const day = join(world.work, FOLDER, 'raw/2027-01-10.md');
  const before = readFileSync(day, 'utf8');
  disk.room = 55;
  await expect(capture('Pay the invoice only once it is signed.')).rejects.toMatchObject({ code: 'ENOSPC', path: day });
  disk.room = Infinity;
  expect([readFileSync(day, 'utf8'), await texts(), await search('pay')]).toEqual([before, ['Corks are late.'], []]);
});

test('a folder among the days is not one', async () => {
  const { world, capture, search } = await memoryWorld();
  mkdirSync(join(world.work, FOLDER, 'raw/2027-01-09 copy.md'), { recursive: true });
  await capture('Corks are late.');
  expect(await search('corks')).toEqual(['Corks are late.']);
});
