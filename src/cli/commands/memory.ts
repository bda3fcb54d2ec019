import { Option, type Command } from 'commander';
import type { Input, Name, Output } from '../../api/client.ts';
import { SECTIONS, type Section } from '../../memory/sections.ts';
import { wholeNumber, type Shell } from '../command.ts';
import { counted, note, say, table, when } from '../output.ts';

const sectionOption = () => new Option('--section <name>', 'where to file it').choices(SECTIONS);

/** Makes one call and prints its answer. */
const caller =
  (shell: Shell) =>
  <N extends Name>(name: N, input: Input<N>, show: (answer: Output<N>) => void) =>
    shell.withEngine(async (engine) => shell.print(await engine.call(name, input), show));

const noteOff = (agent: string) =>
  note(
    `Its memory is off, so it is shown none of this. Turn it on with \`flotilla set agent ${agent} memory=true\`.`,
    'yellow',
  );

function showMemory(memory: Output<'memory.get'>): void {
  for (const section of SECTIONS) {
    const facts = memory.facts.filter((fact) => fact.section === section);
    if (facts.length > 0) say(section.toUpperCase(), 'bold');
    for (const { id, text, pinned, source = 'typed', date, run_id, in_prompt } of facts) {
      const about = [
        pinned && 'pinned',
        source,
        date,
        run_id && `run ${run_id.slice(0, 8)}`,
        !in_prompt && 'not in the prompt',
      ];
      say(`${id}  ${text}`);
      say(`${' '.repeat(id.length)}  ${about.filter(Boolean).join(' · ')}`, 'dim');
    }
  }
  if (memory.notes.length > 0) say('NOTES', 'bold');
  for (const text of memory.notes) say(text);
  if (memory.facts.length + memory.notes.length === 0) say(`${memory.agent} remembers nothing yet.`);
  if (!memory.enabled) noteOff(memory.agent);
  for (const { message } of memory.problems) note(message, 'yellow');
  note(
    `${memory.tokens} of ${memory.budget} tokens · ${counted(memory.unreflected, 'new fact')} to reflect on · ${memory.file}`,
  );
}

function showRevision({ id, at, summary, undone, diff }: Output<'memory.undo'>): void {
  say(`${id}  ${when(at)}  ${summary}${undone ? ' Undone.' : ''}`, 'bold');
  for (const line of diff)
    if (/^[+-].*\S/.test(line)) say(`${line[0]} ${line.slice(1)}`, line[0] === '+' ? 'green' : 'red');
}

function showProposal(proposal: Output<'proposals.get'>): void {
  const { agent, type, target_skill, status, rationale, description, evidence, body, file } = proposal;
  say(
    `${agent} proposes ${type === 'skill_create' ? 'the skill' : 'an addition to'} ${target_skill}: ${status}`,
    'bold',
  );
  say([`Why: ${rationale}`, `Use: ${description}`, ...evidence.map((path) => `Seen in: ${path}`), '', body].join('\n'));
  note(file);
}

function proposalCommands(shell: Shell, memory: Command): void {
  const call = caller(shell);
  const proposals = memory.command('proposals').description('see, accept and reject the skills that agents propose');
  proposals
    .command('list', { isDefault: true })
    .description('show those that are waiting')
    .option('--agent <agent>', "only this agent's")
    .option('--all', 'accepted and rejected ones too')
    .action(({ agent, all }: { agent?: string; all?: boolean }) =>
      call('proposals.list', { agent, status: all ? undefined : 'pending' }, (rows) => {
        if (rows.length === 0) return say('No proposal is waiting.');
        table(rows, {
          id: (row) => row.id,
          agent: (row) => row.agent,
          skill: (row) => row.target_skill,
          status: (row) => row.status,
          why: (row) => row.rationale,
        });
      }),
    );
  proposals
    .command('show <id>')
    .description('show the skill and its evidence; to change it, edit the file')
    .action((id: string) => call('proposals.get', { id }, showProposal));
  proposals
    .command('accept <id>')
    .description('write the skill and give it to the agent')
    .option('--name <name>', 'call the skill this')
    .action((id: string, { name }: { name?: string }) =>
      call('proposals.accept', { id, target_skill: name }, ({ agent, target_skill }) =>
        say(`${agent} now has the skill ${target_skill}.`),
      ),
    );
  proposals
    .command('reject <id>')
    .description('turn it down for good')
    .action((id: string) => call('proposals.reject', { id }, () => say('Rejected. It will not be proposed again.')));
}

