import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { apply } from '../../src/hooks/drain/operations.ts';
import { LearningStore } from '../../src/learnings/store.ts';
import { Workspace } from '../../src/team/database/workspace.ts';
import { share, unshare } from '../../src/team/sharing/choose.ts';
import { describeConflicts, resolveConflict } from '../../src/team/sharing/conflicts.ts';
import { syncLearnings } from '../../src/team/sharing/sync.ts';
import { contextOf, fire, hooksWorld, settled } from '../hooks/support.ts';
import { writeNotes } from '../learnings/support.ts';
import { filesIn, flotilla, flotillaJson } from '../support/cli.ts';
import { agentFiles, startEngine, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';
import { sql } from '../support/postgres.ts';
import { writeFiles } from '../support/world.ts';
import { member, startCable, usePostgres } from './support.ts';

const postgres = usePostgres();
const PNPM = { title: 'Use pnpm', key_insight: 'npm breaks the lockfile.', project: 'shop' };
const NOTHING = { published: 0, received: 0, conflicts: 0, skipped: [] };

/** A member's store, with these notes, that shares the project `shop` unless told not to. */
async function home(url, notes = {}, { shares = true } = {}) {
  const world = await member(url);
  writeNotes(world, notes);
  const [store, workspace] = [new LearningStore(world.env), new Workspace(url)];
  world.defer(() => (store.close(), workspace.close()));
  if (shares) await share(workspace, store, 'shop');
  const sync = () => syncLearnings(workspace, store);
  await sync();
  return {
    world,
    store,
    sync,
    insight: (id = 'pnpm') => store.find(id)?.key_insight,
    files: () => filesIn(store.root),
  };
}

async function twoHomes(notes = { pnpm: PNPM }) {
  const url = await postgres.workspace();
  return { url, a: await home(url, notes), b: await home(url, {}, { shares: false }) };
}

const published = async (url) => JSON.stringify(await sql(url, 'SELECT * FROM flotilla.notes'));

test('a learning captured in one home is recalled in another, and not in a second workspace', async () => {
  const admin = await postgres.database();
  const [first, second, outsider] = [await testWorld(), await testWorld(), await testWorld()];
  const create = async (name) => (await flotilla(first, ['team', 'create', name], { input: admin })).stdout.trim();
  const [ours, theirs] = [await create('orchard'), await create('rivals')];
  for (const [world, url] of [
    [first, ours],
    [second, ours],
    [outsider, theirs],
  ]) {
    writeFiles(world.work, { '.git/config': '[remote "origin"]\n\turl = git@example.com:orchard/shop.git\n' });
    expect(await flotilla(world, ['team', 'join'], { input: `${url}\r\n` })).toMatchObject({ code: 0 });
  }
  expect((await flotilla(first, ['team', 'share'])).stdout).toContain('Sharing shop (orchard) and shop.');
  await flotilla(first, ['learn', '--title', 'Use pnpm here', '--insight', 'npm install breaks the lockfile.']);
  await flotilla(first, ['learn', '--general', '--title', 'My lockfile habits', '--insight', 'Mine alone.']);

  const recalled = async (world) => {
    await flotilla(world, ['team', 'sync']);
    return (await flotillaJson(world, ['recall', 'lockfile'])).value.map(({ title }) => title);
  };
  expect(await recalled(second)).toEqual(['Use pnpm here']);
  expect(await recalled(outsider)).toEqual([]);

  // The database refuses, whatever the client asks.
  expect(await sql(ours, 'SELECT FROM flotilla.notes')).toHaveLength(1);
  expect(await sql(theirs, 'SELECT FROM flotilla.notes')).toEqual([]);
  expect(await sql(theirs, 'DELETE FROM flotilla.notes RETURNING key')).toEqual([]);
  for (const refused of [
    "INSERT INTO flotilla.notes VALUES ('flotilla_orchard', 'k', 1, 'h', false, '{}')",
    'SET ROLE flotilla_orchard',
    'ALTER TABLE flotilla.notes DISABLE ROW LEVEL SECURITY',
    'TRUNCATE flotilla.notes',
  ])
    await expect(sql(theirs, refused)).rejects.toMatchObject({ code: '42501' });

  // Offline, the mirror still serves, and a new note waits.
  await postgres.stop();
  try {
    expect(await recalled(second)).toEqual(['Use pnpm here']);
    expect(
      await flotilla(first, ['learn', '--title', 'Commit the lockfile', '--insight', 'CI needs it.']),
    ).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('will follow later'),
    });
  } finally {
    await postgres.start();
  }
  await recalled(first);
  expect((await recalled(second)).sort()).toEqual(['Commit the lockfile', 'Use pnpm here']);
  expect(JSON.stringify(filesIn(join(second.home, '.learnings')))).not.toContain(new URL(ours).password);
});

