import { vendorOf } from '../sdk/vendors.ts';
import type { Fleet } from './fleet.ts';
import type { Entry } from './items.ts';
import type { Problem } from './problem.ts';
import type { Agent } from './schemas/agent.ts';
import type { Adapter } from './schemas/shared.ts';

const NEEDS_NETWORK =
  /^Bash\((curl|wget|ssh|scp|rsync|gh|git (push|pull|fetch|clone)|(npm|pnpm|yarn|pip3?|cargo|brew) (install|add|ci|publish))\b/i;
const NEEDS_GIT = /^Bash\(git( (add|commit|merge|rebase|checkout|switch|stash|tag|pull|fetch|reset)\b|[ :]+\*)/i;

export const backendOf = (adapter: Adapter) => (adapter === 'codex' ? 'codex' : 'claude');

/** Whether a model is plainly the other vendor's. */
export const isForeign = (model: string | undefined, adapter: Adapter): boolean =>
  (vendorOf(model ?? '') ?? backendOf(adapter)) !== backendOf(adapter);

const warning = (entry: Entry<unknown>, key: string, message: string): Problem => ({
  severity: 'warning',
  ...entry.at(key),
  message,
});

/** Said only in a vault that has had Agent Fleet. */
const formerly = (fleet: Fleet, did: string) => (fleet.inherited.text ? ` (Agent Fleet ${did})` : '');

/** What is allowed but probably not meant, and where our defaults differ from Agent Fleet's. */
export function advise(fleet: Fleet): Problem[] {
  const found: Problem[] = [];
  for (const entry of fleet.entries.agent.values())
    if (entry.item) found.push(...adviseAgent(fleet, entry, entry.item));
  for (const entry of fleet.entries.task.values()) {
    const { item: task } = entry;
    const agent = task && fleet.find('agent', task.agent);
    if (task && !task.prompt)
      found.push(
        warning(entry, 'task_id', 'The task has no prompt, so it cannot run. Write one below the frontmatter.'),
      );
    if (agent && isForeign(task.model, agent.adapter))
      found.push(warning(entry, 'model', foreignModel(task.model, agent.adapter)));
    if (task?.schedule && task.type === 'immediate')
      found.push(warning(entry, 'schedule', 'The schedule is not used. Set "type: recurring" to use it.'));
  }
  for (const entry of fleet.entries.channel.values()) {
    if (entry.item?.allowed_users.length !== 0) continue;
    found.push(
      warning(
        entry,
        'allowed_users',
        `allowed_users is empty, so no one is admitted${formerly(fleet, 'admitted anyone')}. Send the bot a direct message and accept the code that it gives, or list the user ids.`,
      ),
    );
  }
  if (
    fleet.inherited.text.includes('runLogRetentionDays') &&
    fleet.settings.run_log_retention_days === undefined &&
    !fleet.sources.has(`${fleet.folder}/settings.md`)
  ) {
    const message =
      "Agent Fleet's runLogRetentionDays never took effect, so old run logs are kept. To delete them, run `flotilla config set run_log_retention_days 30`.";
    found.push({ severity: 'warning', file: fleet.inherited.file, message });
  }
  return found;
}

const foreignModel = (model: string | undefined, adapter: Adapter) =>
  `${model} is not a model of ${adapter}, so it is skipped. Change the model or the agent's adapter.`;

function adviseAgent(fleet: Fleet, entry: Entry<Agent>, agent: Agent): Problem[] {
  const found: Problem[] = [];
  const warn = (key: string, message: string) => found.push(warning(entry, key, message));
  if (!entry.has('permission_mode')) {
    warn(
      'permission_mode',
      `There is no permission_mode, so it is acceptEdits${formerly(fleet, 'allowed everything')}. Set one to say which you mean.`,
    );
  }
  if (
    agent.mcp_servers.length === 0 &&
    !entry.has('mcp_servers') &&
    fleet.all('mcp').some((server) => server.enabled)
  ) {
    warn(
      'mcp_servers',
      `mcp_servers is empty, so it gets no MCP server${formerly(fleet, 'gave it all')}. List some, or write "*" or none.`,
    );
  }
  if (agent.approval_required.length > 0 && fleet.inherited.text) {
    warn(
      'approval_required',
      'approval_required now waits for you before the action (Agent Fleet flagged it afterwards). If runs should go on alone, remove it.',
    );
  }
  const unused = agent.allowed_tools.filter((rule) => !agent.permissions.allow.includes(rule));
  if (unused.length > 0)
    warn(
      'allowed_tools',
      `allowed_tools is not used, since permissions.json has rules. Move ${unused.join(', ')} there.`,
    );
  if (isForeign(agent.model, agent.adapter)) warn('model', foreignModel(agent.model, agent.adapter));
  if (agent.permission_mode === 'bypassPermissions') return found;

  const rulesFile = entry.unit['permissions.json'];
  for (const rule of agent.permissions.allow) {
    const lacks = [
      NEEDS_NETWORK.test(rule) && !agent.network && '"network: true"',
      NEEDS_GIT.test(rule) &&
        !agent.writable_paths.some((path) => /\.git\/?$/.test(path)) &&
        '"writable_paths: [.git]"',
    ].filter(Boolean);
    if (lacks.length === 0) continue;
    const line = (rulesFile?.text.split('\n').findIndex((text) => text.includes(rule)) ?? -1) + 1;
    const place = rulesFile && line > 0 ? { file: rulesFile.file, line } : entry.at('allowed_tools');
    found.push({
      severity: 'warning',
      ...place,
      message: `${rule} is allowed, but the sandbox will stop it. Add ${lacks.join(' and ')} to the agent.`,
    });
  }
  return found;
}
