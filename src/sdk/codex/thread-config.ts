import { dirname } from 'node:path';
import { AgentError } from '../errors.ts';
import type { McpServer, SessionOptions } from '../options.ts';
import { decide } from '../permissions/decide.ts';
import { slashed } from '../permissions/paths.ts';
import type { Policy } from '../permissions/types.ts';
import { wallsOf } from '../permissions/walls.ts';
import { GATE_VARIABLE } from './gate-server.ts';
import type { Hook, UserConfig } from './protocol.ts';

export const PROFILE = 'flotilla';

export interface ThreadSetup {
  options: SessionOptions;
  policy: Policy;
  hooks: Hook[];
  skills: string[];
  user: UserConfig;
  /** The agent's own temporary folder. */
  scratch: string;
}

/** Resume and fork forget the sandbox, hooks and servers, so all three kinds of start send all of this. */
export function threadParams(setup: ThreadSetup): object {
  const { options, policy, user, scratch } = setup;
  const bypass = policy.mode === 'bypassPermissions';
  // Hosted search never reaches the hook, so it is offered only where the gate would allow it unasked.
  const search = decide(policy, { id: '', name: 'WebSearch', input: {} }).verdict === 'allow';
  return {
    cwd: policy.cwd,
    model: options.model,
    // Codex's own approvals lift the sandbox; ours wait inside the hook.
    approvalPolicy: 'never',
    // Passing this beside a profile would silently discard the profile.
    sandbox: bypass ? 'danger-full-access' : undefined,
    config: {
      'hooks.state': hookState(setup.hooks),
      // `$name` in a prompt would put that skill before the model, past the gate.
      'skills.config': setup.skills.map((path) => ({ path, enabled: false })),
      mcp_servers: mcpServers(options.mcpServers ?? {}, user),
      projects: Object.fromEntries(ancestors(policy.cwd).map((folder) => [folder, { trust_level: 'untrusted' }])),
      web_search: search ? 'live' : 'disabled',
      'shell_environment_policy.exclude': [
        ...(user.shell_environment_policy?.exclude ?? []),
        GATE_VARIABLE,
        ...policy.hiddenEnv,
      ],
      'shell_environment_policy.set.TMPDIR': scratch,
      // A login shell would export the user's keys again from their profile.
      allow_login_shell: bypass,
      ...(policy.builtinTools
        ? {}
        : { 'features.shell_tool': false, 'features.view_image': false, 'features.multi_agent': false }),
      ...(bypass ? {} : { default_permissions: PROFILE, permissions: { [PROFILE]: profile(policy, scratch) } }),
    },
  };
}

const ancestors = (folder: string): string[] =>
  dirname(folder) === folder ? [] : [folder, ...ancestors(dirname(folder))];

export const isGate = (hook: Hook): boolean => hook.source === 'sessionFlags' && hook.eventName === 'preToolUse';

/** An untrusted hook is skipped without a word, so ours is trusted by its hash. Those of the user and the folder are off. */
function hookState(hooks: Hook[]): object {
  if (!hooks.some(isGate)) {
    throw new AgentError('gate', 'Codex did not load the permission hook.', {
      fix: "Check whether your organisation's requirements allow only managed hooks.",
    });
  }
  const stateOf = (hook: Hook) =>
    isGate(hook) ? { enabled: true, trusted_hash: hook.currentHash } : { enabled: false };
  return Object.fromEntries(hooks.filter((hook) => !hook.isManaged).map((hook) => [hook.key, stateOf(hook)]));
}

/** The `deny` entries also keep the user's own execpolicy `allow` rules from lifting the sandbox. */
function profile(policy: Policy, scratch: string): object {
  const { writable, pinned, readOnly, hidden } = wallsOf(policy);
  const entries = (paths: string[], access: string) => paths.map((path) => [path, access]);
  const filesystem: unknown = Object.fromEntries([
    [':root', 'read'],
    // An entry is a mount point, which cannot be moved aside.
    ...entries([scratch, ...writable, ...pinned], 'write'),
    ...entries(readOnly, 'read'),
    ...entries(
      hidden.map(({ base, glob }) => (glob ? `${slashed(base)}/${glob}` : base)),
      'deny',
    ),
  ]);
  return { filesystem, network: { enabled: policy.network } };
}

function mcpServers(granted: Record<string, McpServer>, user: UserConfig): object {
  const own = Object.keys(user.mcp_servers ?? {});
  const entries = Object.entries(granted).map(([name, server]) => {
    if (server.type === 'sse')
      throw new AgentError('config', `Codex cannot use ${name}: it does not speak MCP over SSE.`);
    const transport =
      server.type === 'stdio'
        ? { command: server.command, args: server.args ?? [], env: server.env ?? {} }
        : { url: server.url, http_headers: server.headers ?? {} };
    // The gate has decided by the time Codex would ask.
    return [name, { ...transport, enabled: true, default_tools_approval_mode: 'approve' }] as const;
  });
  return Object.fromEntries<object>([...own.map((name) => [name, { enabled: false }] as const), ...entries]);
}
