import { isatty } from 'node:tty';
import { findAddress, nodeTransport, type Address } from '../api/address.ts';
import { ApiError, httpClient, type Client } from '../api/client.ts';
import { Fault } from '../platform/errors.ts';
import { VERSION } from '../platform/package.ts';
import { note } from './output.ts';

export interface Connection extends Client {
  /** True when the vault's always-on engine is answering. */
  remote: boolean;
  close(): Promise<void>;
}

const SLOW_MS = 3000;

/** After a crash, its pid and its port may belong to something else. */
async function answers({ url, token, pid }: Address): Promise<boolean> {
  const slow = setTimeout(
    () => note(`Waiting for the engine, process ${pid}. If Ctrl-Z suspended it, run \`fg\` in its terminal.`, 'yellow'),
    SLOW_MS,
  );
  try {
    await httpClient(url, token, nodeTransport).call('ping');
    return true;
  } catch (error) {
    if (error instanceof ApiError) return false;
    throw error;
  } finally {
    clearTimeout(slow);
  }
}

/** The vault's running engine if there is one, and otherwise the same engine in this process, with no schedules. */
export async function connect(root: string): Promise<Connection> {
  const address = findAddress(process.env, root);
  if (address) {
    const alive = await answers(address);
    if (alive && address.version !== VERSION)
      throw new Fault(
        'unavailable',
        `The running engine is version ${address.version} and this is ${VERSION}. Restart it.`,
      );
    if (alive)
      return { ...httpClient(address.url, address.token, nodeTransport), remote: true, close: () => Promise.resolve() };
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
