import { join } from 'node:path';
import { manageExtension } from '../manage/index.ts';
import { Bus } from '../platform/bus.ts';
import { Database } from '../platform/sqlite.ts';
import { makePrivateFolder, vaultState, type Env } from '../platform/state.ts';
import { createRuntime } from '../runs/index.ts';
import { Scheduler } from '../schedule/index.ts';
import { Spare } from '../sdk/index.ts';
import type { Problem } from '../vault/problem.ts';
import { Vault } from '../vault/vault.ts';
import { watchVault } from '../vault/watch.ts';
import type { Feature } from './base.ts';
import { channelsFeature } from './features/channels.ts';
import { chatFeature } from './features/chat.ts';
import { hooksFeature } from './features/hooks.ts';
import { learningsFeature } from './features/learnings.ts';
import { mcpFeature } from './features/mcp.ts';
import { memoryFeature } from './features/memory.ts';
import { teamFeature } from './features/team.ts';
import { wikiFeature } from './features/wiki.ts';

export interface EngineOptions {
  /** The vault's real path. */
  root: string;
  env: Env;
  now?: () => number;
}

export type Engine = ReturnType<typeof createEngine>;

/** Builds an engine that does only what it is asked, and opens nothing until then. `start` makes it the always-on one. */
export function createEngine({ root, env, now = Date.now }: EngineOptions) {
  const bus = new Bus();
  const vault = new Vault(root, bus);
  const stateFile = (name: string) => () => join(makePrivateFolder(vaultState(env, root)), name);
  const db = new Database(stateFile('state.db'), { durable: true });
  const index = new Database(stateFile('index.db'), { durable: false });
  const runtime = createRuntime({ vault, bus, db, index, env, now });
  const scheduler = new Scheduler(runtime);
  runtime.turns.register(manageExtension(runtime));
  const base = { ...runtime, scheduler };
  const learnings = learningsFeature(base);
  const chat = chatFeature(base);
  const features = {
    mcp: mcpFeature(base),
    learnings,
    hooks: hooksFeature(base, learnings),
    team: teamFeature(base, learnings),
    chat,
    memory: memoryFeature(base),
    wiki: wikiFeature(base),
    channels: channelsFeature(base, chat),
  };
  const lifecycle: Feature[] = Object.values(features);
  let unwatch: (() => void) | undefined;

  return {
    ...base,
    ...features,
    features: lifecycle,

    /** Whether schedules are being kept. */
    get serving(): boolean {
      return unwatch !== undefined;
    },

    /** Every problem in the vault, errors first. */
    async problems(): Promise<Problem[]> {
      const found = await Promise.all(lifecycle.map(async (feature) => feature.problems?.() ?? []));
      return [...vault.fleet.problems, ...found.flat()].sort((a, b) => a.severity.localeCompare(b.severity));
    },

    async start(): Promise<void> {
      runtime.approvals.attended = true;
      runtime.turns.spare = new Spare();
      unwatch = watchVault(vault, bus.report);
      await scheduler.start();
      // One feature's trouble must not keep every schedule from firing.
      for (const feature of lifecycle) await Promise.try(() => feature.start?.()).catch(bus.report);
    },

    async close(): Promise<void> {
      unwatch?.();
      await scheduler.close();
      await Promise.all([runtime.turns.spare?.close(), runtime.runner.close(), runtime.history.close()]);
      for (const feature of lifecycle.toReversed()) await Promise.try(() => feature.close?.()).catch(bus.report);
      await scheduler.settled();
      db.close();
      index.close();
    },
  };
}
