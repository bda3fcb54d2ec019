import type { Command } from 'commander';
import { candidates, type Candidate } from './candidates.ts';
import { SCRIPTS } from './scripts.ts';

export type ShellName = keyof typeof SCRIPTS;

export const scriptFor = (shell: ShellName): string => SCRIPTS[shell];

/** The words of an unfinished line, the last of which may be empty, and the quote that is still open. */
export function splitWords(line: string, escape = '\\'): { words: string[]; quote?: string } {
  const words: string[] = [];
  let word: string | undefined;
  let quote: string | undefined;
  for (let at = 0; at < line.length; at++) {
    const char = line.charAt(at);
    if (char === escape && quote !== "'") word = (word ?? '') + line.charAt(++at);
    else if (char === quote) quote = undefined;
    else if (!quote && /['"]/.test(char)) [quote, word] = [char, word ?? ''];
    else if (quote || /\S/.test(char)) word = (word ?? '') + char;
    else if (word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  return { words: [...words, word ?? ''], quote };
}

const SPECIAL = /[^\p{L}\p{N}\p{M}_=:./+-]/gu;

/** Bash inserts the text as it is, and replaces only `piece`: what follows the word's last `=`, `:` or open quote. */
function forBash(value: string, typed: string, quote: string | undefined, piece: string): string {
  const rest = value.slice(typed.length - (splitWords((quote ?? '') + piece).words.at(-1) ?? '').length);
  if (quote === "'") return rest.replaceAll("'", "'\\''");
  if (quote) return rest.replace(/["$`\\]/g, '\\$&').replaceAll('!', '"\\!"');
  return rest.replace(SPECIAL, '\\$&') + (value.endsWith('=') ? '' : ' ');
}

/** The answer to one press of Tab, as that shell's script reads it. */
export async function complete(program: Command, shell: ShellName, line: string, piece = ''): Promise<string> {
  const { words, quote } = splitWords(line, shell === 'powershell' ? '`' : '\\');
  const typed = words.at(-1) ?? '';
  const found = await candidates(program, words.slice(1, -1), typed);
  if (found === 'files') return 'files';
  const formats: Record<ShellName, (candidate: Candidate) => string> = {
    bash: ({ value }) => forBash(value, typed, quote, piece),
    zsh: ({ value, about }) => value.replace(/[\\:]/g, '\\$&') + (about ? `:${about}` : ''),
    fish: ({ value, about }) => `${value}\t${about ?? ''}`,
    powershell: ({ value, about }) =>
      [value.search(SPECIAL) < 0 ? value : `'${value.replace(/['‘’‚‛]/g, '$&$&')}'`, value, about || value].join('\t'),
  };
  const lines = found
    .filter(({ value }) => value.startsWith(typed) && !/\p{Cc}/u.test(value))
    .map(({ value, about }) => formats[shell]({ value, about: about?.replace(/[\p{Cc}\s]+/gu, ' ') }));
  return ['words', ...lines].join('\n');
}
