import { isUtf8 } from 'node:buffer';
import { randomInt } from 'node:crypto';
import {
  accessSync,
  chmodSync,
  chownSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statfsSync,
  statSync,
  writeFileSync,
  type Dirent,
} from 'node:fs';
import { dirname } from 'node:path';
import { explain, Fault, isMissing } from './errors.ts';

export const MEGABYTE = 1024 * 1024;
export const MAX_FILE_BYTES = 10 * MEGABYTE;

/** The file's text with its BOM, or nothing if there is no such file. */
export function readText(path: string, maxBytes = MAX_FILE_BYTES): string | undefined {
  try {
    const stat = statSync(path);
    if (!stat.isFile()) return undefined;
    if (stat.size > maxBytes)
      throw new Fault('invalid', `The file is over ${maxBytes / MEGABYTE} MB. Make it smaller.`);
    const bytes = readFileSync(path);
    if (!isUtf8(bytes)) throw new Fault('invalid', 'The file is not UTF-8 text. Save it as UTF-8.');
    return bytes.toString();
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** Some disks, such as exFAT and network shares, have no owners or rights to set. */
function ifAllowed(change: () => void): void {
  try {
    change();
  } catch (error) {
    if (!/^(EPERM|EINVAL|ENOSYS|ENOTSUP)$/.test((error as NodeJS.ErrnoException).code ?? '')) throw error;
  }
}

/** Atomic: a reader, a crash or a full disk leaves the old file or the new one. A link stays a link. */
export function writeText(path: string, text: string | Uint8Array, mode?: number): void {
  mkdirSync(dirname(path), { recursive: true });
  const old = statSync(path, { throwIfNoEntry: false });
  const target = old ? realpathSync(path) : path;
  const temporary = `${target}.${randomInt(2 ** 32)}`;
  const rights = mode ?? old?.mode;
  try {
    // As bytes, since Node ignores `flush` for a string.
    writeFileSync(temporary, Buffer.from(text), { flag: 'wx', mode: rights, flush: true });
    // Only root can keep another's ownership, but any member can keep the group.
    if (old) ifAllowed(() => chownSync(temporary, process.getuid?.() === 0 ? old.uid : -1, old.gid));
    if (rights !== undefined) ifAllowed(() => chmodSync(temporary, rights));
    renameSync(temporary, target);
  } catch (error) {
    if (existsSync(temporary)) rmSync(temporary);
    throw Object.assign(error as Error, { path });
  }
}

/** Why a file could not be saved in a folder, if that can be told without trying. */
export function whyUnwritable(folder: string): string | undefined {
  try {
    accessSync(folder, constants.W_OK);
    // Some network drives report no size at all.
    const { blocks, bavail, bsize } = statfsSync(folder);
    return blocks > 0 && bavail * bsize < MEGABYTE ? `${folder}: The disk is full. Free some space.` : undefined;
  } catch (error) {
    if (isMissing(error)) return `${folder} is gone.`;
    return (error as NodeJS.ErrnoException).syscall === 'access' ? explain(error) : undefined;
  }
}

/** Nothing, if there is no such folder. */
export function listFolder(path: string): Dirent[] {
  try {
    return readdirSync(path, { withFileTypes: true });
  } catch (error) {
    if (isMissing(error)) return [];
    throw error;
  }
}
