import { existsSync, readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import picomatch from 'picomatch';
import type { Word, WordPart } from 'unbash';
import { expandHome } from './paths.ts';
import { escapeGlob, UNKNOWN } from './rules.ts';

/** Past these, a glob counts as unknown rather than holding up the engine. */
const MAX_MATCHES = 5000;
const MAX_FOLDERS = 500;
/** In one name. Each star multiplies the ways that a long name can almost match. */
const MAX_STARS = 3;

function render(parts: readonly WordPart[], literal: (text: string) => string): string {
  return parts
    .map((part) => {
      if (part.type === 'DoubleQuoted') return render(part.parts, literal);
      if (part.type === 'Glob') return /[$`(]/.test(part.text) ? UNKNOWN : part.text;
      // An exit status is a number, which names no command or option.
      if (part.type === 'SimpleExpansion' && part.text === '$?') return literal(part.text);
      return part.type === 'Literal' || part.type === 'SingleQuoted' || part.type === 'AnsiCQuoted'
        ? literal(part.value)
        : UNKNOWN;
    })
    .join('');
}

/** A shell word without its quotes, with `UNKNOWN` for each part that is computed. */
export const valueOf = (word: Word): string => (word.parts ? render(word.parts, (text) => text) : word.value);

/** The arguments that a word becomes once `~`, `$HOME` and globs are expanded. */
export function expand(word: Word, cwds: string[], home: string): string[] {
  if (/^~[^/]/.test(word.text)) return [UNKNOWN];
  const atHome = (text: string, folder: string) => {
    if (/^"?\$(HOME\b|\{HOME\})/.test(word.text)) return folder + text.slice(UNKNOWN.length);
    return word.text.startsWith('~') ? expandHome(text, folder) : text;
  };
  const value = atHome(valueOf(word), home);
  if (value.includes(UNKNOWN) || !word.parts?.some((part) => part.type === 'Glob')) return [value];
  // Without `globstar`, the shell reads `**` as `*`.
  const pattern = atHome(render(word.parts, escapeGlob), escapeGlob(home)).replace(/\*+/g, '*');
  const matches = cwds.flatMap((cwd) => matchesIn(cwd, pattern));
  return matches.length > 0 ? matches : [value];
}

/** One level at a time, as the shell does it, so that the work can be bounded. */
function matchesIn(cwd: string, pattern: string): string[] {
  let paths = [''];
  for (const [at, part] of pattern.split('/').entries()) {
    const below = (path: string, name: string) => (at > 0 ? `${path}/${name}` : name);
    const wild = /[*?[]/.test(part.replace(/\\./g, ''));
    if (wild && (paths.length > MAX_FOLDERS || part.split('*').length > MAX_STARS + 1)) return [UNKNOWN];
    const fits = wild && picomatch(part, { nobrace: true, noextglob: true, nonegate: true, posix: true });
    paths = paths.flatMap((path) =>
      (fits
        ? namesIn(resolve(cwd, below(path, '.'))).filter((name) => fits(name))
        : [part.replace(/\\(.)/g, '$1')]
      ).map((name) => below(path, name)),
    );
    if (paths.length > MAX_MATCHES) return [UNKNOWN];
  }
  return paths.filter((path) => existsSync(resolve(cwd, path)));
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
