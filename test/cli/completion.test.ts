import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitWords } from '../../src/cli/completion/index.ts';
import { filesIn, flotilla, useSampleVault } from '../support/cli.ts';
import { taskFile, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';

test('any line is split, and quoted words come back whole', async () => {
  const quotings = [
    (word) => `'${word.replaceAll("'", "'\\''")}'`,
    (word) => `"${word.replace(/["\\]/g, '\\$&')}"`,
    (word) => word.replace(/./gsu, '\\$&') || "''",
  ];
  const word = fc.string({ unit: fc.constantFrom(...`ab \t'"\\$=é😀`) });
  await fc.assert(
    fc.property(fc.array(word, { minLength: 1 }), fc.constantFrom(...quotings), (words, quote) => {
      expect(splitWords(words.map(quote).join('  ')).words).toEqual(words);
      expect(splitWords(words.join('')).words.length).toBeGreaterThan(0);
    }),
    { seed: 1 },
  );
});

test('completion follows default subcommands, skips hidden ones, and writes nothing', async () => {
  const world = await testWorld();
  useSampleVault(world);
  writeFleet(world, taskFile("it's", 'nobody'));
  const before = filesIn(world.work);
  const offered = async (line, shell = 'fish', options = {}) => {
    const { stdout, stderr } = await flotilla(world, ['complete', shell], { env: { COMP_LINE: line }, ...options });
    expect(stderr).toBe('');
    return stdout.match(/^[^\t\n]+/gm).slice(1);
  };
  expect(
    await Promise.all([
      offered('flotilla comp'),
      offered('flotilla memory pro'),
      offered('flotilla --json config set max_t'),
      offered('flotilla set task x channel=s'),
      offered('flotilla run it', 'powershell'),
      offered('flotilla run ', 'fish', { cwd: world.home }),
    ]),
  ).toEqual([
    ['completion'],
    ['proposals', 'proofreader'],
    ['max_turns', 'max_tokens'],
    ['channel=shop-discord'],
    ["'it''s'"],
    [],
  ]);
  expect(filesIn(world.work)).toEqual(before);
});
