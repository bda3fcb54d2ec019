import type { Command, Option } from 'commander';

/** How far a command line has got. */
export interface Place {
  /** The last command that it names. */
  command: Command;
  /** The words after that, less the options. */
  operands: string[];
  /** By long flag. */
  values: Map<string, string>;
  /** An option whose value must come next. */
  awaited?: Option;
  /** After `--`, nothing is an option. */
  literal: boolean;
}

const lineage = (command: Command): Command[] => (command.parent ? [...lineage(command.parent), command] : [command]);

export const fullName = (command: Command): string =>
  lineage(command)
    .map((each) => each.name())
    .join(' ');

export const subcommandsOf = (command: Command): Command[] => command.createHelp().visibleCommands(command);

/** The subcommand that runs when none is named, or else the command itself. Commander has no getter for it. */
export function defaultOf(command: Command): Command {
  const name: unknown = Reflect.get(command, '_defaultCommandName');
  const found = command.commands.find((each) => each.name() === name);
  return found ? defaultOf(found) : command;
}

/** Its own first, then those that it inherits. */
export const optionsOf = (command: Command): Option[] =>
  lineage(defaultOf(command))
    .reverse()
    .flatMap((each) => each.options);

/** Follows the words as the parser would, but accepts a line that is unfinished or wrong. */
export function placeOf(program: Command, words: string[]): Place {
  const place: Place = { command: program, operands: [], values: new Map(), literal: false };
  for (const word of words) {
    if (place.awaited) {
      place.values.set(place.awaited.long ?? '', word);
      place.awaited = undefined;
    } else if (word === '--' && !place.literal) place.literal = true;
    else if (/^-./.test(word) && !place.literal) {
      const [flag = '', value] = word.split(/=(.*)/s);
      const option = optionsOf(place.command).find(({ long, short }) => flag === long || flag === short);
      if (value !== undefined) place.values.set(flag, value);
      else if (option?.required) place.awaited = option;
    } else {
      const named = place.command.commands.find((each) => [each.name(), ...each.aliases()].includes(word));
      if (named && place.operands.length === 0) place.command = named;
      else place.operands.push(word);
    }
  }
  return place;
}
