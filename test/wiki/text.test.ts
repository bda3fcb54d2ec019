import * as fc from 'fast-check';
import { distance } from 'fastest-levenshtein';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { duplicatesAmong } from '../../src/wiki/duplicates.ts';
import { partsOf } from '../../src/wiki/extract.ts';
import { linksIn, linkTo, Resolver } from '../../src/wiki/links.ts';
import { addLintReport, addToLog } from '../../src/wiki/log.ts';
import { withBlock } from '../../src/wiki/markdown.ts';
import { evidenceOf, parsePage, withBullets, withSummary } from '../../src/wiki/page.ts';
import { comparable, gist, inert } from '../../src/wiki/text.ts';

const holds = (...property) => fc.assert(fc.property(...property), { seed: 11, numRuns: 500 });
const madeOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 24 }).map((chosen) => chosen.join(''));

test.each([
  ['note', 'a/b/from.md', 'note.md'],
  ['./note', 'a/b/from.md', 'a/b/note.md'],
  ['../Twin', 'a/b/from.md', 'a/twin.md'],
  ['twin', 'z/from.md', 'z/deep/twin.md'],
  ['TWIN.md', 'from.md', 'a/twin.md'],
  ['deep/twin', 'from.md', 'z/deep/twin.md'],
  ['/twin', 'a/from.md', undefined],
  ['v1.2', 'from.md', 'a/v1.2.md'],
  ['scan.pdf', 'from.md', 'a/scan.pdf'],
  ['scan', 'from.md', undefined],
  ['cafe\u0301', 'from.md', 'a/Café.md'],
])('[[%s]] in %s leads to %s', (target, from, expected) => {
  const files = ['note.md', 'a/b/note.md', 'a/twin.md', 'z/deep/twin.md', 'a/v1.2.md', 'a/scan.pdf', 'a/Café.md'];
  expect(new Resolver(files).resolve(target, from)).toBe(expected);
});

test('links are found in every form, and not in code', () => {
  const text =
    '[[a#h|x]] ![[b.png]] | [[c\\|x]] | [x](d%20e.md#h) [x](<f g.md>) [[#h]] [x](mailto:a) `[[no]]`\n```\n[[no]]\n```\n[[h]]';
  expect(linksIn(text).map(({ target }) => target)).toEqual(['a', 'b.png', 'c', 'd e.md', 'f g.md', 'h']);
});

test('a link that we write leads back to its file, whatever the name', async () => {
  await holds(madeOf('a', ' b', '#', '|', '[', ']', '(', ')', '%20', 'é', '^', '`', '.'), (name) => {
    const file = `folder/x${name}x.md`;
    return new Resolver([file]).resolve(linksIn(linkTo(file, name))[0].target, 'from.md') === file;
  });
});

