import { Fault } from '../../platform/errors.ts';
import { rememberSecret } from '../../platform/secrets.ts';

const LOCAL_HOST = /^(localhost|127(\.\d+){3}|\[::1\]|(\/|%2f).*|)$/i;

/** The URL as it is used: to another machine, verified TLS unless it says otherwise. No error quotes it. */
export function checkedUrl(typed: string): URL {
  const text = typed.trim().replace(/^(["'])(.*)\1$/, '$2');
  const url = URL.parse(text);
  if (!url || !/^postgres(ql)?:$/.test(url.protocol) || url.hash)
    throw new Fault(
      'invalid',
      'That is not a Postgres URL. Write postgres://USER:PASSWORD@HOST/DATABASE, with any @ # / ? in the password as %40 %23 %2F %3F.',
    );
  rememberSecret(text);
  const host = url.searchParams.get('host') ?? url.hostname;
  // The driver verifies the server under `require` too, but warns that it may stop doing so.
  const mode = url.searchParams.get('sslmode') ?? (LOCAL_HOST.test(host) ? undefined : 'require');
  if (mode && /^(prefer|require|verify-ca)$/.test(mode)) url.searchParams.set('sslmode', 'verify-full');
  return url;
}

/** Why the database could not be used, for a person. */
export function troubleOf(error: unknown): string {
  if (error instanceof Fault) return error.message;
  const { message, code } = error as NodeJS.ErrnoException;
  const hint = /does not support SSL/.test(message)
    ? ' Turn TLS on, or on a private network add ?sslmode=disable to the URL.'
    : /certificate/i.test(message)
      ? " Add ?sslrootcert=FILE to the URL, with the server's authority."
      : '';
  return `Postgres cannot be used: ${(message || code)?.replace(/\.$/, '')}.${hint}`;
}
