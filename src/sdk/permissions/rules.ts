import { domainToASCII } from 'node:url';
import picomatch from 'picomatch';
import { AgentError } from '../errors.ts';
import { CASELESS, realPath, slashed } from './paths.ts';
import type { Policy, Rule } from './types.ts';

const FAMILIES: Record<string, string[]> = {
  Bash: ['Bash', 'PowerShell'],
  Read: ['Read', 'Grep', 'Glob', 'LS', 'NotebookRead', 'view_image'],
  Edit: ['Edit', 'Write', 'MultiEdit', 'NotebookEdit', 'apply_patch'],
  Agent: ['Agent', 'Task', 'spawn_agent'],
  WebFetch: ['WebFetch'],
  WebSearch: ['WebSearch'],
};
const FAMILY_OF = new Map(
  Object.entries(FAMILIES).flatMap(([family, tools]) => tools.map((tool) => [tool.toLowerCase(), family] as const)),
);

/** Tools that do the same thing answer to the same rules, whichever backend's name a rule uses. */
export const familyOf = (tool: string): string => FAMILY_OF.get(tool.toLowerCase()) ?? tool;

/** Stands for a word whose value is known only when the command runs. */
export const UNKNOWN = '\0';

/** Reads `Tool` or `Tool(specifier)`. Throws on a rule that could not be enforced as written. */
export function parseRule(written: string): Rule {
  const text = written.trim();
  const refuse = (fix: string) => new AgentError('config', `"${text}" is not a permission rule.`, { fix });
  const [, name, inner] = /^([\w.*-]+)\s*(?:\((.*)\))?$/s.exec(text) ?? [];
  if (!name) throw refuse('Write a tool name, with an optional pattern in brackets: Read, Bash(git push *).');
  const tool = familyOf(name);
  const specifier = inner?.trim();
  if (specifier === undefined || specifier === '*') return { text, tool };
  if (!specifier) throw refuse(`Put a pattern in the brackets, or write just ${name}.`);
  if (tool === 'WebFetch' && !/^domain:\s*[^\s/:]+$/i.test(specifier))
    throw refuse('Write WebFetch(domain:example.com).');
  if (tool === 'WebSearch' || tool.startsWith('mcp__')) throw refuse(`${name} takes no pattern.`);
  return { text, tool, specifier };
}

