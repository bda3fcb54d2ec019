import { Argument } from 'commander';
import type { Input } from '../../api/client.ts';
import { Fault } from '../../platform/errors.ts';
import { wholeNumber, type Shell } from '../command.ts';
import type { Connection } from '../connect.ts';
import { colourOf, counted, dollars, note, say, table, when } from '../output.ts';

type RunFilter = Input<'runs.list'>;

/** With no engine running, a command that needs past runs first reads the logs that are new to the index. */
function whileIndexing<T>(shell: Shell, engine: Connection, work: () => Promise<T>): Promise<T> {
  if (engine.remote) return work();
  return shell.progress(async (report) => {
    await engine.subscribe(
      (event) => event.type === 'history.progress' && report('Reading run logs', event.done, event.total),
    );
    return work();
  });
}

export function listCommands(shell: Shell): void {
  const { program } = shell;
  const show = <Row>(noun: string, rows: Row[], columns: Parameters<typeof table<Row>>[1]) =>
    shell.print(rows, () => (rows.length > 0 ? table(rows, columns) : say(`No ${noun}.`)));
  const state = ({ enabled }: { enabled: boolean }) => (enabled ? 'enabled' : 'disabled');

  const lists: Record<string, (engine: Connection, filter: RunFilter) => Promise<void>> = {
    agents: async (engine) =>
      show('agents', await engine.call('agents.list'), {
        name: (agent) => agent.name,
        state,
        cli: (agent) => agent.adapter,
        model: (agent) => agent.model ?? 'default',
        mode: (agent) => agent.permission_mode,
        description: (agent) => agent.description,
      }),
    tasks: async (engine, { agent }) =>
      show(
        'tasks',
        (await engine.call('tasks.list')).filter((task) => !agent || task.agent.toLowerCase() === agent.toLowerCase()),
        {
          task: (task) => task.task_id,
          agent: (task) => task.agent,
          state,
          next: (task) => when(task.next_run),
          'last run': (task) => when(task.last_run),
          outcome: (task) => task.last_status,
          runs: ({ type, schedule, on_change, after }) =>
            [
              type === 'recurring' && schedule,
              type === 'once' && 'once',
              on_change.length > 0 && `on ${on_change.join(', ')}`,
              after && `after ${after}`,
            ]
              .filter(Boolean)
              .join('; ') || 'by hand',
        },
      ),
    skills: async (engine) =>
      show('skills', await engine.call('skills.list'), {
        name: (skill) => skill.name,
        description: (skill) => skill.description,
      }),
    channels: async (engine) =>
      show('channels', await engine.call('channels.list'), {
        name: (channel) => channel.name,
        type: (channel) => channel.type,
        state,
        agent: (channel) => channel.default_agent,
        users: (channel) => channel.allowed_users.length,
      }),
    runs: async (engine, filter) =>
      show('runs', await engine.call('runs.list', filter), {
        id: (run) => run.run_id.slice(0, 8),
        started: (run) => when(run.started),
        status: (run) => run.status,
        time: (run) => `${run.duration_seconds} s`,
        tokens: (run) => run.tokens_used,
        cost: (run) => dollars(run.cost_usd, run.cost_estimated),
        agent: (run) => run.agent,
        task: (run) => run.task.replace(/-\d{13}$/, ''),
      }),
  };

  program.commandsGroup('Look:');
  program
    .command('list')
    .description('list agents, tasks, skills, channels or runs')
    .addArgument(new Argument('<what>').choices(Object.keys(lists)))
    .option('--agent <agent>', 'tasks or runs: of this agent')
    .option('--task <task>', 'runs: of this task')
    .option('--status <status>', 'runs: success, failure, timeout, stopped, cancelled, interrupted or running')
    .option('--search <words>', 'runs: that mention all of these words')
    .option('--since <date>', 'runs: from this date or time')
    .option('--until <date>', 'runs: before this date or time')
    .option('--limit <n>', 'runs: how many (default: 50)', wholeNumber(1))
    .option('--offset <n>', 'runs: how many to skip', wholeNumber(0))
    .action((what: string, filter: RunFilter) =>
      shell.withEngine(async (engine) => {
        const unused = Object.keys(filter).find((key) => what !== 'runs' && !(what === 'tasks' && key === 'agent'));
        if (unused)
          throw new Fault('usage', `--${unused} does not apply to ${what}. Use it with \`flotilla list runs\`.`);
        await whileIndexing(shell, engine, async () => lists[what]?.(engine, filter));
        const errors =
          what === 'runs'
            ? []
            : (await engine.call('problems.errors')).filter(({ file }) => file.includes(`/${what}/`));
        if (errors.length > 0)
          note(`Left out: those with ${counted(errors.length, 'error')}. Run \`flotilla check\`.`, 'yellow');
      }),
    );

  program
    .command('check')
    .description("report every problem in the vault's files")
    .action(() =>
      shell.withEngine(async (engine) => {
        const problems = await engine.call('problems.list');
        const errors = problems.filter(({ severity }) => severity === 'error').length;
        shell.print(problems, () => {
          for (const { severity, file, line, message } of problems) {
            say(`${file}${line ? `:${line}` : ''}: ${severity}`, colourOf(severity));
            say(`  ${message}`);
          }
          say(
            problems.length > 0
              ? `\n${counted(errors, 'error')}, ${counted(problems.length - errors, 'warning')}.`
              : 'No problems.',
          );
        });
        if (errors > 0) process.exitCode = 1;
      }),
    );

  program
    .command('usage')
    .description('show runs, tokens and cost by day')
    .option('--days <n>', 'how many days', wholeNumber(1), 14)
    .action(({ days }: { days: number }) =>
      shell.withEngine(async (engine) =>
        show('days', await whileIndexing(shell, engine, () => engine.call('usage.days', { days })), {
          day: (row) => row.day,
          runs: (row) => row.runs,
          failed: (row) => row.failed,
          tokens: (row) => row.tokens,
          cost: (row) => dollars(row.cost_usd),
        }),
      ),
    );
}
