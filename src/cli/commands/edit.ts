import { Argument } from 'commander';
import type { Shell } from '../command.ts';
import type { Edit } from '../edit.ts';

const KINDS: Edit['kind'][] = ['agent', 'task', 'heartbeat', 'skill', 'channel'];

const EXAMPLES = {
  new: `
Examples:
  flotilla new agent scout memory=true --prompt "You follow our suppliers."
  flotilla new task prices agent=scout schedule="mondays at 8am" --prompt "Compare this week's prices."
  flotilla new heartbeat scout schedule="every 2h" --prompt "Has a supplier written?"
  flotilla new channel phone type=telegram default_agent=scout credential_ref=telegram-bot`,
  set: `
Examples:
  flotilla set task daily-briefing enabled=true channel=phone
  flotilla set agent scout adapter=codex model=     # nothing after = removes a key`,
};

export function editCommands(shell: Shell): void {
  shell.program.commandsGroup('Build the fleet:');
  for (const [verb, about] of [
    ['new', 'create an agent, task, heartbeat, skill or channel'],
    ['set', 'change its keys or its prompt; with neither, show them'],
  ] as const)
    shell.program
      .command(verb)
      .description(about)
      .addArgument(new Argument('<kind>', 'what it is').choices(KINDS))
      .argument('<name>', "for a heartbeat, its agent's")
      .argument('[key=value...]', 'keys of its frontmatter')
      .option('--prompt <text>', 'the text below the frontmatter (- reads it from stdin)')
      .addHelpText('after', EXAMPLES[verb])
      .action(async (kind: Edit['kind'], name: string, pairs: string[], { prompt }: { prompt?: string }) =>
        (await import('../edit.ts')).edit(shell, { create: verb === 'new', kind, name, pairs, prompt }),
      );
}
