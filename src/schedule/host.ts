import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readText } from '../platform/files.ts';
import { machineName } from '../platform/machine.ts';
import type { Core } from '../runs/core.ts';
import { configFolders } from '../vault/agent-fleet.ts';
import { formatNote } from '../vault/edit.ts';

const NOTE =
  'Only this machine fires schedules and answers channels. To move them, run `flotilla host --claim` on another.';
const POLL_MS = 2000;

/** Obsidian's lists of enabled plugins, relative to the vault. */
const pluginLists = (root: string) => configFolders(root).map((folder) => `${folder}/community-plugins.json`);

function enablesAgentFleet(root: string, list: string): boolean {
  try {
    return (JSON.parse(readText(join(root, list))?.trim() ?? '[]') as unknown[]).includes('agent-fleet');
  } catch {
    // Obsidian may be in the middle of writing it. If the plugin is installed, it may well be in there.
    return existsSync(join(root, dirname(list), 'plugins/agent-fleet'));
  }
}

/** Why this machine must not fire schedules or answer channels for the vault, if it must not. */
export function standbyReason({ vault, env }: Core): string | undefined {
  const { host } = vault.fleet;
  if (host !== undefined && host.toLowerCase() !== machineName(env).toLowerCase())
    return `Schedules and channels run on ${host}. To move them here, run \`flotilla host --claim\`.`;
  const list = pluginLists(vault.root).find((file) => enablesAgentFleet(vault.root, file));
  return (
    list &&
    `Agent Fleet is enabled in this vault (${list}), so schedules and channels are held: both would fire them. Turn it off in Obsidian's community plugins.`
  );
}

/** Announces when Agent Fleet is turned on or off. It polls, since the lists may not exist yet. Gives the function that stops it. */
export function watchAgentFleet({ vault, bus }: Core): () => void {
  const files = pluginLists(vault.root);
  const isEnabled = () => files.some((file) => enablesAgentFleet(vault.root, file));
  let enabled = isEnabled();
  const timer = setInterval(() => {
    if (enabled === isEnabled()) return;
    enabled = !enabled;
    bus.emit({ type: 'vault.changed', files });
  }, POLL_MS);
  return () => clearInterval(timer);
}

export function claimHost({ vault, env }: Core): void {
  vault.record(`${vault.folder}/host.md`, formatNote({ host: machineName(env) }, NOTE));
  vault.refresh([`${vault.folder}/host.md`]);
}
