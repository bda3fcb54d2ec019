import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import {
  decideRead,
  decideWrite,
  hiddenTarget,
  protectedTarget,
  readLimit,
  targetOf,
  writeLimit,
  type Target,
} from './decide-file.ts';
import { gateOnlyRules, removalLimit, searchLimit } from './decide-tree.ts';
import { changedPaths, copiesOf, namedPaths, NOT_FILES, removedPaths } from './operands.ts';
import { isInert, onlyReads, readsHere, readsTrees, withoutGitOptions } from './programs.ts';
import { respells } from './respelling.ts';
import { matchesCommand, matchesTool, mayMatchCommand, UNKNOWN } from './rules.ts';
import { readScript, type Command, type Script } from './shell.ts';
import type { Decision, Policy, Rule } from './types.ts';
import { allow, byMode, permission, restriction, strictest, unsettled } from './verdicts.ts';
import { programOf } from './wrappers.ts';

const SYSTEM_PROGRAM = /^(\/usr(\/local)?|\/opt\/homebrew)?\/s?bin\/[^/]+$/;
/** Settings that cannot change which code runs, as PATH, LD_PRELOAD or GIT_PAGER can. */
const HARMLESS_SETTING =
  /^(LANG|LC_[A-Z]+|TZ|TERM|COLUMNS|NO_COLOR|FORCE_COLOR|CI|NODE_ENV|[a-z]|file|name|dir|line|note|item)=/;

const shown = (words: string[]) => words.join(' ').replaceAll(UNKNOWN, '…').slice(0, 200);

/** PowerShell has no parser here, so only a line of plain words is read as it stands. */
export function decideShell(policy: Policy, source: string, cwd: string, posix: boolean): Decision {
  const script = readScript(source, cwd, policy.home);
  if (!posix && /[^\w ./:=-]/.test(source)) script.doubt = 'it is PowerShell';
  const whole = source.trim().replace(/\s+/g, ' ');
  return strictest(
    restriction(policy, (rule) => matchesCommand(rule, whole)) ?? doubted(policy, script) ?? byMode(policy),
    doubted(policy, script),
    script.cut ? unknownFile(policy, 'it is too large to check', ['Read', 'Edit']) : undefined,
    script.lost ? unplaced(policy, 'its directory is not known yet', ['Read', 'Edit']) : undefined,
    ...script.commands.map((command) => decideCommand(policy, command)),
  );
}

const runsAnything = ({ mode, sandboxed }: Policy) => mode === 'bypassPermissions' || (mode === 'auto' && sandboxed);

/** No rule allows what cannot be read. A mode that runs anything does, unless a rule might have forbidden it. */
function doubted(policy: Policy, { doubt }: Script): Decision | undefined {
  if (!doubt) return undefined;
  const guarded = [...policy.deny, ...policy.ask].some(
    (rule) => rule.tool === 'Bash' || (!policy.sandboxed && /^(Read|Edit)$/.test(rule.tool)),
  );
  return runsAnything(policy) && !guarded
    ? undefined
    : unsettled(policy, `A command that cannot be checked (${doubt})`);
}

/** A file whose name is computed might be one that a rule covers. */
function unknownFile(policy: Policy, why: string, tools: ('Read' | 'Edit')[]): Decision | undefined {
  const [rule] = tools.flatMap((tool) => gateOnlyRules(policy, tool));
  return rule && unsettled(policy, `A command that might break the rule ${rule.text} (${why})`);
}

/** The same, where no allow rule for the command could cover the file. */
const unplaced = (policy: Policy, why: string, tools: ('Read' | 'Edit')[]) =>
  runsAnything(policy)
    ? unknownFile(policy, why, tools)
    : unsettled(policy, `A command that cannot be checked (${why})`);

