import * as z from 'zod';
import {
  block,
  choice,
  defaulted,
  flag,
  integer,
  list,
  listOf,
  number,
  optional,
  required,
  seconds,
  text,
  textMap,
} from '../fields.ts';
import { schedule } from '../schedule.ts';
import {
  adapter,
  budgets,
  caps,
  effort,
  model,
  reference,
  references,
  rules,
  tags,
  timing,
  workerLabel,
} from './shared.ts';

const MODES = [
  'plan',
  'read-only',
  'dontAsk',
  'default',
  'acceptEdits',
  'auto',
  'workspace-write',
  'bypassPermissions',
] as const;
const mode = choice(MODES, { 'danger-full-access': 'bypassPermissions', manual: 'default' });

export const wikiKeeperSchema = z.object({
  scope_root: defaulted(text, '', 'The folder that holds the wiki. Empty: the whole vault'),
  inbox_path: defaulted(text, '_sources/inbox', 'Where sources are dropped, within the scope'),
  archive_path: defaulted(text, '_sources/archive', 'Where they go once read'),
  failed_path: defaulted(text, '_sources/failed', 'Where they go after three failures'),
  topics_root: defaulted(text, '_topics', 'The pages'),
  index_path: defaulted(text, 'index.md', 'The index'),
  log_path: defaulted(text, 'log.md', 'The log'),
  state_file: defaulted(text, '.wiki-keeper-state.json', 'What has been read'),
  watched_folders: defaulted(list, [], 'Vault folders that are read and never changed'),
  exclude_patterns: defaulted(list, [], 'Globs to leave out of them'),
  watched_since: optional(text, 'Watched files older than this date are left out'),
  file_substantive_answers: defaulted(flag, true, 'File good answers as pages'),
  obsidian_url_scheme: defaulted(flag, true, 'Cite with `obsidian://` links in channels'),
  max_tokens_per_ingest: defaulted(integer(1), 60_000, 'Token budget of one ingest'),
  max_tokens_per_refresh: defaulted(integer(1), 30_000, 'Token budget of one refresh'),
  index_split_threshold: defaulted(integer(1), 100, 'Pages above which the index is split'),
  dedup_similarity_threshold: defaulted(number, 0.82, 'How alike two names must be to count as duplicates'),
  summary_stale_days: defaulted(integer(1), 30, 'Age at which a summary is due'),
});

const wikiReference = {
  type: 'name',
  read: (value: unknown) => ({
    agent: reference.read(typeof value === 'object' && value && 'agent' in value ? value.agent : value),
  }),
};

/** The keys of `agent.md`. */
export const identitySchema = z.object({
  name: required(text, 'What tasks and commands call it'),
  description: optional(text, 'One line about it'),
  avatar: optional(text, 'A Lucide icon name or an emoji'),
  enabled: defaulted(flag, true, 'A disabled agent never runs'),
  tags,
  skills: defaulted(references, [], 'Skills that it can read'),
  mcp_servers: defaulted(
    references,
    [],
    'MCP servers that it is granted. `"*"` grants all, and `none` says so on purpose',
  ),
});

/** The keys of `config.md`. */
export const configSchema = z.object({
  adapter: defaulted(adapter, 'claude-code', 'The CLI that runs it'),
  model: optional(model, 'Any model id. `default` lets the CLI choose'),
  effort: optional(effort, 'How hard the model thinks'),
  auth: defaulted(
    choice(['inherit', 'subscription']),
    'inherit',
    "`subscription` removes API keys, so that the CLI's login pays",
  ),
  env: defaulted(textMap, {}, 'Variables for the CLI, such as those for Bedrock or Vertex. Not for secrets'),
  cwd: optional(text, 'Its working directory, absolute or from the vault. Default: the vault'),
  worker: optional(workerLabel, 'Runs it on a [worker](team.md) with this label, where `cwd` is then looked for'),
  timeout: defaulted(seconds, 300, 'For one run'),
  max_retries: defaulted(integer(0, 10), 1, 'Retries of a passing failure, if no tool has acted'),
  ...caps,
  ...budgets,
  fallback_adapter: optional(adapter, 'Takes over while the first CLI is at its usage limit'),
  fallback_model: optional(model, 'The model there'),
  permission_mode: defaulted(mode, 'acceptEdits', 'What happens when no rule applies'),
  approval_required: defaulted(rules, [], 'Calls that wait for a person'),
  allowed_tools: defaulted(rules, [], 'Allow rules, unless `permissions.json` has rules'),
  blocked_tools: defaulted(rules, [], 'Deny rules, added to those of `permissions.json`'),
  network: defaulted(flag, false, 'Lets sandboxed commands use the network'),
  writable_paths: defaulted(list, [], 'Writable besides the working directory. `.git` lets it commit'),
  manage_fleet: defaulted(flag, false, 'Gives it the tools that manage the fleet'),
  ask_agents: defaulted(references, [], 'Agents that it may hand work to'),
  auto_compact_threshold: defaulted(number, 85, 'Percent of context at which a chat is compacted. 0 turns it off'),
  learnings: defaulted(flag, true, "Whether it is given the user's learnings"),
  memory: defaulted(flag, false, 'Whether it keeps a memory'),
  memory_token_budget: defaulted(integer(1), 1500, 'How much of it goes into the prompt'),
  reflection_enabled: defaulted(flag, false, 'Whether it tidies its memory on a schedule'),
  reflection_schedule: defaulted(schedule, '0 3 * * *', 'When'),
  reflection_model: optional(model, "Default: the agent's"),
  reflection_propose_skills: defaulted(flag, false, 'Whether recurring friction becomes a skill proposal'),
  reflection_recurrence_threshold: defaulted(integer(1), 3, 'How often it must recur'),
  wiki_keeper: optional(block(wikiKeeperSchema), 'Makes it the keeper of a wiki'),
  wiki_references: defaulted(listOf(wikiReference), [], 'Keepers whose wikis it can use'),
});

export const agentSchema = z.object({ ...identitySchema.shape, ...configSchema.shape });

export const permissionsSchema = z.object({
  allow: defaulted(rules, [], 'Run without asking'),
  ask: defaulted(rules, [], 'Wait for a person'),
  deny: defaulted(rules, [], 'Never run'),
});

export const heartbeatSchema = z.object({
  enabled: defaulted(flag, false, 'Whether it fires'),
  schedule: optional(schedule, 'When'),
  catch_up: defaulted(flag, false, 'Run once for beats missed while the engine was off'),
  notify: defaulted(flag, true, 'Whether results are announced'),
  ...timing,
});

export type Rules = z.output<typeof permissionsSchema>;
export type Heartbeat = z.output<typeof heartbeatSchema> & { file: string; prompt: string };

export type Agent = z.output<typeof agentSchema> & {
  file: string;
  prompt: string;
  /** The bodies of `SKILLS.md` and `CONTEXT.md`. */
  skills_note: string;
  context: string;
  /** The rules in force, from all of the places that can hold them. */
  permissions: Rules;
  heartbeat?: Heartbeat;
};
