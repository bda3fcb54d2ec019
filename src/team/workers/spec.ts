import { statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { Fault } from '../../platform/errors.ts';
import { MEGABYTE } from '../../platform/files.ts';
import { modeOf } from '../../runs/permissions.ts';
import { otherFiles, readOtherFile } from '../../runs/skills.ts';
import type { SessionOptions } from '../../sdk/index.ts';
import type { Agent } from '../../vault/schemas/agent.ts';
import type { Vault } from '../../vault/vault.ts';
import { PROTOCOL, specSchema, type Spec } from './protocol.ts';

const MAX_SKILL_CHARS = 20 * MEGABYTE;

async function skillFiles(vault: Vault, agent: Agent): Promise<Spec['files']> {
  const files: Spec['files'] = [];
  let size = 0;
  for (const skill of agent.skills.flatMap((name) => vault.fleet.find('skill', name) ?? [])) {
    for (const name of await otherFiles(vault, skill)) {
      const path = posix.join(posix.dirname(skill.file), name);
      try {
        const text = readOtherFile(vault, skill, name);
        files.push({ path, text, executable: (statSync(join(vault.root, path)).mode & 0o100) > 0 });
        size += text.length;
      } catch {
        // As with `read_skill`, what is not text, is too large or lies elsewhere is not given out.
      }
      if (size > MAX_SKILL_CHARS)
        throw new Fault('invalid', `${agent.name}'s skills hold over 20 MB, which is too much to send to a worker.`);
    }
  }
  return files;
}

/** A session, less all that belongs to this machine. */
export async function specOf(vault: Vault, agent: Agent, options: SessionOptions): Promise<Spec> {
  const { allow = [], ask = [], deny = [] } = options.permissions ?? {};
  return {
    protocol: PROTOCOL,
    cwd: agent.cwd,
    files: options.builtinTools === false ? [] : await skillFiles(vault, agent),
    tools: (options.tools ?? []).map(({ name, description, inputSchema, server }) => ({
      name,
      description,
      inputSchema,
      server,
    })),
    permissions: { mode: modeOf(agent), allow, ask, deny, network: agent.network, writablePaths: agent.writable_paths },
    options: Object.fromEntries(
      Object.entries(options).filter(([key]) => key in specSchema.shape.options.shape),
    ) as Spec['options'],
  };
}
