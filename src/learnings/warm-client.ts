import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Catalog } from './catalog.ts';
import { shortened, type Similarities } from './fusion.ts';

/** A busy engine must not hold up a prompt. */
const WAIT_MS = 400;

export interface WarmAddress {
  port: number;
  token: string;
  pid: number;
}

export interface WarmRequest {
  token: string;
  text: string;
  projects?: string[];
}

export const warmFile = (catalog: Catalog): string => join(catalog.state, 'warm.json');

/** Nothing, unless a live engine is keeping this store's model loaded. */
export function warmAddress(catalog: Catalog): WarmAddress | undefined {
  if (!existsSync(warmFile(catalog))) return undefined;
  try {
    const address = JSON.parse(readFileSync(warmFile(catalog), 'utf8')) as WarmAddress;
    process.kill(address.pid, 0);
    return address;
  } catch {
    return undefined;
  }
}

/** Semantic matches from a running engine. With none, or none in time, keywords do alone. */
export async function askEngine(
  catalog: Catalog,
  text: string,
  projects?: string[],
  waitMs = WAIT_MS,
): Promise<Similarities | undefined> {
  const address = warmAddress(catalog);
  if (!address) return undefined;
  const { connect } = process.getBuiltinModule('node:net');
  const socket = connect(address.port, '127.0.0.1').setEncoding('utf8');
  const timer = setTimeout(() => socket.destroy(), waitMs);
  let answer = '';
  socket.end(JSON.stringify({ token: address.token, text: shortened(text), projects } satisfies WarmRequest));
  socket.on('data', (chunk: string) => (answer += chunk)).on('error', () => undefined);
  await new Promise((resolve) => socket.on('close', resolve));
  clearTimeout(timer);
  try {
    return new Map(JSON.parse(answer) as [string, number][]);
  } catch {
    return undefined;
  }
}
