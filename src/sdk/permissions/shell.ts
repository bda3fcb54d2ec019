import { resolve } from 'node:path';
import { forEachChild, parse, type Command as CommandNode, type Redirection, type SyntaxNode, type Word } from 'unbash';
import { patchPaths } from './describe.ts';
import { NOT_FILES } from './operands.ts';
import { UNKNOWN } from './rules.ts';
import { expand, valueOf } from './words.ts';
import { programOf, unwrap } from './wrappers.ts';

/** One simple command, wherever in the line it stood. */
export interface Command {
  /** As written, without quotes. */
  words: string[];
  /** With `~` and globs expanded. */
  argv: string[];
  /** `NAME=value` settings that apply to it. */
  assignments: string[];
  /** True if it needs no allow rule, as `env` and `sh -c`, which do nothing but run other commands in the list. */
  transparent: boolean;
  /** The directories that it may run in. */
  cwds: string[];
  /** Files opened by redirection. */
  inputs: string[];
  outputs: string[];
}

export interface Script {
  commands: Command[];
  /** Why the list may be incomplete. */
  doubt?: string;
  /** True if it moves to a directory that is computed. */
  lost?: boolean;
  /** True if reading stopped part of the way through. */
  cut?: boolean;
}

const MAX_SOURCE_CHARS = 1_000_000;
const MAX_NESTING = 8;
/** Each command and word is judged against the disk, while the engine waits. */
const MAX_COMMANDS = 1000;
const MAX_WORDS = 10_000;
const MAX_DIRECTORIES = 16;
/** Arithmetic evaluates the text of variables, which can hide a command. */
const EVALUATING = new Set(['ArithmeticCommand', 'ArithmeticFor', 'ArithmeticExpansion', 'Coproc', 'Function']);

/** Finds every command that a line of shell would run. */
export function readScript(source: string, cwd: string, home: string): Script {
  const reader = new Reader(cwd, home);
  try {
    reader.source(source, []);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    reader.script.doubt ??= 'it is too large';
    reader.script.cut = true;
  }
  return reader.script;
}

class Reader {
  readonly script: Script = { commands: [] };
  private cwds: string[];
  private depth = 0;
  private words = 0;
  private inherited: string[] = [];

  constructor(
    cwd: string,
    private readonly home: string,
  ) {
    this.cwds = [cwd];
  }

  source(text: string, assignments: string[]): void {
    if (text.includes(UNKNOWN)) return this.doubt('it runs text that is not known yet');
    if (text.length > MAX_SOURCE_CHARS || this.depth >= MAX_NESTING) return this.doubt('it is too large');
    const outer = this.inherited;
    this.inherited = assignments;
    this.depth++;
    this.visit(parse(text));
    this.depth--;
    this.inherited = outer;
  }

  private doubt(why: string): void {
    this.script.doubt ??= why;
  }

  private visit(node: SyntaxNode): void {
    const before = this.cwds;
    if (node.type === 'Script' && node.errors?.length) this.doubt('it is not valid shell');
    if (evaluates(node)) this.doubt('it defines or evaluates code');
    if (node.type === 'AndOr' && node.operators.every((operator) => operator === '&&')) {
      // Only here is it certain that a `cd` has happened before the next command.
      const seen = node.commands.flatMap((command) => {
        this.visit(command);
        if (command.type === 'Command' && command.name?.value === 'cd') this.cwds = this.destinations;
        return this.cwds;
      });
      return this.mayBeIn([...before, ...seen]);
    }
    forEachChild(node, (child) => this.visit(child));
    if (node.type === 'Command') this.command(node);
    if (node.type === 'Redirected') this.add([], [], node.redirects);
    // A loop variable is an assignment: `for PATH in …` changes what later names mean.
    if (node.type === 'For' || node.type === 'Select') this.add([], [`${node.name.value}=${UNKNOWN}`], []);
  }

  /** Where the latest `cd` leads if it succeeds. */
  private destinations: string[] = [];

  private mayBeIn(cwds: string[]): void {
    this.cwds = [...new Set(cwds)].slice(0, MAX_DIRECTORIES);
    if (this.cwds.length === MAX_DIRECTORIES) this.doubt('it changes directory too often');
  }

