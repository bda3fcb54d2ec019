import { hash } from 'node:crypto';
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { Fault } from '../platform/errors.ts';
import { MAX_FILE_BYTES, MEGABYTE, writeText } from '../platform/files.ts';
import { editNote, formatNote, plainKey, type Changes } from './edit.ts';
import type { Fleet } from './fleet.ts';
import type { Unit } from './items.ts';
import { FOLDERS, MEMBERS, type Kind } from './layout.ts';
import { lookUp, slug } from './names.ts';
import { didYouMean, formatProblem, isError } from './problem.ts';
import { agentSchema, heartbeatSchema, identitySchema, type Rules } from './schemas/agent.ts';
import { channelSchema } from './schemas/channel.ts';
import { mcpServerSchema } from './schemas/mcp-server.ts';
import { settingsSchema } from './schemas/settings.ts';
import { skillSchema } from './schemas/skill.ts';
import { taskSchema } from './schemas/task.ts';
import type { Source } from './source.ts';
import type { Vault } from './vault.ts';

export interface ItemChange {
  kind: Kind;
  name: string;
  /** True to make a new item; otherwise it must exist. */
  create?: boolean;
  /** The `version` that the change was based on. If the files have changed since, the change is refused. */
  version?: string;
  fields?: Changes;
  body?: string;
  /** For agents: the lists of `permissions.json` to replace. */
  permissions?: Partial<Rules>;
  /** For agents in a folder. */
  heartbeat?: { fields?: Changes; body?: string };
}

/** A change that has been checked and not yet written. */
export interface Plan {
  before: Fleet;
  after: Fleet;
  texts: Map<string, string>;
}

export const SCHEMAS = {
  agent: agentSchema,
  skill: skillSchema,
  task: taskSchema,
  channel: channelSchema,
  mcp: mcpServerSchema,
};

export function versionOf(unit: Unit): string {
  const files = Object.values(unit).map((source) => `${source?.file}\0${source?.text}`);
  return hash('sha1', files.sort().join('\0')).slice(0, 12);
}

function checkKeys(changes: Changes, known: object): void {
  const unknown = Object.keys(changes).find((key) => !Object.hasOwn(known, key));
  if (unknown !== undefined)
    throw new Fault('invalid', `There is no key "${unknown}".${didYouMean(unknown, Object.keys(known))}`);
}

function edited(source: Source | undefined, changes: Changes, body?: string): string {
  if (source?.problem) throw new Fault('invalid', `Correct this by hand first: ${formatProblem(source.problem)}`);
  return source ? editNote(source.text, changes, body) : formatNote(changes, body ?? '');
}

function freeFile(vault: Vault, kind: Kind, name: string): string {
  for (let copy = 1; ; copy++) {
    const stem = `${vault.folder}/${FOLDERS[kind]}/${slug(name).replace(/^readme$/, 'read-me')}${copy > 1 ? `-${copy}` : ''}`;
    if (existsSync(join(vault.root, stem)) || existsSync(join(vault.root, `${stem}.md`))) continue;
    return kind === 'agent' || kind === 'skill' ? `${stem}/${MEMBERS[kind][0]}` : `${stem}.md`;
  }
}

/** Works out the files for a change, and throws a `Fault` if the item would have an error. */
export function planChange(vault: Vault, change: ItemChange): Plan {
  vault.refresh();
  const { kind, name, create, body } = change;
  const before = vault.fleet;
  const nameKey = kind === 'task' ? 'task_id' : 'name';
  if (create && lookUp<unknown>(before.entries[kind], name))
    throw new Fault('conflict', `The name "${name}" is taken. Choose another.`);
  const unit = create ? undefined : before.entry(kind, name).unit;
  if (unit && change.version !== undefined && change.version !== versionOf(unit)) {
    throw new Fault(
      'conflict',
      `${unit.main.file} has changed since you opened it. Reload it and make the change again.`,
    );
  }
  const { [nameKey]: renamed = name, ...given } = change.fields ?? {};
  if (renamed !== name) throw new Fault('invalid', `${nameKey} cannot be changed here, since other files refer to it.`);
  checkKeys(given, SCHEMAS[kind].shape);

  const fields = create ? { [nameKey]: name, ...given } : given;
  const file = unit?.main.file ?? freeFile(vault, kind, name);
  const texts =
    kind === 'agent' ? agentTexts(file, unit, fields, change) : new Map([[file, edited(unit?.main, fields, body)]]);
  for (const [path, text] of texts) if (before.sources.get(path)?.text === text) texts.delete(path);
  const [large] = [...texts].find(([, text]) => Buffer.byteLength(text) > MAX_FILE_BYTES) ?? [];
  if (large) throw new Fault('invalid', `${large} would be over ${MAX_FILE_BYTES / MEGABYTE} MB. Make it smaller.`);
  const after = vault.preview(texts);
  const { problems, asides = [] } = after.entry(kind, name.trim());
  const errors = [...problems, ...(change.heartbeat ? asides : [])].filter(isError);
  if (errors.length > 0) throw new Fault('invalid', errors.map((problem) => problem.message).join('\n'));
  return { before, after, texts };
}

