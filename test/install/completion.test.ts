import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openTerminal } from '../cli/terminal.ts';
import { BIN, useSampleVault } from '../support/cli.ts';
import { testWorld } from '../support/harness.ts';
import { writeFiles } from '../support/world.ts';

/** Each shell's start-up file, with the line that `completion --help` gives. */
const SHELLS = {
  bash: { '.bashrc': 'PS1="ready> "\neval "$(flotilla completion bash)"\n' },
  zsh: { '.zshrc': 'PS1="ready> "\neval "$(flotilla completion zsh)"\n' },
  fish: {
    '.config/fish/config.fish': 'function fish_prompt; echo "ready> "; end\nflotilla completion fish | source\n',
    // Or it would start reading every manual page.
    '.local/share/fish/generated_completions/none': '',
  },
};

const ODD = 'odd $(touch ran) `touch ran` it\'s: "é" *!x';

/** What is typed, and the arguments that the program then gets. */
const LINES = [
  ['appr\tde\t7', ['approvals', 'deny', '7']],
  ['serve --no\t', ['serve', '--no-open']],
  ['run weekly\t', ['run', 'weekly-price-report']],
  ['wiki ingest \t', ['wiki', 'ingest', 'wiki-keeper-orchard']],
  ['set agent proo\tadap\tcod\t', ['set', 'agent', 'proofreader', 'adapter=codex']],
  ['wiki resolve a b --keep=bo\t', ['wiki', 'resolve', 'a', 'b', '--keep=both']],
  ['run odd\t', ['run', ODD]],
  ['run odd\\ \t', ['run', ODD]],
  ['run "two w\t', ['run', 'two words']],
  ['learn Orchard/ind\t', ['learn', 'Orchard/index.md']],
  ['--vault ~/other run \t', ['--vault', '~/other', 'run', 'elsewhere']],
];

test.each(Object.keys(SHELLS))('Tab completes commands, options, names and files in %s', async (shell) => {
  if (!existsSync(`/usr/bin/${shell}`)) throw new Error(`This needs ${shell}: apt-get install ${shell}`);
  const world = await testWorld();
  const task = (name) => `---\ntask_id: ${JSON.stringify(name)}\nagent: proofreader\n---\nGo.\n`;
  useSampleVault(world);
  writeFiles(world.work, { '_fleet/tasks/odd.md': task(ODD), '_fleet/tasks/two.md': task('two words') });
  writeFiles(world.home, {
    ...SHELLS[shell],
    'other/_fleet/tasks/a.md': task('elsewhere'),
    // Completion is the real one. Any other command only shows its arguments.
    'bin/flotilla': `#!/bin/sh\ncase $1 in complet*) exec node "${BIN}" "$@";; esac\nprintf '<%s>' GOT "$@" END\n`,
  });
  chmodSync(join(world.home, 'bin/flotilla'), 0o755);
  const terminal = openTerminal(world, `/usr/bin/${shell} -i`, {
    env: { PATH: `${world.home}/bin:${world.env.PATH}` },
  });
  await terminal.see(/ready>/);

  for (const [typed, args] of LINES) {
    terminal.type(`flotilla ${typed}\r`);
    const [, got] = await terminal.see(/<GOT><(.*)><END>[^]*ready>/);
    expect(got.replace(world.home, '~').split('><'), typed).toEqual(args);
  }
  expect(existsSync(join(world.work, 'ran'))).toBe(false);
  terminal.type('exit\r');
  await terminal.done;
});
