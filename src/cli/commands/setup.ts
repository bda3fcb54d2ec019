import { Argument } from 'commander';
import type { Output } from '../../api/client.ts';
import { Fault } from '../../platform/errors.ts';
import type { Shell } from '../command.ts';
import { colourOf, say, table } from '../output.ts';

/** Outside a vault it still checks the machine. */
async function findings(shell: Shell): Promise<Output<'doctor'>> {
  try {
    return await shell.withEngine((engine) => engine.call('doctor'));
  } catch (error) {
    if (!(error instanceof Fault) || error.code !== 'usage' || shell.vaultOption) throw error;
    return (await import('../../engine/doctor.ts')).doctor(process.env);
  }
}

export function setupCommands(shell: Shell): void {
  const { program } = shell;

  program.commandsGroup('Set up:');
  program
    .command('init [dir]')
    .description('create a starter fleet, or adopt an existing one')
    .action(async (folder?: string) => (await import('../init.ts')).init(shell, folder));

  program
    .command('doctor')
    .description('check CLIs, logins and sandboxes')
    .action(async () => {
      const found = await shell.progress((report) => {
        report('Asking the CLIs');
        return findings(shell);
      });
      shell.print(found, () => {
        for (const { status, check, message, fix } of found) {
          say(`${{ ok: '✓', warning: '!', error: '✗' }[status]} ${check}: ${message}`, colourOf(status));
          if (fix) say(`    ${fix}`);
        }
      });
      if (found.some(({ status }) => status === 'error')) process.exitCode = 1;
    });

  program
    .command('models')
    .addArgument(new Argument('<backend>').choices(['claude', 'claude-code', 'codex']))
    .description('list the models that claude or codex offers')
    .action((backend: string) =>
      shell.withEngine(async (engine) => {
        const adapter = backend === 'codex' ? 'codex' : 'claude-code';
        shell.print(await engine.call('models.list', { adapter }), (models) =>
          table(models, {
            id: (model) => model.id,
            efforts: (model) => model.efforts.join(' '),
            description: (model) => model.description,
          }),
        );
      }),
    );
}
