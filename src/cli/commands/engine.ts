import { Argument } from 'commander';
import type { Output } from '../../api/client.ts';
import { wholeNumber, type Shell } from '../command.ts';
import { counted, dollars, note, say, when } from '../output.ts';

function showStatus(status: Output<'overview'>): void {
  const today = status.days.at(-1);
  say(
    status.serving
      ? `The engine is running for ${status.vault}.`
      : `No engine is running for ${status.vault}, so no schedule fires. Start one with \`flotilla serve\`.`,
  );
  if (status.standby) say(status.standby, 'yellow');
  if (status.errors > 0) say(`The vault has ${counted(status.errors, 'error')}. Run \`flotilla check\`.`, 'red');
  if (today)
    say(
      `Today: ${counted(today.runs, 'run')}, ${today.failed} failed, ${counted(today.tokens, 'token')}, ${dollars(today.cost_usd)}.`,
    );
  const sections = {
    'Waiting for you': status.approvals.map(
      (waiting) =>
        `${waiting.id}  ${waiting.agent}: ${waiting.kind === 'question' ? waiting.question : `${waiting.tool} ${waiting.summary}`}`,
    ),
    Active: status.active.map(
      (run) => `${run.run_id.slice(0, 8)}  ${run.state}  ${run.agent}: ${run.task ?? run.source}  ${run.held_by ?? ''}`,
    ),
    Paused: status.pauses.map((pause) => `${pause.scope}  ${pause.reason}`),
    Budgets: status.budgets.map(
      (budget) =>
        `${budget.agent ?? 'fleet'}, ${budget.period}: ${dollars(budget.spent_usd)} of ${dollars(budget.limit_usd)}`,
    ),
    Next: status.upcoming.slice(0, 5).map(({ at, job }) => `${when(at)}  ${job}`),
    Skipped: status.skips.slice(0, 5).map(({ at, job, reason }) => `${when(at)}  ${job}: ${reason}`),
    Notices: status.notices.slice(0, 5).map(({ at, message }) => `${when(at)}  ${message}`),
  };
  for (const [heading, lines] of Object.entries(sections)) {
    if (lines.length > 0) say(`\n${heading}`, 'bold');
    for (const line of lines) say(`  ${line}`.trimEnd());
  }
}

export function engineCommands(shell: Shell): void {
  const { program } = shell;

  program.commandsGroup('Keep it running:');
  program
    .command('serve')
    .description('run the engine: schedules, channels, the dashboard and the API')
    .option(
      '--port <n>',
      'the port; 0 picks a free one (default: 4680, or a free one if that is taken)',
      wholeNumber(0, 65_535),
    )
    .option('--no-open', 'do not open a browser')
    .action(async (options: { port?: number; open: boolean }) =>
      (await import('../serve.ts')).serveUntilStopped(shell, options),
    );

  program
    .command('status')
    .description('show what is running, waiting, paused, due and spent')
    .action(() => shell.withEngine(async (engine) => shell.print(await engine.call('overview'), showStatus)));

  program
    .command('pause [scope]')
    .description('hold all that starts by itself, or one task, agent, heartbeat:AGENT or backend')
    .action((target?: string) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('pause', { target }), ({ scope, changed }) =>
          say(`${changed ? 'Paused' : 'Already paused:'} ${scope}.`),
        ),
      ),
    );

  program
    .command('resume [scope]')
    .description('lift a pause')
    .action((target?: string) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('resume', { target }), ({ scope, changed, remaining }) => {
          say(changed ? `Resumed ${scope}.` : `There was no pause on ${scope}.`);
          if (!changed && /^(task|heartbeat|agent):/.test(scope))
            note(`If it is disabled: flotilla set ${scope.replace(':', ' ')} enabled=true`);
          for (const pause of remaining) say(`Still paused: ${pause.scope}. ${pause.reason}`, 'yellow');
        }),
      ),
    );

  program
    .command('service')
    .description('start the engine at login, through systemd, launchd or Task Scheduler')
    .addArgument(new Argument('[action]').choices(['install', 'uninstall', 'status']).default('status'))
    .option('--dry-run', 'only show what would be done')
    .action(async (action: 'install' | 'uninstall' | 'status', { dryRun }: { dryRun?: boolean }) =>
      (await import('../service.ts')).manageService(shell, action, dryRun ?? false),
    );

  program
    .command('host')
    .description('show which machine fires the schedules of a synced vault')
    .option('--claim', 'make it this one')
    .action(({ claim }: { claim?: boolean }) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('host', { claim }), ({ host, machine }) =>
          say(
            host
              ? `Schedules fire on ${host}. This machine is ${machine}.`
              : `No machine is named yet; the first to run \`flotilla serve\` will be. This one is ${machine}.`,
          ),
        ),
      ),
    );
}
