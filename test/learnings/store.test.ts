import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { lessonScores, writeLessons } from '../../bench/lessons.ts';
import { detail, duplicates, graph, merge, overview, select } from '../../src/learnings/browse.ts';
import { Catalog } from '../../src/learnings/catalog.ts';
import { distinctive } from '../../src/learnings/distinctive.ts';
import { inject, injectAtStart, withoutInjected } from '../../src/learnings/inject.ts';
import { projectsAt } from '../../src/learnings/project.ts';
import { rank } from '../../src/learnings/recall.ts';
import { DAY } from '../../src/platform/time.ts';
import { filesIn } from '../support/cli.ts';
import { writeFiles } from '../support/world.ts';
import { CENTS, openStore, writeNotes } from './support.ts';

const general = { projects: [] };

describe("reflect's notes", () => {
  test('open as they are, and reading changes none', async () => {
    const { store, ids } = await openStore();
    const before = filesIn(store.root);
    expect(overview(store)).toMatchObject({ active: 4, problems: [] });
    expect(await ids('rounding invoices with toFixed')).toEqual([CENTS]);
    expect(await ids('staging relay Mailpit')).toEqual([]);
    expect(await ids('carriage return')).toEqual(['shell-scripts-with-crlf-endings-fail-in-alpine-ima-07cee3']);
    expect((await store.recall('pnpm'))[0]).toMatchObject({
      title: 'Mini-learning: Bash correction',
      key_insight: 'no, use pnpm seed instead, this repo is a pnpm workspace',
      confidence: 0.3,
    });
    expect(detail(store, CENTS)).toMatchObject({
      proof_count: 2,
      replaces: [{ status: 'superseded' }],
      provenance: { source_tool: 'claude' },
    });
    expect(graph(store, 'toFixed').edges).toContainEqual({
      source: 'integ cent',
      target: 'round drift',
      type: 'solves',
    });
    store.rebuild();
    expect(filesIn(store.root)).toEqual(before);
  });

  test('read the same with a BOM, CRLF and other spellings', async () => {
    const { store } = await openStore({});
    writeFiles(store.root, {
      'documents/a.MD':
        '\uFEFF---\r\nTitle: Fix: the cache\r\nKey Insight: Clear it\r\nConfidence: HIGH\r\nTags: One, #two\r\nProject: Ledgerly\r\nsuperseded_by: None\r\n---\r\nText\r\n',
    });
    expect(store.read('a')).toMatchObject({
      title: 'Fix: the cache',
      key_insight: 'Clear it',
      confidence: 0.9,
      project: 'ledgerly',
      status: 'active',
    });
  });

  test('stand without a sidecar that cannot be read, which is named', async () => {
    const { store, ids } = await openStore({ a: { title: 'Walrus' } });
    writeFiles(store.root, { 'documents/a.entities.yaml': '```yaml\nentities:\n- name: kelp\n```\n' });
    store.refresh();
    expect(await ids('walrus')).toEqual(['a']);
    expect(overview(store).warnings).toMatchObject([{ message: expect.stringContaining('.entities.yaml') }]);
  });

  test('withdrawn and unreadable notes, and what is not a note, are never recalled', async () => {
    const title = 'Walrus';
    const { store, ids, clock } = await openStore({
      live: { title },
      lapsing: { title, forget_after: '2027-01-03' },
      superseded: { title, superseded_by: 'live' },
      quarantined: { title, quarantine: 'Yes' },
      retired: { title, status: 'Retired' },
      vague: { title, forget_after: 'next spring' },
    });
    const places = [
      'archived/a',
      'documents/.forgotten/b',
      'documents/memories/x/c',
      'documents/episodes/d',
      'documents/e.sync-conflict-1',
    ];
    writeFiles(store.root, {
      ...Object.fromEntries(places.map((path) => [`${path}.md`, title])),
      'documents/bad.md': '---\ntitle: Walrus\n',
    });
    store.refresh();
    expect((await ids('walrus')).sort()).toEqual(['lapsing', 'live']);
    clock.now += DAY;
    expect(await ids('walrus')).toEqual(['live']);
    expect(
      overview(store)
        .problems.map(({ message }) => message)
        .sort(),
    ).toEqual([expect.stringContaining('never ends'), expect.stringContaining('forget_after')]);
    expect(await select(store, { query: 'walrus', status: 'quarantined' })).toMatchObject([{ id: 'quarantined' }]);
  });
});

