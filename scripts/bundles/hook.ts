import type { BuildOptions, Plugin } from 'esbuild';
import manifest from '../../package.json' with { type: 'json' };

const lean: Plugin = {
  name: 'lean',
  setup(build) {
    // Otherwise an unused `import 'node:crypto'` is kept, and costs more than the whole hook.
    build.onResolve({ filter: /^node:/ }, ({ path }) => ({ path, external: true, sideEffects: false }));
    build.onResolve({ filter: /\/match-rule\.ts$/ }, ({ kind }) =>
      kind === 'dynamic-import' ? { path: './hook-match-rule.cjs', external: true } : undefined,
    );
  },
};

/** CommonJS, which Node starts faster than a module. */
const common = {
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node26',
  format: 'cjs',
  supported: { 'dynamic-import': false },
  external: Object.keys(manifest.dependencies),
  // Only `createRequire` is given it, which takes a path as well and is quicker with one.
  define: { 'import.meta.url': '__filename' },
  plugins: [lean],
} satisfies BuildOptions;

/** A part that few hooks need is a file of its own, since even unused code takes time to parse. */
export default [
  {
    ...common,
    entryPoints: { hook: 'src/hooks/program/main.ts', 'hook-match-rule': 'src/hooks/program/match-rule.ts' },
    banner: { js: "'use strict';" },
  },
  {
    // One function, as `program/recall.ts` calls it.
    ...common,
    entryPoints: { 'hook-inject': 'src/hooks/program/inject.ts' },
    banner: { js: "(function (require, __filename, module) { 'use strict';" },
    footer: { js: '})' },
  },
] satisfies BuildOptions[];
