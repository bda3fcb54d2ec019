import type { Command } from 'commander';
import { wholeNumber, type Shell } from '../command.ts';
import type { Action } from '../learnings/session.ts';

const notes = () => import('../learnings/notes.ts');
const upkeep = () => import('../learnings/upkeep.ts');
const saved = () => import('../learnings/saved.ts');

const repeated = (value: string, earlier: string[] = []) => [
  ...earlier,
  ...value.split(',').filter((item) => item.trim()),
];

const withFilters = (command: Command) =>
  command
    .option('--tag <tag>', 'only notes with this tag (repeatable)', repeated)
    .option('--category <name>', 'only this category')
    .option('--confidence <level>', 'only high, medium or low')
    .option('--entity <name>', 'only notes about this entity')
    .option('--session <id>', 'only notes from this session')
    .option('--since <date>', 'only notes made on or after this day')
    .option('--until <date>', 'only notes made on or before this day');

const withFields = (command: Command) =>
  command
    .option('--title <text>', 'the rule, as one short sentence')
    .option('--insight <text>', 'what to do next time, and why')
    .option('--body <markdown>', 'the detail')
    .option('--tag <tag>', 'a tag (repeatable)', repeated)
    .option('--category <name>', 'a category')
    .option('--confidence <level>', 'high, medium, low, or 0 to 1')
    .option('--forget-after <date>', 'when it stops applying')
    .option('--project <name>', 'the project that it belongs to')
    .option('--general', 'it holds in every project');

export function learningsCommands(shell: Shell): void {
  const { program } = shell;
  /** None of these needs a vault or an engine, and each loads its code only when it runs. */
  function does<Name extends string>(command: Command, load: () => Promise<Record<Name, Action>>, name: Name): void {
    command.action(async () => {
      const [actions, { withStore }] = await Promise.all([load(), import('../learnings/session.ts')]);
      await withStore(shell, command, actions[name]);
    });
  }

  program.commandsGroup('Learnings:');
  const recall = program
    .command('recall <query...>')
    .description("search what your coding sessions have learned: general notes, and this project's")
    .option('--limit <n>', 'how many', wholeNumber(1, 1000), 10)
    .option('--all', 'search every project')
    .option('--project <name>', 'search this project in place of the current one')
    .option('--corpus <name>', 'search only a saved filter')
    .option('--full', 'print whole notes');
  does(withFilters(recall), notes, 'recall');

  const learn = program
    .command('learn [file]')
    .description('add a learning: a markdown file (- for stdin), or --title and --insight')
    .option('--entities <file>', 'its sidecar, if that is not beside it')
    .option('--force', 'replace the stored note that has this title and body');
  does(withFields(learn), notes, 'learn');

  const group = program.command('learnings').description('browse, edit, import and back up learnings');
  const add = (usage: string, about: string, parent = group) => parent.command(usage).description(about);

  does(
    group.command('status', { isDefault: true }).description('count the notes, and name any that cannot be read'),
    upkeep,
    'status',
  );
  const list = add('list [query...]', "list every project's notes, newest first")
    .alias('search')
    .option('--project <name>', 'only this project, or "general"')
    .option('--status <status>', 'active, superseded, expired, archived, quarantined, unreadable or any')
    .option('--limit <n>', 'how many', wholeNumber(1), 50);
  does(withFilters(list), notes, 'list');
  does(add('show <id...>', 'print whole notes'), notes, 'show');
  does(withFields(add('edit <id>', 'change some of a note')), notes, 'edit');
  does(add('archive <id>', 'stop recalling a note; it moves to archived/'), notes, 'archive');
  does(add('supersede <old> <new>', 'recall one note in place of another'), notes, 'archive');
  does(add('restore <id>', 'recall a withdrawn note again'), notes, 'restore');
  does(add('duplicates', 'find notes that say nearly the same'), notes, 'duplicates');
  does(add('merge <keep> <others...>', 'fold duplicates into one note'), notes, 'merge');

  const dryRun = ['--dry-run', 'say what would be done'] as const;
  const ingest = add('ingest [paths...]', "import these files, or else coding agents' memory files and docs/solutions");
  does(ingest.option('--project <name>', 'the project of the given files').option(...dryRun), upkeep, 'ingest');
  does(
    add('consolidate', "gather deleted worktrees' memories into .agents/MEMORY.md").option(...dryRun),
    upkeep,
    'consolidate',
  );
  does(
    add('export <file>', 'back up the store as a .tar.gz').option('--force', 'replace the file'),
    upkeep,
    'exportAll',
  );
  does(
    add('import <file>', "add a backup's notes").option('--force', 'replace notes that differ'),
    upkeep,
    'importAll',
  );

  const corpus = add('corpus', 'saved filters, to ask questions over');
  does(corpus.command('list', { isDefault: true }).description('list them'), saved, 'listCorpora');
  const save = add('save <name> [query...]', 'save a filter', corpus).option('--project <name>', 'only this project');
  does(withFilters(save), saved, 'saveFilter');
  const show = add('show <name>', 'print the notes that it chooses now', corpus);
  does(show.option('--limit <n>', 'how many', wholeNumber(1), 100), saved, 'showCorpus');
  does(add('delete <name>', 'delete the filter; its notes stay', corpus), saved, 'removeCorpus');

  const slots = add('slots', 'pinned scratch notes that every session starts with');
  const general = ['--general', "every project's slot, in place of this project's"] as const;
  does(slots.command('list', { isDefault: true }).description('print those that apply here'), saved, 'showSlots');
  does(add('set <name> <text...>', 'write one', slots).option(...general), saved, 'setSlot');
  does(add('append <name> <text...>', 'add a line to one', slots).option(...general), saved, 'appendSlot');
  does(add('clear <name>', 'remove one', slots).option(...general), saved, 'setSlot');

  const semantic = add('semantic', 'search learnings, memories and wikis by meaning, with a local model');
  const on = add('on', 'fetch a model and embed the notes', semantic);
  does(on.option('--model <name|dir>', 'a Hugging Face model with ONNX weights, or a folder'), upkeep, 'semanticOn');
  does(add('off', 'go back to keywords alone', semantic), upkeep, 'semanticOff');
  const rerank = add('rerank', "have a local model reread recall's best notes, which takes seconds");
  const rerankOn = add('on', 'fetch a model', rerank);
  does(rerankOn.option('--model <name|dir>', 'a cross-encoder with ONNX weights, or a folder'), upkeep, 'rerankOn');
  does(add('off', 'stop reranking', rerank), upkeep, 'rerankOff');
  does(
    add('folder [dir]', 'show or choose where notes are kept').option('--reset', 'use ~/.learnings again'),
    upkeep,
    'folder',
  );
  does(add('mcp', 'serve recall and learn to any MCP client, on stdio'), upkeep, 'mcp');

  const reindex = program
    .command('reindex')
    .description('rebuild the indexes of the learnings, and of the vault if there is one');
  does(reindex, upkeep, 'reindex');
}
