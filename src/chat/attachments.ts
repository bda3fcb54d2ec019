import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, posix, relative } from 'node:path';
import { explain, Fault } from '../platform/errors.ts';
import { MEGABYTE, readText } from '../platform/files.ts';
import type { Image } from '../sdk/index.ts';
import { isInside, realPath, slashed } from '../sdk/permissions/paths.ts';
import { slug } from '../vault/names.ts';
import type { Vault } from '../vault/vault.ts';
import type { Outgoing } from './types.ts';

const MAX_NOTES = 20;
/** For all of a message's notes together. */
const MAX_NOTE_BYTES = MEGABYTE / 2;
export const MAX_IMAGES = 10;
const MAX_IMAGE_BYTES = 5 * MEGABYTE;
/** Of a saved file's name. At four bytes a character, this leaves room for what is added. */
export const MAX_STEM_CHARS = 50;

const SIGNATURES: [Image['mediaType'], RegExp][] = [
  ['image/png', /^89504e470d0a1a0a/],
  ['image/jpeg', /^ffd8ff/],
  ['image/gif', /^474946383[79]61/],
  ['image/webp', /^52494646.{8}57454250/],
];

export const imagesFolder = (vault: Vault): string => `${vault.folder}/chat-images`;

/** Where a path really leads, from the vault. Hidden files are refused too: they hold settings and tokens. */
export function inVault({ root }: Vault, path: string, use = 'attached'): string {
  const real = path.includes('\0') ? '' : realPath(path, root);
  if (!isInside(real, root)) throw new Fault('refused', `"${path}" is outside the vault, so it cannot be ${use}.`);
  const file = slashed(relative(root, real));
  if (/(^|\/)\./.test(file)) throw new Fault('refused', `"${path}" is a hidden file, so it cannot be ${use}.`);
  return file;
}

/** The ending `.md` may be left out. */
export function readNotes(vault: Vault, paths: string[] = []): { file: string; text: string }[] {
  if (paths.length > MAX_NOTES) throw new Fault('usage', `Attach at most ${MAX_NOTES} notes to a message.`);
  const notes = new Map(paths.map((path) => readNote(vault, path)));
  if ([...notes.values()].reduce((sum, text) => sum + Buffer.byteLength(text), 0) > MAX_NOTE_BYTES)
    throw new Fault('usage', `The notes come to over ${MAX_NOTE_BYTES / MEGABYTE} MB. Attach fewer.`);
  return [...notes].map(([file, text]) => ({ file, text }));
}

function readNote(vault: Vault, path: string): [file: string, text: string] {
  for (const candidate of [path, `${path}.md`]) {
    const file = inVault(vault, candidate);
    try {
      const text = readText(join(vault.root, file), MAX_NOTE_BYTES);
      if (text !== undefined) return [file, text.replace(/^\uFEFF/, '')];
    } catch (error) {
      throw new Fault('invalid', `${file} cannot be attached. ${explain(error)}`);
    }
  }
  throw new Fault('not_found', `The vault has no note "${path}".`);
}

/** The bytes say what it is, whatever it is called. */
export const imageTypeOf = (bytes: Buffer): Image['mediaType'] | undefined =>
  SIGNATURES.find(([, start]) => start.test(bytes.toString('hex', 0, 12)))?.[0];

function imageOf(name: string, bytes: Buffer): Image {
  const mediaType = imageTypeOf(bytes);
  if (!mediaType) throw new Fault('usage', `"${name}" is not a PNG, JPEG, GIF or WebP image.`);
  if (bytes.length > MAX_IMAGE_BYTES)
    throw new Fault('usage', `"${name}" is over ${MAX_IMAGE_BYTES / MEGABYTE} MB. Make it smaller.`);
  return { mediaType, data: bytes.toString('base64') };
}

export type NamedImage = Image & { name: string };

export function checkImages(images: Outgoing['images'] = []): NamedImage[] {
  if (images.length > MAX_IMAGES) throw new Fault('usage', `Attach at most ${MAX_IMAGES} images to a message.`);
  return images.map(({ name, data }) => {
    const shown = name || 'image';
    return { name: shown, ...imageOf(shown, Buffer.from(data.replace(/^data:[^,]*,/, ''), 'base64')) };
  });
}

/** Gives its path in the vault. */
export function saveImage(vault: Vault, { name, mediaType, data }: NamedImage, now: number): string {
  mkdirSync(join(vault.root, imagesFolder(vault)), { recursive: true });
  for (let stamp = now; ; stamp++) {
    const file = `${imagesFolder(vault)}/${stamp}-${slug(posix.parse(name).name, MAX_STEM_CHARS)}.${posix.basename(mediaType)}`;
    try {
      writeFileSync(join(vault.root, file), data, { encoding: 'base64', flag: 'wx' });
      return file;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EEXIST') continue;
      // A full disk leaves a part of it.
      rmSync(join(vault.root, file), { force: true });
      throw error;
    }
  }
}

/** One that was attached to a message. */
export function readImage(vault: Vault, path: string): Image {
  const real = path.includes('\0') ? '' : realPath(path, vault.root);
  const ours = isInside(real, realPath(imagesFolder(vault), vault.root));
  if (!ours || !statSync(real, { throwIfNoEntry: false })?.isFile())
    throw new Fault('not_found', `There is no image "${path}" in ${imagesFolder(vault)}.`);
  return imageOf(path, readFileSync(real));
}
