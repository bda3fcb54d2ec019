import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import type { AgentEvent, ToolCall } from '../sdk/index.ts';
import { patchPaths, pathOf } from '../sdk/permissions/describe.ts';
import { isInert, onlyReads } from '../sdk/permissions/programs.ts';
import { familyOf } from '../sdk/permissions/rules.ts';
import { readScript } from '../sdk/permissions/shell.ts';
import { changesBetween, type Snapshot } from './file-changes.ts';

/** A time in which a tool was at work, and could write these files or, with none given, any. */
interface Spell {
  from: number;
  to: number;
  paths?: string[];
}

/** File times come from a coarser clock than ours, and we hear of a call a moment after it is made. */
const SLACK_MS = 100;
const NEVER_WRITES = /^(Read|WebFetch|WebSearch|StructuredOutput|mcp__flotilla__(read_skill|ask_user))$/;
const BACKGROUND = /(?<![&>|])&(?![&>])|\b(nohup|setsid|disown|coproc|tmux|screen)\b/;

function writesNothing({ name, input, cwd = '' }: ToolCall): boolean {
  if (name !== 'Bash') return NEVER_WRITES.test(familyOf(name));
  const { commands, doubt } = readScript(String(input.command), cwd, homedir());
  return (
    !doubt &&
    commands.every(
      ({ words: [program = ''], argv, outputs, transparent }) =>
        !program.includes('/') &&
        outputs.every((path) => path === '/dev/null') &&
        (transparent || isInert(argv) || onlyReads(argv, true)),
    )
  );
}

const outlivesItsResult = ({ name, input }: ToolCall) =>
  Boolean(input.run_in_background) || (familyOf(name) === 'Bash' && BACKGROUND.test(String(input.command)));

/** Tells a run's own writes from those of others, by whether one of its tools was at work when the file changed. */
export class OwnWrites {
  private readonly began = Date.now();
  private readonly calls = new Map<string, { call: ToolCall; spell: Spell }>();
  private readonly spells = new Set<Spell>();

  /** For a run that this process did not see. */
  static unknown(): OwnWrites {
    const writes = new OwnWrites();
    writes.spells.add({ from: 0, to: Infinity });
    return writes;
  }

  /** Whether a tool ran that might have left something behind to write later. */
  get opaque(): boolean {
    return [...this.spells].some(({ paths }) => !paths);
  }

  note(event: AgentEvent): void {
    if (event.type === 'tool_call' && !writesNothing(event.call)) {
      const { call } = event;
      const named = call.name === 'apply_patch' ? patchPaths(String(call.input.command)) : [pathOf(call) ?? ''];
      const paths = familyOf(call.name) === 'Edit' ? named.map((path) => resolve(call.cwd ?? '', path)) : undefined;
      const spell = { from: Date.now() - SLACK_MS, to: Infinity, paths };
      this.calls.set(call.id, { call, spell });
      this.spells.add(spell);
    }
    const open = event.type === 'decision' || event.type === 'tool_result' ? this.calls.get(event.id) : undefined;
    if (!open) return;
    if (event.type !== 'decision') open.spell.to = outlivesItsResult(open.call) ? Infinity : Date.now() + 1;
    else if (!event.allowed) this.spells.delete(open.spell);
    else if (event.asked) open.spell.from = Date.now() - SLACK_MS;
  }

  /** `seen`, brought up to date for just those changes that may be the run's own. `wary` gives it all since its first command. */
  absorb(cwd: string, seen: Snapshot, now: Snapshot, wary: boolean): Snapshot {
    const result = new Map(Object.entries(seen));
    for (const file of changesBetween(seen, now)) {
      const path = resolve(cwd, file);
      const at = statSync(path, { throwIfNoEntry: false })?.ctimeMs;
      // Removing a file leaves no time, and nor does moving the folder that it is in.
      const untimed = at === undefined || (seen[file] === undefined && at < this.began && this.folderMoved(path));
      const own = [...this.spells].some(
        ({ from, to, paths }) =>
          (paths?.includes(path) ?? true) && (untimed || (at >= from && (at <= to || (wary && !paths)))),
      );
      if (!own) continue;
      if (now[file] === undefined) result.delete(file);
      else result.set(file, now[file]);
    }
    return Object.fromEntries(result);
  }

  /** A move changes a folder's own time, and not that of its contents. */
  private folderMoved(path: string): boolean {
    const folder = dirname(path);
    const { ctimeMs = 0, mtimeMs = 0 } = statSync(folder, { throwIfNoEntry: false }) ?? {};
    return (ctimeMs >= this.began && mtimeMs < ctimeMs) || (folder !== path && this.folderMoved(folder));
  }
}
