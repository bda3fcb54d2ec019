import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { launchFile, type Launch } from '../api/launch.ts';
import { explain, Fault } from '../platform/errors.ts';
import { readText, writeText } from '../platform/files.ts';
import { packageFile, VERSION } from '../platform/package.ts';
import { makePrivateFolder, type Env } from '../platform/state.ts';
import { configFolders } from '../vault/agent-fleet.ts';
import type { Shell } from './command.ts';
import { canPrompt } from './connect.ts';
import { note, say } from './output.ts';
import { readLine } from './read-secret.ts';
import { keptIn } from './service-definition.ts';

const PLUGIN_FILES = ['main.js', 'styles.css', 'manifest.json'];

/** Where Obsidian keeps its list of vaults. On Linux it depends on how it was installed. */
export function obsidianLists(platform: NodeJS.Platform, env: Env, home: string): string[] {
  const folders =
    platform === 'darwin'
      ? [join(home, 'Library/Application Support')]
      : platform === 'win32'
        ? [env.APPDATA || join(home, 'AppData/Roaming')]
        : [
            env.XDG_CONFIG_HOME || join(home, '.config'),
            join(home, '.var/app/md.obsidian.Obsidian/config'),
            join(home, 'snap/obsidian/current/.config'),
          ];
  return folders.map((folder) => join(folder, 'obsidian', 'obsidian.json'));
}

/** Those that still exist, the latest opened first. */
function knownVaults(): string[] {
  const listed = obsidianLists(process.platform, process.env, homedir()).flatMap((file) => {
    try {
      const { vaults = {} } = JSON.parse(readText(file)?.trim() || '{}') as {
        vaults?: Record<string, { path: string; ts?: number }>;
      };
      return Object.values(vaults).filter(({ path }) => existsSync(path));
    } catch (error) {
      note(`${file} cannot be read: ${explain(error)}`, 'yellow');
      return [];
    }
  });
  return [...new Set(listed.sort((a, b) => (b.ts ?? 0) - (a.ts ?? 0)).map(({ path }) => path))];
}

async function askWhich(): Promise<string[]> {
  const vaults = knownVaults();
  if (vaults.length === 0) throw new Fault('usage', 'Obsidian lists no vault on this machine. Name one with --vault.');
  const list = vaults.map((vault, at) => `  ${at + 1}. ${vault}`).join('\n');
  if (!canPrompt()) throw new Fault('usage', `Name a vault with --vault. Obsidian has these:\n${list}`);
  note(`Obsidian has these vaults:\n${list}`, 'reset');
  const typed = await readLine('Install in which? Give one or more numbers, or nothing for none: ');
  return [...new Set(typed.match(/[^\s,]+/g))].map((word) => {
    const vault = vaults[Number(word) - 1];
    if (!vault)
      throw new Fault('usage', `"${word}" is not a number from 1 to ${vaults.length}. Nothing was installed.`);
    return vault;
  });
}

function pluginFolder(vault: string): string {
  if (!statSync(vault, { throwIfNoEntry: false })?.isDirectory()) throw new Fault('usage', `${vault} is not a folder.`);
  const root = realpathSync.native(vault);
  const config = configFolders(root).find((folder) => existsSync(join(root, folder))) ?? '.obsidian';
  return join(root, config, 'plugins', 'flotilla');
}

export async function install(shell: Shell): Promise<void> {
  const named = shell.vaultOption ?? (process.env.FLOTILLA_VAULT || undefined);
  const folders = (named === undefined ? await askWhich() : [resolve(named)]).map(pluginFolder);
  if (folders.length === 0) return shell.print({ installed: [] }, () => say('Nothing was installed.'));
  for (const folder of folders)
    for (const name of PLUGIN_FILES)
      writeText(join(folder, name), readFileSync(packageFile('dist/obsidian', name), 'utf8'));
  const launch: Launch = {
    node: process.execPath,
    script: packageFile('dist/flotilla.js'),
    env: Object.fromEntries(keptIn(process.env)),
  };
  makePrivateFolder(dirname(launchFile()));
  writeText(launchFile(), `${JSON.stringify(launch, null, 2)}\n`, 0o600);
  shell.print({ installed: folders, version: VERSION, launch_file: launchFile() }, () => {
    for (const folder of folders) say(`Installed Flotilla ${VERSION} in ${folder}.`);
    say('In Obsidian, open Settings, then Community plugins, reload the list and turn on Flotilla.');
  });
}

/**
 * Serves until stdin ends, unless its last line was `stay`. The pipe ends however Obsidian does, and on Windows a
 * signal would give the engine no time to end its runs.
 */
export async function serveForPlugin(shell: Shell, init = false): Promise<void> {
  let stay = false;
  if (init) (await import('../vault/init.ts')).initVault(shell.vaultOption ?? '.', process.env);
  const { serveUntilStopped } = await import('./serve.ts');
  const serving = serveUntilStopped(shell, { open: false });
  createInterface({ input: process.stdin })
    .on('line', (line) => (stay = line === 'stay'))
    .on('close', () => stay || process.emit('SIGTERM'));
  await serving.finally(() => process.stdin.destroy());
}
