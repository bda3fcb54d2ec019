import { createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';
import { Fault } from '../../platform/errors.ts';
import { checkedUrl } from './url.ts';
import { ROLE_PREFIX, withWorkspace } from './workspace.ts';

const ROUNDS = 4096;

/** A password as Postgres stores it (SCRAM, RFC 5803), so that a server which logs its statements never sees it. */
function verifierOf(password: string): string {
  const salt = randomBytes(16);
  const salted = pbkdf2Sync(password, salt, ROUNDS, 32, 'sha256');
  const key = (name: string) => createHmac('sha256', salted).update(`${name} Key`).digest();
  const stored = createHash('sha256').update(key('Client')).digest('base64');
  return `SCRAM-SHA-256$${ROUNDS}:${salt.toString('base64')}$${stored}:${key('Server').toString('base64')}`;
}

/** Makes a workspace, or with `renew` gives it a new password. Gives the URL that its members join with. */
export async function createWorkspace(adminUrl: string, name: string, renew = false): Promise<string> {
  if (!/^[a-z][a-z\d_-]{0,39}$/.test(name))
    throw new Fault('usage', "A workspace's name is up to 40 of a–z, digits, - and _, starting with a letter.");
  const [role, password] = [ROLE_PREFIX + name, randomBytes(24).toString('base64url')];
  await withWorkspace(adminUrl, (admin) =>
    admin.transaction(async (client) => {
      const { rows } = await client.query<{ database: string; exists: boolean }>(
        'SELECT quote_ident(current_database()) AS database, EXISTS (SELECT FROM pg_roles WHERE rolname = $1)',
        [role],
      );
      if (rows[0]?.exists && !renew)
        throw new Fault('conflict', `The workspace ${name} exists. --new-password shuts out its present URL.`);
      const quoted = client.escapeIdentifier(role);
      await client.query(
        `${rows[0]?.exists ? 'ALTER' : 'CREATE'} ROLE ${quoted} LOGIN PASSWORD '${verifierOf(password)}'`,
      );
      // Its queue is a schema of its own, which pg-boss creates.
      await client.query(`GRANT CONNECT, CREATE ON DATABASE ${rows[0]?.database} TO ${quoted}`);
    }),
  );
  const url = checkedUrl(adminUrl);
  // With no database named, the driver would take the role's name for it.
  if (url.pathname.length <= 1) url.pathname = `/${url.username}`;
  for (const key of ['user', 'password', 'sslcert', 'sslkey', 'options']) url.searchParams.delete(key);
  return Object.assign(url, { username: role, password }).href;
}
