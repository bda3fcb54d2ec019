import type { Command, Option } from 'commander';
import { defaultOf, optionsOf, placeOf, subcommandsOf, type Place } from '../command-line.ts';

export interface Candidate {
  value: string;
  about?: string;
}

type Found = Candidate[] | 'files';

const commandsOf = (command: Command): Candidate[] =>
  subcommandsOf(command).map((each) => ({ value: each.name(), about: each.description() }));

/** A placeholder's name says what it takes. */
async function valuesFor(placeholder: string, choices: string[] | undefined, place: Place, typed: string) {
  if (choices) return choices.map((value) => ({ value }));
  if (/\b(file|dir|folder|path)s?\b/.test(placeholder)) return 'files';
  return (await import('./names.ts')).namesFor(placeholder, place, typed);
}

const optionValues = (option: Option, place: Place, typed: string): Promise<Found> =>
  valuesFor(/[<[]([^>\].]*)/.exec(option.flags)?.[1] ?? '', option.argChoices, place, typed);

/** What could stand in the place of `typed`, after these words. The caller keeps those that start with it. */
export async function candidates(program: Command, before: string[], typed: string): Promise<Found> {
  const place = placeOf(program, before);
  const { command, operands, awaited, literal } = place;
  if (awaited) return optionValues(awaited, place, typed);

  if (typed.startsWith('-') && !literal) {
    const options = optionsOf(command).filter(({ hidden }) => !hidden);
    const assigned = options.find(({ long }) => typed.startsWith(`${long}=`));
    if (!assigned)
      return [
        ...options.map(({ long = '', description }) => ({ value: long, about: description })),
        { value: '--help', about: 'show how it is used' },
      ];
    const values = await optionValues(assigned, place, '');
    return values === 'files' ? values : values.map((each) => ({ ...each, value: `${assigned.long}=${each.value}` }));
  }

  if (operands.length === 1 && operands[0] === 'help') return commandsOf(command);
  const { registeredArguments: wanted } = defaultOf(command);
  const argument = wanted[operands.length] ?? (wanted.at(-1)?.variadic ? wanted.at(-1) : undefined);
  const values = argument ? await valuesFor(argument.name(), argument.argChoices, place, typed) : [];
  return values === 'files' || operands.length > 0 ? values : [...commandsOf(command), ...values];
}
