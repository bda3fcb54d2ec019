import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { explain } from '../platform/errors.ts';
import { machineSettings } from '../platform/machine.ts';
import { Secrets } from '../platform/secrets.ts';
import type { Env } from '../platform/state.ts';
import { cwdOf } from '../runs/permissions.ts';
import { standbyReason } from '../schedule/index.ts';
import { availability, capabilities, type BackendName, type CliOptions } from '../sdk/index.ts';
import { backendOf } from '../vault/advice.ts';
import { isInstalled } from '../vault/init.ts';
import { isError } from '../vault/problem.ts';
import type { Agent } from '../vault/schemas/agent.ts';
import type { Finding } from './base.ts';
import type { Engine } from './engine.ts';
import { secretsFinding } from './features/mcp.ts';

const PAYERS = {
  'api-key': 'an API key',
  subscription: 'its own login',
  provider: 'another provider',
  none: 'no login',
};

/** What this machine can and cannot do. In a vault, only the CLIs that its agents use are looked at. */
export async function doctor(env: Env, engine?: Engine): Promise<Finding[]> {
  const uses = engine
    ? usesOf(engine)
    : (['claude', 'codex'] as const).map((backend) => ({
        backend,
        cli: { env, cliPath: machineSettings(env)[`${backend}_path`] },
        who: '',
      }));
  const clis = await Promise.all(uses.map(({ backend, cli, who }) => checkCli(backend, cli, who)));
  const features = await Promise.all((engine?.features ?? []).map(async (feature) => feature.findings?.() ?? []));
  // With no agent to say which is wanted, one working CLI is enough.
  const spare = !engine && clis.some(([cli]) => cli?.status === 'ok');
  for (const [cli] of clis) if (spare && cli?.status === 'error') cli.status = 'warning';
  return [...clis.flat(), ...(engine ? checkVault(engine) : await machineFindings(env)), ...features.flat()];
}

/** What the features would say, where there is no vault to build them on. */
async function machineFindings(env: Env): Promise<Finding[]> {
  const { hookFindings } = await import('../hooks/status.ts');
  return [await secretsFinding(new Secrets({ env })), ...(await hookFindings(env))];
}

const runsHere = ({ enabled, worker }: Agent) => enabled && !worker;

/** Agents that log in alike share one probe. */
function usesOf({ vault, turns }: Engine) {
  const uses = new Map<string, { backend: BackendName; cli: CliOptions; who: string }>();
  for (const agent of vault.fleet.all('agent').filter(runsHere)) {
    const who = agent.auth === 'inherit' && Object.keys(agent.env).length === 0 ? '' : agent.name;
    for (const adapter of [agent.adapter, agent.fallback_adapter ?? agent.adapter]) {
      const key = JSON.stringify([adapter, agent.auth, agent.env]);
      if (!uses.has(key)) uses.set(key, { backend: backendOf(adapter), cli: turns.cliOptions(adapter, agent), who });
    }
  }
  return [...uses.values()];
}

async function checkCli(backend: BackendName, cli: CliOptions, who: string): Promise<Finding[]> {
  const check = who ? `${backend} for ${who}` : backend;
  const { error, found, version, path, auth = 'none' } = await availability(backend, cli);
  const fix = found ? error?.fix : `${error?.fix} ${otherWays(backend, cli)}`;
  const finding: Finding = error
    ? { check, status: 'error', message: error.message, fix }
    : { check, status: 'ok', message: `${version} at ${path}, using ${PAYERS[auth]}.` };
  return found && !who ? [finding, await checkSandbox(backend, cli)] : [finding];
}

function otherWays(backend: BackendName, { env = {} }: CliOptions): string {
  const [other, adapter] = backend === 'codex' ? (['claude', 'claude-code'] as const) : (['codex', 'codex'] as const);
  const move = isInstalled(other, env)
    ? ` To use ${other} instead: \`flotilla set agent NAME adapter=${adapter}\`.`
    : '';
  return `If it is installed elsewhere: \`flotilla config set ${backend}_path PATH\`.${move}`;
}

async function checkSandbox(backend: BackendName, cli: CliOptions): Promise<Finding> {
  const check = `${backend} sandbox`;
  if (!capabilities(backend, cli).sandbox) {
    const fix =
      process.platform === 'linux'
        ? 'Install bubblewrap and socat, for example with `sudo apt install bubblewrap socat`.'
        : 'Run Flotilla in WSL 2 to get one.';
    return { check, status: 'warning', message: 'There is none, so commands that no rule allows will ask first.', fix };
  }
  try {
    if (backend === 'claude' && process.platform === 'linux')
      await promisify(execFile)('bwrap', ['--unshare-all', '--ro-bind', '/', '/', 'true'], { env: cli.env });
    return { check, status: 'ok', message: 'Commands run in a sandbox.' };
  } catch (error) {
    return {
      check,
      status: 'error',
      message: `bubblewrap cannot start, so commands will fail: ${explain(error).trim().split('\n').at(-1)}`,
      fix: 'Allow unprivileged user namespaces for bwrap.',
    };
  }
}

/** A synced vault can name a folder that only another machine has, so this is no problem of its files. */
const missingFolders = (engine: Engine): Finding[] =>
  engine.vault.fleet
    .all('agent')
    .filter((agent) => runsHere(agent) && !existsSync(cwdOf(engine, agent)))
    .map((agent) => ({
      check: `agent ${agent.name}`,
      status: 'warning',
      message: `Its working folder, ${cwdOf(engine, agent)}, is not on this machine, so it cannot run.`,
      fix: `Create the folder, or change the agent's cwd.`,
    }));

function checkVault(engine: Engine): Finding[] {
  const errors = engine.vault.fleet.problems.filter(isError).length;
  const standby = standbyReason(engine);
  return [
    errors > 0
      ? {
          check: 'vault',
          status: 'error',
          message: `Its files have ${errors} error${errors > 1 ? 's' : ''}.`,
          fix: 'Run `flotilla check`.',
        }
      : { check: 'vault', status: 'ok', message: engine.vault.root },
    ...missingFolders(engine),
    engine.serving
      ? { check: 'engine', status: standby ? 'warning' : 'ok', message: standby ?? 'Running.' }
      : {
          check: 'engine',
          status: 'warning',
          message: 'Not running, so no schedule fires.',
          fix: 'Run `flotilla serve`, or `flotilla service install` to keep it running.',
        },
  ];
}
