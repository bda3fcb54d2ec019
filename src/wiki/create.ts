import { mkdirSync } from 'node:fs';
import { Fault } from '../platform/errors.ts';
import { localDay } from '../platform/time.ts';
import type { Runtime } from '../runs/index.ts';
import { prompt } from '../runs/prompts.ts';
import { applyPlan, planChange } from '../vault/changes.ts';
import { slug } from '../vault/names.ts';
import { wikiKeeperSchema } from '../vault/schemas/agent.ts';
import { writeIndex } from './contents.ts';
import { addToLog } from './log.ts';
import { faultsOf, isKeeper, keepersOf, lintTaskOf, tidyPath } from './places.ts';
import { Wiki } from './wiki.ts';

export interface NewKeeper {
  /** A folder of the vault. Empty: the whole vault. */
  scope: string;
  watch: string[];
  exclude: string[];
  /** A date, or `all`. Default: today. */
  since?: string;
  adapter?: string;
  model?: string;
}

/** Makes a keeper with its nightly ingest, its weekly lint and its folders. A wiki that is there already is adopted. */
export function createKeeper(core: Runtime, { scope: typed, watch, exclude, since, adapter, model }: NewKeeper): Wiki {
  const { vault } = core;
  vault.refresh();
  const scope = tidyPath(typed.trim());
  const name = scope ? `wiki-keeper-${slug(scope)}` : 'wiki-keeper';
  const wiki_keeper = {
    scope_root: scope,
    watched_folders: watch.map((folder) => tidyPath(folder.trim()) || '.'),
    exclude_patterns: exclude,
    ...(since !== 'all' && { watched_since: since ?? localDay(core.now()) }),
  };
  const faults = faultsOf(vault, wikiKeeperSchema.parse(wiki_keeper), keepersOf(vault));
  if (faults.length > 0) throw new Fault('invalid', faults[0] ?? '');
  const task = lintTaskOf(name);
  if (vault.fleet.entries.task.has(task))
    throw new Fault('conflict', `The task ${task} exists already. Remove it first.`);

  const agents = vault.fleet.all('agent');
  // A fleet that is all on Codex may have no Claude Code.
  adapter ??= agents.length > 0 && agents.every((agent) => agent.adapter === 'codex') ? 'codex' : undefined;
  const subject = scope ? `the ${scope} folder` : 'this vault';
  const plan = planChange(vault, {
    kind: 'agent',
    name,
    create: true,
    fields: {
      description: `Keeps the wiki of ${subject}`,
      avatar: 'library',
      tags: ['wiki-keeper'],
      mcp_servers: 'none',
      ...{ adapter, model, timeout: 900, permission_mode: 'default', wiki_keeper },
    },
    body: prompt('wiki-keeper-agent', { subject }),
    // Its pages are written by code, so in a chat it needs only the wiki's tools.
    permissions: { deny: ['Bash', 'Edit', 'Write'] },
    heartbeat: { fields: { enabled: true, schedule: '0 3 * * *', catch_up: true }, body: 'Ingest what is new.' },
  });
  const keeper = plan.after.get('agent', name);
  if (!isKeeper(keeper)) throw new Error(`${name} has no wiki_keeper block.`);
  const wiki = new Wiki(core, keeper);
  const missing = wiki.places.watched.find((folder) => !wiki.exists(folder));
  if (missing) throw new Fault('not_found', `The vault has no folder "${missing}" to watch.`);

  for (const folder of [wiki.places.inbox, wiki.places.topics]) mkdirSync(wiki.path(folder), { recursive: true });
  writeIndex(wiki);
  addToLog(wiki, []);
  applyPlan(vault, plan);
  const fields = {
    agent: name,
    type: 'recurring',
    schedule: '0 9 * * 0',
    catch_up: true,
    priority: 'low',
    tags: ['wiki-keeper'],
  };
  applyPlan(vault, planChange(vault, { kind: 'task', name: task, create: true, fields, body: 'Lint the wiki.' }));
  return wiki;
}
