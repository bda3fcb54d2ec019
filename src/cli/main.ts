import { Command, CommanderError } from 'commander';
import { explain } from '../platform/errors.ts';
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
import { setupCommands } from './commands/setup.ts';
import { note, printJson } from './output.ts';

const program = new Command('flotilla')
  .description('Run a fleet of AI agents from a folder of markdown.')
  .version(VERSION)
  .option('--vault <dir>', 'the vault (default: $FLOTILLA_VAULT, or the nearest folder with _fleet/)')
  .option('--json', 'print exactly one JSON value')
  .configureHelp({
    showGlobalOptions: true,
    // Without "[options]", the list fits in 80 columns.
    subcommandTerm: (command) => `${command.name()} ${command.usage().replace(/\[(options|command)\] ?/g, '')}`.trim(),
  })
  .configureOutput({ outputError: () => undefined })
  .addHelpText(
    'after',
    `\nNew here? Run \`flotilla init\` in a folder of notes. The manual is in ${packageFile('docs')}`,
  )
  .exitOverride();
const shell = new Shell(program);

// In the order of `--help`.
const groups = [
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
];
for (const register of groups) register(shell);

// A reader such as `head` may leave early, and a run must still finish and be logged.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

program.parseAsync().catch(async (error: unknown) => {
  const fromParser = error instanceof CommanderError;
  if (fromParser && error.exitCode === 0) return;
  const code = fromParser ? 'usage' : error instanceof Error && 'code' in error ? String(error.code) : 'internal';
  // With no command, the parser has printed the help.
  const helped = fromParser && error.code === 'commander.help';
  const message = helped
    ? 'Name a command. --help lists them.'
    : fromParser
      ? (await import('./usage.ts')).explainUsage(program, process.argv.slice(2), error)
      : explain(error);
  if (!helped) note(message, 'red');
  if ((shell.json || process.argv.includes('--json')) && !shell.printed) printJson({ error: { code, message } });
  process.exitCode = code === 'usage' || code === 'not_found' ? 2 : 1;
});
