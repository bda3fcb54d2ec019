import { existsSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { parse as parseToml, TomlError } from 'smol-toml';
import * as z from 'zod';
import { explain } from '../platform/errors.ts';
import { MEGABYTE, readText } from '../platform/files.ts';
import type { Env } from '../platform/state.ts';
import { claudeState, codexHome } from '../sdk/environment.ts';
import { holdsSecret, looksGenerated } from '../vault/typed-secrets.ts';
import { KEYS } from './credentials.ts';
import { keyFor, type Draft } from './draft.ts';

/** A server in a CLI's own configuration, or why it or its file cannot be taken. */
export type Found = { name: string; from: string } & ({ draft: Draft } | { problem: string });

const scalar = z.union([z.string(), z.number(), z.boolean()], 'expected text').transform(String);
const number = z.coerce.number('expected a number');
const texts = z.record(z.string(), scalar).default({});
const names = z.array(z.string()).optional();
const common = {
  command: z.string().optional(),
  args: z.array(scalar).default([]),
  env: texts,
  url: z.string().optional(),
};
const table = z.record(z.string(), z.unknown()).catch({});

const claudeServer = z.object({
  ...common,
  type: z.enum(['stdio', 'http', 'streamable-http', 'sse']).optional(),
  headers: texts,
  headersHelper: z.undefined('a program that makes headers is not supported').optional(),
  oauth: z.object({ clientId: z.string(), callbackPort: number, scopes: z.string() }).partial().optional(),
});

const codexServer = z.object({
  ...common,
  cwd: z.string().optional(),
  enabled: z.boolean().default(true),
  env_vars: z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])).default([]),
  http_headers: texts,
  env_http_headers: texts,
  bearer_token: z.string().optional(),
  bearer_token_env_var: z.string().optional(),
  startup_timeout_sec: number.optional(),
  tool_timeout_sec: number.optional(),
  enabled_tools: names,
  disabled_tools: names,
  scopes: names,
  oauth_resource: z.string().optional(),
  oauth: z.object({ client_id: z.string().optional() }).optional(),
});

/** Fills in `${VAR}` and `${VAR:-default}`. One that is secret, or is not set here, stays as the name of a secret. */
function expander(env: Env, secrets: Draft['secrets']) {
  return (text: string, place = '') =>
    text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_all, name: string, fallback?: string) => {
      const value = env[name] || fallback;
      const open = (shown: string) => !holdsSecret(name, shown) && !holdsSecret(place, shown) && !looksGenerated(shown);
      if (value !== undefined && open(value)) return value;
      if (value) secrets[keyFor(name)] = value;
      return `\${${keyFor(name)}}`;
    });
}

const mapValues = (map: Record<string, string>, change: (value: string, key: string) => string) =>
  Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));

function fromClaude(name: string, value: unknown, env: Env, project?: string): Draft {
  const { type, command, args, url, headers, oauth, ...server } = claudeServer.parse(value);
  const secrets = {};
  const expand = expander(env, secrets);
  const words = [command ?? '', ...args].map((word) => expand(word));
  if (words.some((word) => word.includes('${')))
    throw new Error('Its arguments take a variable that is secret or not set. Add it with `flotilla mcp add`.');
  const inProject = project && words.some((word) => word && !isAbsolute(word) && existsSync(resolve(project, word)));
  const fields = {
    transport: type?.replace('streamable-', '') ?? (url ? 'http' : 'stdio'),
    command: words[0],
    args: words.slice(1),
    cwd: inProject ? project : undefined,
    env: mapValues(server.env, expand),
    url: url && expand(url),
    headers: mapValues(headers, expand),
    oauth: oauth && {
      client_id: oauth.clientId,
      scopes: oauth.scopes?.split(' '),
      redirect_uri: oauth.callbackPort && `http://localhost:${oauth.callbackPort}/callback`,
    },
  };
  return { name, fields, secrets };
}

function fromCodex(name: string, value: unknown, env: Env): Draft {
  const server = codexServer.parse(value);
  const { command, args, cwd, url, enabled_tools, disabled_tools, bearer_token_env_var: variable } = server;
  const token = server.bearer_token ?? (variable && env[variable]);
  const secrets = token ? { [KEYS.token]: token } : {};
  const expand = expander(env, secrets);
  const passed = server.env_vars.filter((key) => env[key] || holdsSecret(key, key));
  const fields = {
    transport: url ? 'http' : 'stdio',
    enabled: server.enabled ? undefined : false,
    ...{ command, args, cwd, url },
    env: { ...Object.fromEntries(passed.map((key) => [key, expand(`\${${key}}`)])), ...server.env },
    headers: {
      ...server.http_headers,
      ...mapValues(server.env_http_headers, (key, header) => expand(`\${${key}}`, header)),
    },
    auth: token || variable ? 'bearer' : undefined,
    oauth: { client_id: server.oauth?.client_id, scopes: server.scopes, resource: server.oauth_resource },
    ...{ enabled_tools, disabled_tools },
    start_timeout: server.startup_timeout_sec,
    call_timeout: server.tool_timeout_sec,
  };
  return { name, fields, secrets };
}

function serversIn(servers: unknown, from: string, convert: (name: string, value: unknown) => Draft): Found[] {
  return Object.entries(table.parse(servers)).map(([name, value]) => {
    try {
      return { name, from, draft: convert(name, value) };
    } catch (error) {
      const issues =
        error instanceof z.ZodError && error.issues.map(({ path, message }) => `${path.join('.')}: ${message}.`);
      return { name, from, problem: issues ? issues.join(' ') : (error as Error).message };
    }
  });
}

/** A parser's own message would quote the file, secrets and all. */
function whyUnreadable(error: unknown, text = ''): string {
  if (error instanceof TomlError) return `Line ${error.line} is not valid TOML. Correct it, and import again.`;
  if (!(error instanceof SyntaxError)) return explain(error);
  const at = /at position (\d+)/.exec(error.message)?.[1];
  const place = at ? `Line ${text.slice(0, Number(at)).split('\n').length}` : 'The file';
  return `${place} is not valid JSON, which takes no comments or trailing commas. Correct it, and import again.`;
}

/** A key set to null is a key left out. */
const parseJson = (text: string): unknown => JSON.parse(text, (_key, value: unknown) => value ?? undefined);

function inFile(
  file: string,
  parse: (text: string) => unknown,
  take: (data: Record<string, unknown>) => Found[],
): Found[] {
  let data, text;
  try {
    text = readText(file, 200 * MEGABYTE)?.replace(/^\uFEFF/, '');
    data = text?.trim() ? parse(text) : {};
  } catch (error) {
    return [{ name: file, from: file, problem: whyUnreadable(error, text) }];
  }
  return take(table.parse(data));
}

/** What Claude Code and Codex have for the user, and Claude Code for each project. The files are only read. */
export function serversOfClis(env: Env, root: string): Found[] {
  const claude = (data: unknown, from: string, project?: string) =>
    serversIn(table.parse(data).mcpServers, from, (name, value) => fromClaude(name, value, env, project));
  return [
    ...inFile(claudeState(env), parseJson, (data) => [
      ...claude(data, 'Claude Code'),
      ...Object.entries(table.parse(data.projects)).flatMap(([folder, project]) =>
        claude(project, `Claude Code, in ${folder}`, folder),
      ),
    ]),
    ...inFile(join(root, '.mcp.json'), parseJson, (data) => claude(data, '.mcp.json')),
    ...inFile(join(codexHome(env), 'config.toml'), parseToml, (data) =>
      serversIn(data.mcp_servers, 'Codex', (name, value) => fromCodex(name, value, env)),
    ),
  ];
}
