import { EditorState, Transaction } from '@codemirror/state';
import * as fc from 'fast-check';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { anchorAt, locate, placeIn } from '../../src/chat/review-anchors.ts';
import { changesOf, reverted } from '../../src/chat/review-diff.ts';
import { defused, restored } from '../../src/obsidian/defuse.ts';
import { marks, rangesIn, setMarks } from '../../src/obsidian/review/marks.ts';

const SEEDED = { seed: 6, numRuns: 300 };
const rangeOf = (text, words, at = text.indexOf(words)) => ({ from: at, to: at + words.length });

test('a passage is told from its twins by its surroundings, or else is lost', () => {
  const text = 'Pick the apples in autumn.\nPress the apples in winter.\n';
  const anchor = anchorAt(text, rangeOf(text, 'apples', text.lastIndexOf('apples')));
  const moved = `A new first line.\n${text}`;
  expect(locate(moved, anchor)).toEqual(rangeOf(moved, 'apples', moved.lastIndexOf('apples')));
  expect(locate('Buy apples. Eat apples.', anchor)).toBeUndefined();
  expect(locate('Only green apples!', anchor)).toBeUndefined();
  expect(locate('Nothing of it.', anchor)).toBeUndefined();
});

test('a heading is not taken from frontmatter or code', () => {
  const text = '---\n# yaml\n---\n# Real\n```sh\n# comment\n```\nhere\nand here\n';
  expect(placeIn(text, rangeOf(text, 'here\nand'))).toBe('lines 8-9, under "Real"');
});

test('neighbouring words that changed are shown as one phrase', () => {
  expect(changesOf('A\nWe need some people.', 'A\nWe need six volunteers.')).toEqual([
    {
      line: 2,
      pieces: [
        { kind: 'same', text: 'We need ' },
        { kind: 'removed', text: 'some people' },
        { kind: 'added', text: 'six volunteers' },
        { kind: 'same', text: '.' },
      ],
    },
  ]);
});

test('undoing the passages one by one, in any order, gives the old text', async () => {
  const text = fc.array(fc.constantFrom('a', 'b', 'c d', ''), { maxLength: 9 }).map((lines) => lines.join('\n'));
  const property = fc.property(text, text, fc.nat(), (before, after, pick) => {
    for (let left; (left = changesOf(before, after).length);) after = reverted(before, after, after, pick % left);
    expect(after).toBe(before);
  });
  await fc.assert(property, SEEDED);
});

test('undo never drops a line that was written later, nor brings back one that was deleted later', async () => {
  const edits = fc.array(fc.constantFrom('keep', 'keep', 'keep', 'change', 'delete', 'insert'), {
    minLength: 16,
    maxLength: 16,
  });
  const edited = (lines, how, by) =>
    lines.flatMap(
      (line, at) =>
        ({ keep: [line], change: [`${by}${at}`], delete: [], insert: [line, `${by}${at}`] })[how[at] ?? 'keep'],
    );
  const before = [...'abcdef'];
  let undone = 0;
  const property = fc.property(edits, edits, (agent, person) => {
    const after = [...edited(before, agent, 'agent'), 'end'];
    const current = [...edited(after.slice(0, -1), person, 'person'), 'end'];
    const result = reverted(...[[...before, 'end'], after, current].map((lines) => lines.join('\n')))?.split('\n');
    if (!result) return;
    undone++;
    expect(result.filter((line) => line.length > 3)).toEqual(current.filter((line) => line.startsWith('person')));
    expect(result.filter((line) => line.length === 1)).toEqual(
      before.filter((line) => current.includes(line) || !after.includes(line)),
    );
  });
  await fc.assert(property, SEEDED);
  expect(undone).toBeGreaterThan(50);
});

test('highlights follow typing, and give up on a reload that replaces their surroundings', () => {
  const start = EditorState.create({ doc: 'one two three', extensions: marks }).update({
    effects: setMarks.of([{ id: 'a', comment: '', from: 4, to: 7 }]),
  }).state;
  const after = (changes, event) =>
    rangesIn(start.update({ changes, annotations: Transaction.userEvent.of(event) }).state).map(({ from, to }) => [
      from,
      to,
    ]);
  expect(after({ from: 4, insert: '>> ' }, 'input.type')).toEqual([[7, 10]]);
  expect(after({ from: 5, insert: 'xx' }, 'input.type')).toEqual([[4, 9]]);
  expect(after({ from: 3, to: 8 }, 'delete.selection')).toEqual([]);
  expect(after({ from: 0, to: 6, insert: 'zero' }, 'set')).toEqual([]);
});

test.each([
  '![x](https://example.com/a.png)',
  '![x][ref]\n\n[ref]: https://example.com/a.png',
  '<img src="https://example.com/a.png"> <iframe src="https://example.com"></iframe>',
  '```dataviewjs\nrun()\n```',
  '> ~~~~ dataviewjs\r\n> run()\r\n> ~~~~',
  'Inline `$= run()` and ` = this.file.name`',
  '```\n$= run()\n```',
  '<%+ run() %> &lt;%+ run() %>',
])("a model's %j can neither load nor run, and reads as written", (text) => {
  const html = marked.parse(defused(text));
  expect(html).not.toMatch(/<img|<iframe|language-dataviewjs|<code>\s*\$?=|&lt;%/);
  expect(restored(defused(text))).toBe(text);
});

test('ordinary markdown is left alone', () => {
  const text =
    '# A\n\nTitle\n===\n\n[[Note|alias]], [a](https://example.com/?a=1&b=2), `x = 1`\n\n```ts\nlet a = 1;\n```\n';
  expect(defused(text)).toBe(text);
  expect(defused('![[Embedded]]')).not.toContain('![[');
});
