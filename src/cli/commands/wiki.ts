import { Option } from 'commander';
import type { Input, Output } from '../../api/client.ts';
import type { Shell } from '../command.ts';
import type { Connection } from '../connect.ts';
import { counted, note, say, table, when } from '../output.ts';

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

/** For a call that takes seconds on a large wiki. */
const during = <T>(shell: Shell, doing: string, call: Promise<T>) =>
  shell.progress((report) => {
    report(doing);
    return call;
  });

function showFindings(findings: Output<'wiki.lint'>): void {
  for (const { id, check, file, message, fixed } of findings) {
    say(`${fixed ? 'fixed' : id}  ${check}  ${file}`, fixed ? 'dim' : 'bold');
    say(`  ${message}`);
  }
}

export function wikiCommands(shell: Shell): void {
  const wiki = shell.program.commandsGroup('Wikis:').command('wiki').description('keep a folder as a cited wiki');
  keeperCommands(shell, wiki);
  workCommands(shell, wiki);
  reviewCommands(shell, wiki);
}

function keeperCommands(shell: Shell, wiki: Shell['program']): void {
  wiki
    .command('list', { isDefault: true })
    .description('show the keepers')
    .action(() =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('wiki.list'), (keepers) => {
          if (keepers.length === 0) return say('There is no keeper yet. Make one with `flotilla wiki create`.');
          table(keepers, {
            keeper: ({ name }) => name,
            scope: ({ scope }) => scope || '(vault)',
            pages: ({ status }) => status?.pages,
            inbox: ({ status }) => status?.waiting,
            review: ({ status }) => status?.to_review,
            'last ingest': ({ status }) => when(status?.last_ingest),
          });
          for (const { error } of keepers) if (error) note(error, 'red');
        }),
      ),
    );

  wiki
    .command('create [folder]')
    .description('make a keeper for a folder of the vault (default: the whole vault)')
    .option('--watch <folder>', 'read this folder of notes too, and never change it (repeatable)', collect)
    .option('--exclude <glob>', 'leave these watched files out (repeatable)', collect)
    .option('--since <date>', 'read watched files changed since this date, or `all` (default: today)')
    .addOption(
      new Option('--adapter <name>', 'default: claude-code, unless every agent is on codex').choices([
        'claude',
        'claude-code',
        'codex',
      ]),
    )
    .option('--model <id>', "default: the fleet's")
    .action((scope: string | undefined, options: Input<'wiki.create'>) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('wiki.create', { ...options, scope }), ({ name, inbox }) => {
          say(`Created ${name}. Drop sources into ${inbox}.`);
          note(`It reads them at 03:00 while the engine runs, or now with \`flotilla wiki ingest ${name}\`.`);
        }),
      ),
    );

  wiki
    .command('remove <keeper>')
    .description('move a keeper to the trash with its conversations and memory, and leave its wiki')
    .action((keeper: string) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('wiki.remove', { keeper }), () => say(`Removed ${keeper}. Its wiki stays.`)),
      ),
    );
}

function workCommands(shell: Shell, wiki: Shell['program']): void {
  /** With `--json`: the run log's keys and `result`, and the report's keys beside them. */
  const follow = (start: (engine: Connection) => Promise<{ run_id: string }>) =>
    shell.withEngine(async (engine) => {
      const { followRun, LivePrinter, showOutcome } = await import('../live.ts');
      const log = await shell.progress(async (report) => {
        let id: string | undefined;
        report('Looking through the wiki');
        const unsubscribe = await engine.subscribe((event) => {
          if (event.type === 'wiki.progress' && event.run_id === id) report(event.message, event.done, event.total);
        });
        const begin = async () => (id = (await start(engine)).run_id);
        // What the model writes is JSON for the code, so it is not shown.
        return followRun(engine, new LivePrinter(engine, true), begin, true).finally(unsubscribe);
      });
      const { prompt: _prompt, output: _output, tools: _tools, stderr: _stderr, structured_output, ...shown } = log;
      const report = structured_output as { failed?: unknown[] } | undefined;
      shell.print({ ...shown, ...report }, () => {
        if (log.result) say(log.result);
        showOutcome(log);
      });
      if (log.status !== 'success' || report?.failed?.length) process.exitCode = 1;
    });

  wiki
    .command('ingest <keeper>')
    .description('read what is new in the inbox and the watched folders')
    .action((keeper: string) => follow((engine) => engine.call('wiki.ingest', { keeper })));

  wiki
    .command('query <keeper> <question...>')
    .description('answer a question from the wiki, with citations')
    .option('--quick', 'do not file the answer')
    .action((keeper: string, words: string[], { quick }: { quick?: boolean }) =>
      follow((engine) => engine.call('wiki.query', { keeper, question: words.join(' '), quick })),
    );

  wiki
    .command('search <keeper> <text...>')
    .description('find pages, with no model call')
    .action((keeper: string, words: string[]) =>
      shell.withEngine(async (engine) =>
        shell.print(
          await during(shell, 'Searching', engine.call('wiki.search', { keeper, text: words.join(' ') })),
          (pages) =>
            pages.length > 0
              ? table(pages, { type: ({ type }) => type, file: ({ file }) => file, name: ({ name }) => name })
              : say('No page matches.'),
        ),
      ),
    );

  wiki
    .command('refresh <keeper> [pages...]')
    .description('rewrite the summaries of these pages (default: those that are due)')
    .option('--all', 'of every page')
    .action((keeper: string, pages: string[], { all }: { all?: boolean }) =>
      follow((engine) => engine.call('wiki.refresh', { keeper, pages, all })),
    );

  wiki
    .command('lint <keeper>')
    .description('check the wiki, with no model call')
    .action((keeper: string) =>
      shell.withEngine(async (engine) => {
        const findings = await during(shell, 'Checking the wiki', engine.call('wiki.lint', { keeper }));
        const open = findings.filter(({ fixed }) => !fixed).length;
        shell.print(findings, () => {
          showFindings(findings);
          if (open === 0) say('Nothing needs review.');
          else note(`${counted(open, 'finding')}. See what to do with \`flotilla wiki review ${keeper}\`.`);
        });
        if (open > 0) process.exitCode = 1;
      }),
    );
}

