import { dirname, relative, resolve, sep } from 'node:path';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import obsidian from 'eslint-plugin-obsidianmd';
import typescript from 'typescript-eslint';

/** The folders of `src/`, top row first. See docs/architecture.md. */
const ROWS = [
  ['cli', 'obsidian'],
  ['ui'],
  ['api'],
  ['engine'],
  ['channels'],
  ['schedule', 'chat', 'memory', 'wiki', 'manage', 'hooks', 'team'],
  ['runs'],
  ['learnings', 'mcp'],
  ['vault'],
  ['sdk'],
  ['platform'],
];

const placeOf = (path) => {
  const [folder, ...rest] = relative(resolve(import.meta.dirname, 'src'), path).split(sep);
  return { folder, file: rest.join('/'), row: ROWS.findIndex((row) => row.includes(folder)) };
};

const importDirection = {
  create(context) {
    const from = placeOf(context.filename);
    const check = ({ source, importKind }) => {
      if (typeof source?.value !== 'string' || !source.value.startsWith('.')) return;
      const to = placeOf(resolve(dirname(context.filename), source.value));
      if (to.folder === from.folder || to.folder === '..') return;
      const report = (message) => context.report({ node: source, message });
      if (from.row < 0 || to.row < 0) report('Give this folder a row in eslint.config.js.');
      else if (to.row < from.row)
        report(`${from.folder}/ may import only from the rows below it, and ${to.folder}/ is above.`);
      // Imports that go one way along a row cannot form a cycle.
      else if (
        to.row === from.row &&
        (to.file !== 'index.ts' || ROWS[to.row].indexOf(to.folder) > ROWS[from.row].indexOf(from.folder))
      ) {
        report('Within a row, import only the index.ts of a folder listed earlier.');
      } else if (from.folder === 'ui' && importKind !== 'type' && !(to.folder === 'api' && to.file === 'client.ts')) {
        report('Views know the engine only through the API client.');
      }
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportNamedDeclaration: check,
      ExportAllDeclaration: check,
    };
  },
};

export default defineConfig(
  { ignores: ['dist', '.scratch', 'my-fleet'] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    rules: {
      'no-undef': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [typescript.configs.recommendedTypeCheckedOnly],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { flotilla: { rules: { 'import-direction': importDirection } } },
    rules: { 'flotilla/import-direction': 'error', '@typescript-eslint/no-non-null-assertion': 'error' },
  },
  {
    files: ['test/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector:
            'ExpressionStatement > CallExpression:matches([callee.object.name=fc][callee.property.name=assert], [callee.name=/^(check|holds)$/])',
          message: 'Await a property, or the test passes without it.',
        },
      ],
    },
  },
  // The rules of Obsidian's community directory. They read manifest.json.
  {
    files: ['src/obsidian/**/*.{ts,tsx}'],
    extends: [obsidian.configs.recommended],
  },
);
