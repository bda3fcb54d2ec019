import { existsSync, lstatSync, readFileSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { listFolder, writeText } from '../../platform/files.ts';
import { packageFile, VERSION } from '../../platform/package.ts';
import { unlessMissing } from '../state.ts';
import type { Harness, HookEvent } from '../events.ts';
import { hookEntries, PLUGIN_FOLDER, SHIM } from '../manifests.ts';
import { configFile, formatConfig, readConfig, withHooks, type Config } from './config-file.ts';
import { hasPlugin } from './plugin.ts';
import { readRecord, recordFile, type InstallRecord } from './record.ts';

const MARKER = /^managed_by: flotilla\s*$/m;

/** A file's new text, or its removal. */
export interface Change {
  file: string;
  action: 'create' | 'update' | 'remove';
  text?: string;
}

export interface Plan {
  changes: Change[];
  /** Skills of the user's own that have the name of one of ours. */
  kept: string[];
}

export interface InstallOptions {
  hooks: boolean;
  backgroundDrain: boolean;
  force: boolean;
}

export const installFolder = (home: string): string => join(home, 'flotilla');
export const hookProgram = (): string => packageFile('dist', 'hook.cjs');

const textOf = (file: string) => unlessMissing(() => readFileSync(file, 'utf8'));

function change(file: string, text: string | undefined): Change[] {
  const before = textOf(file);
  if (before === text) return [];
  return [{ file, text, action: text === undefined ? 'remove' : before === undefined ? 'create' : 'update' }];
}

/** This Node, since a harness may have none on its PATH; and the PATH's, once an upgrade has removed this one. */
export function commandOf(harness: Harness, home: string, event: HookEvent): string {
  const shim = join(installFolder(home), SHIM);
  if (process.platform === 'win32') return `node "${shim.replaceAll(sep, '/')}" ${harness} ${event}`;
  const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
  const args = `${quoted(shim)} ${harness} ${event}`;
  return `${quoted(process.execPath)} ${args} || node ${args}`;
}

/** Copies take a prefix, as a plugin's skills do, so that they hide none of the harness's own commands. */
function shippedSkills(home: string): Map<string, string> {
  const source = packageFile(PLUGIN_FOLDER, 'skills');
  return new Map(
    listFolder(source).map(({ name }) => [
      join(home, 'skills', `flotilla-${name}`, 'SKILL.md'),
      readFileSync(join(source, name, 'SKILL.md'), 'utf8').replace(
        /^name: .*/m,
        `name: flotilla-${name}\nmanaged_by: flotilla`,
      ),
    ]),
  );
}

export const installedSkills = (home: string): string[] =>
  listFolder(join(home, 'skills'))
    .filter(({ name }) => name.startsWith('flotilla-'))
    .map(({ name }) => join(home, 'skills', name, 'SKILL.md'))
    .filter((file) => MARKER.test(textOf(file) ?? ''));

/** All that lives outside the harness's configuration file. */
export function planSupport(
  harness: Harness,
  home: string,
  choices: Omit<InstallRecord, 'program' | 'node' | 'version'>,
  force = false,
): Plan {
  // The plugin brings its own.
  const skills = hasPlugin(harness, home) ? new Map<string, string>() : shippedSkills(home);
  const [ours, folder] = [installedSkills(home), installFolder(home)];
  const kept = force ? [] : [...skills.keys()].filter((file) => existsSync(file) && !ours.includes(file));
  const record = { ...choices, program: hookProgram(), node: process.execPath, version: VERSION };
  return {
    kept,
    changes: [
      ...change(join(folder, SHIM), textOf(packageFile(PLUGIN_FOLDER, SHIM))),
      ...change(recordFile(folder), `${JSON.stringify(record, Object.keys(record).sort(), 2)}\n`),
      ...[...new Set([...skills.keys(), ...ours])].flatMap((file) =>
        kept.includes(file) ? [] : change(file, skills.get(file)),
      ),
    ],
  };
}

function planConfig(file: string, edit: (config: Config) => Config, disposable = false): Change[] {
  const { text, config } = readConfig(file);
  const edited = edit(config);
  if (JSON.stringify(edited) === JSON.stringify(config)) return [];
  const empty = Object.entries(edited).every(([key, value]) => value === undefined || key === 'version');
  return change(file, empty && disposable ? undefined : formatConfig(edited, text));
}

/** The configuration comes last, so that no hook names a shim that is not there yet. */
export function planInstall(harness: Harness, home: string, { hooks, backgroundDrain, force }: InstallOptions): Plan {
  const file = configFile(harness, home);
  const entries = hookEntries(harness, (event) => commandOf(harness, home, event));
  const edit = (config: Config) => withHooks(harness === 'copilot' ? { version: 1, ...config } : config, entries);
  const created_config = Boolean(readRecord(installFolder(home))?.created_config) || (hooks && !existsSync(file));
  const { changes, kept } = planSupport(harness, home, { background_drain: backgroundDrain, created_config }, force);
  return { kept, changes: [...changes, ...(hooks ? planConfig(file, edit) : [])] };
}

export function planUninstall(harness: Harness, home: string, { hooks }: Pick<InstallOptions, 'hooks'>): Plan {
  const folder = installFolder(home);
  const disposable = harness === 'copilot' || readRecord(folder)?.created_config;
  const config = hooks ? planConfig(configFile(harness, home), (old) => withHooks(old, {}), disposable) : [];
  const files = [...installedSkills(home), ...(hooks ? [join(folder, SHIM), recordFile(folder)] : [])];
  return { kept: [], changes: [...config, ...files.flatMap((file) => change(file, undefined))] };
}

/** A removal takes with it the folders that it leaves empty, below the harness's own. */
export function carryOut(home: string, { changes }: Plan): void {
  for (const { file, text } of changes) {
    if (text !== undefined) writeText(file, text);
    else {
      rmSync(file);
      for (let at = dirname(file); at !== home && isEmptyFolder(at); at = dirname(at)) rmdirSync(at);
    }
  }
}

const isEmptyFolder = (path: string) => lstatSync(path).isDirectory() && listFolder(path).length === 0;
