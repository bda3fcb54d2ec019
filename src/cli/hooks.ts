import { createInterface } from 'node:readline/promises';
import { Books } from '../hooks/drain/books.ts';
import type { Grouping } from '../hooks/drain/groupings.ts';
import { listErrors } from '../hooks/errors.ts';
import { HARNESSES, TITLES, type Harness } from '../hooks/events.ts';
import { atHome } from '../hooks/homes.ts';
import type { Outcome } from '../hooks/install/install.ts';
import { rulesFile, saveRule, type PolicyRule } from '../hooks/rules.ts';
import { changeSetting, MEANINGS, readSetting, readSettings } from '../hooks/settings.ts';
import { Fault } from '../platform/errors.ts';
import type { Shell } from './command.ts';
import { counted, dollars, note, say, table, when } from './output.ts';

interface SetUp {
  home?: string;
  dryRun?: boolean;
  yes?: boolean;
  force?: boolean;
  hooks: boolean;
  bgDrain: boolean;
}

const { env } = process;
const installer = () => import('../hooks/install/install.ts');
const inspector = () => import('../hooks/status.ts');
const chosen = (named: Harness[], otherwise: () => readonly Harness[]) => [
  ...new Set(named.length > 0 ? named : otherwise()),
];

async function withBooks<T>(use: (books: Books) => T): Promise<Awaited<T>> {
  const books = new Books(env);
  try {
    return await use(books);
  } finally {
    books.close();
  }
}

async function askTrust(): Promise<boolean> {
  if (!(await import('./connect.ts')).canPrompt()) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const question = "Codex runs only hooks that you trust, and runs them outside its sandbox. Trust Flotilla's? [y/N] ";
  const typed = await terminal.question(question).catch(() => '');
  terminal.close();
  return /^y(es)?$/i.test(typed.trim());
}

function showOutcomes(outcomes: Outcome[], dryRun: boolean, done: string): void {
  for (const { harness, changes, warnings } of outcomes) {
    say(`${TITLES[harness]}: ${changes.length === 0 ? 'nothing to change' : dryRun ? 'would change' : done}`, 'bold');
    const skills = dryRun ? [] : changes.filter(({ file }) => file.endsWith('SKILL.md'));
    for (const change of changes) if (!skills.includes(change)) say(`  ${change.action} ${change.file}`);
    if (skills.length > 0) say(`  ${skills[0]?.action} ${counted(skills.length, 'skill')}`);
    for (const warning of warnings) say(`  ! ${warning}`, 'yellow');
  }
}

export async function install(shell: Shell, named: Harness[], options: SetUp): Promise<void> {
  const { home, hooks, bgDrain, yes, dryRun = false, force = false } = options;
  const { install, presentHarnesses } = await installer();
  const user = atHome(env, home);
  const consent = async () => yes ?? askTrust();
  const harnesses = chosen(named, () => presentHarnesses(user));
  const outcomes = await install(harnesses, user, { hooks, backgroundDrain: bgDrain, force, dryRun, consent });
  shell.print(outcomes, () => {
    showOutcomes(outcomes, dryRun, 'installed');
    if (dryRun || !hooks) return;
    const { daily_runs, daily_usd } = readSettings(env);
    const how = bgDrain ? 'in the background' : 'when you run `flotilla drain`';
    say(
      `\nCorrections in new sessions are distilled ${how}, for at most ${counted(daily_runs, 'call')} or ${dollars(daily_usd)} a day.`,
    );
  });
}

export async function uninstall(shell: Shell, named: Harness[], { home, hooks, dryRun = false }: SetUp): Promise<void> {
  const harnesses = chosen(named, () => HARNESSES);
  const outcomes = await (await installer()).uninstall(harnesses, atHome(env, home), { hooks, dryRun });
  shell.print(outcomes, () => showOutcomes(outcomes, dryRun, 'removed'));
}

export async function status(shell: Shell, named: Harness[], { home }: SetUp): Promise<void> {
  const { drainStatus, harnessStatus, sharedProblems } = await inspector();
  const harnesses = await Promise.all(
    chosen(named, () => HARNESSES).map((harness) => harnessStatus(harness, atHome(env, home))),
  );
  const { drain, problems } = await withBooks((books) => ({
    drain: drainStatus(books),
    problems: sharedProblems(books),
  }));
  const all = [...harnesses.flatMap((harness) => harness.problems), ...problems];
  const recall = (await import('../hooks/gaps.ts')).recallUse(env);
  shell.print({ harnesses, drain, recall, problems }, () => {
    table(harnesses, {
      harness: ({ harness }) => TITLES[harness],
      installed: ({ routes }) => routes.join(' and ') || 'no',
      skills: ({ skills }) => skills,
      drain: ({ installed, background_drain }) =>
        !installed ? undefined : background_drain ? 'in the background' : 'by hand',
    });
    const { queued, today, limits } = drain;
    say(
      `\n${counted(queued, 'transcript')} queued. Today: ${today.runs} of ${counted(limits.daily_runs, 'call')}, ${dollars(today.cost_usd)} of ${dollars(limits.daily_usd)}.`,
    );
    if (recall.sessions > 0) {
      say(
        `In the last 30 days, ${counted(recall.sessions, 'session')} had ${counted(recall.injections, 'injection')}.`,
      );
      for (const { id, count } of recall.most_shown) say(`  ${id}, ${counted(count, 'time')}`, 'dim');
    }
    if (!harnesses.some(({ installed }) => installed)) note('To install the hooks: flotilla hooks install');
    for (const { message, fix } of all) say(`! ${message}\n    ${fix}`, 'yellow');
  });
  if (all.length > 0) process.exitCode = 1;
}

