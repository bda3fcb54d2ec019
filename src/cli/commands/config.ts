import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { Fault } from '../../platform/errors.ts';
import type { Shell } from '../command.ts';
import { showKeys, shownValue, valueOf } from '../keys.ts';
import { note, say } from '../output.ts';

export function configCommands(shell: Shell): void {
  const config = shell.program.command('config').description('show or change settings');
  const set = (key: string, text?: string) =>
    shell.withEngine(async (engine) => {
      const type = (await engine.call('settings.get')).keys.find((known) => known.key === key)?.type;
      const path = text && key.endsWith('_path') && /^[^~].*[/\\]|^[/\\]/.test(text) ? resolve(text) : undefined;
      const value = path ?? (text === undefined ? null : valueOf(text, type));
      shell.print(await engine.call('settings.set', { values: { [key]: value } }), () => say('Saved.'));
      if (path && !existsSync(path)) note(`There is nothing at ${path} yet.`, 'yellow');
    });

  config
    .command('list', { isDefault: true })
    .description('show every setting')
    .action(() =>
      shell.withEngine(async (engine) => {
        const { values, keys } = await engine.call('settings.get');
        shell.print(values, () => showKeys(keys, values));
      }),
    );
  config
    .command('get <setting>')
    .description('print one')
    .action((key: string) =>
      shell.withEngine(async (engine) => {
        const { values, keys } = await engine.call('settings.get');
        if (!keys.some((known) => known.key === key))
          throw new Fault('not_found', `There is no setting "${key}". \`flotilla config\` lists them.`);
        shell.print(new Map<string, unknown>(Object.entries(values)).get(key), (value) => say(shownValue(value) ?? ''));
      }),
    );
  config
    .command('set <setting> <value>')
    .description('change one')
    .action((key: string, text: string) => {
      // An unset variable must not lift a budget.
      if (!text.trim()) throw new Fault('usage', `The value is empty. To remove it: flotilla config unset ${key}`);
      return set(key, text);
    });
  config
    .command('unset <setting>')
    .description('return one to its default')
    .action((key: string) => set(key));
}
