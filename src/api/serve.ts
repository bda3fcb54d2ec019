import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createEngine, type Engine, type EngineOptions } from '../engine/engine.ts';
import { explain, Fault } from '../platform/errors.ts';
import { readText, writeText } from '../platform/files.ts';
import { VERSION } from '../platform/package.ts';
import { identityOf, tryLock } from '../platform/sqlite.ts';
import { makePrivateFolder, vaultState } from '../platform/state.ts';
import { addressFile, findAddress, nodeTransport, type Address } from './address.ts';
import { apiServer } from './server.ts';

const DEFAULT_PORT = 4680;
/** How long to wait for an engine that holds the lock to finish starting or stopping. */
const HANDOVER_MS = 15_000;
const KEEP_STATE_MS = 2000;

export type Served =
  { address: Address; engine: Engine; close(): Promise<void> } | { address: Address; engine?: undefined };

/** Starts the vault's one engine and its API. If another is running, gives that one's address and no engine. */
export async function serve(
  options: EngineOptions & { port?: number; onEngine?(engine: Engine): void },
): Promise<Served> {
  const { env, root } = options;
  const folder = makePrivateFolder(vaultState(env, root));
  const lock = join(folder, 'engine.lock');
  let unlock: (() => void) | undefined;
  for (const until = Date.now() + HANDOVER_MS; !(unlock = tryLock(lock)); await sleep(50)) {
    const running = findAddress(env, root);
    if (running) return { address: running };
    if (Date.now() > until)
      throw new Fault('unavailable', 'Another engine holds this vault but does not answer. End it, then start again.');
  }
  let held = identityOf(lock);
  rmSync(addressFile(env, root), { force: true });

  const engine = createEngine(options);
  options.onEngine?.(engine);
  const token = readText(join(folder, 'token'))?.trim() || `flt_${randomBytes(32).toString('base64url')}`;
  const server = apiServer(engine, token);
  let keeping: NodeJS.Timeout | undefined;
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= shutDown());

  async function shutDown(): Promise<void> {
    clearInterval(keeping);
    if (identityOf(lock) === held) rmSync(addressFile(env, root), { force: true });
    server.close();
    await engine.close();
    // Lets the answers to callers that were waiting for a run go out.
    await sleep(10);
    server.closeAllConnections();
    unlock?.();
  }

  /** Puts back what has been deleted from the state folder. Without its lock, a second engine could fire everything twice. */
  function keepState(address: Address): void {
    if (identityOf(lock) !== held) {
      makePrivateFolder(folder);
      const retaken = tryLock(lock);
      if (!retaken) {
        engine.bus.report(`${folder} was deleted, and another engine has started since. This one is stopping.`);
        return void close().catch(engine.bus.report);
      }
      unlock?.();
      [unlock, held] = [retaken, identityOf(lock)];
    }
    engine.db.keepOnDisk();
    engine.index.keepOnDisk();
    // The token is the same across restarts, so that open clients can reconnect.
    const files = { [join(folder, 'token')]: token, [addressFile(env, root)]: JSON.stringify(address) };
    for (const [file, text] of Object.entries(files)) if (readText(file) !== text) writeText(file, text, 0o600);
  }

  try {
    const port = await listen(server, options.port);
    await engine.start();
    const address = { url: `http://127.0.0.1:${port}`, token, pid: process.pid, version: VERSION };
    keepState(address);
    keeping = setInterval(() => {
      try {
        keepState(address);
      } catch (error) {
        engine.bus.reportOnce(error);
      }
    }, KEEP_STATE_MS);
    return { address, engine, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** A link that signs a browser in to a running engine's dashboard, once. */
export async function signInLink({ url, token }: Pick<Address, 'url' | 'token'>): Promise<string> {
  const headers = { authorization: `Bearer ${token}` };
  const code = await json((await nodeTransport(`${url}/api/sign-in-code`, { method: 'POST', headers })).body);
  if (typeof code !== 'string') throw new Fault('unavailable', 'The running engine gave no sign-in link. Restart it.');
  return `${url}/#code=${code}`;
}

/** With no port given, a taken default gives way to a free one: another vault's engine may have it. */
async function listen(server: Server, port: number | undefined): Promise<number> {
  try {
    await once(server.listen(port ?? DEFAULT_PORT, '127.0.0.1'), 'listening');
    return (server.address() as AddressInfo).port;
  } catch (error) {
    if (port === undefined) return listen(server, 0);
    throw new Fault('unavailable', `Port ${port} cannot be used (${explain(error)}). Choose another, or 0 for any.`);
  }
}