export async function drain(shell: Shell, { retry }: { retry?: boolean }): Promise<void> {
  const [{ drain }, { LearningStore }] = await Promise.all([
    import('../hooks/drain/drain.ts'),
    import('../learnings/store.ts'),
  ]);
  const [store, stop] = [new LearningStore(env), new AbortController()];
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => stop.abort());
  const { report, aside } = await withBooks(async (books) => ({
    report: await shell.progress((progress) => drain(books, store, { retry, signal: stop.signal, progress })),
    aside: books.setAside().length,
  })).finally(() => store.close());
  shell.print({ ...report, set_aside: aside }, () => {
    for (const kind of ['created', 'updated', 'retired'] as const) for (const id of report[kind]) say(`${kind} ${id}`);
    for (const { transcript, error } of report.failed) say(`failed ${transcript}: ${error}`, 'red');
    const { runs, cost_usd, skipped, queued, stopped } = report;
    say(
      `${counted(runs, 'model call')}, ${dollars(cost_usd)}. ${counted(skipped, 'transcript')} had nothing to learn from; ${queued} still queued.`,
    );
    if (stopped) note(stopped.message, 'yellow');
    if (aside > 0)
      note(
        `${counted(aside, 'transcript')} set aside after repeated failures. To try again: flotilla drain --retry`,
        'yellow',
      );
  });
  if (report.failed.length > 0 || report.stopped?.code === 'no_cli' || stop.signal.aborted) process.exitCode = 1;
}

export async function cost(shell: Shell, { by, days }: { by: Grouping; days: number }): Promise<void> {
  shell.print(await withBooks((books) => books.cost(by, days)), (rows) =>
    rows.length === 0
      ? say(`The drain has called no model in the last ${counted(days, 'day')}.`)
      : table(rows, {
          [by]: (row) => row.key,
          calls: (row) => row.runs,
          tokens: (row) => row.tokens,
          cost: (row) => dollars(row.cost_usd, row.estimated),
          notes: (row) => `${row.created} created, ${row.updated} updated, ${row.retired} retired`,
        }),
  );
}

export function errors(shell: Shell, { clear }: { clear?: boolean }): void {
  shell.print(listErrors(env, clear), (found) => {
    for (const { at, source, count, message } of found)
      say(`${when(at)} ${source}${count > 1 ? ` (${count} times)` : ''}: ${message}`);
    if (found.length === 0) say('No errors.');
    else note(clear ? 'Cleared.' : 'To forget them: flotilla hooks errors --clear');
  });
}

export async function gaps(shell: Shell): Promise<void> {
  const [{ findGaps }, { LearningStore }] = await Promise.all([
    import('../hooks/gaps.ts'),
    import('../learnings/store.ts'),
  ]);
  const store = new LearningStore(env);
  shell.print(await findGaps(store).finally(() => store.close()), (found) =>
    found.length === 0
      ? say('No subject has come up twice without a note.')
      : table(found, { sessions: (gap) => gap.sessions, project: (gap) => gap.project, subject: (gap) => gap.subject }),
  );
}

export function config(shell: Shell, key?: string, value?: string): void {
  if (key !== undefined && value === undefined) return shell.print(readSetting(env, key), (set) => say(String(set)));
  if (key !== undefined && value !== undefined) changeSetting(env, key, value);
  shell.print(readSettings(env), (values) =>
    key
      ? say('Saved.')
      : table(Object.keys(MEANINGS) as (keyof typeof MEANINGS)[], {
          key: (name) => name,
          value: (name) => String(values[name]) || undefined,
          meaning: (name) => MEANINGS[name],
        }),
  );
}

export async function listRules(shell: Shell): Promise<void> {
  const found = (await inspector()).checkedRules(env);
  shell.print({ file: rulesFile(env), ...found }, ({ file, rules, problems }) => {
    if (rules.length === 0) say('No rules.');
    else
      table(rules, {
        decision: (rule) => rule.decision,
        rule: ({ rule, tool = '*', pattern }) => rule ?? (pattern ? `${tool} containing "${pattern}"` : tool),
        project: (rule) => rule.project,
        message: (rule) => rule.message,
      });
    for (const problem of problems) say(`! ${problem}`, 'yellow');
    note(`To change or remove one, edit ${file}`);
  });
  if (found.problems.length > 0) process.exitCode = 1;
}

export async function addRule(
  shell: Shell,
  decision: PolicyRule['decision'],
  rule: string,
  message: string | undefined,
  { project }: { project?: string },
): Promise<void> {
  if (/^[a-z][^(]* /.test(rule)) throw new Fault('usage', `A command is written with its tool: "Bash(${rule} *)".`);
  (await import('../sdk/permissions/rules.ts')).parseRule(rule);
  shell.print(saveRule(env, { decision, rule, message, project }), ({ source }) => say(`Added to ${source}.`));
}

export async function upkeep(_shell: Shell, harness: Harness, folder: string, { drain = false }): Promise<void> {
  await (await import('../hooks/upkeep.ts')).upkeep(env, { harness, folder, drains: drain }, () => say('indexed'));
}