function agentTexts(
  file: string,
  unit: Unit | undefined,
  fields: Changes,
  { body, permissions, heartbeat }: ItemChange,
) {
  const inFolder = /\/agent\.md$/i.test(file);
  const beside = (member: string) =>
    unit?.[member]?.file ?? (inFolder ? `${posix.dirname(file)}/${member}` : file.replace(/\.md$/i, `.${member}`));
  const holds = (source: Source | undefined, key: string) =>
    Object.keys(source?.data ?? {}).some((written) => plainKey(written) === plainKey(key));
  const config = unit?.['config.md'];
  // A key changes wherever it is written, so that no stale copy comes back to life.
  const keysFor = (source: Source | undefined, other: Source | undefined, belongs: (key: string) => boolean) =>
    Object.fromEntries(
      Object.entries(fields).filter(([key]) => holds(source, key) || (belongs(key) && !holds(other, key))),
    );
  const isMainKey = (key: string) => !inFolder || key in identitySchema.shape;
  const texts = new Map<string, string>();

  // The main file comes last: a new agent exists only once its limits do.
  if (permissions) {
    const source = unit?.['permissions.json'];
    if (source?.problem) throw new Fault('invalid', `Correct this by hand first: ${formatProblem(source.problem)}`);
    const given = Object.entries(permissions).filter(([, rules]) => rules);
    texts.set(
      beside('permissions.json'),
      `${JSON.stringify({ allow: [], deny: [], ...source?.data, ...Object.fromEntries(given) }, null, 2)}\n`,
    );
  }
  if (heartbeat) {
    if (!inFolder)
      throw new Fault('invalid', `Only an agent in a folder has a heartbeat. Move ${file} to a folder, as agent.md.`);
    checkKeys(heartbeat.fields ?? {}, heartbeatSchema.shape);
    texts.set(beside('HEARTBEAT.md'), edited(unit?.['HEARTBEAT.md'], heartbeat.fields ?? {}, heartbeat.body));
  }
  const configKeys = keysFor(config, unit?.main, (key) => !isMainKey(key));
  if (Object.keys(configKeys).length > 0) texts.set(beside('config.md'), edited(config, configKeys));
  return texts.set(file, edited(unit?.main, keysFor(unit?.main, config, isMainKey), body));
}

/** A new `settings.md` starts from what Agent Fleet's settings said. */
export function planSettings(vault: Vault, changes: Changes, body = ''): Plan {
  vault.refresh();
  checkKeys(changes, settingsSchema.shape);
  const before = vault.fleet;
  const file = `${vault.folder}/settings.md`;
  const source = before.sources.get(file);
  const { data, problem } = before.inherited;
  if (!source && problem) throw new Fault('invalid', formatProblem(problem));
  const carried = Object.fromEntries(Object.entries(before.settings).filter(([key]) => key in data));
  const texts = new Map([
    [
      file,
      source
        ? edited(source, changes)
        : formatNote({ ...data, ...(before.settingsErrors.length > 0 ? {} : carried), ...changes }, body),
    ],
  ]);
  const after = vault.preview(texts);
  const errors = after.settingsErrors.filter(
    (error) => !before.settingsErrors.some((old) => old.message === error.message),
  );
  if (errors.length > 0) throw new Fault('invalid', errors.map((error) => error.message).join('\n'));
  return { before, after, texts };
}

/** Writes a plan, unless one of its files has changed since it was made. */
export function applyPlan(vault: Vault, { before, texts }: Plan): void {
  vault.refresh(texts.keys());
  const moved = [...texts.keys()].find(
    (file) => vault.fleet.sources.get(file)?.text !== before.sources.get(file)?.text,
  );
  if (moved) throw new Fault('conflict', `${moved} has changed meanwhile. Make the change again.`);
  for (const [file, text] of texts) writeText(join(vault.root, file), text);
  vault.refresh(texts.keys());
}

/** Moves a file or folder to the vault's `.trash`, where Obsidian keeps its own. */
export function trash(root: string, path: string): void {
  const target = join(root, '.trash', new Date().toISOString().replace(/[:.]/g, '-'), path);
  mkdirSync(dirname(target), { recursive: true });
  renameSync(join(root, path), target);
}

export function removeItem(vault: Vault, kind: Kind, name: string): void {
  vault.refresh();
  const { unit } = vault.fleet.entry(kind, name);
  const inFolder =
    (kind === 'agent' || kind === 'skill') && unit.main.file.split('/').length - vault.folder.split('/').length > 2;
  const paths = inFolder
    ? [posix.dirname(unit.main.file)]
    : Object.values(unit).flatMap((source) => source?.file ?? []);
  for (const path of paths) trash(vault.root, path);
  vault.refresh();
}