test("a model's words never become a link, markup or a second line", async () => {
  await holds(
    madeOf('[', ']', '[[', ']]', '(', ')', '!', '<', '<!--', 'img ', '>', '`', '\\', '%', '\n', 'a', '|'),
    (text) => {
      const line = inert(text);
      expect(linksIn(line)).toEqual([]);
      expect(line).not.toMatch(/\n|%%|<!--|(?<!\\)\[\[/);
      expect(marked.parseInline(line)).not.toMatch(/</);
    },
  );
});

const userText = madeOf(
  ...['\n', '\r\n', '\n\n', 'mine ', '- item', '  more', '# Title', '## Claims', '### claims:', '## Notes', '\t'],
  ...['---\n', 'type: entity\n', '\n```\n## Claims\n```\n', '<!-- wiki-keeper:summary:begin -->\n', '\uFEFF'],
);

/** Whether `after` is `before` with one piece put in. */
function onlyInserts(before, after) {
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  return after.length >= before.length && after.endsWith(before.slice(same));
}

test("adding a claim or a first summary only inserts, and rewriting a block keeps the user's text", async () => {
  await holds(userText, (text) => {
    const added = withBullets(text, 'Claims', ['2027-01-01 [doc]: from [[a]]: new']);
    expect(onlyInserts(text, added)).toBe(true);
    expect(parsePage('a.md', added).claims.at(-1).statement).toMatch(/^new/);
    expect(onlyInserts(text, withSummary(withSummary(text, ['one']), ['two']))).toBe(true);
    expect(onlyInserts(text, withBlock(withBlock(text, 'wiki-keeper', 'one'), 'wiki-keeper', 'two'))).toBe(true);
  });
});

test('claims are read as models and people have written them', () => {
  const text = `## claims:\r\n* 2026-01-02: from [[a|A]]: no tag\r\n- **2026-01-03** [Doc]: from [[b]] — wrapped\r\n  over lines\r\n\r\n### Older\r\n+ plain, see [[c]]\r\n- 2026-01-04: from [[syntheses/d]]: derived\r\n## Mine\r\n- not a claim`;
  expect(evidenceOf(parsePage('a.md', text)).map(({ date, source, statement }) => [date, source, statement])).toEqual([
    ['2026-01-02', 'a', 'no tag'],
    ['2026-01-03', 'b', 'wrapped over lines'],
    [undefined, 'c', 'plain, see [[c]]'],
  ]);
});

test('a quotation may differ in typography, and not in a word or figure', () => {
  const source = comparable('> It’s **€1.50** — see [[a|the ﬁle]], down to −6 °C for 1 5 days');
  for (const quote of ["it's €1.50 - see the file", 'down to -6 °C']) expect(source).toContain(comparable(quote));
  for (const quote of ["it's €150", 'down to 6 °C', 'for 15 days']) expect(source).not.toContain(comparable(quote));
});

test('parts join back into the text', async () => {
  await holds(madeOf('word ', '\n\n', '. ', '😀', 'long'.repeat(9)), (text) => {
    const parts = partsOf(text, 21);
    return parts.join('') === text && parts.every((part) => part.length <= 21 && part.isWellFormed());
  });
});

test('code is what a markdown parser takes for code', async () => {
  const lines = fc.array(fc.constantFrom('```', '````', '```js', '~~~', '~~~~ ', '``` a`b', '', '[[x]]'), {
    maxLength: 12,
  });
  await holds(lines, (chosen) => {
    const text = [...chosen, '', 'end'].join('\n');
    const blocks = marked.lexer(text);
    // A fence that never closes is ours to read as text.
    fc.pre(blocks.at(-1).type !== 'code');
    const outside = blocks.filter(({ type }) => type !== 'code').flatMap(({ raw }) => raw.match(/\[\[x/g) ?? []);
    expect(linksIn(text)).toHaveLength(outside.length);
  });
});

// Each of these once took minutes or hours, by a pattern that backtracked.
test.each(['~', '```a\n', '````a\n```\n', ' ', '#', ':', '.', '](', '\n## Claims'])(
  'a page of endless %j is read',
  (unit) => {
    for (const start of ['', '# a', '## Claims\n- from [']) {
      const text = `${start}${unit.repeat(200_000 / unit.length)}x\n\n[[end]]`;
      expect(parsePage('a.md', text).links).toEqual(['end']);
      expect(gist(text)).toMatch(/xend$/);
    }
  },
);

test("the log takes each line once, whatever a model put in it, and keeps the user's text", async () => {
  const words = madeOf('a', ' ', '\n', '## Lint ', '<!-- wiki-keeper:end -->', '```', '~~~', '- ', '2027-01-10');
  await holds(userText, fc.array(words, { maxLength: 3 }), (mine, said) => {
    let log = mine;
    const wiki = { today: '2027-01-10', places: {}, edit: (_file, change) => (log = change(log)) };
    const lines = said.map((text, at) => `2027-01-10 03:0${at} inbox: ${inert(text)}.`);
    for (let round = 0; round < 2; round++) {
      addToLog(wiki, lines);
      addLintReport(wiki, { Summary: said.map(inert) });
    }
    expect(onlyInserts(mine, log)).toBe(true);
    for (const line of lines) expect(log.split(line.replace(/\s+/g, ' '))).toHaveLength(2);
    expect(log.match(/^## Lint 2027/gm)).toHaveLength(1);
  });
});

test('two names are duplicates exactly when few enough edits part them', async () => {
  const name = madeOf('a', 'b', 'c', 'ab', '-', 'é', '長').filter(Boolean);
  await holds(name, name, name, (shared, first, second) => {
    const [a, b] = [shared + first.slice(0, 3), shared + second.slice(0, 3)];
    const pages = [`x/${a}.md`, `y/${b}.md`].map((file) => ({ file, type: 'entity' }));
    const alike = distance(a, b) * 4 <= Math.max(a.length, b.length);
    expect(duplicatesAmong(pages, () => ['source'], 0.75)).toHaveLength(Number(alike));
  });
});
