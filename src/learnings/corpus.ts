import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { Fault } from '../platform/errors.ts';
import { listFolder, readText, writeText } from '../platform/files.ts';
import { formatNote } from '../vault/edit.ts';
import { parseNote } from '../vault/frontmatter.ts';
import { slug } from '../vault/names.ts';
import { filterShape, type Filter } from './filter.ts';
import { keysOf, problemOf } from './parse.ts';

const fileOf = (root: string, name: string) => join(root, 'corpora', `${slug(name)}.md`);

/** A filter from outside, checked. */
export function checkedFilter(given: unknown, where = ''): Filter {
  const result = z.object(filterShape).safeParse(given);
  if (result.success) return result.data;
  const problems = result.error.issues.map((issue) => {
    const rule = issue.code === 'invalid_value' ? `must be one of ${issue.values.join(', ')}` : issue.message;
    return `${where || '--'}${String(issue.path[0])}: ${rule}.`;
  });
  throw new Fault(where ? 'invalid' : 'usage', problems.join('\n'));
}

/** A saved filter. It is kept with the notes, and chooses afresh each time. */
export function readCorpus(root: string, name: string): Filter {
  const file = fileOf(root, name);
  const text = readText(file);
  if (text === undefined)
    throw new Fault('not_found', `There is no corpus "${name}". See: flotilla learnings corpus list`);
  let keys;
  try {
    keys = keysOf(parseNote(text).data);
  } catch (error) {
    throw new Fault('invalid', `${file}: ${problemOf(error)}`);
  }
  const values = Object.fromEntries(Object.keys(filterShape).map((key) => [key, keys.text(key)]));
  return checkedFilter({ ...values, tags: keys.raw('tags') ? keys.list('tags') : undefined }, `${file}: `);
}

export function saveCorpus(root: string, name: string, filter: Filter): void {
  if (Object.values(filter).every((value) => value === undefined))
    throw new Fault('usage', 'Give a query or a filter, such as --tag testing.');
  writeText(fileOf(root, name), formatNote(filter, ''));
}

export const corpusNames = (root: string): string[] =>
  listFolder(join(root, 'corpora')).flatMap(({ name }) => (name.endsWith('.md') ? name.slice(0, -3) : []));

export function deleteCorpus(root: string, name: string): void {
  if (!existsSync(fileOf(root, name))) throw new Fault('not_found', `There is no corpus "${name}".`);
  rmSync(fileOf(root, name));
}
