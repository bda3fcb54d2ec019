import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build, type BuildOptions, type Metafile, type Plugin } from 'esbuild';
import { globSync } from 'tinyglobby';
import manifest from '../package.json' with { type: 'json' };

/** Only native libraries are dependencies. The rest are bundled: loading them file by file costs more than most commands take. */
const NATIVE = Object.keys(manifest.dependencies);

/** Bundled CommonJS libraries expect these. */
const COMMONJS =
  "import { createRequire as __require } from 'node:module'; const require = __require(import.meta.url);";

/**
 * Large libraries that few commands use, each group in a file of its own: inside the program, their size alone would
 * slow every start. They know nothing of our code, so a running engine can load them after an upgrade.
 */
const APART = {
  pdf: ['unpdf'],
  word: ['mammoth'],
  mail: ['html-to-text', 'postal-mime'],
  discord: ['@discordjs/core', '@discordjs/rest', '@discordjs/ws'],
  slack: ['@slack/socket-mode', '@slack/web-api'],
  telegram: ['grammy'],
  tar: ['tar'],
  postgres: ['pg', 'pg-boss'],
};

const loadApart: Plugin = {
  name: 'apart',
  setup(bundle) {
    for (const [group, names] of Object.entries(APART)) {
      const file = `./libraries/${group}.js`;
      bundle.onResolve({ filter: new RegExp(`^(${[...names, file].join('|')})$`) }, ({ path }) =>
        path === file ? { external: true } : { path, namespace: group },
      );
      bundle.onLoad({ filter: /./, namespace: group }, ({ path }) => ({
        contents: `const library = require('${file}')['${path}']; module.exports = library.default ?? library;`,
      }));
    }
  },
};

function licences(metafiles: Metafile[]): string {
  const inputs = metafiles.flatMap((metafile) => Object.keys(metafile.inputs));
  const packages = new Set(inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []));
  const notices = [...packages].sort().map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8')) as {
      name: string;
      license: string;
    };
    return `${name} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : ''}`;
  });
  return notices.join('\n\n----\n\n');
}

rmSync('dist', { recursive: true, force: true });
const node = { bundle: true, platform: 'node', target: 'node26', external: NATIVE } satisfies BuildOptions;
const own: BuildOptions[] = [
  { ...node, entryPoints: ['src/cli/launch.ts'], outfile: 'dist/flotilla.js', banner: { js: '#!/usr/bin/env node' } },
  {
    // Our code is one file, so that an upgrade cannot take it away from a running engine. Each `import()` runs only when reached.
    ...node,
    entryPoints: ['src/cli/main.ts'],
    outfile: 'dist/main.js',
    minify: true,
    legalComments: 'none',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__url' },
    banner: {
      js: "(function (require, __filename, __dirname) { 'use strict'; const __url = require('node:url').pathToFileURL(__filename).href;",
    },
    footer: { js: '})' },
    plugins: [loadApart],
  },
  ...Object.entries(APART).map(([group, names]): BuildOptions => ({
    ...node,
    stdin: { contents: names.map((name) => `export * as '${name}' from '${name}';`).join('\n'), resolveDir: '.' },
    outfile: `dist/libraries/${group}.js`,
    minify: true,
    legalComments: 'none',
    define: { 'import.meta.url': '__url' },
    banner: { js: "const __url = require('node:url').pathToFileURL(__filename).href;" },
  })),
  { ...node, entryPoints: ['src/sdk/index.ts'], outfile: 'dist/sdk/index.js', format: 'esm', banner: { js: COMMONJS } },
];
/** The other programs, such as the dashboard: each file in `scripts/bundles` exports its esbuild options. */
const others = await Promise.all(
  globSync('bundles/*.ts', { cwd: 'scripts' }).map(
    async (file) => ((await import(`./${file}`)) as { default: BuildOptions[] }).default,
  ),
);
const results = await Promise.all([...own, ...others.flat()].map((options) => build({ ...options, metafile: true })));
// esbuild leaves regular expressions as typed, and one character past ASCII doubles the memory that the source takes.
const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
writeFileSync('dist/main.js', readFileSync('dist/main.js', 'utf8').replace(/[\u0080-\uffff]/g, escaped));
// CommonJS starts faster. The SDK is a module.
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
writeFileSync('dist/sdk/package.json', '{ "type": "module" }\n');
chmodSync('dist/flotilla.js', 0o755);
writeFileSync('dist/LICENSES.txt', licences(results.map((result) => result.metafile)));
if (!process.argv.includes('--no-types'))
  execFileSync(process.execPath, ['node_modules/@typescript/native/bin/tsc', '-p', 'tsconfig.sdk.json'], {
    stdio: 'inherit',
  });
