import { serve, signInLink } from '../api/serve.ts';
import type { FleetEvent } from '../platform/bus.ts';
import { localTime } from '../platform/time.ts';
import { standbyReason } from '../schedule/index.ts';
import { isError } from '../vault/problem.ts';
import type { Shell } from './command.ts';
import { counted, dollars, note, runName, say } from './output.ts';

function lineOf(event: FleetEvent): string | undefined {
  switch (event.type) {
    case 'run.started':
      return `${runName(event.run)} started (${event.request.trigger})`;
    case 'run.finished':
      return [
        `${runName(event.run)}: ${event.run.status}`,
        dollars(event.run.cost_usd, event.run.cost_estimated),
        event.run.error,
      ]
        .filter(Boolean)
        .join(' · ');
    case 'job.skipped':
      return `${event.job} skipped. ${event.reason}`;
    case 'approval.asked':
      return `${event.approval.agent} is waiting for you. Run \`flotilla approvals\`.`;
    case 'notice':
    case 'engine.error':
      return event.message;
    default:
      return undefined;
  }
}

async function openBrowser(link: string): Promise<void> {
  const failed = () => note('No browser could be opened. Open the link yourself.', 'yellow');
  const { default: open } = await import('open');
  await open(link).then((child) => child.on('error', failed), failed);
}

export async function serveUntilStopped(shell: Shell, { port, open }: { port?: number; open: boolean }): Promise<void> {
  const stopped = new Promise((resolve) =>
    ['SIGINT', 'SIGTERM', 'SIGHUP'].forEach((signal) => process.once(signal, resolve)),
  );
  const log = (event: FleetEvent) => {
    const line = lineOf(event);
    if (line) note(`${localTime(Date.now())}  ${line}`, event.type === 'engine.error' ? 'red' : 'reset');
  };
  const served = await serve({
    root: shell.root,
    env: process.env,
    port,
    onEngine: (engine) => engine.bus.subscribe(log),
  });
  const { url, pid } = served.address;
  // With no terminal, an engine's output is a journal or a log file, where an agent could read the code and sign in.
  if (served.engine && !process.stdout.isTTY && !shell.json)
    say(`Flotilla is running at ${url}. For a link that signs you in, run \`flotilla serve\` again.`);
  else {
    const link = await signInLink(served.address);
    shell.print({ url, sign_in_url: link, pid, already_running: !served.engine }, () =>
      say(
        served.engine
          ? `Flotilla is running at ${link}`
          : `This vault's engine is already running at ${link} (process ${pid}).`,
      ),
    );
    note('The link signs you in once, within ten minutes. Run `flotilla serve` again for another.');
    if (open && process.stdout.isTTY) await openBrowser(link);
  }
  if (!served.engine) return;

  const { engine } = served;
  // One stray failure must not take every schedule down with it.
  process.on('unhandledRejection', engine.bus.report);
  const { fleet, root } = engine.vault;
  const errors = fleet.problems.filter(isError).length;
  note(
    `${root}: ${counted(fleet.all('agent').length, 'agent')}, ${counted(fleet.all('task').length, 'task')}. Ctrl-C stops it.`,
  );
  if (errors > 0) note(`The vault has ${counted(errors, 'error')}. Run \`flotilla check\`.`, 'yellow');
  const standby = standbyReason(engine);
  if (standby) note(standby, 'yellow');
  await stopped;
  const active = engine.runner.active().filter(({ state }) => state !== 'queued').length;
  if (active > 0) note(`Stopping ${counted(active, 'run')}…`);
  await served.close();
}