  private command(node: CommandNode): void {
    const setting = (name: string, value: { type: string }) =>
      `${name}=${value.type === 'Word' ? valueOf(value as Word) : UNKNOWN}`;
    const assignments = node.prefix.flatMap((item) =>
      item.type === 'Assignment' ? [setting(item.name, item.value)] : [],
    );
    const words = [...(node.name ? [node.name] : []), ...node.args].map((word) => {
      const value = word.type === 'Word' ? valueOf(word) : setting(word.name, word.value);
      return { value, expanded: word.type === 'Word' ? expand(word, this.cwds, this.home) : [value] };
    });
    this.add(words, assignments, node.redirects);
  }

  private add(
    words: { value: string; expanded: string[] }[],
    own: string[],
    redirects: readonly Redirection[],
    covered = false,
  ): void {
    const assignments = [...this.inherited, ...own];
    const argv = words.flatMap((word) => word.expanded);
    const inner = unwrap(argv);
    const command: Command = {
      words: words.map((word) => word.value),
      argv,
      assignments,
      transparent: covered || (inner?.transparent ?? false),
      cwds: this.cwds,
      inputs: [],
      outputs: [],
    };
    for (const redirect of redirects) this.redirect(redirect, command);
    this.words += (argv.length + command.inputs.length + command.outputs.length) * this.cwds.length;
    if (this.words > MAX_WORDS || this.script.commands.length >= MAX_COMMANDS) {
      // Its first words still meet the rules.
      this.script.commands.push({
        ...command,
        words: command.words.slice(0, 100),
        argv: argv.slice(0, 100),
        inputs: [],
        outputs: [],
      });
      throw new RangeError('Too many words.');
    }
    this.script.commands.push(command);
    // Bash reads `name[…]` as a subscript, and runs what is inside.
    if (/\0|^\w+\[/.test(argv[0] ?? '') || argv[0] !== command.words[0]?.replace(/^~(?=\/)/, () => this.home)) {
      this.doubt('its program is not known yet');
    }
    if (/^apply_?patch$/.test(programOf(argv))) command.outputs.push(...patchPaths(argv.join('\n')));
    if (['cd', 'pushd', 'popd'].includes(argv[0] ?? '')) this.changeDirectory(argv);
    if (!inner) return;
    if (inner.doubt) this.doubt(inner.doubt);
    const passed = [...assignments, ...(inner.assignments ?? [])];
    if (inner.source !== undefined) this.source(inner.source, passed);
    if (this.depth++ >= MAX_NESTING) this.doubt('it is too large');
    else
      for (const nested of inner.commands ?? [])
        this.add(
          nested.map((value) => ({ value, expanded: [value] })),
          passed,
          [],
          inner.covers,
        );
    this.depth--;
  }

  private changeDirectory([program, ...args]: string[]): void {
    const target = args.find((arg) => !/^(--|-[LPe@]+)$/.test(arg)) ?? (program === 'cd' ? this.home : '-');
    if (target === '-' || target.includes(UNKNOWN)) this.script.lost = true;
    this.destinations = this.cwds.map((cwd) => resolve(cwd, target.replaceAll(UNKNOWN, '')));
    this.mayBeIn([...this.cwds, ...this.destinations]);
  }

  private redirect(redirect: Redirection, command: Command): void {
    if (redirect.type === 'HereDoc' && /^apply_?patch$/.test(programOf(command.argv))) {
      command.outputs.push(...patchPaths(redirect.body.text));
    }
    if (redirect.type !== 'Redirect' || !redirect.target) return;
    for (const target of expand(redirect.target, this.cwds, this.home)) {
      if (NOT_FILES.test(target) || (redirect.operator.endsWith('&') && /^(\d+-?|-)$/.test(target))) continue;
      if (target.startsWith('/dev/tcp/') || target.startsWith('/dev/udp/')) this.doubt('it opens a connection');
      (redirect.operator === '<' ? command.inputs : command.outputs).push(target);
    }
  }
}

function evaluates(node: SyntaxNode): boolean {
  if (node.type === 'ArithmeticExpansion' && /^\$\(\([\d\s()*/%+-]*$/.test(node.text)) return false;
  if (EVALUATING.has(node.type)) return true;
  if (node.type === 'TestBinary') return /^-(eq|ne|lt|le|gt|ge)$/.test(node.operator);
  if (node.type === 'TestUnary') return node.operator === '-v';
  if (node.type === 'Assignment') return node.index !== undefined;
  if (node.type !== 'ParameterExpansion') return false;
  const { prefix, index, operation } = node;
  const assigns = operation?.type === 'Default' && operation.operator.endsWith('=');
  return (
    prefix === '!' ||
    assigns ||
    /[^\d@*]/.test(index?.text ?? '') ||
    /Transform|Slice|Unknown/.test(operation?.type ?? '')
  );
}
