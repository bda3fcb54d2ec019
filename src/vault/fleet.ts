import { posix } from 'node:path';
import { Fault } from '../platform/errors.ts';
import { advise } from './advice.ts';
import { readFields } from './fields.ts';
import { READERS, type Entry, type Items, type Unit } from './items.ts';
import { KINDS, roleOf, type Kind } from './layout.ts';
import { link } from './links.ts';
import { lookUp } from './names.ts';
import { didYouMean, formatProblem, isError, type Problem } from './problem.ts';
import { settingsSchema, type Settings } from './schemas/settings.ts';
import { emptied, hasKeys, Reading, type Source } from './source.ts';

export type Entries = { [K in Kind]: Map<string, Entry<Items[K]>> };

const NOUNS: Record<Kind, string> = {
  agent: 'agent',
  skill: 'skill',
  task: 'task',
  channel: 'channel',
  mcp: 'MCP server',
};

const MAX_LISTED = 12;

/** Of two with one name the first wins: folders before flat files, and `a.md` before iCloud's `a 2.md`. */
const orderOf = (unit: string) => (unit.endsWith('.md') ? `1${unit.slice(0, -3)}` : `0${unit}`);

/** Remembers each item until one of its files, or the settings, are read again. */
const memo = new WeakMap<Source, { inputs: unknown[]; entry: Entry<unknown> }>();

/** The whole fleet at one moment, built from its files without touching the disk. */
export class Fleet {
  readonly settings: Settings;
  /** The machine that fires schedules and channels, if one has been named. */
  readonly host?: string;
  readonly entries: Entries = {
    agent: new Map(),
    skill: new Map(),
    task: new Map(),
    channel: new Map(),
    mcp: new Map(),
  };
  /** While there are any, nothing runs: the budgets are unknown. */
  readonly settingsErrors: Problem[];
  private readonly loose: Problem[] = [];
  private allProblems?: Problem[];

  /** `inherited` stands in for `settings.md` in a vault that has only Agent Fleet's. */
  constructor(
    readonly folder: string,
    readonly sources: ReadonlyMap<string, Source>,
    readonly inherited: Source,
  ) {
    const units = new Map<string, { name: string; order: string; kind: Kind; files: Partial<Unit> }>();
    let settingsFile = inherited;
    for (const source of sources.values()) {
      const role = roleOf(source.file.slice(folder.length + 1));
      if (role?.kind === 'settings') settingsFile = source;
      else if (role?.kind === 'host')
        this.host = typeof source.data.host === 'string' ? source.data.host : '(unreadable)';
      else if (role?.kind === 'folder' && source.problem) this.loose.push(source.problem);
      else if (role?.kind === 'conflict')
        this.note(
          'warning',
          source.file,
          'This is a sync conflict copy, and is not used. Merge it into the original, then delete it.',
        );
      else if (role && 'unit' in role) {
        const unit = units.get(role.unit) ?? { name: role.unit, order: orderOf(role.unit), kind: role.kind, files: {} };
        units.set(role.unit, unit);
        unit.files[role.member] = source;
      }
    }
    const reading = new Reading(settingsSchema, [settingsFile], {
      aliases: { max_run_budget_usd: 'max_budget_usd', max_run_turns: 'max_turns' },
    });
    if (!hasKeys(settingsFile) && /^\w+_\w+:/m.test(settingsFile.body))
      reading.error('', 'The keys are outside the frontmatter. Put them between two lines of --- at the top.');
    this.settingsErrors = [...reading.problems, ...emptied(settingsFile)];
    this.settings = reading.value ?? readFields(settingsSchema, {});

    const sorted = [...units.values()].sort((a, b) => (a.order < b.order ? -1 : 1));
    for (const { name, kind, files } of sorted) {
      if (files.main) this.add(kind, { ...files, main: files.main }, settingsFile);
      else {
        const missing = name.endsWith('.md') ? posix.basename(name) : `${kind}.md`;
        this.note(
          'error',
          Object.values(files)[0]?.file ?? name,
          `There is no ${missing} beside this file. Add one, or remove this.`,
        );
      }
    }
    link(this.entries);
  }

  /** Every problem, errors first. */
  get problems(): Problem[] {
    return (this.allProblems ??= [...this.found(), ...advise(this)].sort(
      (a, b) =>
        a.severity.localeCompare(b.severity) ||
        (a.file < b.file ? -1 : Number(a.file > b.file)) ||
        (a.line ?? 0) - (b.line ?? 0),
    ));
  }

  /** In no order. Quicker than `problems`, since advice is never an error. */
  get errors(): Problem[] {
    return this.found().filter(isError);
  }

  /** The items of a kind that have no error. */
  all<K extends Kind>(kind: K): Items[K][] {
    return [...this.entries[kind].values()].flatMap((entry) =>
      entry.item && !entry.problems.some(isError) ? [entry.item] : [],
    );
  }

  /** The item, unless it is unknown or has an error. */
  find<K extends Kind>(kind: K, name: string): Items[K] | undefined {
    const entry = lookUp<Entry<Items[K]>>(this.entries[kind], name);
    return entry?.problems.some(isError) ? undefined : entry?.item;
  }

  /** The item, or a `Fault` that says why it cannot be used. */
  get<K extends Kind>(kind: K, name: string): Items[K] {
    const found = this.find(kind, name);
    if (found) return found;
    const errors = this.entry(kind, name).problems.filter(isError).map(formatProblem);
    throw new Fault(
      'invalid',
      `The ${NOUNS[kind]} "${name}" cannot be used until this is corrected:\n${errors.join('\n')}`,
    );
  }

  /** Also for a broken item. */
  entry<K extends Kind>(kind: K, name: string): Entry<Items[K]> {
    const entry = lookUp<Entry<Items[K]>>(this.entries[kind], name);
    if (entry) return entry;
    const names = [...this.entries[kind].keys()];
    const listed = ` Choose from: ${names.slice(0, MAX_LISTED).join(', ')}${names.length > MAX_LISTED ? ', …' : '.'}`;
    const hint = didYouMean(name, names) || (names.length > 0 ? listed : '');
    throw new Fault('not_found', `There is no ${NOUNS[kind]} "${name}".${hint}`);
  }

  private found(): Problem[] {
    const found = [...this.settingsErrors, ...this.loose];
    for (const kind of KINDS)
      for (const { problems, asides = [] } of this.entries[kind].values()) found.push(...problems, ...asides);
    return found;
  }

  private note(severity: Problem['severity'], file: string, message: string): void {
    this.loose.push({ severity, file, message });
  }

  private add<K extends Kind>(kind: K, unit: Unit, settingsFile: Source): void {
    const inputs = [settingsFile, ...Object.values(unit)];
    let known = memo.get(unit.main);
    if (known?.inputs.length !== inputs.length || known.inputs.some((input, at) => input !== inputs[at])) {
      memo.set(unit.main, (known = { inputs, entry: READERS[kind](unit, this.settings) }));
    }
    const entry = known.entry as Entry<Items[K]>;
    const first = this.entries[kind].get(entry.name);
    // A copy, since linking adds to it.
    if (!first)
      return void this.entries[kind].set(entry.name, {
        ...entry,
        problems: [...entry.problems],
        asides: [...(entry.asides ?? [])],
      });
    const message = `The name "${entry.name}" is taken by ${first.unit.main.file}, so this ${NOUNS[kind]} is not used. Rename one of them.`;
    this.loose.push({ severity: 'error', ...entry.at(kind === 'task' ? 'task_id' : 'name'), message });
  }
}
