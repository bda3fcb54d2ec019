import { isatty } from 'node:tty';
import { findAddress, nodeTransport } from '../api/address.ts';
import { ApiError, httpClient, type Client } from '../api/client.ts';
import { Fault } from '../platform/errors.ts';
import { VERSION } from '../platform/package.ts';
import { note } from './output.ts';

export interface Connection extends Client {
  /** True when the vault's always-on engine is answering. */
  remote: boolean;
  close(): Promise<void>;
}

/** The vault's running engine if there is one, and otherwise the same engine in this process, with no schedules. */
export async function connect(root: string): Promise<Connection> {
  const address = findAddress(process.env, root);
  if (address) {
    const client = httpClient(address.url, address.token, nodeTransport);
    // After a crash, its pid and its port may belong to something else.
    const alive = await client.call('ping').then(
      () => true,
      (error: unknown) => (error instanceof ApiError ? false : Promise.reject(error as Error)),
    );
    if (alive && address.version !== VERSION)
      throw new Fault(
        'unavailable',
        `The running engine is version ${address.version} and this is ${VERSION}. Restart it.`,
      );
    if (alive) return { ...client, remote: true, close: () => Promise.resolve() };
  }
  const [{ createEngine }, { localClient }] = await Promise.all([
    import('../engine/engine.ts'),
    import('../api/local.ts'),
  ]);
  const engine = createEngine({ root, env: process.env });
  engine.approvals.attended = canPrompt();
  engine.bus.on('engine.error', ({ message }) => note(message, 'red'));
  return { ...localClient(engine), remote: false, close: () => engine.close() };
}

export const canPrompt = (): boolean => isatty(0) && isatty(2);
