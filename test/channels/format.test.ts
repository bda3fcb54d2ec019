import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fenced, literal } from '../../src/channels/format/compose.ts';
import { DISCORD, discordMarkdown } from '../../src/channels/format/discord.ts';
import { plainText, textOf } from '../../src/channels/format/document.ts';
import { parseMarkdown } from '../../src/channels/format/parse.ts';
import { SLACK, slackRichText } from '../../src/channels/format/slack.ts';
import { split } from '../../src/channels/format/split.ts';
import { TELEGRAM, telegramHtml } from '../../src/channels/format/telegram.ts';
import { readMarkdown } from './platforms/discord.ts';
import { readRichText } from './platforms/slack.ts';
import { readHtml } from './platforms/telegram.ts';

const SEEDED = { seed: 20270102, numRuns: 150 };
const FAMILY = '👩‍👩‍👧‍👦';

const DIALECTS = {
  telegram: { measure: TELEGRAM, shown: (blocks) => readHtml(telegramHtml(blocks)) },
  slack: { measure: SLACK, shown: (blocks) => readRichText(slackRichText(blocks)) },
  discord: { measure: DISCORD, shown: (blocks) => readMarkdown(discordMarkdown(blocks)), wire: discordMarkdown },
};

const PIECES = [
  ...['**', '*', '_', '~~', '~', '`', '``', '\n```js\n', '\n```\n', '\n', '\n\n', '\r\n', ' ', ' ', '\\', '|', '||'],
  ...[
    '\n# ',
    '\n> ',
    '\n- ',
    '\n  - ',
    '\n1. ',
    '\n- [x] ',
    '\n---\n',
    '\n\n| a | b |\n|---|--:|\n| 1 | ',
    '<b>',
    '</i>',
  ],
  ...['<', '>', '&', '&amp;', '[', '](', '[label](https://example.com/a_b?x=1&y="2")', ' https://example.com/x_y '],
  ...['word', 'snake_case', '@everyone', '<!channel>', '日本語', 'e\u0301', FAMILY, '🇳🇴', 'x'.repeat(90)],
];
const markdown = fc.array(fc.constantFrom(...PIECES), { maxLength: 120, size: 'max' }).map((pieces) => pieces.join(''));
const ink = (text) => text.replace(/\s/g, '');
const inkOf = (blocks) => ink(blocks.map(({ spans }) => textOf(spans)).join(''));

describe.each(Object.entries(DIALECTS))('%s', (_name, { measure, shown, wire = shown }) => {
  test('any markdown splits into messages that fit, are well formed, and lose nothing', async () => {
    await fc.assert(
      fc.property(markdown, fc.integer({ min: 150, max: 400 }), (text, limit) => {
        const blocks = parseMarkdown(text);
        const messages = split(blocks, { ...measure, limit });
        expect(inkOf(messages.flat())).toBe(inkOf(blocks));
        for (const message of messages) {
          expect(shown(message).trim()).not.toBe('');
          expect(Math.max(wire(message).length, plainText(message).length)).toBeLessThanOrEqual(limit);
          expect(wire(message).replaceAll(FAMILY, '').replaceAll('🇳🇴', '')).not.toMatch(/[\ud800-\udfff]/);
        }
      }),
      SEEDED,
    );
  });

  test('literal text and fenced code arrive as they were', async () => {
    const line = fc.array(fc.constantFrom(...'*_~`\\[]()<>&|#!a1 @-', '```', '&lt;'), { size: 'medium' });
    await fc.assert(
      fc.property(line, (chars) => {
        const text = `x${chars.join('')}x`;
        expect(shown(parseMarkdown(literal(text)))).toBe(text.replace(/ +/g, ' '));
        expect(shown(parseMarkdown(fenced(`${text}\n\t${text}`)))).toBe(`${text}\n\t${text}`);
      }),
      SEEDED,
    );
  });

  test('a long line of code is cut between characters, and every part is code', () => {
    const code = 'x'.repeat(measure.limit - 20) + FAMILY.repeat(500);
    const messages = split(parseMarkdown(`\`\`\`py\n${code}\n\`\`\``), measure);
    expect(messages.map(shown).join('')).toBe(code);
    for (const message of messages) expect(message).toMatchObject([{ kind: 'code', language: 'py' }]);
    for (const message of messages) expect(shown(message).replaceAll(FAMILY, '')).toMatch(/^x*$/);
  });

  test('a pile of accents that is longer than a message still splits', () => {
    const text = `a${'\u0301'.repeat(5000)}`;
    expect(split(parseMarkdown(text), measure).map(shown).join('')).toBe(text);
  });
});

test('Telegram: brackets and underscores are text', () => {
  expect(
    telegramHtml(parseMarkdown('**Ann <ann@example.com>** uses snake_case, `a<b` & Vec<T> in ~/x for ~5 min')),
  ).toBe(
    '<b>Ann &lt;ann@example.com&gt;</b> uses snake_case, <code>a&lt;b</code> &amp; Vec&lt;T&gt; in ~/x for ~5 min',
  );
});

test('Telegram: a link that would be a mention is spelled out', () => {
  expect(telegramHtml(parseMarkdown('[you](tg://user?id=5)'))).toBe('you (tg://user?id=5)');
});

test('Slack: a table is aligned, and bold and links are kept', () => {
  const text =
    '**Stock** at [the shop](https://example.com)\n\n| Item | 数 | Price |\n|---|---|--:|\n| Cider | 12 | 4.5 |';
  expect(slackRichText(parseMarkdown(text)).elements).toEqual([
    {
      type: 'rich_text_section',
      elements: [
        { type: 'text', text: 'Stock', style: { bold: true } },
        { type: 'text', text: ' at ' },
        { type: 'link', text: 'the shop', url: 'https://example.com' },
      ],
    },
    {
      type: 'rich_text_preformatted',
      elements: [{ type: 'text', text: 'Item   数  Price\n-----  --  -----\nCider  12    4.5' }],
    },
  ]);
});

test('a table with links becomes records, so that they can be followed', () => {
  expect(discordMarkdown(parseMarkdown('| Name | Page |\n|---|---|\n| A | [a](https://a.example) |'))).toBe(
    '**Name:** A\n**Page:** [a](<https://a.example>)',
  );
});

test('Discord: marks are kept, and text that looks like marks is escaped', () => {
  expect(discordMarkdown(parseMarkdown('# Title\n\n2 * 3 ||x|| *a **b***\n\n> one\n> two'))).toBe(
    '**Title**\n\n2 \\* 3 \\|\\|x\\|\\| *a* ***b***\n\n> one\n> two',
  );
});

test('lists keep their numbers, boxes and nesting', () => {
  expect(plainText(parseMarkdown('3. a\n   - b\n4. c\n\nthen\n\n- [x] d\n- [ ] e'))).toBe(
    '3. a\n    ◦ b\n4. c\n\nthen\n\n☑ d\n☐ e',
  );
});

test('what is invisible in a command is shown', () => {
  expect(plainText(parseMarkdown(fenced('ls\u202e\r\u200b')))).toBe('ls\\u{202e}\\u{d}\\u{200b}');
});

test('markdown that is nested too deeply to parse is sent as it is', () => {
  const text = `${'>'.repeat(20_000)} deep`;
  expect(plainText(parseMarkdown(text))).toContain('deep');
});
