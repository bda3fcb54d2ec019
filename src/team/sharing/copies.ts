import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { posix } from 'node:path';
import * as z from 'zod';
import { stampOf, type Catalog } from '../../learnings/catalog.ts';
import { cleaned } from '../../learnings/compose.ts';
import { isArchived, sidecarsOf } from '../../learnings/files.ts';
import { keysOf, parsed, parseLearning } from '../../learnings/parse.ts';
import { explain, Fault } from '../../platform/errors.ts';
import { MEGABYTE, readText, writeText } from '../../platform/files.ts';
import { editNote } from '../../vault/edit.ts';
import { flag, lenient } from '../../vault/fields.ts';
import { slug } from '../../vault/names.ts';

/** A note as it travels. */
const bodySchema = z.object({ name: z.string(), text: z.string(), sidecar: z.string().optional() });
export type Body = z.output<typeof bodySchema>;

/** A note in this machine's store. */
export interface Copy {
  path: string;
  project: string;
  status: string;
  archived: boolean;
  stamp: string;
}

/** Members' files have different paths, so a note is known by its project and id. */
export const keyOf = ({ project, id }: { project?: string; id: string }): string => JSON.stringify([project, id]);

const hashOf = ({ text, sidecar }: Body): string =>
  createHash('sha256')
    .update(JSON.stringify([text, sidecar]))
    .digest('base64url')
    .slice(0, 22);

/** A note's `stamp` as its files are now. */
export function stampAt(store: Catalog, path: string): string {
  const [own, ...sidecars] = [path, ...sidecarsOf(path)].map((each) => stampOf(store.fileOf(each)));
  return `${path}|${own}|${sidecars.find(Boolean) ?? ''}`;
}

/** Notes with a project, by key. Where several have one key, the one in use counts, and then the latest. */
export function copiesIn(store: Catalog): Map<string, Copy> {
  const rows = store.db.all<Omit<Copy, 'archived'> & { id: string }>(
    `SELECT path, id, summary ->> 'project' AS project, summary ->> 'status' AS status,
       path || '|' || stamp || '|' || sidecar_stamp AS stamp FROM notes WHERE project IS NOT NULL
     ORDER BY status = 'active', status != 'archived', coalesce(summary ->> 'updated', summary ->> 'created'), path`,
  );
  return new Map(rows.map((row) => [keyOf(row), { ...row, archived: isArchived(row.path) }]));
}

export function readBody(store: Catalog, path: string): Body {
  const read = (each: string) => readText(store.fileOf(each), MEGABYTE);
  const sidecar = sidecarsOf(path)
    .map(read)
    .find((text) => text !== undefined);
  return { name: posix.basename(path).replace(/\.md$/i, ''), text: read(path) ?? '', sidecar };
}

/** It says its own id and project, which its place may have given it. Line endings are each machine's own. */
export function standalone(path: string, { name, text, sidecar }: Body): Body {
  const { id, project, frontmatter } = parseLearning(path, '', text);
  const keys = keysOf(frontmatter);
  const missing = {
    ...(keys.text('id') ? {} : { id }),
    ...(parsed(text).project ? {} : { project }),
  };
  const plain = (written: string) => written.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
  const whole = Object.keys(missing).length > 0 ? editNote(text, missing) : text;
  return { name, text: plain(whole), sidecar: sidecar && plain(sidecar) };
}

/** What a file would publish, and whether that leaves something out. `kept` is for a note with `shared: false`. */
export async function outgoing(store: Catalog, path: string) {
  const whole = standalone(path, readBody(store, path));
  const body = { ...(await cleaned(whole, store.env)), name: whole.name };
  const written = keysOf(parsed(whole.text).frontmatter).text('shared');
  const hash = hashOf(body);
  // Whatever is not a clear yes keeps it here.
  return { body, hash, masked: hash !== hashOf(whole), kept: written !== undefined && !lenient(flag).read(written) };
}

/** It is refused here, where it can be mended, if masking has left it unfit for the others. */
export function packed(key: string, body: Body): string {
  const json = JSON.stringify(body);
  try {
    incoming(key, json);
    return json;
  } catch (error) {
    throw new Fault('invalid', `With secrets and private spans taken out, others could not read it. ${explain(error)}`);
  }
}

/** Throws unless it is the note that its key says. So no member can send a note that applies to every project. */
export function incoming(key: string, json: string): Body & { project: string } {
  const body = bodySchema.parse(JSON.parse(json));
  if ([body.text, body.sidecar ?? ''].some((text) => Buffer.byteLength(text) > MEGABYTE))
    throw new Fault('invalid', 'It is over 1 MB.');
  const { project, id } = parsed(body.text);
  if (project && keyOf({ project, id }) === key) return { ...body, project };
  throw new Fault('invalid', 'It does not name its own id and project.');
}

export const mirrorPath = (folder: string, { project, name }: Body & { project: string }, archived: boolean): string =>
  `${archived ? 'archived' : 'documents'}/${folder}/${slug(project, 40)}/${slug(name)}.md`;

export function writeBody(store: Catalog, path: string, { text, sidecar }: Body): void {
  const [usual = '', ...others] = sidecarsOf(path).map((each) => store.fileOf(each));
  if (sidecar !== undefined) writeText(usual, sidecar);
  for (const file of sidecar === undefined ? [usual, ...others] : others) rmSync(file, { force: true });
  writeText(store.fileOf(path), text);
}
