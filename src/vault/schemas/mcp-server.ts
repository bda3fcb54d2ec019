import * as z from 'zod';
import {
  block,
  choice,
  defaulted,
  fail,
  flag,
  fromText,
  list,
  optional,
  required,
  seconds,
  text,
  textMap,
  type Reader,
} from '../fields.ts';

const url = fromText('URL', (value) =>
  /^https?:/i.test(value) && URL.canParse(value) ? value : fail(`must be an http or https address, not "${value}".`),
);

/** Arguments may hold commas and be empty, so one line of them is split as a shell would, and a list is kept as it is. */
const args: Reader<string[]> = {
  type: 'list',
  read: (value) =>
    Array.isArray(value)
      ? value.map((item) => text.read(item ?? ''))
      : [...text.read(value).matchAll(/"([^"]*)"|'([^']*)'|(\S+?),?(?=\s|$)/g)].map(
          (match) => match[1] ?? match[2] ?? match[3] ?? '',
        ),
};

const redirect = fromText('URL', (value) =>
  /^http:\/\/(localhost|127\.0\.0\.1):\d+(\/[^?#]*)?$/.test(value) && URL.canParse(value)
    ? value
    : fail(`must be an address on this machine, such as http://localhost:8910/callback, not "${value}".`),
);

/** Tools are named `mcp__<server>__<tool>`, where these two would pass for Flotilla's own or for Codex's. */
const name = fromText('text', (value) =>
  /^(flotilla|mcp)$/i.test(value) ? fail(`cannot be "${value}", which is reserved. Choose another.`) : value,
);

const oauthSchema = z.object({
  client_id: optional(text, 'A client registered beforehand'),
  resource: optional(text, 'The resource to ask for'),
  scopes: defaulted(list, [], 'The scopes to ask for'),
  redirect_uri: optional(redirect, 'The callback that the client was registered with'),
  grant: optional(choice(['authorization_code', 'client_credentials', 'cross_app']), 'The last two need no person'),
  idp_issuer: optional(text, 'For `cross_app`: the address of the identity provider'),
  idp_client_id: optional(text, 'For `cross_app`: the client that the ID token was issued to'),
});

export const mcpServerSchema = z.object({
  name: required(name, 'What agents call it'),
  transport: required(
    choice(['stdio', 'http', 'sse'], { 'streamable-http': 'http' }),
    'How it is reached. `type` means the same',
  ),
  enabled: defaulted(flag, true, 'A disabled server is given to no agent'),
  description: optional(text, 'Default: the body'),
  source: defaulted(choice(['manual', 'imported']), 'manual', 'Where it came from'),
  command: optional(text, 'The program, for `stdio`'),
  args: defaulted(args, [], 'Its arguments'),
  cwd: optional(text, 'Where it starts. Default: the vault, or an empty folder for `npx` and its like'),
  env: defaulted(textMap, {}, 'Its variables. `${NAME}` stands for a secret'),
  env_secret_keys: defaulted(list, [], 'Variables whose values are secret, and so are not written here'),
  url: optional(url, 'For `http` and `sse`. `${NAME}` stands for a secret'),
  headers: defaulted(textMap, {}, 'Sent with each request. `${NAME}` stands for a secret'),
  auth: optional(choice(['none', 'bearer', 'oauth']), 'How it signs in'),
  oauth: optional(
    block(oauthSchema),
    '`client_id`, `resource`, `scopes`, `redirect_uri`, `grant`, `idp_issuer` and `idp_client_id`',
  ),
  enabled_tools: optional(list, 'Offer only these tools'),
  disabled_tools: defaulted(list, [], 'Never offer these'),
  start_timeout: defaulted(seconds, 30, 'How long a run waits for it before going on without it'),
  call_timeout: defaulted(seconds, 300, 'How long a tool may go without an answer or a sign of progress'),
});

export type McpServerEntry = z.output<typeof mcpServerSchema> & { file: string };
