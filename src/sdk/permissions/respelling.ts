import { commandPattern, UNKNOWN, wildcardMatch } from './rules.ts';
import type { Rule } from './types.ts';

const RECURSIVE = ['-R', '--recursive'];
const FORCE = ['-f', '--force'];

/** Options that mean the same, by the words that a command starts with. */
const SYNONYMS: [RegExp, string[][]][] = [
  [/^(rm|cp)( |$)/, [['-r', ...RECURSIVE], FORCE]],
  [/^ch(mod|own|grp)( |$)/, [RECURSIVE]],
  [/^(mv|ln|git|docker|npm)( |$)/, [FORCE]],
  [/^git (push|branch|tag)( |$)/, [['-d', '--delete']]],
  [/^git commit( |$)/, [['-n', '--no-verify']]],
  [/^sed( |$)/, [['-i', '--in-place']]],
  [/^(npm|pnpm)( |$)/, [['-g', '--global']]],
  [
    /^curl( |$)/,
    [
      ['-X', '--request'],
      ['-d', '--data'],
    ],
  ],
];

const isOption = (word: string) => /^--?[^-]/.test(word);

/** A command's arguments, sorted by kind. After `--` there are no options. */
function argumentsOf(argv: string[]) {
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const [before, after] = [argv.slice(0, end), argv.slice(end + 1)];
  const options = before.filter(isOption);
  const operands = [...before.filter((word) => !isOption(word)), ...after];
  // Whether `-n` takes the next word, as in `kubectl -n shop delete`, depends on the program.
  const unclaimed = [...before.filter((word, at) => !isOption(word) && !isOption(before[at - 1] ?? '')), ...after];
  const attached = options.map((option) => option.replace(/^(--[^=]*=?|-.)/, '')).filter(Boolean);
  const open = before.some((word) => word.replace(/^-+/, '').startsWith(UNKNOWN));
  return { options, readings: [operands.join(' '), unclaimed.join(' ')], values: [...operands, ...attached], open };
}

function gives(option: string, wanted: string): boolean {
  const name = option.replace(/=.*/s, '');
  if (/^-\w$/.test(wanted)) return /^-(\w+)/.exec(option)?.[1]?.includes(wanted.slice(1)) ?? false;
  // Most programs take a long option cut short.
  const abbreviated = name.startsWith('--') && !wanted.includes('=') && wanted.startsWith(name);
  return abbreviated || wildcardMatch(wanted, option) || wildcardMatch(wanted, name);
}

/**
 * Whether a command does what a deny or ask rule names, with its options in another order, grouping or spelling, or
 * with more of them: `rm -fr`, `rm -r -f` and `rm x --force -R` for `Bash(rm -rf *)`. It is `maybe` if the command has
 * some of the options, and a computed word could be the rest.
 */
export function respells(rule: Rule, argv: string[]): 'yes' | 'maybe' | undefined {
  if (rule.tool !== 'Bash' || rule.specifier === undefined) return undefined;
  const words = commandPattern(rule.specifier).replace(/["']/g, '').split(' ');
  const { options, readings, values, open } = argumentsOf(argv);
  const starts = (pattern: string) =>
    readings.some((text) => wildcardMatch(pattern, text) || wildcardMatch(pattern.replace(/ \*$/, ''), text));
  const first = words.findIndex(isOption);
  if (first < 0) return starts(words.join(' ')) ? 'yes' : undefined;

  const tail = words.slice(first).filter((word) => word !== '*' && word !== '--');
  const named = tail.every((word) => isOption(word) || values.some((value) => wildcardMatch(word, value)));
  if (!named || !starts(`${words.slice(0, first).join(' ')} *`)) return undefined;
  const synonyms = SYNONYMS.flatMap(([start, groups]) => (readings.some((text) => start.test(text)) ? groups : []));
  // A longer one is a word, as in `find -delete`.
  const lettersOf = (word: string) => (/^-\w{2,3}$/.test(word) ? [...word.slice(1)].map((one) => `-${one}`) : [word]);
  const given = tail
    .filter(isOption)
    .flatMap(lettersOf)
    .map((wanted) => synonyms.find((group) => group.includes(wanted)) ?? [wanted])
    .map((forms) => forms.some((form) => options.some((option) => gives(option, form))));
  if (given.every(Boolean)) return 'yes';
  return open && given.some(Boolean) ? 'maybe' : undefined;
}
