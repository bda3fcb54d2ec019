import { statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { Fault } from '../../platform/errors.ts';
import { MEGABYTE } from '../../platform/files.ts';
import { redactKnown } from '../../platform/redact.ts';
import { modeOf } from '../../runs/permissions.ts';
import { otherFiles, readOtherFile } from '../../runs/skills.ts';
import type { SessionOptions } from '../../sdk/index.ts';
import { FLEET_FOLDER } from '../../vault/find.ts';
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
        const executable = (statSync(join(vault.root, path)).mode & 0o100) > 0;
        files.push({ path: path.replace(vault.folder, FLEET_FOLDER), text, executable });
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
export async function specOf(vault: Vault, agent: Agent, options: SessionOptions, secrets: string[]): Promise<Spec> {
  const { allow = [], ask = [], deny = [] } = options.permissions ?? {};
  // Masked on its way, such a rule would hold nothing back.
  if ([...ask, ...deny].some((rule) => redactKnown(rule, secrets) !== rule))
    throw new Fault(
      'invalid',
      `An ask or deny rule of ${agent.name} holds the value of a secret, so it cannot be sent to a worker. Change the rule or the secret.`,
    );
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
