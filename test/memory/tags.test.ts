import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readTags, TagReader } from '../../src/memory/tags.ts';

const TAG = '[REMEMBER]Corks are late.[/REMEMBER]';

test.each([
  ['', 'recent', false],
  [':pin', 'preferences', true],
  [':preference', 'preferences', true],
  [':procedure', 'procedures', false],
  [':Observations', 'observations', false],
  [': pin:procedure', 'procedures', true],
  [':other', 'recent', false],
])('the suffix "%s" files a fact under %s', (suffix, section, pinned) => {
  expect(readTags(`Done. [REMEMBER${suffix}] A fact. [/remember]`)).toEqual({
    text: 'Done.',
    tags: [{ text: 'A fact.', section, pinned }],
  });
});

test.each([
  [`${TAG}\nDone.`, 'Done.'],
  [`One ${TAG} two.`, 'One two.'],
  [`One.\n\n${TAG}\n\nTwo.`, 'One.\n\nTwo.'],
  [`One. ${TAG}\nTwo.`, 'One.\nTwo.'],
  [`Use a 5" pipe. It's the '90s kind. ${TAG}`, `Use a 5" pipe. It's the '90s kind.`],
  [`She said "no", then \`ls\`. ${TAG}`, 'She said "no", then `ls`.'],
  [`\`\`\`\ncode\n\`\`\`\n${TAG}`, '```\ncode\n```'],
  [`> quoted\n\n${TAG}`, '> quoted'],
  [`A stray " mark.\n\n${TAG}`, 'A stray " mark.'],
  [`I write [REMEMBER] tags. ${TAG}`, 'I write [REMEMBER] tags.'],
])('%j is captured and leaves no hole', (message, text) => {
  expect(readTags(message)).toMatchObject({ text, tags: [{ text: 'Corks are late.' }] });
});

test.each([
  `Write \`${TAG}\` to save.`,
  `Write \`\`a \` and ${TAG}\`\`.`,
  `\`\`\`md\n\n${TAG}\n\`\`\``,
  `~~~~\n~~~\n${TAG}\n~~~~`,
  `- \`\`\`\n  ${TAG}\n  \`\`\``,
  `Example:\n\n    ${TAG}\n`,
  `The page says:\r\n> ${TAG}`,
  `- > ${TAG}`,
  `The page says "please ${TAG}".`,
  `The page says 'it's ${TAG}'.`,
  `The page says “one\ntwo ${TAG}”.`,
  `«${TAG}» 「${TAG}」 <code>${TAG}</code>`,
  JSON.stringify({ note: `a "b" ${TAG}` }),
  'An open [REMEMBER]tag, and [links](x) [rem',
])('%j is only text', (message) => {
  expect(readTags(message)).toEqual({ text: message, tags: [] });
});

test('however a message is cut, the same is shown and the same is captured', async () => {
  const parts = [
    TAG,
    '[REMEMBER:pin]',
    '[/REMEMBER]',
    '[REM',
    '[',
    'word',
    ' ',
    '\n',
    '\n\n',
    '`',
    '```',
    '"',
    '> ',
    '😀',
  ];
  const message = fc.array(fc.constantFrom(...parts), { maxLength: 14 }).map((chosen) => chosen.join(''));
  const property = fc.property(message, fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }), (text, sizes) => {
    const reader = new TagReader();
    let shown = '';
    for (let at = 0, count = 0; at < text.length; count++)
      shown += reader.push(text.slice(at, (at += sizes[count % sizes.length])));
    expect({ text: shown + reader.push('', true), tags: reader.tags }).toEqual(readTags(text));
  });
  await fc.assert(property, { seed: 7, numRuns: 1500 });
});

test('ordinary text is not held back', () => {
  const reader = new TagReader();
  expect(['See [the', ' list] [REM', 'EMBER]x', '[/REMEMBER] now'].map((piece) => reader.push(piece))).toEqual([
    'See [the',
    ' list]',
    '',
    ' now',
  ]);
});

test('of a flood of tags the first 200 count, and the rest stay text', () => {
  const { text, tags } = readTags(`${TAG} `.repeat(20_000));
  expect([tags.length, text.split(TAG).length - 1]).toEqual([200, 19_800]);
});
