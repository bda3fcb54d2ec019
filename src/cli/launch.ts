import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { stateHome } from '../platform/state.ts';

// The `flotilla` program. Compiling the bundle takes longer than most commands do, and Node 20 has no compile cache,
// so this keeps one for each command. The state folder is safe for it: agents cannot write there.

const bundle = join(__dirname, 'main.js');
const { size, mtimeMs } = statSync(bundle);
const stamp = Buffer.from(`${bundle} ${size} ${mtimeMs} ${process.version}\n`);
const folder = join(stateHome(process.env), 'compiled');
const OWN_CACHE =
  /^(list|run|ask|status|recall|chat|check|serve|logs|usage|approvals|wiki|memory|mcp|channels|config|doctor|complete|completion)$/;
const args = process.argv.slice(2);
const command = args.includes('--help') ? 'help' : (args.find((word) => OWN_CACHE.test(word)) ?? 'other');
// A cache holds what its first use compiled, so uses that need far more code have their own.
const use =
  command === 'list'
    ? args.find((word) => /^(agents|tasks|runs)$/.test(word))
    : command === 'complete' && /\s\S+\s/.test(process.env.COMP_LINE ?? '') && 'names';
const cache = join(folder, use ? `${command}-${use}` : command);

// The engine idles for weeks, so it should be small rather than quick to allocate. Flags must be set before compiling.
if (command === 'serve') {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  for (const flag of ['--semi-space-growth-factor=1', '--optimize-for-size']) setFlagsFromString(flag);
}

function cached(): Buffer | undefined {
  try {
    const bytes = readFileSync(cache);
    return bytes.subarray(0, stamp.length).equals(stamp) ? bytes.subarray(stamp.length) : undefined;
  } catch {
    return undefined;
  }
}

const cachedData = cached();
const script = new Script(readFileSync(bundle, 'latin1'), { filename: bundle, cachedData });

if (!cachedData || script.cachedDataRejected) {
  // At the end, when the functions that this command uses have been compiled too.
  process.once('exit', (code) => {
    // Wrong usage has run next to nothing.
    if (code === 2) return;
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      writeFileSync(`${cache}.${process.pid}`, Buffer.concat([stamp, script.createCachedData()]), { flush: true });
      renameSync(`${cache}.${process.pid}`, cache);
    } catch {
      // It only saves time.
    }
  });
}

(script.runInThisContext() as (load: NodeJS.Require, file: string, folder: string) => void)(require, bundle, __dirname);
