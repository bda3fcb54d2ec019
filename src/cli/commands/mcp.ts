import { Argument, Option } from 'commander';
import { Fault } from '../../platform/errors.ts';
import type { Shell } from '../command.ts';
import type { AddOptions } from '../mcp-actions.ts';
import { note, say, table } from '../output.ts';

const actions = () => import('../mcp-actions.ts');
const repeated = (value: string, earlier: string[] = []) => [...earlier, value];

function serverCommands(shell: Shell): void {
  const mcp = shell.program.command('mcp').description('register MCP servers, and sign in to them');

  mcp
    .command('list', { isDefault: true })
    .description('show each server, its last known status and its agents')
    .option('--check', 'connect to each first')
    .action(({ check }: { check?: boolean }) =>
      shell.withEngine(async (engine) => {
        const enabled = check ? (await engine.call('mcp.list')).filter((server) => server.enabled) : [];
        await Promise.allSettled(enabled.map(({ name }) => engine.call('mcp.tools', { name })));
        const servers = await engine.call('mcp.list');
        shell.print(servers, () => {
          if (servers.length === 0) return say('No MCP servers. Run `flotilla mcp add` or `flotilla mcp import`.');
          table(servers, {
            name: (server) => server.name,
            transport: (server) => server.transport,
            status: (server) => server.status.replace('_', ' '),
            tools: (server) => server.tools?.length,
            agents: (server) => server.agents.join(', ') || undefined,
          });
          for (const { name, error } of servers) if (error) say(`${name}: ${error}`, 'yellow');
        });
        if (check && servers.some(({ error }) => error)) process.exitCode = 1;
      }),
    );

  mcp
    .command('add <name> <address-or-command...>')
    .description('register one by its address, or by its command after --')
    .addOption(new Option('--transport <kind>', 'default: from the address').choices(['stdio', 'http', 'sse']))
    .option('--agent <agent>', 'give it to this agent (repeatable)', repeated)
    .option('--env <NAME=value>', 'a variable for the command (repeatable)', repeated)
    .option('--secret-env <NAME>', 'a variable whose value is a secret (repeatable)', repeated)
    .option('--cwd <dir>', 'where the command starts, from the vault')
    .option('--header <"Name: value">', 'a header for each request (repeatable)', repeated)
    .option('--bearer', 'it takes a fixed token')
    .option('--client-id <id>', 'an OAuth client that you registered')
    .option('--scope <scope>', 'an OAuth scope to ask for (repeatable)', repeated)
    .option('--description <text>', 'what it is for')
    .action((name: string, words: string[], options: AddOptions) =>
      shell.withEngine(async (engine) => (await actions()).add(shell, engine, name, words, options)),
    );

  mcp
    .command('remove <server>')
    .description('remove one, with its secrets and grants')
    .action((name: string) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('mcp.remove', { name }), ({ agents }) =>
          say(`Moved to .trash${agents.length > 0 ? `, and taken from ${agents.join(', ')}` : ''}.`),
        ),
      ),
    );

  for (const [verb, granted, about] of [
    ['grant', true, 'give one to an agent'],
    ['revoke', false, 'take one from an agent'],
  ] as const) {
    mcp
      .command(`${verb} <server> <agent>`)
      .description(about)
      .action((name: string, agent: string) =>
        shell.withEngine(async (engine) => {
          await engine.call('mcp.grant', { name, agent, granted });
          shell.print({ name, agent, granted }, () => {
            say(`${agent} ${granted ? 'has' : 'no longer has'} ${name}.`);
            if (granted) note(`Its calls ask first, unless the agent's rules allow them: flotilla mcp tools ${name}`);
          });
        }),
      );
  }

  mcp
    .command('tools <server>')
    .description('connect to one and list its tools, as permission rules name them')
    .action((name: string) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('mcp.tools', { name }), (tools) =>
          tools.length > 0
            ? table(tools, { tool: (tool) => tool.rule, description: (tool) => tool.description })
            : say('It offers no tools.'),
        ),
      ),
    );

  mcp
    .command('login <server>')
    .description('sign in with OAuth')
    .option('--no-open', 'only print the address')
    .action((name: string, { open }: { open: boolean }) =>
      shell.withEngine(async (engine) => (await actions()).login(shell, engine, name, open)),
    );

  mcp
    .command('logout <server>')
    .description('forget its sign-in or token')
    .action((name: string) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('mcp.logout', { name }), ({ removed }) =>
          say(removed ? 'Signed out.' : 'No sign-in or token was stored.'),
        ),
      ),
    );

  mcp
    .command('import [names...]')
    .description('copy the servers of Claude Code and Codex, keeping their secrets out of the vault')
    .option('--yes', 'do not ask')
    .option('--dry-run', 'only show what was found')
    .action((names: string[], options: { yes?: boolean; dryRun?: boolean }) =>
      shell.withEngine(async (engine) => (await actions()).importServers(shell, engine, names, options)),
    );
}

function secretCommands(shell: Shell): void {
  const secret = shell.program.command('secret').description('keep tokens and keys out of the vault');

  secret
    .command('list', { isDefault: true })
    .description('show their names, and where each is kept')
    .action(() =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('secrets.list'), (secrets) =>
          secrets.length > 0
            ? table(secrets, {
                name: ({ name }) => name,
                'kept in': ({ store }) => store,
                for: ({ scope }) => `this ${scope}`,
              })
            : say('No secrets.'),
        ),
      ),
    );

  secret
    .command('set <name>')
    .description('store one; the value is asked for, or read from stdin')
    .option('--machine', 'for every vault on this machine')
    .allowExcessArguments()
    .action(async (name: string, { machine }: { machine?: boolean }, { args }: { args: string[] }) => {
      if (args.length > 1 || name.includes('='))
        throw new Fault(
          'usage',
          "Give only the name: a value here would stay in the shell's history. You will be asked for it.",
        );
      await shell.withEngine(async (engine) => {
        const value = await (await import('../read-secret.ts')).readSecret(name);
        shell.print(await engine.call('secrets.set', { name, value, machine }), ({ name }) => say(`Stored ${name}.`));
      });
    });

  secret
    .command('remove <name>')
    .description('forget one')
    .action((name: string) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('secrets.remove', { name }), ({ name }) => say(`Removed ${name}.`)),
      ),
    );

  secret
    .command('store')
    .description('show or choose where new secrets go on this machine')
    .addArgument(new Argument('[where]').choices(['keychain', 'file']))
    .action((use?: 'keychain' | 'file') =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('secrets.store', { use }), ({ store, problem }) => {
          say(`New secrets go in ${store === 'file' ? 'files that only you can read' : 'the keychain'}.`);
          if (problem) note(problem, 'yellow');
        }),
      ),
    );
}

export function mcpCommands(shell: Shell): void {
  shell.program.commandsGroup('Tools and secrets:');
  serverCommands(shell);
  secretCommands(shell);
}