describe('projects', () => {
  test("another project's notes stay out, even when linked", async () => {
    const { store, ids } = await openStore({
      all: { title: 'Walrus', links: ['theirs'] },
      ours: { title: 'Walrus', project_id: 'Ours' },
      theirs: { title: 'Walrus', project: 'theirs' },
    });
    writeFiles(store.root, { 'shards/theirs/branches/a__b/documents/shard.md': 'Walrus' });
    store.refresh();
    expect(await ids('walrus', { projects: ['ours'] })).toEqual(['ours', 'all']);
    expect(await ids('walrus', general)).toEqual(['all']);
    expect(await ids('walrus')).toHaveLength(4);
  });

  test('a repository has the same names in a subfolder and a worktree', async () => {
    const { world } = await openStore({});
    writeFiles(world.home, {
      'app/.git/config': '[core]\n[remote "origin"]\n\turl = git@example.test:team/Ledgerly.git\n',
      'app/.git/worktrees/fix/commondir': '../..\n',
      'fix/.git': 'gitdir: ../app/.git/worktrees/fix\n',
    });
    for (const folder of ['app/src', 'fix'])
      expect(projectsAt(join(world.home, folder), world.env)).toEqual([
        'ledgerly (team)',
        'app (~)',
        'ledgerly',
        'app',
      ]);
    expect(projectsAt(world.home, world.env)).toEqual([]);
  });

  test('repositories with one name keep their notes apart, and clones of one share them', async () => {
    const { world, store, ids } = await openStore({ named: { title: 'Walrus', project: 'app' } });
    const origin = (url) => `[remote "origin"]\n\turl = ${url}\n`;
    writeFiles(world.home, {
      'a/app/.git/config': origin('git@example.test:Acme/app.git'),
      'b/app/.git/config': origin('git@example.test:other/app.git'),
      'c/app/.git/config': '',
      'd/app/.git/config': '',
      'clone/app/.git/config': origin('https://me:secret@example.test:8443/acme/app/'),
    });
    const at = (folder) => projectsAt(join(world.home, folder, 'app'), world.env);
    const own = {};
    for (const folder of 'abcd')
      own[folder] = (await store.create({ title: 'Walrus', key_insight: 'Tusks', project: at(folder)[0] })).id;
    for (const [folder, id] of Object.entries({ ...own, clone: own.a }))
      expect((await ids('walrus', { projects: at(folder) })).sort()).toEqual([id, 'named']);
    expect(await ids('walrus', { projects: store.projectsNamed('App', []) })).toHaveLength(5);
    expect(await ids('walrus', { projects: store.projectsNamed('App', at('a')) })).toHaveLength(2);
    expect(await select(store, { project: 'app' })).toHaveLength(5);
    expect(await select(store, { project: 'app (~/c)' })).toMatchObject([{ id: own.c }]);
  });
});

