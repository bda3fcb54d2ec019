import { Fault } from '../platform/errors.ts';
import { Secrets } from '../platform/secrets.ts';
import type { Env } from '../platform/state.ts';

export const URL_SECRET = 'POSTGRES_URL';

export const NOT_JOINED = 'This machine is in no workspace. Run `flotilla team join` and give its Postgres URL.';

/** It does not open the keychain. */
export const hasJoined = (env: Env): boolean => new Secrets({ env }).has(URL_SECRET);

export async function joinedUrl(env: Env): Promise<string> {
  const url = await new Secrets({ env }).get(URL_SECRET);
  if (url === undefined) throw new Fault('unavailable', NOT_JOINED);
  return url;
}
