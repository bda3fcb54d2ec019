import type { Command, CommanderError } from 'commander';
import { nearest } from '../vault/problem.ts';
import { defaultOf, fullName, placeOf, subcommandsOf } from './command-line.ts';

/** What people try, coming from other tools. */
const GUESSES: [RegExp, string][] = [
  [/^(start|up|daemon|dashboard|ui|web|open)$/, 'serve'],
  [/^(agent|task|skill|run)s?$/, 'list $1s'],
  [/^ls$/, 'list'],
  [/^(add|create)$/, 'new'],
  [/^(edit|enable|disable|schedule|heartbeat)$/, 'set'],
  [/^(cancel|kill)$/, 'stop'],
  [/^(cost|costs|budget)$/, 'usage'],
  [/^settings$/, 'config'],
  [/^(setup|install)$/, 'init'],
  [/^(validate|lint)$/, 'check'],
  [/^version$/, '--version'],
];

function guessAt(word: string, group: Command): string | undefined {
  const children = subcommandsOf(group);
  const [pattern, meant] = (group.parent ? undefined : GUESSES.find(([words]) => words.test(word))) ?? [];
  const names = children.map((child) => child.name());
  const near = pattern && meant ? word.replace(pattern, meant) : nearest(word, names);
  if (near) return `${fullName(group)} ${near}`;
  const deeper = children.flatMap(subcommandsOf).filter((each) => each.name() === word);
  return deeper.length === 1 && deeper[0] ? fullName(deeper[0]) : undefined;
}

function unknownCommand(word: string, group: Command): string {
  const guess = guessAt(word, group);
  const names = subcommandsOf(group).flatMap((each) => (each.name() === 'help' ? [] : each.name()));
  return [
    `There is no command "${fullName(group)} ${word}".${guess ? ` Did you mean \`${guess}\`?` : ''}`,
    group.parent ? `It has: ${names.join(', ')}.` : '`flotilla --help` lists the commands.',
  ].join('\n');
}

/** What is wrong with a command line that the parser has refused, and how the command is written. */
export function explainUsage(program: Command, words: string[], { code, message }: CommanderError): string {
  const { command: named, operands } = placeOf(program, words);
  const command = defaultOf(named);
  const [first] = operands;
  // A group with a default subcommand hands it any word that it does not know.
  if (first !== undefined && named.commands.length > 0 && command.registeredArguments.length === 0)
    return unknownCommand(first, named);

  const missing = code === 'commander.missingArgument' ? command.registeredArguments[operands.length] : undefined;
  const fault = message
    .replace(/^error: (.)/, (_all, letter: string) => letter.toUpperCase())
    .replace(/^Command-argument value ('.*') is invalid for argument '.*?'/s, '$1 is not valid here')
    .replace(/\n\((.*)\)$/, '. $1')
    .replace(/(?<![.?])$/, '.');
  const takesText = code === 'commander.unknownOption' && command.registeredArguments.at(-1)?.variadic;
  return [
    missing?.argChoices ? `${fault} Give one of: ${missing.argChoices.join(', ')}.` : fault,
    takesText && 'If it is part of the text, put -- before the text.',
    `Usage: ${fullName(command)} ${command.usage()}. Add --help for more.`,
  ]
    .filter(Boolean)
    .join('\n');
}