test('only the chosen project leaves, less secrets, private spans and notes marked to stay', async () => {
  const body = 'Seen with password=hunter2-xyz. <private>My salary.</private> Fine.';
  const { url, b } = await twoHomes({
    pnpm: { ...PNPM, body },
    other: { title: 'Other-project', project: 'diary' },
    general: { title: 'General-note' },
    marked: { title: 'Marked-note', project: 'shop', shared: 'No' },
    withdrawn: { title: 'Withdrawn-note', project: 'shop', quarantine: true },
  });
  expect(await published(url)).not.toMatch(/hunter2|salary|-project|-note/);
  expect(Object.keys(b.files())).toEqual([expect.stringMatching(/^documents\/team\/team\d+-\w{4}\/shop\/pnpm\.md$/)]);
});

test('edits, retirements and restorations go both ways, and then nothing is left to do', async () => {
  const { a, b } = await twoHomes();
  const step = async (from, to) => {
    expect(await from.sync()).toEqual({ ...NOTHING, published: 1 });
    expect(await to.sync()).toEqual({ ...NOTHING, received: 1 });
    for (const each of [from, to]) expect(await each.sync()).toEqual(NOTHING);
  };
  await b.store.update('pnpm', { key_insight: 'Use version 10.' });
  await step(b, a);
  expect(a.store.read('pnpm')).toMatchObject({
    key_insight: 'Use version 10.',
    file: join(a.store.root, 'documents/pnpm.md'),
  });
  a.store.retire('pnpm');
  await step(a, b);
  expect(b.store.read('pnpm').status).toBe('archived');
  b.store.restore('pnpm');
  await step(b, a);
  expect(a.store.read('pnpm').status).toBe('active');

  await a.store.update('pnpm', { key_insight: 'Edited meanwhile.' });
  b.store.retire('pnpm');
  for (const each of [a, b, a]) expect((await each.sync()).conflicts).toBe(0);
  for (const each of [a, b])
    expect(each.store.read('pnpm')).toMatchObject({ status: 'archived', key_insight: 'Edited meanwhile.' });
});

test.each(['mine', 'theirs'])('a conflict keeps both versions, and is settled for %s', async (keep) => {
  const { a, b } = await twoHomes();
  await a.store.update('pnpm', { key_insight: 'theirs' });
  await b.store.update('pnpm', { key_insight: 'mine' });
  await a.sync();
  expect(await b.sync()).toMatchObject({ conflicts: 1 });
  expect((await b.store.recall('pnpm')).map((hit) => hit.key_insight)).toEqual(['theirs']);
  expect(await describeConflicts(b.store)).toMatchObject([
    { name: 'pnpm', diff: expect.stringMatching(/-key_insight: theirs.*\+key_insight: mine/s) },
  ]);
  resolveConflict(b.store, 'pnpm', keep);
  for (const each of [b, a]) await each.sync();
  expect([a.insight(), b.insight()]).toEqual([keep, keep]);
  expect(await describeConflicts(b.store)).toEqual([]);
  expect(Object.values(b.files()).join()).toContain(`key_insight: ${keep === 'mine' ? 'theirs' : 'mine'}`);
});

test("another member's edit does not cost a note its private span", async () => {
  const { a, b } = await twoHomes({ pnpm: { ...PNPM, body: 'Public. <private>Only mine.</private>' } });
  await b.store.update('pnpm', { key_insight: 'Edited.' });
  for (const each of [b, a]) await each.sync();
  expect(a.insight()).toBe('Edited.');
  expect(a.files()['conflicts/pnpm.md']).toContain('Only mine.');
});

test('renaming, deleting, line endings, a typing slip and lost state change nothing for others', async () => {
  const { url, a, b } = await twoHomes();
  const before = await published(url);
  const file = join(a.store.root, 'documents/renamed.md');
  renameSync(a.store.read('pnpm').file, file);
  const text = readFileSync(file, 'utf8');
  expect(await a.sync()).toEqual(NOTHING);
  for (const typed of [`\uFEFF${text.replaceAll('\n', '\r\n')}`, text.replace('title: ', 'title: [\n  : '), '', text]) {
    writeFileSync(file, typed);
    expect(await a.sync()).toEqual(NOTHING);
  }
  rmSync(join(b.store.state, 'team.db'));
  expect(await b.sync()).toEqual(NOTHING);
  rmSync(b.store.read('pnpm').file);
  expect(await b.sync()).toEqual({ ...NOTHING, received: 1 });
  expect(await published(url)).toBe(before);
  expect([a, b].map(({ files }) => Object.keys(files()).length)).toEqual([1, 1]);
});

