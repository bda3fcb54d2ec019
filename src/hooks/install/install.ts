import { existsSync } from 'node:fs';
import { explain, Fault } from '../../platform/errors.ts';
import { machineSettings } from '../../platform/machine.ts';
import type { Env } from '../../platform/state.ts';
import { locate } from '../../sdk/process/locate.ts';
import { withoutSearchPath } from '../errors.ts';
import { HARNESSES, type Harness } from '../events.ts';
import { harnessHome } from '../homes.ts';
import { configFile } from './config-file.ts';
import { carryOut, planInstall, planUninstall, type Change, type InstallOptions, type Plan } from './plan.ts';
import { hasPlugin } from './plugin.ts';
import { withTrust } from './trust.ts';

export interface Outcome {
  harness: Harness;
  changes: Omit<Change, 'text'>[];
  /** What is left for the user to do. */
  warnings: string[];
}

export const TRUST_FIX = 'Run `flotilla hooks install codex --yes`, or review them with /hooks in Codex.';

const outcomeOf = (harness: Harness, { changes, kept }: Plan): Outcome => ({
  harness,
  changes: changes.map(({ file, action }) => ({ file, action })),
  warnings: kept.map((file) => `${file} is not Flotilla's, and was kept. --force replaces it.`),
});

function isPresent(harness: Harness, env: Env): boolean {
  const given = harness === 'copilot' ? undefined : machineSettings(env)[`${harness}_path`];
  try {
    return existsSync(harnessHome(harness, env)) || Boolean(locate(given ?? harness, env, ''));
  } catch {
    return false;
  }
}

/** The harnesses that this user has. */
export function presentHarnesses(env: Env): Harness[] {
  const found = HARNESSES.filter((harness) => isPresent(harness, env));
  if (found.length > 0) return found;
  throw new Fault('unavailable', 'Found no Claude Code, Codex or Copilot. Name one: flotilla hooks install claude');
}

/** Every harness is planned before any is changed. `consent` is asked only if Codex does not trust the hooks yet. */
export async function install(
  harnesses: Harness[],
  env: Env,
  options: InstallOptions & { dryRun: boolean; consent: () => Promise<boolean> },
): Promise<Outcome[]> {
  const plans = harnesses.map(
    (harness) => [harness, planInstall(harness, harnessHome(harness, env), options)] as const,
  );
  const outcomes: Outcome[] = [];
  for (const [harness, plan] of plans) {
    const [home, outcome] = [harnessHome(harness, env), outcomeOf(harness, plan)];
    outcomes.push(outcome);
    if (options.dryRun) continue;
    carryOut(home, plan);
    if (harness === 'codex' && (options.hooks || hasPlugin(harness, home)))
      outcome.warnings.push(...(await seekTrust(env, options)));
  }
  return outcomes;
}

async function seekTrust(env: Env, { consent, hooks }: { consent: () => Promise<boolean>; hooks: boolean }) {
  const untrusted = `Codex will not run the hooks until you trust them. ${hooks ? TRUST_FIX : TRUST_FIX.replace('--yes', '--no-hooks --yes')}`;
  try {
    return await withTrust(env, async (trust) => {
      if (!(await trust.isTrusted()) && (await consent())) await trust.grant();
      return (await trust.isTrusted()) ? [] : [untrusted];
    });
  } catch (error) {
    return [`${untrusted} Codex could not be asked: ${withoutSearchPath(error)}`];
  }
}

export async function uninstall(
  harnesses: Harness[],
  env: Env,
  options: { hooks: boolean; dryRun: boolean },
): Promise<Outcome[]> {
  const plans = harnesses.map(
    (harness) => [harness, planUninstall(harness, harnessHome(harness, env), options)] as const,
  );
  const outcomes: Outcome[] = [];
  for (const [harness, plan] of plans) {
    const [home, outcome] = [harnessHome(harness, env), outcomeOf(harness, plan)];
    outcomes.push(outcome);
    if (hasPlugin(harness, home))
      outcome.warnings.push(
        `The plugin is still installed. Remove it with \`${harness} plugin remove flotilla@flotilla\`.`,
      );
    if (options.dryRun) continue;
    let removed = false;
    const remove = () => {
      if (!removed) carryOut(home, plan);
      removed = true;
    };
    if (harness === 'codex' && plan.changes.some(({ file }) => file === configFile(harness, home)))
      await withTrust(env, (trust) => trust.around(remove)).catch((error: unknown) =>
        outcome.warnings.push(`Codex's record of trusted hooks was not updated: ${explain(error)}`),
      );
    remove();
  }
  return outcomes;
}
