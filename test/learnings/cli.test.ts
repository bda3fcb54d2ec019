import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { create } from 'tar';
import { expect, test } from 'vitest';
import { exportStore, importStore } from '../../src/learnings/backup.ts';
import { projectsAt } from '../../src/learnings/project.ts';
import { encodedPath } from '../../src/learnings/claude-memory.ts';
import { consolidate } from '../../src/learnings/consolidate.ts';
import { ingest } from '../../src/learnings/ingest.ts';
import { pinnedText } from '../../src/learnings/pinned.ts';
import { writeSlot } from '../../src/learnings/slots.ts';
import { BIN, filesIn, flotilla, flotillaJson } from '../support/cli.ts';
import { testWorld } from '../support/harness.ts';
import { writeFiles } from '../support/world.ts';
import { CENTS, openStore, useSamples, writeNotes } from './support.ts';

const json = async (world, line, options) => (await flotillaJson(world, line.split(' '), options)).value;
const memoryOf = (path, file = 'MEMORY.md') => `.claude/projects/${encodedPath(path)}/memory/${file}`;

test('learn and recall need no vault, and keep to the project', async () => {
  const world = await testWorld();
  writeFiles(world.work, {
    '.git/config': '',
    'note.md': '# Feed the walrus\n\nIt likes clams.\n',
    'bad.md': '---\ntitle: x\n',
  });
  const learned = await json(world, 'learn note.md');
  expect(readFileSync(learned.file, 'utf8')).toBe('# Feed the walrus\n\nIt likes clams.\n');
  const own = await json(world, 'learn --title Walrus --insight Tusks --tag a,b');
  expect(own).toMatchObject({ project: projectsAt(world.work, world.env)[0], tags: ['a', 'b'] });
  writeNotes(world, { byhand: { title: 'Walrus', project: 'other' } });
  expect(await json(world, 'recall walrus', { cwd: world.home })).toEqual([
    expect.objectContaining({
      id: learned.id,
      title: 'Feed the walrus',
      file: learned.file,
      score: expect.any(Number),
    }),
  ]);
  expect(await json(world, 'recall walrus --all')).toHaveLength(3);
  expect(await json(world, 'recall walrus --tag b')).toMatchObject([{ id: own.id }]);
  expect(await flotilla(world, ['learn', 'bad.md'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('never ends'),
  });
  expect(await flotilla(world, ['learn', 'none.md'])).toMatchObject({ code: 2 });
});

test('a corpus chooses afresh, and confines recall', async () => {
  const world = await testWorld();
  useSamples(world);
  expect(await json(world, 'learnings corpus save Money --tag money')).toMatchObject({ notes: 1 });
  writeNotes(world, { later: { title: 'Test the tax', tags: ['money'] } });
  expect((await json(world, 'learnings corpus show money')).map(({ id }) => id)).toEqual([CENTS, 'later']);
  expect(await json(world, 'recall test --corpus money')).toMatchObject([{ id: 'later' }]);
});

test('the store can be any folder, and a damaged index mends itself', async () => {
  const world = await testWorld();
  await json(world, 'learnings folder Lessons');
  const { file } = await json(world, 'learn -', { input: 'Walruses like clams.' });
  expect(file).toContain(join(world.work, 'Lessons/documents'));
  const state = join(world.env.FLOTILLA_HOME, 'learnings');
  for (const name of readdirSync(state).filter((name) => !name.includes('.')))
    writeFileSync(join(state, name, 'index.db'), 'rubbish'.repeat(999));
  expect(await json(world, 'reindex')).toEqual({ learnings: 1, vault: null, problems: [] });
  expect(await json(world, 'recall clam')).toMatchObject([{ file }]);
});

test('any MCP client can learn and recall', async () => {
  const world = await testWorld();
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [BIN, 'learnings', 'mcp'],
      env: world.env,
      cwd: world.work,
    }),
  );
  world.defer(() => client.close());
  const call = async (name, input) => (await client.callTool({ name, arguments: input })).content[0].text;
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['recall', 'learn']);
  expect(await call('learn', { title: 'Feed the walrus', key_insight: 'It likes clams.' })).toContain(
    'Saved as lrn-feed-the-walrus',
  );
  expect(await call('recall', { query: 'walrus' })).toContain('It likes clams.');
  expect(await call('recall', { query: 'walrus', project: 'other' })).toBe('No lesson matches.');
});