test("a note with no id, in one of reflect's shards, arrives with its project and its sidecar", async () => {
  const { a, b } = await twoHomes({});
  writeFiles(a.store.root, {
    'shards/shop/documents/Tax Rules.md': '# Round tax last\n\nNot per line.\n',
    'shards/shop/documents/Tax Rules.entities.yaml': 'entities:\n  - name: VAT\n',
  });
  for (const each of [a, b]) await each.sync();
  expect(b.store.read('Tax Rules')).toMatchObject({
    project: 'shop',
    title: 'Round tax last',
    entities: [{ name: 'VAT' }],
  });
  for (const each of [b, a]) expect(await each.sync()).toEqual(NOTHING);
});

test('after unsharing nothing more leaves, and no edit is overwritten unseen', async () => {
  const { url, a, b } = await twoHomes();
  await unshare(a.store, 'shop');
  await a.store.update('pnpm', { key_insight: 'Kept-home.' });
  writeNotes(a.world, { later: { title: 'Kept-home too', project: 'shop' } });
  await a.sync();
  expect(await published(url)).not.toContain('Kept-home');
  await b.store.update('pnpm', { key_insight: 'Edited.' });
  await b.sync();
  expect(await a.sync()).toMatchObject({ conflicts: 1 });
  expect(a.files()['conflicts/pnpm.md']).toContain('Kept-home.');
});

test('nothing that is learned automatically leaves through a note that was received', async () => {
  const { url, b } = await twoHomes();
  const before = await published(url);
  const opposite = { ...PNPM, title: 'Never use pnpm', scope: 'project', tags: [], replaces: ['pnpm'] };
  const answer = {
    update: [{ id: 'pnpm', key_insight: 'From my session.' }],
    create: [opposite],
    retire: [{ id: 'pnpm', reason: 'From my session.' }],
  };
  const source = { entry: { session: 's1' }, project: 'shop', shown: [b.store.read('pnpm')] };
  expect((await apply(b.store, answer, source)).applied.created).toHaveLength(1);
  expect(await b.sync()).toEqual(NOTHING);
  expect(await published(url)).toBe(before);
});

test('a note that is made general is not doubled', async () => {
  const { a } = await twoHomes();
  await a.store.update('pnpm', { project: '' });
  expect(await a.sync()).toEqual(NOTHING);
  expect(Object.keys(a.files())).toEqual(['documents/pnpm.md']);
});

test('a note that masking would break is reported to its writer, and not sent', async () => {
  const { url, a } = await twoHomes({});
  const text = `---\nid: sk-${'a1'.repeat(12)}\nproject: shop\n---\nRotate the staging key.\n`;
  writeFiles(a.store.root, { 'documents/key.md': text });
  expect(await a.sync()).toMatchObject({ published: 0, skipped: [{ note: 'documents/key.md' }] });
  expect(await published(url)).toBe('[]');
});

test('joining again after leaving publishes nothing', async () => {
  const url = await postgres.workspace();
  const world = await testWorld();
  for (const args of [['join'], ['share', 'shop'], ['leave']])
    expect(await flotilla(world, ['team', ...args], { input: url })).toMatchObject({ code: 0 });
  writeNotes(world, { pnpm: PNPM });
  expect(await flotilla(world, ['team', 'join'], { input: url })).toMatchObject({ code: 0 });
  expect(await published(url)).toBe('[]');
});

test("with no engine, a coding session's start syncs in the background, and its hooks then recall the team's notes", async () => {
  const url = await postgres.workspace();
  const other = await home(url, { theirs: { ...PNPM, project: 'work' } }, { shares: false });
  await flotilla(other.world, ['team', 'share', 'work']);
  const world = await hooksWorld('claude');
  world.env.FLOTILLA_SECRET_POSTGRES_URL = url;
  await fire(world, 'SessionStart');
  await settled(world);
  const reply = await fire(world, 'UserPromptSubmit', {
    prompt: 'Why does npm break the lockfile? Should I use pnpm?',
  });
  expect(contextOf(reply)).toContain('npm breaks the lockfile.');
});

test("one workspace's notes and choices are not carried into the next", async () => {
  const { a, b } = await twoHomes();
  const next = await postgres.workspace();
  const workspace = new Workspace(next);
  a.world.defer(() => workspace.close());
  await syncLearnings(workspace, a.store);
  await share(workspace, b.store, 'shop');
  await syncLearnings(workspace, b.store);
  expect(await published(next)).toBe('[]');
});

