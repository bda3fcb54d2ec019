import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stateHome } from './state.ts';

function cached(file: string, stamp: Buffer): Buffer | undefined {
  try {
    const bytes = readFileSync(file);
    return bytes.subarray(0, stamp.length).equals(stamp) ? bytes.subarray(stamp.length) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The value of a bundle that is one expression. Compiling it takes longer than most of its uses, so this keeps a
 * cache for each `use`. With Node's own compile cache, `list` takes half as long again.
 * The state folder is safe for it: agents cannot write there.
 * A cache holds what its first use compiled, so `typical` says at exit whether this one ran enough to be kept.
 */
export function compiled(
  bundle: string,
  use: string,
  typical: (exitCode: number) => boolean,
  encoding: 'latin1' | 'utf8' = 'utf8',
): unknown {
  const { size, mtimeMs } = statSync(bundle);
  const stamp = Buffer.from(`${bundle} ${size} ${mtimeMs} ${process.version}\n`);
  const cache = join(stateHome(process.env), 'compiled', use);
  const cachedData = cached(cache, stamp);
  const { Script } = process.getBuiltinModule('node:vm');
  const script = new Script(readFileSync(bundle, encoding), { filename: bundle, cachedData });
  if (!cachedData || script.cachedDataRejected)
    process.once('exit', (code) => {
      if (!typical(code)) return;
      try {
        mkdirSync(dirname(cache), { recursive: true, mode: 0o700 });
        writeFileSync(`${cache}.${process.pid}`, Buffer.concat([stamp, script.createCachedData()]), { flush: true });
        renameSync(`${cache}.${process.pid}`, cache);
      } catch {
        // It only saves time.
      }
    });
  return script.runInThisContext();
}
