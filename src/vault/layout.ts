import { isConflictCopy } from './names.ts';

export const KINDS = ['agent', 'skill', 'task', 'channel', 'mcp'] as const;
export type Kind = (typeof KINDS)[number];

export const FOLDERS: Record<Kind, string> = {
  agent: 'agents',
  skill: 'skills',
  task: 'tasks',
  channel: 'channels',
  mcp: 'mcp',
};

/** The files that can make up an item in a folder of its own, the main one first. Names match in any letter case. */
export const MEMBERS = {
  agent: ['agent.md', 'config.md', 'permissions.json', 'HEARTBEAT.md', 'SKILLS.md', 'CONTEXT.md'],
  skill: ['skill.md', 'tools.md', 'references.md', 'examples.md'],
} as const;

/** What a file is to the fleet. Files of one item share a `unit`. */
export type Role = { kind: Kind; unit: string; member: string } | { kind: 'settings' | 'host' | 'conflict' | 'folder' };

/** `path` is relative to the fleet folder. Nothing, for a file that defines nothing. A folder that cannot be listed ends in `/`. */
export function roleOf(path: string): Role | undefined {
  // The usual case among many files.
  if (/^tasks\/(?!readme\.)[a-z\d-]+\.md$/.test(path)) return { kind: 'task', unit: path, member: 'main' };
  const [top = '', name = '', member, ...deeper] = path.split('/');
  if (path.endsWith('/')) return { kind: 'folder' };
  if (!/\.(md|json)$/i.test(path) || /(^|\/)\./.test(path)) return undefined;
  if (!name && /^(settings|host)\.md$/i.test(top)) return { kind: /^s/i.test(top) ? 'settings' : 'host' };
  const kind = KINDS.find((candidate) => FOLDERS[candidate] === top);
  if (isConflictCopy(path))
    return !name || (kind && (kind === 'task' || deeper.length === 0)) ? { kind: 'conflict' } : undefined;
  if (!kind || /(^|\/)readme\.md$/i.test(path)) return undefined;
  if (kind === 'task' || member === undefined) {
    const sidecar = kind === 'agent' && /^(.*)\.permissions\.json$/i.exec(path)?.[1];
    if (sidecar) return { kind, unit: `${sidecar}.md`, member: 'permissions.json' };
    return /\.md$/i.test(path) ? { kind, unit: path.replace(/\.md$/i, '.md'), member: 'main' } : undefined;
  }
  if ((kind !== 'agent' && kind !== 'skill') || deeper.length > 0) return undefined;
  const known = MEMBERS[kind].find((candidate) => candidate.toLowerCase() === member.toLowerCase());
  if (known) return { kind, unit: `${top}/${name}`, member: known === MEMBERS[kind][0] ? 'main' : known };
  // A misnamed file of rules must not pass unnoticed.
  return kind === 'agent' && /^(permis|config\.(md\.|json))/i.test(member) && /\.json$|^permissions?\.md$/i.test(member)
    ? { kind, unit: `${top}/${name}`, member: 'misnamed' }
    : undefined;
}

/** Whether a folder, relative to the fleet folder, can hold a file that has a role. */
export function holdsSources(path: string): boolean {
  const [top, ...below] = path.split('/');
  if (/(^|\/)\./.test(path)) return false;
  const depth =
    top === 'tasks' ? 16 : top === 'agents' || top === 'skills' ? 1 : top === 'channels' || top === 'mcp' ? 0 : -1;
  return path === '' || below.length <= depth;
}