/** `*` stands for any text, and `\*` for a star. Linear, whatever the pattern. */
export function wildcardMatch(pattern: string, text: string): boolean {
  const [first = '', ...rest] = pattern.split(/(?<!\\)\*/).map((piece) => piece.replaceAll('\\*', '*'));
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of rest) {
    at = text.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

export function matchesTool({ tool, specifier }: Rule, name: string, subject?: string): boolean {
  const [pattern, called] = [tool.toLowerCase(), familyOf(name).toLowerCase()];
  const wholeServer = pattern.startsWith('mcp__') && called.startsWith(`${pattern}__`);
  if (!wholeServer && !wildcardMatch(pattern, called)) return false;
  return specifier === undefined || (subject !== undefined && wildcardMatch(specifier, subject));
}

export const commandPattern = (specifier: string): string => specifier.replace(/:\*$/, ' *').replace(/\s+/g, ' ');

/** `git push *` and `git push:*` also cover a plain `git push`. */
export function matchesCommand(rule: Rule, command: string): boolean {
  if (rule.tool !== 'Bash' || rule.specifier === undefined) return matchesTool(rule, 'Bash');
  const pattern = commandPattern(rule.specifier);
  // Commands arrive without their quotes.
  return [pattern, pattern.replace(/["']/g, '')].some(
    (form) => wildcardMatch(form, command) || (form.endsWith(' *') && wildcardMatch(form.slice(0, -2), command)),
  );
}

/** Whether the command could turn out to match, once its unknown words have values. */
export function mayMatchCommand(rule: Rule, command: string): boolean {
  if (rule.tool !== 'Bash' || rule.specifier === undefined || !command.includes(UNKNOWN)) return false;
  const known = command.slice(0, command.indexOf(UNKNOWN));
  const [fixed = '', ...open] = commandPattern(rule.specifier).split('*');
  return fixed.startsWith(known) || (open.length > 0 && known.startsWith(fixed)) || known.trimEnd() === fixed;
}

export function matchesUrl(rule: Rule, host: string): boolean {
  if (rule.tool !== 'WebFetch' || rule.specifier === undefined) return matchesTool(rule, 'WebFetch');
  const domain = rule.specifier.replace(/^domain:\s*/i, '').replace(/\.$/, '');
  return wildcardMatch(domainToASCII(domain) || domain.toLowerCase(), host.replace(/\.$/, ''));
}

/** A path rule as a resolved folder and, unless it names one path, a glob below that folder. */
export interface PathPattern {
  base: string;
  glob?: string;
}

/**
 * `//x` is absolute, `~/x` is in the home folder, and the rest start at the working directory; a bare name matches at
 * any depth. People also write `/x` for an absolute path, so a rule that `restricts` is read both ways.
 */
export function pathPatterns(
  specifier: string,
  policy: Pick<Policy, 'cwd' | 'home'>,
  restricts: boolean,
): PathPattern[] {
  const under = (root: string, pattern: string): PathPattern => {
    const parts = pattern.split('/').filter(Boolean);
    while (parts.at(-1) === '**') parts.pop();
    const wild = parts.findIndex((part) => /[*?[{]/.test(part));
    if (wild < 0) return { base: realPath(parts.join('/'), root) };
    return { base: realPath(parts.slice(0, wild).join('/'), root), glob: parts.slice(wild).join('/') };
  };
  const pattern = slashed(specifier);
  if (/^[a-z]:\//i.test(pattern)) return [under(pattern.slice(0, 3), pattern.slice(3))];
  if (pattern.startsWith('//')) return [under('/', pattern)];
  if (/^~(\/|$)/.test(pattern)) return [under(policy.home, pattern.slice(1))];
  if (pattern.startsWith('/')) return [under(policy.cwd, pattern), ...(restricts ? [under('/', pattern)] : [])];
  const anchored = under(policy.cwd, pattern);
  return /\/./.test(pattern) || /^\.\.?\/?$/.test(pattern)
    ? [anchored]
    : [anchored, under(policy.cwd, `**/${pattern}`)];
}

const compiled = new Map<string, (path: string) => boolean>();

/** A pattern that matches a folder covers all that is in it. */
export function pathMatcher({ base, glob }: PathPattern): (path: string) => boolean {
  const full = [escapeGlob(slashed(base).replace(/\/$/, '')), glob?.replace(/[()|!]/g, '\\$&')]
    .filter((part) => part !== undefined)
    .join('/');
  const forms = [full || '/', `${full}/**`].map((form) => form.normalize());
  const matches = compiled.get(full) ?? picomatch(forms, { dot: true, nocase: CASELESS });
  compiled.set(full, matches);
  return (path) => matches(slashed(path).normalize());
}

/** A command may name thousands of files. `decide` works on its own copy of the policy, so links are resolved anew each time. */
const resolved = new WeakMap<Policy, Map<string, ((path: string) => boolean)[]>>();

export function matchesPath(
  rule: Rule,
  tool: 'Read' | 'Edit',
  path: string,
  policy: Policy,
  restricts: boolean,
): boolean {
  if (rule.tool !== tool || rule.specifier === undefined) return matchesTool(rule, tool);
  const key = `${restricts} ${rule.specifier}`;
  const known = resolved.get(policy) ?? new Map<string, ((path: string) => boolean)[]>();
  const matchers = known.get(key) ?? pathPatterns(rule.specifier, policy, restricts).map(pathMatcher);
  resolved.set(policy, known.set(key, matchers));
  return matchers.some((matches) => matches(path));
}

export const escapeGlob = (text: string): string => text.replace(/[*?[\]{}()|!+@\\]/g, '\\$&');
