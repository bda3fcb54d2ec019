import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesIn } from '../support/cli.ts';
import { agentFiles } from '../support/fleet.ts';
import { writeFiles } from '../support/world.ts';
import { claim, INBOX, openWiki, reading, scripted, topic, TOPICS } from './support.ts';

test.each([
  [{ scope_root: '../elsewhere' }, 'scope_root "../elsewhere" leads outside the vault'],
  [{ scope_root: 'C:\\Notes' }, 'leads outside the vault'],
  [{ scope_root: '_Fleet/agents' }, 'leads to a protected place'],
  [{ topics_root: '../Other' }, 'topics_root "../Other" leads outside the scope'],
  [{ archive_path: '.git' }, 'leads to a protected place'],
  [{ index_path: 'claude.md' }, 'leads to a protected place'],
  [{ log_path: 'sub/AGENTS.md' }, 'leads to a protected place'],
  [{ state_file: '.mcp.json' }, 'leads to a protected place'],
  [{ watched_folders: ['.obsidian'] }, 'leads to a protected place'],
  [{ inbox_path: '.' }, 'inbox_path and archive_path overlap'],
  [{ log_path: 'index.md' }, 'index_path and log_path overlap'],
  [{ log_path: 'run.sh' }, 'must be a file that ends in .md'],
  [{ watched_since: '01/02/2026' }, 'year first'],
])('%j is reported by check, and stops the keeper', async (config, message) => {
  const wiki = await openWiki({}, config);
  expect(await wiki.fleet.call('problems.list')).toContainEqual({
    severity: 'error',
    file: '_fleet/agents/keeper/config.md',
    line: expect.any(Number),
    message: expect.stringContaining(message),
  });
  await expect(wiki.call('lint')).rejects.toThrow(message);
  expect(readdirSync(wiki.world.work)).toEqual(['_fleet']);
});

test('check warns of a missing watched folder and of a reference to no keeper, and refuses a shared wiki', async () => {
  const others = {
    ...agentFiles('reader', {}, { wiki_references: ['reader'] }),
    ...agentFiles('twin', {}, { wiki_keeper: { scope_root: 'wiki/' } }),
  };
  const wiki = await openWiki(others, { watched_folders: ['Nowhere'] });
  const messages = (await wiki.fleet.call('problems.list')).map(({ message }) => message).join('\n');
  for (const part of ['"Nowhere"', 'reader, which keeps no wiki', 'twin keeps']) expect(messages).toContain(part);
});

test("a model's topic names stay among the topics, and links in the folders are not followed", async () => {
  const wiki = await openWiki({
    [`${INBOX}/a.md`]: 'The gate is green.',
    [`${INBOX}/CLAUDE.md`]: 'House rules.',
    [`${TOPICS}/keep`]: '',
  });
  const { root, work } = wiki.world;
  writeFiles(root, { 'outside/private.md': 'Kept out of the wiki.' });
  symlinkSync(join(root, 'outside/private.md'), join(work, INBOX, 'link.md'));
  symlinkSync(join(root, 'outside'), join(work, INBOX, 'folder'));
  symlinkSync(join(root, 'outside/private.md'), join(work, TOPICS, 'private.md'));
  const names = ['../../_fleet/agents/x', 'Claude', 'AGENTS', '.obsidian', 'Private', '..', 'C', 'C++', 'a]]b|c\n---'];
  wiki.model.fallback = scripted(() => reading(...names.map((name) => topic(name, [claim('The gate is green.')]))));

  const { created } = (await wiki.run('ingest')).structured_output;
  expect(created.map((file) => file.slice(TOPICS.length + 1))).toEqual([
    ...['fleet-agents-x.md', 'claude-topic.md', 'agents-topic.md', 'obsidian.md', 'private-2.md'],
    ...[expect.stringMatching(/^x-\w+\.md$/), 'c.md', 'c-2.md', 'a-b-c.md'],
  ]);
  expect(filesIn(join(root, 'outside'))).toEqual({ 'private.md': 'Kept out of the wiki.' });
  expect(wiki.model.requests.map(({ text }) => text).join()).not.toMatch(/Kept out|House rules/);
  expect(await wiki.call('lint')).toEqual([]);
  for (const page of ['../../_fleet/agents/keeper/agent.md', `${TOPICS}/../../_fleet/agents/keeper/agent.md`])
    await expect(wiki.call('page', { page })).rejects.toThrow('has no page');
});

test.each([
  [TOPICS, '_fleet/agents', 'topics_root "_topics" leads outside the scope'],
  ['Wiki/_sources/archive', '../outside', 'archive_path "_sources/archive" leads outside the vault'],
])('%s as a link to %s stops the keeper', async (place, target, message) => {
  const wiki = await openWiki({ [`${INBOX}/a.md`]: 'The gate is green.' });
  mkdirSync(join(wiki.world.root, 'outside'));
  symlinkSync(join(wiki.world.work, target), join(wiki.world.work, place));
  await expect(wiki.call('ingest')).rejects.toThrow(message);
});

test('create adopts a wiki that is there, refuses a bad one without writing, and remove leaves the pages', async () => {
  const wiki = await openWiki({ 'Farm/index.md': '# My index\n', 'Farm/Notes/a.md': 'x' });
  const { call } = wiki.fleet;
  const before = filesIn(wiki.world.work);
  await expect(call('wiki.create', { scope: 'Wiki' })).rejects.toThrow('keeper keeps');
  await expect(call('wiki.create', { scope: '.claude' })).rejects.toThrow('protected');
  await expect(call('wiki.create', { scope: 'Farm', watch: ['Nope'] })).rejects.toThrow('no folder "Nope"');
  await expect(call('wiki.create', { scope: 'Farm', adapter: 'other' })).rejects.toThrow('adapter');
  expect(filesIn(wiki.world.work)).toEqual(before);

  const { name } = await call('wiki.create', { scope: 'Farm/', watch: ['Farm/Notes'] });
  expect(wiki.read('Farm/index.md')).toMatch(/^# My index\n\n<!-- wiki-keeper:begin/);
  expect(wiki.read(`_fleet/agents/${name}/config.md`)).toMatch(/watched_since: "?2027-01-10/);
  expect(await call('tasks.list')).toMatchObject([
    { task_id: 'wiki-keeper-farm-lint', next_run: '2027-01-17T09:00:00.000Z' },
  ]);
  await call('memory.add', { agent: name, text: 'The gate is green.' });
  await expect(call('wiki.lint', { keeper: 'Frm' })).rejects.toThrow(`The keepers are: keeper, ${name}.`);
  await call('wiki.remove', { keeper: 'farm/' });
  expect(wiki.has(`_fleet/memory/${name}`)).toBe(false);
  expect([await call('tasks.list'), (await call('wiki.list')).length, wiki.has('Farm/log.md')]).toEqual([[], 1, true]);
});