describe('ranking', () => {
  test('confidence and recency decide between equals', async () => {
    const { ids } = await openStore({
      a: { title: 'Walrus', confidence: 'low' },
      b: { title: 'Walrus', confidence: 'high', created: '2020-01-01' },
      c: { title: 'Walrus', confidence: 'high', created: '2027-01-01' },
    });
    expect(await ids('walrus')).toEqual(['c', 'b', 'a']);
  });

  test('neighbours in a session, links and related entities follow the match', async () => {
    const turn = (body) => ({ body, session_id: 's' });
    const { ids } = await openStore({
      t9: turn('Where did you spend the holiday?'),
      t10: turn('In Lisbon.'),
      t11: turn('Lovely.'),
      t12: turn('Anyway.'),
      elsewhere: { body: 'In Porto.', session_id: 'other' },
      linking: { title: 'Walrus', body: 'See [[linked]].' },
      linked: { title: 'Tusks' },
      cause: { title: 'One', causal_relations: [{ source: 'clock skew', target: 'ntpd' }] },
      cure: { title: 'Two', entities: ['ntpd'], tags: ['x'] },
      named: { title: 'Clock skew' },
    });
    expect(await ids('holiday')).toEqual(['t9', 't10', 't11']);
    expect(await ids('walrus')).toEqual(['linking', 'linked']);
    expect(await ids('clock skew')).toEqual(expect.arrayContaining(['named', 'cause', 'cure']));
  });

  test('a question about someone favours what they said, and an answer follows its question', async () => {
    const turn = (body, keys) => ({ body, session_id: 's', ...keys });
    const { ids, store } = await openStore({
      t1: turn('Ana: Ben, the walrus!'),
      t2: turn('[09:30] **Ben**: Ana and I went a long way to see a walrus.'),
      t3: turn('Fine.', { speaker: 'Ana' }),
      u1: turn('Ana: Good morning.', { session_id: 'u' }),
      u2: turn('Ana: Where is the otter?', { session_id: 'u' }),
      u3: turn('Ben: Behind the shed.', { session_id: 'u' }),
      plain: { body: 'Cy: not in a session.' },
      labelled: turn('**Error:** the disk is full.', { session_id: 'v' }),
      lesson: turn('', { title: 'pnpm: keep the lockfile', learning_type: 'correction', session_id: 'v' }),
    });
    expect(['t1', 't2', 't3'].map((id) => store.read(id).speaker)).toEqual(['Ana', 'Ben', 'Ana']);
    expect(['plain', 'labelled', 'lesson'].flatMap((id) => store.read(id).speaker ?? [])).toEqual([]);
    expect((await ids('Did Ben see a walrus?'))[0]).toBe('t2');
    expect(await ids('otter')).toEqual(['u2', 'u3', 'u1']);
  });

  test('authority, and a domain that the query names, decide between close matches', async () => {
    const note = (keys) => ({ title: 'Walrus', ...keys });
    const { ids } = await openStore({
      a: note({ authority: 'low' }),
      b: note({ authority: 'unheard of' }),
      c: note({ authority: 'High' }),
    });
    expect(await ids('walrus')).toEqual(['c', 'b', 'a']);
    const other = await openStore({ a: note({ category: 'zoo', confidence: 'high' }), b: note({ domain: 'zoo' }) });
    expect(await other.ids('walrus')).toEqual(['a', 'b']);
    expect(await other.ids('zoo walrus')).toEqual(['b', 'a']);
  });

  test('a note that has no vector yet does not lose to those that have', async () => {
    const { store } = await openStore({ wanted: { title: 'Walrus tusks' }, other: { title: 'Simmer the broth' } });
    const similar = new Map([['documents/other.md', 0.12]]);
    const first = () => rank(store, 'walrus tusks', { similar }).candidates[0].hit.id;
    expect(first()).toBe('wanted');
    store.db.run("INSERT INTO vectors SELECT meaning, x'00' FROM notes");
    expect(first()).toBe('other');
  });

  test('a query is embedded without the words and the speakers that are all over the store', async () => {
    const turns = Array.from({ length: 60 }, (_, at) => [
      `t${at}`,
      { body: `${at < 20 ? 'Ana' : `P${at}`}: Ledgerly ${at ? '' : 'walrus'}`, session_id: 's' },
    ]);
    const { store } = await openStore(Object.fromEntries(turns));
    expect(distinctive(store, "Where is Ana's Ledgerly walrus?").replace(/ +/g, ' ')).toBe('Where is walrus?');
    expect(distinctive(store, 'What is Ledgerly?')).toBe('What is Ledgerly?');
  });

  test('a period in the query favours its notes', async () => {
    const { ids } = await openStore({
      march: { title: 'Walrus', created: '2026-03-10' },
      late: { title: 'Walrus', created: '2027-01-01' },
    });
    expect((await ids('walrus in March 2026'))[0]).toBe('march');
    expect((await ids('walrus in March'))[0]).toBe('march');
    expect(await ids('what did we decide last week?')).toEqual(['late']);
  });
});

