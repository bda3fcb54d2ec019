import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { explain, Fault } from '../../platform/errors.ts';
import { machineName, machineSettings } from '../../platform/machine.ts';
import { localTime } from '../../platform/time.ts';
import { homeOf } from '../../sdk/environment.ts';
import { availability, capabilities, type PermissionMode } from '../../sdk/index.ts';
import { expandHome, realPath } from '../../sdk/permissions/paths.ts';
import { withWorkspace } from '../../team/database/workspace.ts';
import { joinedUrl } from '../../team/secret.ts';
import { Worker, type WorkerEvent, type WorkerSettings } from '../../team/workers/worker.ts';
import { workerLabel } from '../../vault/schemas/shared.ts';
import type { Shell } from '../command.ts';
import { dollars, note, say } from '../output.ts';

export interface WorkerOptions {
  label: string[];
  dir?: string[];
  read?: string[];
  maxMode: PermissionMode;
  network?: boolean;
  slots: number;
  grace: number;
  name?: string;
}

const { env } = process;
const log = (line: string, style: Parameters<typeof note>[1] = 'reset') =>
  note(`${localTime(Date.now())}  ${line}`, style);

function existing(written: string): string {
  const path = realPath(expandHome(written, homeOf(env)), process.cwd());
  if (existsSync(path)) return path;
  throw new Fault('usage', `${path} does not exist.`);
}

function labelOf(written: string): string {
  try {
    return workerLabel.read(written);
  } catch (error) {
    throw new Fault('usage', `The label "${written}" ${explain(error)}`);
  }
}

function settingsOf({
  label,
  dir = [],
  read = [],
  maxMode,
  network = false,
  slots,
  grace,
  name,
}: WorkerOptions): WorkerSettings {
  const labels = [...new Set(label.flatMap((written) => written.split(',')).map(labelOf))];
  const [first = join(homeOf(env), 'flotilla-work'), ...others] = dir;
  if (dir.length === 0) mkdirSync(first, { recursive: true });
  return {
    ...{ name: name || machineName(env), labels, slots, graceSeconds: grace, maxMode, network },
    dirs: [existing(first), ...others.map(existing)],
    readable: read.map(existing),
  };
}

/** A worker with no CLI would take runs from those that can do them. */
async function checkClis({ maxMode }: WorkerSettings): Promise<void> {
  const backends = ['claude', 'codex'] as const;
  const found = await Promise.all(
    backends.map((backend) => availability(backend, { cliPath: machineSettings(env)[`${backend}_path`] })),
  );
  if (!found.some(({ ready }) => ready))
    throw new Fault('unavailable', `No CLI is ready.\n${found.map(({ error }) => explain(error)).join('\n')}`);
  backends.forEach((backend, at) => {
    if (!found[at]?.ready) note(`Agents that use ${backend} will fail here: \`flotilla doctor\` says why.`, 'yellow');
    else if (!capabilities(backend).sandbox && maxMode !== 'bypassPermissions')
      note(`${backend} has no sandbox here, so its agents can run no commands. See \`flotilla doctor\`.`, 'yellow');
  });
}

function show(event: WorkerEvent): void {
  if (event.type === 'started') log(`Started ${event.backend} in ${event.cwd}`);
  else if (event.type === 'refused') log(explain(event.error), 'red');
  else {
    const { status, usage, error } = event.result;
    log([`Turn ${status}`, dollars(usage.costUsd, usage.estimated), error?.message].filter(Boolean).join(' · '));
  }
}

export async function work(shell: Shell, options: WorkerOptions): Promise<void> {
  const url = await joinedUrl(env);
  const settings = settingsOf(options);
  await checkClis(settings);
  const [first, second] = [Promise.withResolvers<undefined>(), Promise.withResolvers<undefined>()];
  const signals = [first, second];
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => signals.shift()?.resolve(undefined));

  await withWorkspace(url, async (workspace) => {
    const worker = new Worker(workspace, settings, env, show);
    await worker.start();
    workspace.on('status', () => log(workspace.trouble ?? 'Postgres is back.', 'yellow'));
    const { name, labels, dirs, maxMode } = settings;
    const facts = { name, workspace: (await workspace.identity()).name, labels, dirs, max_mode: maxMode };
    shell.print(facts, () =>
      say(`${name} takes ${labels.join(', ')} runs of ${facts.workspace}, in ${dirs.join(', ')}, up to ${maxMode}.`),
    );
    await first.promise;
    note('Finishing what is running. Press Ctrl-C again to interrupt it.');
    await Promise.race([worker.drain(), second.promise]);
    await worker.close(second.promise);
  });
}
