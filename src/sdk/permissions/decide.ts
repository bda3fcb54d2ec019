import { decideShell } from './decide-command.ts';
import { decideRead, decideWrite, targetOf } from './decide-file.ts';
import { searchLimit } from './decide-tree.ts';
import { patchPaths, pathOf } from './describe.ts';
import { expandHome } from './paths.ts';
import { familyOf, matchesTool, matchesUrl } from './rules.ts';
import type { Decision, Policy, Rule, ToolCall } from './types.ts';
import { allow, byMode, deny, permission, restriction, strictest, unsettled } from './verdicts.ts';

/** The CLIs' bookkeeping tools. What a subagent does comes through the gate call by call. */
const HARMLESS = new Set([
  ...[
    'Agent',
    'StructuredOutput',
    'ToolSearch',
    'TodoWrite',
    'TaskStop',
    'update_plan',
    'tool_search',
    'sleep',
    'wait',
  ],
  ...[
    'list_agent_models',
    'list_agents',
    'wait_agent',
    'send_input',
    'send_message',
    'followup_task',
    'close_agent',
    'interrupt_agent',
    'resume_agent',
  ],
]);

/** The one permission decision: for every tool call, on every backend, before the action. */
export function decide(given: Policy, call: ToolCall): Decision {
  // What `matchesPath` remembers lasts as long as this copy.
  const policy = { ...given };
  const { name, input } = call;
  const family = familyOf(name);
  const cwd = call.cwd ?? policy.cwd;
  const target = (path: string) => targetOf(expandHome(path, policy.home), cwd);
  const unreadable = deny(`The input of this ${name} call cannot be read.`);

  if (name.startsWith('mcp__')) return decideMcp(policy, name);
  if (!policy.builtinTools && name !== 'StructuredOutput') return deny('This session has no built-in tools.');
  switch (family) {
    case 'Bash':
      return typeof input.command === 'string' ? decideShell(policy, input.command, cwd, name === 'Bash') : unreadable;
    case 'Read': {
      const place = target(pathOf(call) ?? '.');
      // Claude's Grep runs outside its sandbox.
      return strictest(
        decideRead(policy, place),
        name === 'Grep' ? searchLimit({ ...policy, sandboxed: false }, place) : undefined,
      );
    }
    case 'Edit': {
      const paths = name === 'apply_patch' ? patchPaths(String(input.command)) : [pathOf(call) ?? []].flat();
      const [first, ...others] = paths.map((path) => decideWrite(policy, target(path)));
      return first ? strictest(first, ...others) : unreadable;
    }
    case 'WebFetch': {
      if (typeof input.url !== 'string' || !URL.canParse(input.url)) return unreadable;
      const { hostname } = new URL(input.url);
      return (
        byRules(policy, (rule) => matchesUrl(rule, hostname)) ??
        online(policy, `Fetching from ${hostname}`, `WebFetch(domain:${hostname})`)
      );
    }
    case 'WebSearch':
      return byRules(policy, (rule) => matchesTool(rule, name)) ?? online(policy, 'Searching the web', 'WebSearch');
  }
  if (family === 'Agent' && input.isolation) return deny('Subagents run in this working directory, under these rules.');
  const subject = input.subagent_type ?? input.agent_type;
  return (
    byRules(policy, (rule) => matchesTool(rule, name, typeof subject === 'string' ? subject : undefined)) ??
    (HARMLESS.has(family) ? allow('It has no effect by itself.') : otherwise(policy, name))
  );
}

const byRules = (policy: Policy, matches: (rule: Rule) => boolean) =>
  restriction(policy, matches) ?? permission(policy, matches);

const otherwise = (policy: Policy, name: string) =>
  policy.mode === 'bypassPermissions' ? byMode(policy) : unsettled(policy, `Using ${name}`, [name]);

function online(policy: Policy, what: string, rule: string): Decision {
  const free = policy.mode === 'bypassPermissions' || (policy.mode === 'auto' && policy.network);
  return free ? byMode(policy) : unsettled(policy, what, [rule]);
}

function decideMcp(policy: Policy, name: string): Decision {
  // Codex writes a server's hyphens as underscores.
  const plain = (text: string) => text.replace(/[^\w*]/g, '_');
  const matches = (rule: Rule) => matchesTool({ ...rule, tool: plain(rule.tool) }, plain(name));
  if (policy.ownTools.includes(name))
    return restriction(policy, matches) ?? allow("It is one of the session's own tools.");
  if (!policy.mcpServers.some((server) => plain(name).startsWith(`mcp__${plain(server)}__`))) {
    return deny(`${name} belongs to no server that this agent was granted.`);
  }
  return (
    byRules(policy, matches) ?? (policy.mode === 'dontAsk' ? allow('Its server was granted.') : otherwise(policy, name))
  );
}
