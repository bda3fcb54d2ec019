import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { vaultState, type Env } from '../platform/state.ts';
import type { Transport } from './client.ts';

/** How to reach a vault's running engine. It is kept in the state folder, readable only by its owner. */
export interface Address {
  url: string;
  token: string;
  pid: number;
  version: string;
}

export const addressFile = (env: Env, root: string): string => join(vaultState(env, root), 'engine.json');

/** Nothing, if no engine has left an address or its process is gone. */
export function findAddress(env: Env, root: string): Address | undefined {
  try {
    const address = JSON.parse(readFileSync(addressFile(env, root), 'utf8')) as Address;
    process.kill(address.pid, 0);
    return address;
  } catch {
    return undefined;
  }
}

export const nodeTransport: Transport = async (url, { body, ...options }) => {
  const { request: httpRequest } = await import('node:http');
  return new Promise((resolve, reject) => {
    httpRequest(url, { ...options, agent: false }, (response) =>
      resolve({ status: response.statusCode ?? 0, body: response.setEncoding('utf8') }),
    )
      .on('error', reject)
      .end(body);
  });
};
