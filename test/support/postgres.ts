import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { globSync } from 'tinyglobby';

const PASSWORD = 'dummy-admin-password';
/** Postgres refuses to run as root. */
const NOBODY = 65534;

function programs() {
  const debian = globSync('*/bin', { cwd: '/usr/lib/postgresql', onlyDirectories: true, absolute: true });
  const folder = [...debian.sort().reverse(), ...(process.env.PATH ?? '').split(delimiter), '/opt/homebrew/bin'].find(
    (each) => existsSync(join(each, 'initdb')),
  );
  if (!folder) throw new Error('This needs Postgres: apt-get install postgresql');
  return folder;
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** The rows of one query, on a connection of its own. */
export async function sql(url, text, values) {
  const client = new pg.Client(url);
  client.on('error', () => undefined);
  await client.connect();
  return client
    .query(text, values)
    .then(({ rows }) => rows)
    .finally(() => client.end());
}

/** A Postgres server of its own, on loopback, that wants passwords. `url` is its administrator's. */
export async function startPostgres() {
  const [bin, folder, port] = [programs(), mkdtempSync(join(tmpdir(), 'flotilla-pg-')), await freePort()];
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const options = { ...user, cwd: folder, env: { LC_ALL: 'C' }, stdio: 'ignore' };
  writeFileSync(join(folder, 'password'), PASSWORD);
  if (user.uid) chownSync(folder, NOBODY, NOBODY);
  const init = ['-D', 'data', '-U', 'admin', '--pwfile=password', '-A', 'scram-sha-256', '-E', 'UTF8', '--no-sync'];
  execFileSync(join(bin, 'initdb'), init, { ...options, stdio: 'pipe' });
  let server;
  let databases = 0;
  const postgres = {
    port,
    url: `postgres://admin:${PASSWORD}@127.0.0.1:${port}/postgres`,
    async start() {
      server = spawn(join(bin, 'postgres'), ['-D', 'data', '-h', '127.0.0.1', '-p', `${port}`, '-k', ''], options);
      while (!(await sql(postgres.url, 'SELECT 1').catch(() => false))) {
        if (server.exitCode !== null) throw new Error('Postgres did not start.');
        await sleep(50);
      }
    },
    /** As a crash would: with no warning to its clients, and recovery at the next start. */
    async stop() {
      if (server.exitCode === null) await Promise.all([once(server, 'exit'), server.kill('SIGQUIT')]);
    },
    /** The administrator's URL for a new, empty database. */
    async database() {
      const name = `test_${++databases}`;
      await sql(postgres.url, `CREATE DATABASE ${name}`);
      return postgres.url.replace(/postgres$/, name);
    },
    async close() {
      await postgres.stop();
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
  await postgres.start();
  return postgres;
}