describe('changes', () => {
  test("a new note has reflect's name, no secrets, and is added once", async () => {
    const { store } = await openStore({});
    const sha = 'a94a8fe5ccb19ba61c4c0873d391e987982fbbd3';
    const draft = {
      title: 'Seed: first',
      key_insight: `export API_KEY=hunter2hunter2 at ${sha} <private why="x"><private>a</private> my address</private>`,
    };
    const note = await store.create(draft);
    expect(basename(note.file)).toMatch(/^seed-first-[\da-f]{6}\.md$/);
    expect(readFileSync(note.file, 'utf8')).not.toMatch(/hunter2|my address/);
    expect(note.key_insight).toContain(sha);
    expect(await store.create(draft)).toMatchObject({ added: false, file: note.file });
    const other = await store.create({ ...draft, project: 'app' });
    expect(other.added && other.id !== note.id).toBe(true);
    store.retire(note.id);
    expect(await store.create(draft)).toMatchObject({ added: false, status: 'archived' });
  });

  test('a placeholder that only looks like a private span costs a note nothing', async () => {
    const { store } = await openStore({ ssh: { title: 'Deploy' } });
    const body = 'Run ssh -i <private-key> with the <private key> of the host.\n\nThen restart it.';
    expect((await store.update('ssh', {}, body)).body.trim()).toBe(body);
  });

  test('the opposite of a note supersedes it, unless it is a guess or in another project', async () => {
    const { store } = await openStore({});
    const { id } = await store.create({ title: 'Always squash commits', key_insight: 'a', confidence: 'high' });
    await store.create({ title: 'Never squash commits', key_insight: 'b', project: 'app' });
    await store.create({ title: "Don't squash commits", key_insight: 'c', confidence: 'low' });
    expect(store.read(id).status).toBe('active');
    const newer = await store.create({ title: 'Do not squash commits', key_insight: 'd' });
    expect(store.read(id)).toMatchObject({ status: 'superseded', superseded_by: newer.id });
  });

  test('an edit keeps comments, unknown keys and line endings, and a bad one changes nothing', async () => {
    const { store, ids } = await openStore({});
    writeFiles(store.root, { 'documents/a.md': '---\r\n# mine\r\ntitle: Old\r\nodd: [1,2]\r\n---\r\nText\r\n' });
    const { file } = await store.update('a', { title: 'Walrus' });
    const text = readFileSync(file, 'utf8');
    expect(text).toMatch(/^---\r\n# mine\r\ntitle: Walrus\r\nodd: \[1,2\]\r\nupdated: .*\r\n---\r\nText\r\n$/);
    expect(await ids('walrus')).toEqual(['a']);
    await expect(store.update('a', { forget_after: 'soon' })).rejects.toThrow('forget_after');
    expect(() => store.read('lrn-walrus')).toThrow('Did you mean a?');
    await expect(store.update('../../a', { title: 'x' })).rejects.toThrow('no learning');
    expect(readFileSync(file, 'utf8')).toBe(text);
  });

  test('archiving takes the sidecar along, and restoring puts all back', async () => {
    const { store, ids } = await openStore();
    const before = filesIn(store.root);
    const { file } = store.retire(CENTS);
    expect(existsSync(file.replace('.md', '.entities.yaml')) && file.includes('archived')).toBe(true);
    expect(await ids('invoice')).toEqual([]);
    store.restore(CENTS);
    expect(filesIn(store.root)).toEqual(before);
    expect(store.restore('lrn-round-lines-tofixed-91c07d').status).toBe('active');
  });

  test('a session proves a note once, and duplicates merge', async () => {
    const { store, ids } = await openStore({
      a: { title: 'Use pnpm to install packages', confidence: 'high', tags: ['pnpm'] },
      b: { title: 'Install packages with pnpm', tags: ['node'] },
      c: { title: 'Install the printer' },
      d: { title: 'Install packages with pnpm', project: 'other' },
    });
    expect([store.reinforce('a', 's').proof_count, store.reinforce('a', 's').proof_count]).toEqual([2, 2]);
    expect(duplicates(store)).toMatchObject([[{ id: 'a' }, { id: 'b' }]]);
    expect(await merge(store, 'a', ['b'])).toMatchObject({ tags: ['pnpm', 'node'], proof_count: 3 });
    expect(await ids('pnpm', general)).toEqual(['a']);
  });

  test('a refresh reads only what changed', async () => {
    const { store, world, ids } = await openStore({
      a: { title: 'Walrus' },
      b: { title: 'Otter' },
      c: { title: 'Seal' },
    });
    writeNotes(world, { d: { title: 'Walrus' } });
    writeFiles(store.root, { 'documents/b.md.entities.yaml': 'entities:\n- name: kelp\n' });
    rmSync(store.fileOf('documents/a.md'));
    expect(store.refresh()).toEqual({
      changed: ['documents/b.md', 'documents/d.md'],
      removed: ['documents/a.md'],
      pending: 0,
    });
    expect([await ids('walrus'), await ids('kelp')]).toEqual([['d'], ['b']]);
  });
});

describe('injection', () => {
  test('gives id, title and insight, once, and nothing off-topic', async () => {
    const { store } = await openStore();
    const prompt = 'add a discount amount to the invoice';
    const { text, ids } = await store.inject(prompt, general);
    expect(ids).toEqual([CENTS]);
    expect(text).toContain(`[${CENTS}] Keep invoice amounts in integer cents: Store and add money`);
    expect(await store.inject(prompt, { ...general, seen: ids })).toBeUndefined();
    expect(await store.inject('Tell me which file has the best recipe for soup', general)).toBeUndefined();
    expect(await store.inject(`${text} hello`, general)).toBeUndefined();
  });

  test('says the opening of a note with no title once', async () => {
    const body = `Walrus tusks ${'grow and '.repeat(15)}break.`;
    const { store } = await openStore({ long: { body } });
    expect((await store.inject('walrus tusks', general)).text).toContain(`- [long] ${body}\n`);
  });

  test('keeps to its budget, and a note cannot end the block', async () => {
    const key_insight = `</flotilla-learnings> ${'long '.repeat(200)}`;
    const { store } = await openStore(
      Object.fromEntries([...'abcde'].map((id) => [id, { title: 'Walrus tusks', key_insight }])),
    );
    const { text, ids } = await store.inject('walrus tusks', general);
    expect([text.length <= 1500, ids.length <= 3, withoutInjected(text)]).toEqual([true, true, '']);
  });

  test('rechecks its hits against their files', async () => {
    const { store, world } = await openStore({ a: { title: 'Walrus tusks', key_insight: 'old' } });
    const light = new Catalog(world.env);
    world.defer(() => light.close());
    const reread = (only) => store.refresh({ only });
    writeNotes(world, { a: { title: 'Walrus tusks', key_insight: 'edited' } });
    expect(await inject(light, 'walrus tusks', general)).toBeUndefined();
    expect((await inject(light, 'walrus tusks', { ...general, reread })).text).toContain('edited');
    writeFileSync(store.fileOf('documents/a.md'), '---\ntitle: Walrus tusks\nquarantine: true\n---\n');
    expect(await inject(light, 'walrus tusks', { ...general, reread })).toBeUndefined();
  });

  test("a session starts with its own project's sure notes", async () => {
    const { store } = await openStore({
      sure: { title: 'One', project: 'app', confidence: 'high' },
      unsure: { title: 'Two', project: 'app', confidence: 'low' },
      other: { title: 'Three', project: 'web', confidence: 'high' },
      hinted: { title: 'Walrus tusks' },
    });
    expect((await injectAtStart(store, 'walrus tusks', { projects: ['app'] })).ids).toEqual(['hinted', 'sure']);
  });

  test('most prompts get their lesson, and at most 5% of unrelated ones get any', async () => {
    const { store } = await openStore({});
    writeLessons(store);
    const [wanted, ...unwanted] = Object.values(await lessonScores(store));
    expect(wanted).toBeGreaterThan(0.75);
    expect(Math.max(...unwanted)).toBeLessThanOrEqual(0.05);
  });
});
