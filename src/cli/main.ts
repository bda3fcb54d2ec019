import { CommanderError } from 'commander';
import { explain } from '../platform/errors.ts';
import { note, printJson } from './output.ts';
import { createShell } from './program.ts';

const shell = createShell();
const { program } = shell;

// A reader such as `head` may leave early, and a run must still finish and be logged.
process.stderr.on('error', () => undefined);
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code === 'EPIPE') return;
  note(`The output could not be written. ${explain(error)}`, 'red');
  process.exitCode = 1;
});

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
