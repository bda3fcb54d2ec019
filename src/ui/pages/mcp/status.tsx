import type { Output } from '../../../api/client.ts';
import type { Tone } from '../../host.ts';
import { Badge, Mark, useQuery } from '../../kit/index.ts';

export type Server = Output<'mcp.list'>[number];

const LOOKS: Record<Server['status'], [label: string, tone: Tone]> = {
  ok: ['Working', 'good'],
  unchecked: ['Not tried yet', 'neutral'],
  disabled: ['Disabled', 'neutral'],
  signed_out: ['Signed out', 'warning'],
  needs_secret: ['Needs a secret', 'warning'],
  slow: ['Not answering', 'bad'],
  down: ['Down', 'bad'],
  invalid: ['Has an error', 'bad'],
};

export const toneOf = ({ status }: Server): Tone => LOOKS[status][1];

export const Status = ({ server }: { server: Server }) => (
  <Badge tone={toneOf(server)}>{LOOKS[server.status][0]}</Badge>
);

export const ServerMark = ({ server }: { server: Server }) => (
  <Mark tone={toneOf(server)} icon={server.transport === 'stdio' ? 'square-terminal' : 'globe'} />
);

export const targetOf = ({ url, command, args = [], transport }: Server): string =>
  transport === 'stdio' ? [command, ...args].join(' ') : (url ?? '');

export const usesBrowser = ({ transport, auth = 'oauth', oauth }: Server): boolean =>
  (transport === 'http' || transport === 'sse') &&
  auth === 'oauth' &&
  (oauth?.grant ?? 'authorization_code') === 'authorization_code';

export const useServers = () => useQuery('mcp.list', {}, { on: ['mcp.changed', 'secrets.changed'] });
