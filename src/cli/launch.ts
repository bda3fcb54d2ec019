import { join } from 'node:path';
import { compiled } from '../platform/compiled.ts';

// The `flotilla` program. It keeps the bundle compiled, for each command.

// npm only warns of an older Node, and a version manager can switch to one later.
if (parseInt(process.versions.node) < 26) {
  console.error(`Flotilla needs Node 26 or later, and ${process.execPath} is ${process.versions.node}.`);
  process.exit(1);
}

const bundle = join(__dirname, 'main.js');
const OWN_CACHE =
  /^(list|run|ask|status|recall|chat|check|serve|logs|usage|approvals|wiki|memory|mcp|channels|config|doctor|complete|completion)$/;
const args = process.argv.slice(2);
const command = args.includes('--help') ? 'help' : (args.find((word) => OWN_CACHE.test(word)) ?? 'other');
// A cache holds what its first use compiled, so uses that need far more code have their own.
const use =
  command === 'list'
    ? args.find((word) => /^(agents|tasks|runs)$/.test(word))
    : command === 'complete' && /\s\S+\s/.test(process.env.COMP_LINE ?? '') && 'names';

// The engine idles for weeks, so it should be small rather than quick to allocate. Flags must be set before compiling.
if (command === 'serve') {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  for (const flag of ['--semi-space-growth-factor=1', '--optimize-for-size']) setFlagsFromString(flag);
}

// Wrong usage, which exits 2, has run next to nothing.
const main = compiled(bundle, use ? `${command}-${use}` : command, (code) => code !== 2, 'latin1');
(main as (load: NodeJS.Require, file: string, folder: string) => void)(require, bundle, __dirname);
