import { lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, normalize, parse, resolve, sep } from 'node:path';

const MAX_LINKS = 40;
const MAX_PATH_CHARS = process.platform === 'win32' ? 32_767 : 4096;

export const slashed = (path: string): string => path.replaceAll(sep, '/');

/** macOS and Windows ignore letter case, and macOS the form of accents too. */
export const CASELESS = process.platform !== 'linux';
const fold = (path: string) => (CASELESS ? path.normalize().toLowerCase() : path);

export const expandHome = (path: string, home: string): string => path.replace(/^~(?=$|[/\\])/, () => home);

export function isInside(path: string, folder: string): boolean {
  const [inner, outer] = [fold(path), fold(folder)];
  return inner === outer || inner.startsWith(outer.endsWith(sep) ? outer : outer + sep);
}

/** Where the system would really go: links are followed before `..`, also to files that do not exist yet. */
export function realPath(path: string, from: string, links = 0): string {
  const full = isAbsolute(path) ? path : from + sep + path;
  // The system refuses so long a path, unless a program tidies it first.
  if (path.length > MAX_PATH_CHARS) {
    const tidy = normalize(path);
    return tidy.length > MAX_PATH_CHARS ? resolve(full) : realPath(tidy, from, links);
  }
  try {
    return realpathSync.native(full);
  } catch {
    const { root } = parse(full);
    let real = resolve(root);
    for (const part of full.slice(root.length).split(sep === '/' ? '/' : /[/\\]/)) {
      real = join(real, part);
      if (!isLink(real)) continue;
      if (++links > MAX_LINKS) throw new Error(`${path} is a loop of links.`);
      real = realPath(readlinkSync(real), dirname(real), links);
    }
    return real;
  }
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
  } catch {
    return false;
  }
}
