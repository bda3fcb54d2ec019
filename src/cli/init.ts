import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { relative, resolve } from 'node:path';
import { Fault } from '../platform/errors.ts';
import { findVault } from '../vault/find.ts';
import type { Fleet } from '../vault/fleet.ts';
import { initVault } from '../vault/init.ts';
import type { Shell } from './command.ts';
import { counted, say } from './output.ts';

/** With no folder named, it is this one, unless that is probably a slip. */
function thisFolder(): string {
  const here = realpathSync.native('.');
  const around = attempt(() => findVault(undefined, {}));
  if (around === here) return here;
  if (around)
    throw new Fault('usage', `This folder is inside the vault ${around}. For a second fleet here: \`flotilla init .\``);
  if (here === attempt(() => realpathSync.native(homedir())))
    throw new Fault(
      'usage',
      'Agents can read the whole of their vault, and this is your home folder. Name another: `flotilla init Notes`',
    );
  return here;
}

function attempt(find: () => string): string | undefined {
  try {
    return find();
  } catch {
    return undefined;
  }
}

function nextSteps(fleet: Fleet, problems: number): [command: string, why: string][] {
  const tasks = fleet.all('task');
  const timed =
    tasks.filter(({ enabled, type }) => enabled && type !== 'immediate').length +
    fleet.all('agent').filter(({ enabled, heartbeat }) => enabled && heartbeat?.enabled).length;
  const steps: ReturnType<typeof nextSteps> = [['doctor', 'are the CLIs ready?']];
  if (problems > 0) steps.push(['check', `${counted(problems, 'thing')} to look at`]);
  if (fleet.find('task', 'daily-briefing')) steps.push(['run daily-briefing', 'a first run']);
  else steps.push(['list tasks', 'what `flotilla run` can run']);
  const starts = timed > 0 ? `${counted(timed, 'schedule')}; overdue tasks may run at once` : 'schedules';
  steps.push(['serve', `the dashboard, and ${starts}`]);
  return steps;
}

export async function init(shell: Shell, folder: string | undefined): Promise<void> {
  const named = folder ?? shell.vaultOption ?? (process.env.FLOTILLA_VAULT || undefined);
  const { vault, adopted, carriedOver } = initVault(named === undefined ? thisFolder() : resolve(named), process.env);
  const { fleet, root } = vault;
  const [agents, tasks] = [fleet.all('agent').length, fleet.all('task').length];
  // As many as `check` will show: features add their own.
  const problems = (await shell.withEngine((engine) => engine.call('problems.list'), root)).length;
  shell.print({ vault: root, adopted, agents, tasks, problems }, () => {
    const size = `${counted(agents, 'agent')} and ${counted(tasks, 'task')}`;
    say(`${adopted ? 'Found' : 'Created'} a fleet of ${size} in ${vault.path()}.`);
    if (carriedOver) say("Agent Fleet's settings are carried over to settings.md. No existing file was changed.");
    const budget = fleet.settings.daily_budget_usd;
    if (budget > 0) say(`It may spend $${budget} a day. To change that: flotilla config set daily_budget_usd N`);
    say('\nNext:');
    if (relative('.', root)) say(`  cd ${JSON.stringify(relative('.', root))}`);
    for (const [command, why] of nextSteps(fleet, problems)) say(`  flotilla ${command.padEnd(20)} # ${why}`);
  });
}
