import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { referencePages } from '../scripts/reference.ts';
import { defaultOf, optionsOf, placeOf } from '../src/cli/command-line.ts';
import { splitWords } from '../src/cli/completion/index.ts';
import { createShell } from '../src/cli/program.ts';

const PAGES = [
  'README.md',
  ...readdirSync('docs', { recursive: true })
    .filter((file) => file.endsWith('.md'))
    .map((file) => `docs/${file}`),
];

const anchorsOf = (page) =>
  readFileSync(page, 'utf8')
    .match(/(?<=^#+ ).*/gm)
    .map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );

test('the reference tables are current: `npm run docs` rewrites them', async () => {
  for (const [file, page] of Object.entries(await referencePages()))
    expect(readFileSync(file, 'utf8'), file).toBe(page);
});

test.each(PAGES)('the links in %s lead somewhere', (page) => {
  const prose = readFileSync(page, 'utf8').replace(/```[^]*?```|`[^`\n]*`/g, '');
  const broken = [...prose.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test.each(PAGES)('the commands and options in %s exist', (page) => {
  const { program } = createShell();
  const lines = readFileSync(page, 'utf8').match(/(?<=^|[`(]|^\$ )flotilla [^`\n#|)]*/gm) ?? [];
  for (const line of lines) {
    const words = splitWords(line.split(' -- ')[0].replace(/[[\]]/g, '')).words.slice(1).filter(Boolean);
    const { command, operands } = placeOf(program, words);
    const known = ['--help', ...optionsOf(command).flatMap(({ long, short }) => [long, short])];
    const options = words.filter((word) => /^--?[a-z]/.test(word) && !known.includes(word));
    const stray = defaultOf(command).registeredArguments.length === 0 && /^[a-z]/.test(operands[0] ?? '');
    expect([...options, ...(stray ? operands : [])], line).toEqual([]);
  }
});
