import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import type { SessionOptions } from '../options.ts';
import { Turnstile } from '../permissions/turnstile.ts';
import type { Policy } from '../permissions/types.ts';
import type { Recipe } from '../process/spare.ts';
import { withProjectNotes } from '../project-notes.ts';
import { serverOf } from '../tools.ts';
import { launch, type Launch } from './launch.ts';
import { payerOf, sandboxSettings } from './settings.ts';

/** Only tools that the gate understands. Searching goes through the shell, as on Codex, and so through the sandbox. */
const BUILTIN_TOOLS = 'Bash,Read,Edit,Write,NotebookEdit,WebFetch,WebSearch,Agent';
const EFFORTS: Record<string, string> = { minimal: 'low', ultra: 'max', ultracode: 'xhigh' };
/** An approval may wait for days. */
const GATE_TIMEOUT_S = 2_000_000;

export type SessionLaunch = Launch & { id: string };

/** The process for a session. Its prompt and tools are not part of it: they come later, with `initialize`. */
export function sessionRecipe(options: SessionOptions, policy: Policy): Recipe<SessionLaunch> {
  const { model, effort, resume, fork, forkAt, limits, systemPrompt, mcpServers = {} } = options;
  const flags = {
    model,
    effort: effort && (EFFORTS[effort] ?? effort),
    tools: policy.builtinTools ? BUILTIN_TOOLS : '',
    resume,
    'resume-session-at': fork ? forkAt : undefined,
    // Otherwise a resumed session keeps its first prompt.
    'system-prompt-snapshot': resume && systemPrompt !== undefined ? 'off' : undefined,
    'max-budget-usd': limits?.usd,
  };
  const args = Object.entries(flags).flatMap(([flag, value]) => (value === undefined ? [] : [`--${flag}=${value}`]));
  const extras = {
    cwd: policy.cwd,
    args: resume && fork ? [...args, '--fork-session'] : args,
    sandbox: policy.sandboxed
      ? { settings: sandboxSettings(policy), turnstile: new Turnstile('claude', policy) }
      : undefined,
    mcpServers: Object.keys(mcpServers).length > 0 ? mcpServers : undefined,
    unset: policy.sandboxed ? [] : policy.hiddenEnv,
  };
  // A folder that was replaced has the same path, but a process that started in the old one stays there.
  const key = ['claude', extras, statSync(policy.cwd).ino, payerOf(options)];
  return {
    // A history is read, and servers are started, at launch: neither can be done ahead.
    key: resume || extras.mcpServers ? undefined : key,
    start() {
      const id = resume && !fork ? resume : randomUUID();
      const named = id === resume ? extras : { ...extras, args: [...extras.args, `--session-id=${id}`] };
      return Object.assign(launch(options, named), { id });
    },
  };
}

export function initializeFields(options: SessionOptions, policy: Policy): object {
  const { outputSchema, tools = [] } = options;
  const callback = (id: string) => [{ hookCallbackIds: [id], timeout: GATE_TIMEOUT_S, onFailure: 'block' }];
  return {
    appendSystemPrompt: withProjectNotes(options, policy, ['CLAUDE.md', 'AGENTS.md']),
    jsonSchema: outputSchema,
    sdkMcpServers: [...new Set(tools.map(serverOf))],
    hooks: { PreToolUse: callback('gate'), PostToolBatch: callback('batch') },
  };
}
