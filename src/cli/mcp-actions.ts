import type { Output } from '../api/client.ts';
import { explain, Fault } from '../platform/errors.ts';
import type { Shell } from './command.ts';
import { canPrompt, type Connection } from './connect.ts';
import { counted, note, say, table } from './output.ts';
import { readLine, readSecret } from './read-secret.ts';

export interface AddOptions {
  transport?: string;
  env?: string[];
  secretEnv?: string[];
  header?: string[];
  bearer?: boolean;
  clientId?: string;
  scope?: string[];
  cwd?: string;
  description?: string;
  agent?: string[];
}

function pairs(given: string[] = [], separator: string, form: string): Record<string, string> {
  return Object.fromEntries(
    given.map((pair) => {
      const at = pair.indexOf(separator);
      if (at < 1) throw new Fault('usage', `Write it as ${form}.`);
      return [pair.slice(0, at).trim(), pair.slice(at + 1).trim()];
    }),
  );
}

export async function add(shell: Shell, engine: Connection, name: string, words: string[], options: AddOptions) {
  // A whole command in one pair of quotes.
  const quoted = words.length === 1 && /^[\w.-]+ [^"'\\]*$/.test(words.join(''));
  const [first = '', ...args] = quoted ? words.join('').trim().split(/\s+/) : words;
  if (args.length === 0 && /^(localhost|[\w-]+(\.[\w-]+)+)(:\d+$|(:\d+)?\/(mcp|sse)\b)/i.test(first))
    throw new Fault('usage', `Start the address with https:// or http://. If it is a program, write ./${first}.`);
  const remote = /^https?:\/\//i.test(first);
  const { secretEnv = [], bearer, clientId, scope } = options;
  const misplaced = remote
    ? args.length > 0 || options.env || options.secretEnv || options.cwd
    : options.header || bearer || clientId || scope;
  if (misplaced)
    throw new Fault(
      'usage',
      'Arguments, --env, --secret-env and --cwd go with a command; --header, --bearer, --client-id and --scope with an address.',
    );
  if (!secretEnv.every((key) => /^\w+$/.test(key)))
    throw new Fault('usage', '--secret-env takes only the name of the variable. You will be asked for its value.');
  const fields = {
    transport: options.transport,
    ...(remote ? { url: first } : { command: first, args, cwd: options.cwd }),
    env: pairs(options.env, '=', '--env NAME=value'),
    env_secret_keys: secretEnv,
    headers: pairs(options.header, ':', '--header "Name: value"'),
    auth: bearer ? 'bearer' : (clientId ?? scope) && 'oauth',
    oauth: { client_id: clientId, scopes: scope },
  };
  const { stored } = await engine.call('mcp.add', {
    name,
    fields,
    description: options.description,
    agents: options.agent,
  });
  const find = async () => (await engine.call('mcp.list')).find((server) => server.name === name.trim().normalize());
  if (canPrompt() && !shell.json) {
    for (const { name, set } of (await find())?.secrets ?? [])
      if (!set) await engine.call('secrets.set', { name, value: await readSecret(name) });
  }
  shell.print(await find(), (server) => {
    say(`Added ${server?.file}.`);
    if (stored.length > 0) say(`Kept out of the file, as secrets: ${stored.join(', ')}.`);
    note(server?.error ?? `To try it: flotilla mcp tools ${name}`);
    if (server?.agents.length === 0) note(`No agent has it yet: flotilla mcp grant ${name} AGENT`);
  });
}

export async function login(shell: Shell, engine: Connection, name: string, openBrowser: boolean) {
  const { url } = await engine.call('mcp.login', { name });
  note(`Sign in to ${name} at:\n${url}`, 'reset');
  // The address is on the screen if no browser comes up.
  if (openBrowser && canPrompt()) await (await import('open')).default(url).catch(() => undefined);
  const done = new AbortController();
  const { signal } = done;
  async function takePasted() {
    note('If the browser is on another machine, it ends at a page that does not load. Paste its address here.');
    while (!signal.aborted) {
      const returned_to = await readLine('> ', { signal });
      if (!returned_to) return;
      try {
        return await engine.call('mcp.login.wait', { name, returned_to });
      } catch (error) {
        if (!signal.aborted) note(explain(error), 'red');
      }
    }
  }
  if (canPrompt()) void takePasted();
  await engine.call('mcp.login.wait', { name }).finally(() => done.abort());
  const server = (await engine.call('mcp.list')).find((server) => server.name.toLowerCase() === name.toLowerCase());
  shell.print(server, () =>
    say(`Signed in. ${server?.error ?? `It offers ${counted(server?.tools?.length ?? 0, 'tool')}.`}`),
  );
}

function showFound(found: Output<'mcp.import'>): void {
  table(found, {
    name: (server) => server.name,
    status: (server) => server.status,
    from: (server) => server.from.join(' + '),
    server: (server) => server.target || undefined,
  });
  for (const { name, note: why, secrets } of found) {
    if (why) say(`${name}: ${why}`, 'yellow');
    else if (secrets.length > 0) say(`${name}: kept out of the vault: ${secrets.join(', ')}`, 'dim');
  }
}

export async function importServers(
  shell: Shell,
  engine: Connection,
  names: string[],
  options: { yes?: boolean; dryRun?: boolean },
) {
  const all = await engine.call('mcp.import');
  const unknown = names.find((name) => !all.some((server) => server.name === name));
  if (unknown)
    throw new Fault('not_found', `No server "${unknown}" was found. Run \`flotilla mcp import\` to see them.`);
  const found = all.filter(({ name }) => names.length === 0 || names.includes(name));
  const ids = found.flatMap(({ id, status }) => (status === 'new' ? [id] : []));
  if (!shell.json && found.length > 0) showFound(found);
  const agreed = async () =>
    options.yes ??
    (canPrompt() && !shell.json && /^y(es)?$/i.test(await readLine(`Import ${counted(ids.length, 'server')}? [y/N] `)));
  if (ids.length === 0 || options.dryRun || !(await agreed()))
    return shell.print(found, () =>
      say(
        found.length === 0
          ? 'Claude Code and Codex have no MCP servers here.'
          : ids.length === 0
            ? 'Nothing new to import.'
            : 'Nothing was imported. To do it, add --yes.',
      ),
    );
  const after = (await engine.call('mcp.import', { ids })).filter(({ id }) => found.some((server) => server.id === id));
  const failed = after.filter(({ id, status }) => ids.includes(id) && status === 'skipped');
  shell.print(after, () => {
    for (const { name, note: why } of failed) say(`${name} was not imported: ${why}`, 'red');
    say(
      `Imported ${counted(ids.length - failed.length, 'server')}. To give one to an agent: flotilla mcp grant NAME AGENT`,
    );
  });
  if (failed.length > 0) process.exitCode = 1;
}