function nextStep({ keeper, id, action, file, other }: Output<'wiki.review'>[number]): string {
  const quoted = (path = '') => (/^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`);
  if (action === 'resolve') return `resolve ${keeper} ${id} --keep new|old|both`;
  if (action === 'merge') return `merge ${keeper} ${quoted(other)} ${quoted(file)}`;
  if (action === 'refresh') return `refresh ${keeper} ${quoted(file)}`;
  return action ? `fix ${keeper} ${id}  (to ${action})` : `dismiss ${keeper} ${id}`;
}

function reviewCommands(shell: Shell, wiki: Shell['program']): void {
  const act = <N extends 'wiki.dismiss' | 'wiki.fix' | 'wiki.resolve'>(name: N, input: Input<N>, done: string) =>
    shell.withEngine(async (engine) => shell.print(await engine.call(name, input), () => say(done)));

  wiki
    .command('review [keeper]')
    .description('show what waits for your judgement')
    .action((keeper: string | undefined) =>
      shell.withEngine(async (engine) =>
        shell.print(await during(shell, 'Checking', engine.call('wiki.review', { keeper, fresh: true })), (items) => {
          if (items.length === 0) say('Nothing needs review.');
          for (const item of items) {
            showFindings([item]);
            if (item.against) say(`  Against: ${item.against}`);
            say(`  flotilla wiki ${nextStep(item)}\n`, 'dim');
          }
        }),
      ),
    );

  wiki
    .command('dismiss <keeper> <id>')
    .description('take an item out of the review queue for good')
    .action((keeper: string, id: string) => act('wiki.dismiss', { keeper, id }, 'Dismissed.'));

  wiki
    .command('fix <keeper> <id>')
    .description('accept a held claim, retry a source, add a missing link or rebuild the index')
    .action((keeper: string, id: string) => act('wiki.fix', { keeper, id }, 'Done.'));

  wiki
    .command('resolve <keeper> <id>')
    .description('settle a contradiction')
    .addOption(
      new Option('--keep <claim>', 'the claim that is right').choices(['new', 'old', 'both']).makeOptionMandatory(),
    )
    .option('--replaces <words>', 'words of the claim that the new one beats, if the page does not say')
    .action((keeper: string, id: string, options: Pick<Input<'wiki.resolve'>, 'keep' | 'replaces'>) =>
      act('wiki.resolve', { keeper, id, ...options }, 'Resolved.'),
    );

  wiki
    .command('merge <keeper> <from> <into>')
    .description('merge one topic into another, and update the links to it')
    .action((keeper: string, from: string, into: string) =>
      shell.withEngine(async (engine) =>
        shell.print(
          await engine.call('wiki.merge', { keeper, from, into }),
          ({ into: kept, relinked, not_changed }) => {
            say(`Merged into ${kept}, and updated the links in ${counted(relinked.length, 'file')}.`);
            if (not_changed.length > 0)
              note(`A signpost stays in its place, for the links in: ${not_changed.join(', ')}`);
          },
        ),
      ),
    );
}