test("ingest takes each agent's memories once, and replaces what changed", async () => {
  const { world, store, ids } = await openStore({});
  writeFiles(world.home, {
    [memoryOf(world.work)]: '# Index\n- [Style](style.md) how to write\n',
    [memoryOf(world.work, 'style.md')]: '---\nname: style\ndescription: Prefer tabs\n---\nTabs, always.\n',
    [memoryOf('/gone/app')]: 'The walrus is gone.\n',
    '.codex/memories/a.md': '## Ports\nUse 1025. password=hunter2hunter2\n```sh\n# not a heading\n```\n',
    '.gemini/GEMINI.md': '## Gemini Added Memories\n- I like otters\n- I like seals\n',
  });
  writeFiles(world.work, { 'docs/solutions/x/bad.md': '---\ntitle: x\n' });
  const run = async (dryRun) => (await ingest(store, { cwd: world.work, dryRun })).map(({ outcome }) => outcome);
  expect(await run(true)).toEqual([...Array(5).fill('added'), 'failed']);
  expect(existsSync(store.root)).toBe(false);
  await run();
  expect(await run()).toEqual([...Array(5).fill('known'), 'failed']);
  expect(await store.recall('tabs')).toMatchObject([
    { project: projectsAt(world.work, world.env)[0], key_insight: 'Prefer tabs', source_tool: 'claude' },
  ]);
  expect(await ids('walrus', { projects: ['work'] })).toEqual([]);
  expect(JSON.stringify(filesIn(store.root))).not.toContain('hunter2');
  writeFiles(world.home, { '.codex/memories/a.md': '## Ports\nUse 2025.\n' });
  await run();
  expect(await store.recall('ports')).toMatchObject([{ key_insight: 'Use 2025.' }]);
});

test("consolidate adds only deleted worktrees' memories, within 200 lines", async () => {
  const world = await testWorld();
  mkdirSync(`${world.work}-live`);
  writeFiles(world.work, {
    '.git/config': '',
    '.agents/MEMORY.md': '# Mine\n\n## Build\n\n- Use make\n\n## Other\n\n- Keep\n',
  });
  writeFiles(world.home, {
    [memoryOf(`${world.work}/.claude/worktrees/a`)]: '## Build\n- use make.\n- Clean first\n',
    [memoryOf(`${world.work}-live`)]: '- Still in use\n',
    [memoryOf('/gone/other')]: '- Not ours\n',
  });
  const { file } = await consolidate(world.env, world.work);
  expect(readFileSync(file, 'utf8')).toBe('# Mine\n\n## Build\n\n- Use make\n- Clean first\n\n## Other\n\n- Keep\n');
  writeFiles(world.home, {
    [memoryOf(`${world.work}-b`)]: Array.from({ length: 300 }, (_, at) => `- Fact ${at}\n`).join(''),
  });
  expect((await consolidate(world.env, world.work)).left_out).toBe(113);
  expect(readFileSync(file, 'utf8').trimEnd().split('\n')).toHaveLength(200);
});

test('an export restores whole, overwrites nothing, and brings no links', async () => {
  const [{ store, world }, { store: empty, ids }] = [await openStore(), await openStore({})];
  const { file } = await exportStore(store, join(world.work, 'all.tar.gz'));
  await expect(exportStore(store, file)).rejects.toThrow('exists');
  await importStore(empty, file);
  expect(filesIn(empty.root)).toEqual(filesIn(store.root));
  const edited = await empty.update(CENTS, { title: 'Walrus' });
  expect(await importStore(empty, file)).toMatchObject({ added: 0, conflicts: [edited.file] });
  expect(await ids('walrus')).toEqual([CENTS]);

  writeFiles(world.work, { 'cut.tar.gz': readFileSync(file).subarray(0, 900), 'top/documents/new.md': 'New' });
  await expect(importStore(empty, join(world.work, 'cut.tar.gz'))).rejects.toThrow('Nothing was imported');
  symlinkSync(file, join(world.work, 'top/documents/link.md'));
  await create({ file: join(world.work, 'top.tar'), cwd: world.work }, ['top']);
  expect(await importStore(empty, join(world.work, 'top.tar'))).toMatchObject({ added: 1 });
});

test('slots are pinned for their project, within a limit', async () => {
  const { store } = await openStore({});
  await writeSlot(store, { name: '../To do', text: 'One', project: 'app' });
  await writeSlot(store, { name: 'to do', text: 'Two', project: 'app' }, true);
  expect(pinnedText(store.root, ['app'])).toContain('## to-do\nOne\nTwo');
  expect(pinnedText(store.root, ['web'])).toBeUndefined();
  await expect(writeSlot(store, { name: 'big', text: 'x '.repeat(2000) })).rejects.toThrow('2000 characters');
  await writeSlot(store, { name: 'to-do', text: '', project: 'app' });
  expect(pinnedText(store.root, ['app'])).toBeUndefined();
  await writeSlot(store, { name: 'all', text: 'Everywhere' });
  await expect(writeSlot(store, { name: 'all', text: '', project: 'app' })).rejects.toThrow('--general');
});
