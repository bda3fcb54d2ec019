import { Argument, Option, type Command } from 'commander';
import { PERMISSION_MODES } from '../../sdk/permissions/types.ts';
import { wholeNumber, type Shell } from '../command.ts';
import type * as Actions from '../team/actions.ts';
import type { WorkerOptions } from '../team/worker.ts';

/** Commands that may change a learning. `hooks upkeep` follows the start and the end of a coding session. */
const CHANGES_NOTES =
  /^(flotilla (learn|drain)|hooks upkeep|learnings (edit|archive|restore|supersede|merge|ingest|import))$/;

const several = (value: string, earlier: string[] = []) => [...earlier, value];

export function teamCommands(shell: Shell): void {
  const { program } = shell;
  const action =
    (name: keyof typeof Actions) =>
    async (...args: unknown[]) =>
      (await import('../team/actions.ts'))[name](shell, args.at(-1) as Command);

  const team = program.command('team').description('share learnings and workers through Postgres');
  team
    .command('status', { isDefault: true })
    .description('show the workspace, its workers and what you share')
    .action(action('status'));
  team.command('join').description('join a workspace; asks for its URL, or reads it from stdin').action(action('join'));
  team.command('leave').description('forget the URL, keeping the notes').action(action('leave'));
  team
    .command('share [project]')
    .description("publish a project's learnings from now on (default: this folder's)")
    .option('--dry-run', 'only list the notes')
    .action(action('share'));
  team.command('unshare [project]').description('stop publishing them').action(action('unshare'));
  team.command('sync').description('send and fetch shared learnings now').action(action('sync'));
  team
    .command('conflicts')
    .description('show notes that were changed both here and elsewhere')
    .action(action('conflicts'));
  team
    .command('resolve <name>')
    .description('settle a conflict')
    .addArgument(new Argument('<keep>').choices(['mine', 'theirs']))
    .action(action('resolve'));
  team
    .command('create <name>')
    .description("make a workspace and print its URL; asks for an administrator's")
    .option('--new-password', 'give an existing workspace a new URL')
    .action(action('create'));
  team.command('migrate').description("update the tables; asks for an administrator's URL").action(action('migrate'));

  program
    .command('worker')
    .description("run other machines' agents here, on this machine's CLI logins")
    .requiredOption('--label <label>', 'take agents and tasks with this `worker`; repeat it for more', several)
    .option('--dir <dir>', 'a folder that they may work in; repeat it for more (default: ~/flotilla-work)', several)
    .option('--read <path>', 'something else in your home folder that they may read', several)
    .addOption(
      new Option('--max-mode <mode>', 'the widest permission mode').choices(PERMISSION_MODES).default('acceptEdits'),
    )
    .option('--network', 'let them use the network')
    .option('--slots <n>', 'runs at a time', wholeNumber(1, 100), 2)
    .option(
      '--grace <seconds>',
      'how long a machine may be silent before its runs are given up',
      wholeNumber(10, 86_400),
      60,
    )
    .option('--name <name>', "default: this machine's")
    .action(async (options: WorkerOptions) => (await import('../team/worker.ts')).work(shell, options));

  program.hook('postAction', async (_program, command) => {
    if (!CHANGES_NOTES.test(`${command.parent?.name()} ${command.name()}`) || command.opts().dryRun) return;
    if ((await import('../../team/secret.ts')).hasJoined(process.env)) await action('syncAfterChange')(command);
  });
}
