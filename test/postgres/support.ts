import { once } from 'node:events';
import { linkSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { createWorkspace } from '../../src/team/database/admin.ts';
import { startCli } from '../support/cli.ts';
import { testWorld } from '../support/harness.ts';
import { startPostgres } from '../support/postgres.ts';
import { PROJECT } from '../support/world.ts';

/** One server for a file of tests. `workspace()` gives the URL of a new one, in a new database or in `admin`'s. */
export function usePostgres() {
  const postgres = {};
  let workspaces = 0;
  beforeAll(async () => void Object.assign(postgres, await startPostgres()));
  afterAll(() => postgres.close());
  postgres.workspace = async (admin) => createWorkspace(admin ?? (await postgres.database()), `team${++workspaces}`);
  return postgres;
}

/** A machine with a home, a model and a login of its own, that has joined a workspace. */
export async function member(url, options) {
  const world = await testWorld(options);
  world.env.FLOTILLA_SECRET_POSTGRES_URL = url;
  return world;
}

/** Puts the project's CLIs where their installers would: Claude's own, and npm under nvm. */
export function installAtHome({ home, env }) {
  const put = (make, from, to) => (mkdirSync(dirname(to), { recursive: true }), make(from, to), to);
  const claude = put(linkSync, realpathSync(join(env.PATH, 'claude')), join(home, '.local/share/claude/versions/2'));
  put(symlinkSync, claude, join(home, '.local/bin/claude'));
  const [modules, node] = [join(PROJECT, 'node_modules'), join(home, '.nvm/versions/node/v22')];
  for (const file of globSync('@openai/codex*/**', { cwd: modules }))
    put(linkSync, join(modules, file), join(node, 'lib/node_modules', file));
  put(symlinkSync, '../lib/node_modules/@openai/codex/bin/codex.js', join(node, 'bin/codex'));
  env.PATH = [join(home, '.local/bin'), join(node, 'bin'), env.PATH].join(':');
}

/** `flotilla worker` in a world's working folder, once it is ready. */
export async function startWorker(world, ...args) {
  const run = startCli(world, ['worker', '--label', 'gpu', '--dir', world.work, ...args]);
  // With Postgres gone, it would wait to hand over its results.
  world.defer(() => void setTimeout(() => run.child.kill(), 500).unref());
  const ended = run.done.then(({ stderr }) => Promise.reject(new Error(`The worker ended: ${stderr}`)));
  ended.catch(() => undefined);
  await Promise.race([once(run.child.stdout, 'data'), ended]);
  return run;
}

/** A way to the database that can be cut for one member alone. */
export async function startCable(target) {
  const url = new URL(target);
  const { port } = url;
  const sockets = new Set();
  let up = true;
  const server = createServer((near) => {
    if (!up) return near.destroy();
    const far = connect(port, '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.setNoDelay());
      from
        .on('error', () => undefined)
        .on('close', () => to.destroy())
        .pipe(to);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.port = server.address().port;
  const cut = () => {
    up = false;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => void (cut(), server.close()));
  return { url: url.href, cut, mend: () => void (up = true) };
}