test('a row that is not what it claims is reported, and a name stays inside the mirror', async () => {
  const { url, b } = await twoHomes({});
  const row = (id, body) =>
    sql(url, "INSERT INTO flotilla.notes VALUES (DEFAULT, $1, 1, 'h', false, $2)", [
      JSON.stringify(['shop', id]),
      body,
    ]);
  await row('general', JSON.stringify({ name: 'general', text: '---\nid: general\n---\nFor every project.' }));
  await row('broken', '{');
  await row(
    'far',
    JSON.stringify({ name: '../../../../far', text: '---\nid: far\nproject: shop\n---\nText \0 with a null.' }),
  );
  expect(await b.sync()).toMatchObject({ received: 1, skipped: [{}, {}] });
  expect(Object.keys(b.files())).toEqual([expect.stringMatching(/^documents\/team\/[\w-]+\/shop\/far\.md$/)]);
});

test('a database that was emptied or put back gets its notes again, and none is lost', async () => {
  const { url, a, b } = await twoHomes({ pnpm: PNPM, second: { title: 'Second', project: 'shop' } });
  const [old] = await sql(url, `SELECT * FROM flotilla.notes WHERE key LIKE '%pnpm%'`);
  await a.store.update('pnpm', { key_insight: 'After the backup.' });
  await a.sync();
  await sql(url, 'DELETE FROM flotilla.notes');
  await sql(url, 'INSERT INTO flotilla.notes VALUES ($1, $2, $3, $4, $5, $6)', Object.values(old));
  for (const each of [a, b]) await each.sync();
  expect(await published(url)).toContain('Second');
  expect(Object.values(a.files()).join()).toContain('After the backup.');
});

test('whatever three members do, they end up agreeing, and each last edit is somewhere', async () => {
  const url = await postgres.workspace();
  const homes = [await home(url), await home(url), await home(url)];
  const act = fc.tuple(fc.nat(2), fc.constantFrom('edit', 'edit', 'archive', 'restore', 'sync', 'sync', 'together'));
  let round = 0;
  const property = fc.property(fc.array(act, { minLength: 4, maxLength: 14 }), async (acts) => {
    const id = `note-${++round}`;
    writeNotes(homes[0].world, { [id]: { title: id, project: 'shop' } });
    for (const each of homes) await each.sync();
    const latest = new Map();
    for (const [at, [who, what]] of acts.entries()) {
      const { store, sync, insight } = homes[who];
      if (what === 'edit') {
        // An edit made on top of another replaces it knowingly.
        latest.delete(insight(id));
        await store.update(id, { key_insight: `${id}-edit-${at}.` });
        latest.set(insight(id), who);
      } else if (what === 'archive') store.retire(id);
      else if (what === 'restore') store.restore(id);
      else await (what === 'sync' ? sync() : Promise.all(homes.map((each) => each.sync())));
    }
    for (const each of [...homes, ...homes]) await each.sync();
    expect(new Set(homes.map(({ store, insight }) => store.read(id).status + insight(id))).size).toBe(1);
    for (const [text, who] of latest) expect(Object.values(homes[who].files()).join()).toContain(text);
  });
  await fc.assert(property, { seed: 12, numRuns: 25 });
});

test('running engines keep each other up to date, also across an outage, until one leaves', async () => {
  const url = await postgres.workspace();
  const cable = await startCable(url);
  const worlds = [await testWorld(), await testWorld()];
  for (const world of worlds) writeFleet(world, agentFiles('a'));
  const [a, b] = await Promise.all(worlds.map((world) => startEngine(world)));
  // The command does not go through the engine, which has to notice.
  await flotilla(worlds[0], ['team', 'join'], { input: url });
  await expect.poll(() => a.engine.team.mirror.current).toBeDefined();
  await b.call('team.join', { url: cable.url });
  expect(b.eventsOf('secrets.changed')).not.toEqual([]);
  await a.call('team.sync', { project: 'shop' });
  const titles = async () => (await b.call('learnings.recall', { query: 'pnpm' })).map(({ title }) => title).sort();

  await a.call('learnings.create', PNPM);
  await expect.poll(titles).toEqual(['Use pnpm']);
  cable.cut();
  await a.call('learnings.create', { ...PNPM, title: 'Pin pnpm' });
  await expect.poll(() => published(url)).toContain('Pin pnpm');
  expect((await b.call('team.status')).trouble).toContain('Postgres cannot be used');
  cable.mend();
  await expect.poll(titles).toEqual(['Pin pnpm', 'Use pnpm']);

  await flotilla(worlds[0], ['team', 'leave']);
  await a.call('learnings.create', { ...PNPM, title: 'After leaving' });
  await expect.poll(() => a.engine.team.mirror.current).toBeUndefined();
  expect(await published(url)).not.toContain('After leaving');
  expect([...a.eventsOf('engine.error'), ...b.eventsOf('engine.error')]).toEqual([]);
  expect(existsSync(join(worlds[1].home, '.learnings/conflicts'))).toBe(false);
});
