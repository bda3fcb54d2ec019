import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname } from 'node:path';
import { findAddress } from '../api/address.ts';
import { Fault } from '../platform/errors.ts';
import { packageFile } from '../platform/package.ts';
import { makePrivateFolder, vaultState } from '../platform/state.ts';
import type { Shell } from './command.ts';
import { note, say } from './output.ts';
import { serviceDefinition, type Step } from './service-definition.ts';

function runSteps(steps: Step[]): void {
  for (const { run, optional } of steps) {
    const [program = '', ...args] = run;
    const { status, stderr, error } = spawnSync(program, args, { encoding: 'utf8' });
    if (status !== 0 && !optional)
      throw new Fault(
        'unavailable',
        `\`${run.join(' ')}\` failed: ${error?.message ?? stderr.trim()}\nWithout a service manager, keep \`flotilla serve\` running yourself.`,
      );
  }
}

export function manageService(shell: Shell, action: 'install' | 'uninstall' | 'status', dryRun: boolean): void {
  const { root } = shell;
  const { env } = process;
  const state = vaultState(env, root);
  const command = [process.execPath, packageFile('dist/flotilla.js'), 'serve', '--no-open', '--vault', root];
  const service = serviceDefinition(process.platform, {
    name: `flotilla-${basename(state)}`,
    command,
    home: homedir(),
    state,
    env,
    uid: process.getuid?.() ?? 0,
  });
  const { file, text, hint, preload } = service;
  const existed = existsSync(file);
  if (action === 'status') {
    const running = Boolean(findAddress(env, root));
    return shell.print({ installed: existed, running, file }, () => {
      say(
        existed
          ? `The service is installed (${file}).`
          : 'No service is installed. `flotilla service install` adds one.',
      );
      say(`The engine is ${running ? '' : 'not '}running.`);
      if (existed) note(hint);
    });
  }
  const result = { action, file, commands: service[action].map((step) => step.run) };
  const remove = () => [file, preload?.file ?? file].forEach((each) => rmSync(each, { force: true }));
  if (dryRun)
    return shell.print({ ...result, text }, () =>
      say(
        [
          file,
          ...(action === 'install' ? [text, ...Object.values(preload ?? {})] : []),
          ...result.commands.map((run) => run.join(' ')),
        ].join('\n'),
      ),
    );

  if (action === 'uninstall') {
    if (existed) runSteps(service.uninstall);
    remove();
    return shell.print(result, () =>
      say(existed ? 'The service is stopped and removed.' : 'No service is installed for this vault.'),
    );
  }
  if (!existed && findAddress(env, root))
    throw new Fault('conflict', "This vault's engine is running. Stop it first, so that the service can take over.");
  makePrivateFolder(state);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text, service.encoding);
  if (preload) writeFileSync(preload.file, preload.text);
  try {
    runSteps(service.install);
  } catch (error) {
    if (!existed) remove();
    throw error;
  }
  shell.print(result, () => {
    say(`The engine now starts when you log in (${file}).`);
    note(`${hint}\nIt does not see your shell's API keys; \`flotilla doctor\` shows the logins that it has.`);
  });
}