function decideCommand(policy: Policy, command: Command): Decision {
  const { words, argv, assignments } = command;
  const settings = assignments.filter((setting) => !HARMLESS_SETTING.test(setting));
  const written = [...settings, ...words].join(' ');
  const bare = (list: string[]) => [programOf(list), ...list.slice(1)];
  // Any spelling can be denied, but only the real program with its usual environment is the one that a rule allows.
  const genuine = settings.length === 0 && (!/[/\\]/.test(words[0] ?? '') || SYSTEM_PROGRAM.test(words[0] ?? ''));
  const allowable = genuine ? [written, bare(words).join(' ')] : [written];
  const spellings = [
    written,
    ...[words, bare(words), bare(argv), withoutGitOptions(bare(argv))].map((list) => list.join(' ')),
  ];
  const respelt = (rule: Rule) => [words, argv].map((list) => respells(rule, withoutGitOptions(bare(list))));

  const restricted = restriction(
    policy,
    (rule) => spellings.some((form) => matchesCommand(rule, form)) || respelt(rule).includes('yes'),
  );
  const risked = restriction(
    policy,
    (rule) => spellings.some((form) => mayMatchCommand(rule, form)) || respelt(rule).includes('maybe'),
  );
  const permitted =
    policy.mode === 'plan' && !policy.sandboxed
      ? undefined
      : permission(policy, (rule) => allowable.some((form) => matchesCommand(rule, form)));
  const reads = genuine && onlyReads(argv, policy.sandboxed);

  const unknown = (paths: string[]) => paths.some((path) => path.includes(UNKNOWN));
  const targets = (paths: string[]) =>
    paths.flatMap((path) =>
      path.includes(UNKNOWN) || NOT_FILES.test(path) ? [] : command.cwds.map((cwd) => targetOf(path, cwd)),
    );
  const named = command.transparent || isInert(argv) ? [] : targets(namedPaths(argv));
  const files = named.filter(exists);
  const read = files.length === 0 && readsHere(argv) && (reads || readsTrees(argv)) ? targets(['.']) : files;
  const inputs = targets(command.inputs);
  const outputs = targets(command.outputs);

  const { sources, destination } = copiesOf(argv);
  const arrivals = targets(destination).some(isFolder)
    ? destination.flatMap((folder) => sources.map((source) => join(folder, basename(source))))
    : [];
  const changed = [...changedPaths(argv), ...arrivals];
  const anyCommand = policy.allow.some((rule) => matchesTool(rule, 'Bash'));
  const limits = [
    restricted,
    risked && unsettled(policy, `${shown(words)}, which might match the rule ${risked.rule},`),
    unknown(command.inputs) ? unplaced(policy, 'it reads a file that is not known yet', ['Read']) : undefined,
    unknown(command.outputs) ? unplaced(policy, 'it writes a file that is not known yet', ['Edit']) : undefined,
    unknown(changed) ? unknownFile(policy, 'it changes files that are not known yet', ['Edit']) : undefined,
    ...[...inputs, ...named, ...read].map((target) =>
      reads || exists(target) ? readLimit(policy, target) : hiddenTarget(policy, target),
    ),
    ...outputs.map((target) => (anyCommand ? writeLimit(policy, target) : decideWrite(policy, target))),
    ...targets(changed).map((target) => writeLimit(policy, target)),
    ...targets(removedPaths(argv))
      .filter(isFolder)
      .map((target) => removalLimit(policy, target)),
    ...(readsTrees(argv) ? read.filter(isFolder).map((target) => searchLimit(policy, target)) : []),
    ...(policy.sandboxed || reads ? [] : named.map((target) => protectedTarget(policy, target))),
  ];

  if (restricted) return strictest(restricted, ...limits);
  if (permitted) return strictest(permitted, ...limits);
  if (runsAnything(policy)) return strictest(byMode(policy), ...limits);
  // `$(cat <<END …)` is how a long argument is written.
  const passesText = argv.join(' ') === 'cat' && inputs.length + outputs.length === 0;
  const harmless = genuine && (command.transparent || isInert(argv) || passesText);
  // A filter or an `echo` reads no file, but under `dontAsk` even that needs reading to be on the list.
  const mayRead = policy.mode !== 'dontAsk' || policy.allow.some((rule) => rule.tool === 'Read');
  if (harmless || (reads && outputs.length === 0 && mayRead)) {
    const verdicts = [...inputs, ...read].map((target) => decideRead(policy, target));
    return strictest(allow(harmless ? 'It has no effect by itself.' : 'It only reads.'), ...limits, ...verdicts);
  }
  const rule =
    written.includes(UNKNOWN) || /\s\s|[^\S ]/.test(written) ? [] : [`Bash(${written.replaceAll('*', '\\*')})`];
  return strictest(unsettled(policy, `Running ${shown([...settings, ...words])}`, rule), ...limits);
}

function statOf({ real }: Target) {
  try {
    return statSync(real, { throwIfNoEntry: false });
  } catch {
    // Most arguments are not paths, and some are too long to be one.
    return undefined;
  }
}

const exists = (target: Target) => statOf(target) !== undefined;
const isFolder = (target: Target) => statOf(target)?.isDirectory() ?? false;
