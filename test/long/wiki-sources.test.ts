import { constants, deflateRawSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { extractText } from '../../src/wiki/extract.ts';

const read = (file, bytes, limits, signal = new AbortController().signal) =>
  extractText(file, Buffer.from(bytes), signal, limits);

/** A docx whose text inflates to this many megabytes. */
function inflating(megabytes) {
  const piece = deflateRawSync(Buffer.alloc(2 ** 20, ' '), { finishFlush: constants.Z_FULL_FLUSH });
  const data = Buffer.concat([...Array(megabytes).fill(piece), deflateRawSync('')]);
  const name = Buffer.from('word/document.xml');
  const words = (...values) => Buffer.from(Uint16Array.from(values).buffer);
  const longs = (...values) => Buffer.from(Uint32Array.from(values).buffer);
  const about = [words(20, 0, 8, 0, 33), longs(0, data.length, megabytes * 2 ** 20), words(name.length, 0)];
  const file = Buffer.concat([longs(0x04034b50), ...about, name, data]);
  const directory = Buffer.concat([longs(0x02014b50), words(20), ...about, words(0, 0, 0), longs(0, 0), name]);
  const end = [longs(0x06054b50), words(0, 0, 1, 1), longs(directory.length, file.length), words(0)];
  return Buffer.concat([file, directory, ...end]);
}

/** Each form draws the next twice, so the last is drawn a billion times. */
function endless() {
  const stream = (keys, text) => `<<${keys}/Length ${text.length}>>\nstream\n${text}\nendstream`;
  const uses = (object) => `/Resources<</XObject<</X ${object} 0 R>>/Font<</F<</Subtype/Type1/BaseFont/Helvetica>>>>>>`;
  const objects = [
    '<</Type/Catalog/Pages 2 0 R>>',
    '<</Type/Pages/Count 1/Kids[3 0 R]>>',
    `<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R${uses(5)}>>`,
    ...Array.from({ length: 31 }, (_none, at) =>
      stream(`/Subtype/Form/BBox[0 0 99 99]${uses(at + 5)}`, at < 30 ? '/X Do /X Do' : 'BT /F 9 Tf 9 9 Td (a) Tj ET'),
    ),
  ];
  return `%PDF-1.4\n${objects.map((body, at) => `${at + 1} 0 obj\n${body}\nendobj\n`).join('')}trailer\n<</Root 1 0 R>>`;
}

test('an archive that inflates is stopped by its memory, and takes none of ours', async () => {
  const before = process.memoryUsage.rss();
  await expect(read('a.docx', inflating(2000), { seconds: 1000, megabytes: 300 })).rejects.toThrow('300 MB of memory');
  expect(process.memoryUsage.rss() - before).toBeLessThan(100 * 2 ** 20);
});

test('a PDF that never ends is stopped by its time', async () => {
  await expect(read('a.pdf', endless(), { seconds: 4, megabytes: 1500 })).rejects.toThrow('over 4 seconds');
});

test('stopping the run stops the reading, and is no fault of the file', async () => {
  const abort = new AbortController();
  const reading = read('a.pdf', endless(), undefined, abort.signal);
  abort.abort();
  await expect(reading).rejects.toMatchObject({ name: 'AbortError' });
});

test.each([
  ['a.html', `${'<div>'.repeat(20_000)}deep`, 'nested too deeply'],
  ['a.docx', 'not an archive', 'cannot be read as docx'],
  ['a.txt', 'word '.repeat(1_100_000), 'over 5 million characters'],
])('%s is refused with the cause', (file, text, cause) => expect(read(file, text)).rejects.toThrow(cause));

test('a note with a huge pasted picture is read without it', async () => {
  expect(await read('a.md', `See ![](data:image/png;base64,${'A'.repeat(60e6)}) here.`)).toBe('See ![]() here.');
});
