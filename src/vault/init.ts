import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, renameSync, rmSync, statSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';
import { Fault } from '../platform/errors.ts';
import { writeText } from '../platform/files.ts';
import { machineSettings, saveMachineSettings } from '../platform/machine.ts';
import { packageFile } from '../platform/package.ts';
import type { Env } from '../platform/state.ts';
import { locate } from '../sdk/process/locate.ts';
import { agentFleetData } from './agent-fleet.ts';
import { applyPlan, planChange, planSettings } from './changes.ts';
import { FLEET_FOLDER } from './find.ts';
import { Vault } from './vault.ts';

const SETTINGS_NOTE = 'Settings for the whole fleet. `flotilla config` lists every key.';

/** Creates a starter fleet, or adopts the one that is there by adding `settings.md`. No existing file is changed. */
export function initVault(folder: string, env: Env): { vault: Vault; adopted: boolean; carriedOver: boolean } {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new Fault('usage', `${folder} is a file. Name the folder that holds your notes.`);
  if (resolve(folder).split(sep).includes(FLEET_FOLDER))
    throw new Fault('usage', `${folder} is part of a fleet. Name the folder that holds ${FLEET_FOLDER}.`);
  mkdirSync(folder, { recursive: true });
  const vault = new Vault(realpathSync.native(folder));
  const adopted = vault.fleet.sources.size > 0;
  if (!adopted) copyStarter(vault);
  const { settings, machine } = agentFleetData(vault.root);
  const carriedOver = Boolean(settings.text) && !existsSync(vault.path('settings.md'));
  if (!existsSync(vault.path('settings.md')))
    applyPlan(vault, planSettings(vault, { daily_budget_usd: vault.fleet.settings.daily_budget_usd }, SETTINGS_NOTE));
  // The plugin's settings may have been synced from a machine with other paths.
  const paths = Object.entries(machine).filter(
    ([key, path]) => path && existsSync(path) && !(key in machineSettings(env)),
  );
  if (carriedOver && paths.length > 0) saveMachineSettings(env, Object.fromEntries(paths));
  vault.refresh();
  if (!adopted && !isInstalled('claude', env) && isInstalled('codex', env)) moveToCodex(vault);
  return { vault, adopted, carriedOver };
}

/** Written aside first: if the disk fills, no agent is left without its rules for the next `init` to adopt. */
function copyStarter(vault: Vault): void {
  const [starter, aside] = [packageFile('templates/starter'), vault.path('.starter')];
  try {
    for (const entry of readdirSync(starter, { recursive: true, withFileTypes: true })) {
      const file = join(entry.parentPath, entry.name);
      if (entry.isFile()) writeText(join(aside, relative(starter, file)), readFileSync(file, 'utf8'));
    }
    for (const kind of readdirSync(aside)) {
      mkdirSync(vault.path(kind), { recursive: true });
      for (const item of readdirSync(join(aside, kind)))
        if (!existsSync(vault.path(kind, item))) renameSync(join(aside, kind, item), vault.path(kind, item));
    }
  } finally {
    rmSync(aside, { recursive: true, force: true });
  }
}

/** Looks for the program without starting it. */
export function isInstalled(backend: 'claude' | 'codex', env: Env): boolean {
  try {
    return Boolean(locate(machineSettings(env)[`${backend}_path`] ?? backend, env, ''));
  } catch {
    return false;
  }
}

function moveToCodex(vault: Vault): void {
  for (const { name } of vault.fleet.all('agent'))
    applyPlan(vault, planChange(vault, { kind: 'agent', name, fields: { adapter: 'codex' } }));
}
