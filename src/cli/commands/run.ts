import { Fault } from '../../platform/errors.ts';
import { textOrStdin, type Shell } from '../command.ts';
import type { Connection } from '../connect.ts';
import { colourOf, note, runName, say, when } from '../output.ts';

/** `run` and `ask` are easily taken for each other. */
const orElse = (engine: Connection, kind: 'agent' | 'task', name: string) => async (error: unknown) => {
  const unknown = error instanceof Error && 'code' in error && error.code === 'not_found';
  if (!unknown || !(await engine.call('item.names', { kind })).includes(name)) throw error;
  const way =
    kind === 'agent' ? `an agent. Give it a prompt: flotilla ask ${name} TEXT` : `a task: flotilla run ${name}`;
  throw new Fault('not_found', `${name} is ${way}`);
};

/** Only a running engine sends, and a run can succeed where its delivery cannot. */
async function showUnsent(engine: Connection, run_id: string): Promise<void> {
  for (const { channel, status, error } of await engine.call('channels.outbox', { run_id, unsent: true })) {
    if (status === 'failed') note(`Not sent to ${channel}: ${error}`, 'yellow');
    else if (!engine.remote) note(`The result goes to ${channel} once \`flotilla serve\` is running.`, 'yellow');
  }
}

export function runCommands(shell: Shell): void {
  const { program } = shell;

  const follow = (start: (engine: Connection) => Promise<{ run_id: string }>) =>
    shell.withEngine(async (engine) => {
      const { followRun, LivePrinter, showOutcome } = await import('../live.ts');
      const { log, last } = await shell.progress(async (report) => {
        const printer = new LivePrinter(engine, shell.json, report);
        printer.waitingFor('Waiting to start');
        const log = await followRun(engine, printer, async () => (await start(engine)).run_id, true);
        return { log, last: printer.last };
      });
      const { prompt: _prompt, output: _output, tools: _tools, stderr: _stderr, ...shown } = log;
      shell.print(shown, () => {
        if (log.structured_output !== undefined && log.result !== last) say(log.result);
        showOutcome(log);
      });
      await showUnsent(engine, log.run_id);
      if (log.status !== 'success') process.exitCode = 1;
    });

  program.commandsGroup('Run agents:');
  program
    .command('run <task>')
    .description('run a task now')
    .action((task: string) =>
      follow((engine) => engine.call('tasks.run', { task }).catch(orElse(engine, 'agent', task))),
    );

  program
    .command('ask <agent> [text...]')
    .description("give an agent one prompt (- reads it from stdin; none runs the agent's heartbeat)")
    .action(async (agent: string, words: string[]) => {
      const prompt = words.length > 0 ? await textOrStdin(words.join(' ')) : undefined;
      await follow((engine) => engine.call('agents.ask', { agent, prompt }).catch(orElse(engine, 'task', agent)));
    });

  program
    .command('stop <run>')
    .description("stop a run of the engine's, by its id, task or agent")
    .action((run_id: string) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('runs.stop', { run_id }), (log) => say(`${runName(log)}: ${log.status}`)),
      ),
    );

  program
    .command('logs [run]')
    .description("show a run's log, by its id or task (default: the latest)")
    .option('-f, --follow', 'keep showing it until it ends')
    .option('--full', 'show the prompt too')
    .action((name: string | undefined, options: { follow?: boolean; full?: boolean }) =>
      shell.withEngine(async (engine) => {
        const latest = name ?? (await engine.call('runs.list', { limit: 1 }))[0]?.run_id;
        if (!latest) return shell.print(null, () => say('Nothing has run yet.'));
        const { followRun, LivePrinter, showOutcome } = await import('../live.ts');
        const log = await engine.call('runs.get', { run_id: latest });
        if (options.follow && log.status === 'running' && engine.remote) {
          if (!shell.json && log.output) say(log.output);
          return shell.print(
            await followRun(engine, new LivePrinter(engine, shell.json), () => Promise.resolve(log.run_id), false),
            showOutcome,
          );
        }
        shell.print(log, () => {
          say(`${log.task} by ${log.agent}, ${when(log.started)}: ${log.status}`, colourOf(log.status));
          const sections = {
            Result: log.result,
            Tools: log.tools,
            Output: log.output !== log.result && log.output,
            STDERR: log.stderr,
            Prompt: options.full && log.prompt,
          };
          for (const [heading, text] of Object.entries(sections)) {
            if (!text) continue;
            say(`\n${heading}`, 'bold');
            say(text);
          }
          showOutcome(log);
        });
      }),
    );
}