export function memoryCommands(shell: Shell): void {
  const { program } = shell;
  const call = caller(shell);

  program.commandsGroup('Agent memory:');
  program
    .command('reflect <agent>')
    .description("tidy an agent's memory now")
    .option('--force', 'even if nothing is new')
    .action((agent: string, { force }: { force?: boolean }) =>
      shell.withEngine(async (engine) => {
        const { run_id, skipped = '' } = await engine.call('memory.reflect', { agent, force });
        if (!run_id) return shell.print({ agent, status: 'skipped', result: skipped }, () => say(skipped));
        const { followRun, LivePrinter, showOutcome } = await import('../live.ts');
        const log = await shell.progress((report) => {
          report(`${agent} is reflecting`);
          return followRun(engine, new LivePrinter(engine, true), () => Promise.resolve(run_id), true);
        });
        const { prompt: _prompt, output: _output, tools: _tools, stderr: _stderr, ...shown } = log;
        shell.print(shown, () => {
          if (log.result) say(log.result);
          showOutcome(log);
        });
        if (log.status !== 'success') process.exitCode = 1;
      }),
    );

  const memory = program.command('memory').description('see and correct what agents remember');
  memory
    .command('show <agent>', { isDefault: true })
    .description('show its working memory, with the id and source of each fact')
    .action((agent: string) => call('memory.get', { agent }, showMemory));
  memory
    .command('search <agent> <query...>')
    .description('search all that it has ever remembered')
    .option('--limit <n>', 'how many to show', wholeNumber(1, 1000))
    .action((agent: string, words: string[], { limit }: { limit?: number }) =>
      call('memory.search', { agent, query: words.join(' '), limit }, (rows) => {
        if (rows.length === 0) return say('Nothing matches.');
        table(rows, {
          id: (row) => row.id,
          when: (row) => when(row.at),
          source: (row) => row.source,
          fact: (row) => row.text,
        });
      }),
    );
  memory
    .command('add <agent> <fact...>')
    .description('add a fact of your own')
    .option('--pin', 'always show it to the agent')
    .addOption(sectionOption())
    .action((agent: string, words: string[], { pin, section }: { pin?: boolean; section?: Section }) =>
      shell.withEngine(async (engine) => {
        const added = await engine.call('memory.add', { agent, text: words.join(' '), pinned: pin, section });
        const memory = await engine.call('memory.get', { agent });
        shell.print(added, ({ id, outcome }) => {
          say(`${outcome === 'known' ? 'Known already' : 'Remembered'}: ${id}`);
          if (!memory.enabled) noteOff(memory.agent);
        });
      }),
    );
  memory
    .command('edit <agent> <id> [fact...]')
    .description('reword or refile a fact')
    .addOption(sectionOption())
    .action((agent: string, id: string, words: string[], { section }: { section?: Section }, command: Command) => {
      if (words.length === 0 && !section) command.error('Give the new words, or --section.', { exitCode: 2 });
      return call('memory.edit', { agent, id, text: words.join(' ') || undefined, section }, (fact) =>
        say(`${fact.id}  ${fact.text}`),
      );
    });
  for (const pinned of [true, false])
    memory
      .command(`${pinned ? 'pin' : 'unpin'} <agent> <id>`)
      .description(pinned ? 'always show a fact to the agent' : 'let a fact compete for the budget again')
      .action((agent: string, id: string) =>
        call('memory.edit', { agent, id, pinned }, ({ text }) => say(`${pinned ? 'Pinned' : 'Unpinned'}: ${text}`)),
      );
  memory
    .command('forget <agent> <fact...>')
    .description('retire a fact for good, by its id or its words')
    .action((agent: string, words: string[]) =>
      call('memory.forget', { agent, fact: words.join(' ') }, ({ text }) => say(`Forgotten: ${text}`)),
    );
  memory
    .command('history <agent>')
    .description('show what its reflections changed')
    .action((agent: string) =>
      call('memory.history', { agent }, (all) =>
        all.length > 0 ? all.forEach(showRevision) : say('It has not reflected yet.'),
      ),
    );
  memory
    .command('undo <agent> [id]')
    .description('take back a reflection (default: the latest)')
    .action((agent: string, id?: string) => call('memory.undo', { agent, id }, showRevision));
  proposalCommands(shell, memory);
}
