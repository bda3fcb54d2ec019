import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AuthorizationServerMetadata, OAuthClientInformationMixed } from '@modelcontextprotocol/client';
import { rememberSecret } from '../platform/secrets.ts';
import { tryLock } from '../platform/sqlite.ts';
import { makePrivateFolder, vaultState } from '../platform/state.ts';
import { KEYS, type Credentials } from './credentials.ts';
import { gauged } from './flood.ts';
import { Trouble } from './trouble.ts';

/** One sign-in: the tokens, and all that is needed to renew them. It is stored as one secret. */
export interface Grant {
  /** The address in the server's file at the time. Tokens are sent to no other. */
  url: string;
  issuer: string;
  metadata?: AuthorizationServerMetadata;
  client: OAuthClientInformationMixed;
  resource?: string;
  scope?: string;
  access_token: string;
  refresh_token?: string;
  renew_at?: number;
}

const AUTH_REQUEST_MS = 20_000;
const LOCK_WAIT_MS = 3 * AUTH_REQUEST_MS;
const EARLY_MS = 60_000;

/** For requests to an authorization server. They are not cancelled with a run: a lost answer can lose the sign-in. */
export const authFetch = (url: string | URL, init?: RequestInit): Promise<Response> =>
  fetch(url, { ...init, signal: AbortSignal.timeout(AUTH_REQUEST_MS) }).then(gauged);

/** The part of a grant that each token response replaces. */
export function tokensOf(tokens: { access_token: string; refresh_token?: string; expires_in?: number }, now: number) {
  const { access_token, refresh_token, expires_in } = tokens;
  const life = (expires_in ?? 0) * 1000;
  for (const token of [access_token, refresh_token]) if (token) rememberSecret(token);
  return { access_token, refresh_token, renew_at: life > 0 ? now + life - Math.min(EARLY_MS, life / 4) : undefined };
}

export async function loadGrant(credentials: Credentials): Promise<Grant | undefined> {
  const text = await credentials.get(KEYS.oauth);
  let grant: Partial<Grant> | null;
  try {
    grant = JSON.parse(text ?? 'null') as Partial<Grant> | null;
  } catch {
    // Something else was typed over it. Signing in again puts that right.
    return undefined;
  }
  if (!grant?.access_token || grant.url !== credentials.server.url) return undefined;
  for (const value of [grant.access_token, grant.refresh_token, grant.client?.client_secret])
    if (value) rememberSecret(value);
  return grant as Grant;
}

export const saveGrant = (credentials: Credentials, grant: Grant): Promise<void> =>
  credentials.secrets.set(credentials.nameOf(KEYS.oauth), JSON.stringify(grant));

/** Changes to a grant take turns, also between processes: a refresh token that is used twice can end the sign-in. */
export async function withGrantLock<T>(credentials: Credentials, change: () => Promise<T>): Promise<T> {
  const { env, vault } = credentials.host;
  const folder = makePrivateFolder(join(vaultState(env, vault.root), 'locks'));
  for (const giveUp = performance.now() + LOCK_WAIT_MS; performance.now() < giveUp; await sleep(25)) {
    const release = tryLock(join(folder, credentials.nameOf(KEYS.oauth)));
    if (release) return change().finally(release);
  }
  throw new Trouble('slow', 'Another process has been renewing its sign-in for a minute. Try again.');
}
