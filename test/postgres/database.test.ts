import { expect, test } from 'vitest';
import { createWorkspace } from '../../src/team/database/admin.ts';
import { migrate } from '../../src/team/database/schema.ts';
import { withWorkspace } from '../../src/team/database/workspace.ts';
import { SessionQueue } from '../../src/team/workers/queue.ts';
import { listWorkers, report } from '../../src/team/workers/roster.ts';
import { flotilla } from '../support/cli.ts';
import { testWorld } from '../support/harness.ts';
import { freePort, sql } from '../support/postgres.ts';
import { usePostgres } from './support.ts';

const postgres = usePostgres();
const identity = (url) => withWorkspace(url, (workspace) => workspace.identity());
const ID = '00000000-0000-4000-8000-000000000001';

test('members that arrive together at an empty database make one schema, and their queues', async () => {
  const url = await postgres.database();
  const labels = ['gpu', 'gpu', 'mac', 'arm', 'lab', 'edge'];
  const claim = (label) => withWorkspace(url, (workspace) => new SessionQueue(workspace).claim(label, ID, 60));
  expect(await Promise.all(labels.map(claim))).toEqual(labels.map(() => false));
  expect(await sql(url, 'SELECT FROM flotilla.installation')).toHaveLength(1);
});

test('a later step is applied once, by a role that may, and an older Flotilla then stays out', async () => {
  const admin = await postgres.database();
  const url = await postgres.workspace(admin);
  const steps = ['SELECT 1 / 0', 'ALTER TABLE flotilla.notes ADD later text'];
  const upgrade = (as) => withWorkspace(as, (workspace) => workspace.transaction((client) => migrate(client, steps)));
  await expect(upgrade(url)).rejects.toThrow('flotilla team migrate');
  await upgrade(admin);
  expect(await sql(url, 'SELECT later FROM flotilla.notes')).toEqual([]);
  await expect(identity(url)).rejects.toThrow('Update Flotilla');
});

test("a workspace sees none of another's workers, sessions or jobs, even as a superuser's", async () => {
  const admin = await postgres.database();
  const [ours, theirs] = [await postgres.workspace(admin), await postgres.workspace(admin)];
  await withWorkspace(ours, async (workspace) => {
    await new SessionQueue(workspace).offer('gpu', ID);
    await report(workspace, { id: ID, name: 'box', labels: ['gpu'], mode: 'plan', slots: 1, running: 0, version: '1' });
    await workspace.query("INSERT INTO flotilla.frames VALUES (DEFAULT, $1, 'engine', 1, 'prompt')", ID);
  });
  for (const url of [theirs, admin])
    await withWorkspace(url, async (workspace) => {
      expect(await listWorkers(workspace)).toEqual([]);
      expect(await new SessionQueue(workspace).claim('gpu', ID, 60)).toBe(false);
    });
  for (const table of ['workers', 'sessions', 'frames'])
    expect(await sql(theirs, `SELECT FROM flotilla.${table}`)).toEqual([]);
  await expect(sql(theirs, `SELECT FROM flotilla_${(await identity(ours)).id}.job`)).rejects.toMatchObject({
    code: '42501',
  });
  expect(await withWorkspace(ours, (workspace) => new SessionQueue(workspace).claim('gpu', ID, 60))).toBe(true);
});

test('a new password shuts out the old URL, and a personal login can act for a workspace', async () => {
  const admin = await postgres.database();
  const old = await createWorkspace(admin, 'cider-house');
  await expect(createWorkspace(admin, 'cider-house')).rejects.toThrow('--new-password');
  const before = await identity(old);
  expect(await identity(await createWorkspace(admin, 'cider-house', true))).toEqual(before);
  await expect(identity(old)).rejects.toThrow('password authentication failed');

  await sql(admin, `CREATE ROLE member LOGIN PASSWORD 'dummy' IN ROLE "flotilla_cider-house"`);
  await sql(admin, `ALTER ROLE member SET role TO "flotilla_cider-house"`);
  expect(await identity(Object.assign(new URL(admin), { username: 'member', password: 'dummy' }).href)).toEqual(before);
});

test('a URL that does not work is not kept, and no message shows its password', async () => {
  const world = await testWorld();
  for (const [url, why] of [
    [`postgres://admin:wrong-horse@127.0.0.1:${postgres.port}/postgres`, 'password authentication failed'],
    [`postgres://admin:wrong-horse@127.0.0.1:${await freePort()}/postgres`, 'ECONNREFUSED'],
    [`postgres://admin:wrong-horse@127.0.0.1:${postgres.port}/postgres?sslmode=require`, 'sslmode=disable'],
    ['postgres://admin:wrong-horse#1@127.0.0.1/postgres', '%23'],
  ]) {
    const { code, stderr } = await flotilla(world, ['team', 'join'], { input: url });
    expect([code, stderr]).toEqual([1, expect.stringContaining(why)]);
    expect(stderr).not.toContain('wrong-horse');
  }
  expect((await flotilla(world, ['team'])).stdout).toContain('in no workspace');
});
