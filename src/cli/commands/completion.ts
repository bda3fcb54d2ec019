import { Argument } from 'commander';
import type { Shell } from '../command.ts';
import type { ShellName } from '../completion/index.ts';
import { say } from '../output.ts';

const INSTALL = `
To turn it on, add a line to your shell's start-up file:
  ~/.bashrc                   eval "$(flotilla completion bash)"
  ~/.zshrc                    eval "$(flotilla completion zsh)"
  ~/.config/fish/config.fish  flotilla completion fish | source
  $PROFILE                    flotilla completion powershell | Out-String | Invoke-Expression`;

export function completionCommands(shell: Shell): void {
  const { program } = shell;
  const load = () => import('../completion/index.ts');
  const which = () => new Argument('<shell>').choices(['bash', 'zsh', 'fish', 'powershell'] satisfies ShellName[]);

  program
    .command('completion')
    .description('print the script that makes Tab complete commands and names')
    .addArgument(which())
    .addHelpText('after', INSTALL)
    .action(async (name: ShellName) => shell.print((await load()).scriptFor(name), say));

  program
    .command('complete', { hidden: true })
    .description('what those scripts call')
    .addArgument(which())
    .action(async (name: ShellName) => {
      const { COMP_LINE = '', FLOTILLA_WORD } = process.env;
      say(await (await load()).complete(program, name, COMP_LINE, FLOTILLA_WORD));
    });
}
