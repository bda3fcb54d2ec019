import { dirname, join } from 'node:path';
import * as z from 'zod';
import { MEGABYTE, readText } from '../platform/files.ts';
import { isInside, realPath } from '../sdk/permissions/paths.ts';
import { FLEET_FOLDER } from '../vault/find.ts';
import { MEMBERS } from '../vault/layout.ts';
import type { Skill } from '../vault/schemas/skill.ts';
import type { Vault } from '../vault/vault.ts';
import type { Extension, TurnContext } from './context.ts';
import { prompt } from './prompts.ts';
import { defineTool } from './tool.ts';

/** The longest description that the SKILL.md standard allows. */
const MAX_DESCRIPTION_CHARS = 1024;
const MAX_LISTED_FILES = 200;

/** The prompt names each skill; the agent reads one only when it needs it. */
export function skillsExtension(vault: Vault): Extension {
  const skillsOf = ({ agent }: TurnContext) => agent.skills.flatMap((name) => vault.fleet.find('skill', name) ?? []);
  return {
    section(context) {
      const line = ({ name, description, body }: Skill) =>
        `- ${name}: ${(description || body.slice(0, 160)).replace(/\s+/g, ' ').slice(0, MAX_DESCRIPTION_CHARS)}`;
      const skills = skillsOf(context).map(line).join('\n');
      const { skills_note, context: background } = context.agent;
      const parts = [
        skills && prompt('skills', { skills }),
        skills_note && `## Agent Skills\n\n${skills_note}`,
        background && `## Agent Context\n\n${background}`,
      ];
      return parts.filter(Boolean).join('\n\n');
    },
    tools(context) {
      if (context.agent.skills.length === 0) return [];
      const shape = { name: z.string(), file: z.string().optional().describe("One of the skill's other files") };
      return [
        defineTool('read_skill', 'Read the full instructions of one of your skills.', shape, ({ name, file }) => {
          const skill = skillsOf(context).find((candidate) => candidate.name.toLowerCase() === name.toLowerCase());
          if (!skill) throw new Error(`You have no skill "${name}". Yours are: ${context.agent.skills.join(', ')}.`);
          return readSkill(vault, skill, file, context.agent.worker !== undefined);
        }),
      ];
    },
  };
}

const folderOf = (vault: Vault, skill: Skill) => {
  const parent = dirname(join(vault.root, skill.file));
  return parent === vault.path('skills') ? undefined : realPath(parent, '');
};

/** What a skill's folder holds besides its instructions, such as scripts. */
export async function otherFiles(vault: Vault, skill: Skill): Promise<string[]> {
  const folder = folderOf(vault, skill);
  if (!folder) return [];
  const { globSync } = await import('tinyglobby');
  const members: readonly string[] = MEMBERS.skill;
  return globSync('**', { cwd: folder, deep: 4, ignore: ['**/node_modules'] })
    .filter((name) => !members.includes(name.toLowerCase()))
    .sort()
    .slice(0, MAX_LISTED_FILES);
}

export function readOtherFile(vault: Vault, skill: Skill, file: string): string {
  const folder = folderOf(vault, skill);
  const path = folder && realPath(file, folder);
  const text = path && isInside(path, folder) ? readText(path, MEGABYTE) : undefined;
  if (text === undefined) throw new Error(`The skill has no file "${file}".`);
  return text;
}

async function readSkill(vault: Vault, skill: Skill, file: string | undefined, remote: boolean): Promise<string> {
  if (file) return readOtherFile(vault, skill, file);
  const others = await otherFiles(vault, skill);
  const place = remote
    ? `${dirname(skill.file).replace(vault.folder, FLEET_FOLDER)}, in the worker's folder`
    : folderOf(vault, skill);
  const listing = others.length > 0 && `This skill's other files are in ${place}:\n${others.join('\n')}`;
  return [skill.body, ...skill.companions, listing].filter(Boolean).join('\n\n');
}
