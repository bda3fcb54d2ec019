import { Command } from 'commander';
import { packageFile, VERSION } from '../platform/package.ts';
import { Shell } from './command.ts';
import { approvalCommands } from './commands/approvals.ts';
import { completionCommands } from './commands/completion.ts';
import { configCommands } from './commands/config.ts';
import { editCommands } from './commands/edit.ts';
import { engineCommands } from './commands/engine.ts';
import { listCommands } from './commands/list.ts';
import { channelsCommands } from './commands/channels.ts';
import { chatCommands } from './commands/chat.ts';
import { hooksCommands } from './commands/hooks.ts';
import { learningsCommands } from './commands/learnings.ts';
import { mcpCommands } from './commands/mcp.ts';
import { memoryCommands } from './commands/memory.ts';
import { obsidianCommands } from './commands/obsidian.ts';
import { wikiCommands } from './commands/wiki.ts';
import { runCommands } from './commands/run.ts';
import { teamCommands } from './commands/team.ts';
import { setupCommands } from './commands/setup.ts';

// In the order of `--help`.
const GROUPS = [
  setupCommands,
  configCommands,
  obsidianCommands,
  completionCommands,
  editCommands,
  runCommands,
  chatCommands,
  listCommands,
  engineCommands,
  approvalCommands,
  memoryCommands,
  wikiCommands,
  learningsCommands,
  hooksCommands,
  mcpCommands,
  channelsCommands,
  teamCommands,
];

/** Every command. A refused command line is thrown, and not printed. */
export function createShell(): Shell {
  const program = new Command('flotilla')
    .description('Run a fleet of AI agents from a folder of markdown.')
    .version(VERSION)
    .option('--vault <dir>', 'the vault (default: $FLOTILLA_VAULT, or the nearest folder with _fleet/)')
    .option('--json', 'print exactly one JSON value')
    .configureHelp({
      showGlobalOptions: true,
      // Without "[options]", the list fits in 80 columns.
      subcommandTerm: (command) =>
        `${command.name()} ${command.usage().replace(/\[(options|command)\] ?/g, '')}`.trim(),
    })
    .configureOutput({ outputError: () => undefined })
    .addHelpText(
      'after',
      `\nNew here? Run \`flotilla init\` in a folder of notes. The manual is in ${packageFile('docs')}`,
    )
    .exitOverride();
  const shell = new Shell(program);
  for (const register of GROUPS) register(shell);
  return shell;
}
