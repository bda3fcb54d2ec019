import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Fault } from '../platform/errors.ts';
import type { Extension } from '../runs/context.ts';
import type { Runtime } from '../runs/index.ts';
import { prompt } from '../runs/prompts.ts';
import type { Run, RunBody } from '../runs/run.ts';
import { lookUp } from '../vault/names.ts';
import { formatProblem, type Problem } from '../vault/problem.ts';
import type { Agent } from '../vault/schemas/agent.ts';
import { errorsOf, isKeeper, keepersOf, placesOf, tidyPath, type Keeper } from './places.ts';
import { jobOf } from './requests.ts';
import type { Delegate } from './tools.ts';
import type { Wiki } from './wiki.ts';

/** A vault's wikis, and how they take part in runs. */
export class Wikis {
  private readonly opened = new Map<string, Wiki>();

  constructor(
    private readonly core: Runtime,
    private readonly delegate: Delegate,
  ) {}

  operations() {
    return import('./operations.ts');
  }

  keepers(): Keeper[] {
    return keepersOf(this.core.vault);
  }

  /** By its name, or by the folder that it keeps. */
  keeper(name: string): Keeper {
    const { fleet } = this.core.vault;
    const keepers = this.keepers();
    const folder = tidyPath(name).normalize().toLowerCase();
    const found =
      [fleet.find('agent', name)].find(isKeeper) ??
      keepers.find(({ wiki_keeper }) => placesOf(wiki_keeper).scope.normalize().toLowerCase() === folder);
    if (found) return found;
    // For an agent whose files have an error, this throws the error.
    if (lookUp(fleet.entries.agent, name))
      throw new Fault(
        'usage',
        `${fleet.get('agent', name).name} keeps no wiki. \`flotilla wiki list\` shows the keepers.`,
      );
    const known = keepers.map((keeper) => keeper.name).join(', ');
    const hint = known ? `The keepers are: ${known}.` : 'Make one with `flotilla wiki create`.';
    throw new Fault('not_found', `There is no wiki keeper "${name}". ${hint}`);
  }

  /** A keeper's wiki, unless its paths are unsafe. They are checked each time, since links on disk can change. */
  readonly open = async (name: string): Promise<Wiki> => {
    const { Wiki } = await this.operations();
    const keeper = this.keeper(name);
    const errors = errorsOf(this.core.vault, keeper).map(formatProblem);
    if (errors.length > 0)
      throw new Fault('invalid', `The wiki cannot be used until this is corrected:\n${errors.join('\n')}`);
    const known = this.opened.get(keeper.name);
    const wiki = known && isDeepStrictEqual(known.keeper, keeper) ? known : new Wiki(this.core, keeper);
    this.opened.set(keeper.name, wiki);
    return wiki;
  };

  /** The body of a run that code does for a keeper. */
  readonly bodyOf = (run: Run): RunBody | undefined => {
    const { agent } = run.context;
    const job = isKeeper(agent) || run.request.source.startsWith('wiki-') ? jobOf(agent.name, run.request) : undefined;
    return job && (async () => (await this.operations()).doJob(await this.open(agent.name), job, run));
  };

  readonly extension: Extension = {
    section: ({ agent }) => {
      const line = ({ name, description, wiki_keeper }: Keeper) =>
        `- ${name} (${placesOf(wiki_keeper).scope || 'the whole vault'})${description ? `: ${description}` : ''}`;
      const granted = this.grantedTo(agent);
      const others = this.keepers().filter(({ name }) => name !== agent.name);
      const elsewhere = others.length > 0 ? ` These keep other wikis:\n\n${others.map(line).join('\n')}` : '';
      const parts = [
        granted.length > 0 && prompt('wiki-access', { wikis: granted.map(line).join('\n') }),
        isKeeper(agent) && prompt('wiki-keeping', { name: agent.name, others: elsewhere }),
      ];
      return parts.filter(Boolean).join('\n\n');
    },
    tools: async (context) => {
      const granted = this.grantedTo(context.agent).map(({ name }) => name);
      if (granted.length === 0) return [];
      return (await this.operations()).wikiTools({ context, granted, open: this.open, delegate: this.delegate });
    },
  };

  problems(): Problem[] {
    const { vault } = this.core;
    const warning = (agent: Agent, key: string, message: string): Problem => ({
      severity: 'warning',
      ...vault.fleet.entry('agent', agent.name).at(key),
      message,
    });
    const missingFolders = (keeper: Keeper) =>
      placesOf(keeper.wiki_keeper)
        .watched.filter((folder) => !existsSync(join(vault.root, folder)))
        .map((folder) =>
          warning(
            keeper,
            'wiki_keeper',
            `watched_folders names "${folder}", which the vault does not have. Give its path from the top of the vault.`,
          ),
        );
    const strayReferences = (agent: Agent) =>
      agent.wiki_references
        .flatMap((reference) => vault.fleet.find('agent', reference.agent) ?? [])
        .flatMap((other) =>
          other.wiki_keeper
            ? []
            : [
                warning(
                  agent,
                  'wiki_references',
                  `wiki_references names ${other.name}, which keeps no wiki. Name a keeper.`,
                ),
              ],
        );
    return [
      ...this.keepers().flatMap((keeper) => [...errorsOf(vault, keeper), ...missingFolders(keeper)]),
      ...vault.fleet.all('agent').flatMap(strayReferences),
    ];
  }

  private grantedTo(agent: Agent): Keeper[] {
    const names = new Set([agent.name, ...agent.wiki_references.map((reference) => reference.agent)]);
    return [...names].map((name) => this.core.vault.fleet.find('agent', name)).filter(isKeeper);
  }
}
