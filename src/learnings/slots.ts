import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Fault } from '../platform/errors.ts';
import { readText, writeText } from '../platform/files.ts';
import { slug } from '../vault/names.ts';
import type { Catalog } from './catalog.ts';
import { cleaned } from './compose.ts';
import { listSlots, MAX_PINNED_CHARS, MAX_SLOT_CHARS, slotFolder, type Slot } from './pinned.ts';

/** Sets a slot, or adds a line to it. Empty text removes it. */
export async function writeSlot({ root, env }: Catalog, given: Omit<Slot, 'file'>, append = false): Promise<Slot> {
  const name = slug(given.name);
  const file = join(slotFolder(root, given.project), `${name}.md`);
  const added = await cleaned(given.text.trim(), env);
  const text = `${append ? (readText(file)?.trim() ?? '') : ''}\n${added}`.trim();
  const others = listSlots(root, given.project ? [given.project] : []).filter((slot) => slot.file !== file);
  if (text.length > MAX_SLOT_CHARS)
    throw new Fault(
      'invalid',
      `A slot holds ${MAX_SLOT_CHARS} characters, and this would be ${text.length}. Shorten it, or make it a learning.`,
    );
  if (text && others.reduce((sum, slot) => sum + slot.text.length, text.length) > MAX_PINNED_CHARS)
    throw new Fault('invalid', `Slots hold ${MAX_PINNED_CHARS} characters together. Clear or shorten one first.`);
  if (text) writeText(file, `${text}\n`);
  else if (existsSync(file)) rmSync(file);
  else
    throw new Fault(
      'not_found',
      given.project && existsSync(join(slotFolder(root), `${name}.md`))
        ? `"${name}" is pinned for every project. Add --general.`
        : `There is no slot "${name}" here. See: flotilla learnings slots`,
    );
  return { name, project: given.project, file, text };
}
