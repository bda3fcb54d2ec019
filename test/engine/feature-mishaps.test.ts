// Wiki, memory, chat and channels in one engine, when its index is lost or its vault cannot be written.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { vaultState } from '../../src/platform/state.ts';
import { openChannel } from '../channels/setup.ts';
import { filesIn } from '../support/cli.ts';
import { agentFiles } from '../support/fleet.ts';
import { INBOX, keeper, page, said, TOPICS } from '../wiki/support.ts';

// Permissions do not hold back root, and a read-only mount needs privileges.
const disk = vi.hoisted(() => ({ readOnly: undefined }));
vi.mock('node:fs', async (original) => {
  const fs = await original();
  const guarded = (name, writes = () => true) => ({
    [name](path, ...rest) {
      if (disk.readOnly && String(path).startsWith(disk.readOnly) && writes(path, ...rest))
        throw Object.assign(new Error('read-only file system'), { code: 'EROFS', syscall: name.slice(0, -4), path });
      return fs[name](path, ...rest);
    },
  });
  return Object.assign(
    { ...fs },
    ...['writeFileSync', 'appendFileSync', 'renameSync', 'truncateSync'].map((name) => guarded(name)),
    guarded('mkdirSync', (path) => !fs.existsSync(path)),
    guarded('openSync', (_path, flags) => /[wa+]/.test(flags)),
    guarded('accessSync', (_path, mode) => mode & fs.constants.W_OK),
  );
});

const agent = 'scout';

async function inUse() {
  const files = {
    ...agentFiles(agent, undefined, { memory: true }),
    ...agentFiles(keeper, undefined, { wiki_keeper: { scope_root: 'Wiki' } }),
    [`${TOPICS}/corks.md`]: page('Corks', { claims: [said('Corks come from [[Portugal]].')] }),
    [`${INBOX}/note.md`]: 'Corks are dear.',
  };
  const kit = await openChannel({ onTestFinished, expect }, 'telegram', { files });
  const { conversation } = await kit.call('chat.create', { agent, name: 'Supplies' });
  const to = { agent, conversation };
  kit.say = async (text) => {
    const { message } = await kit.call('chat.send', { ...to, text });
    return kit.call('chat.wait', { ...to, message_id: message.id });
  };
  kit.messages = async () => (await kit.call('chat.get', to)).messages;
  kit.lookUp = async () => ({
    pages: (await kit.call('wiki.search', { keeper, text: 'corks' })).map(({ file }) => file),
    findings: await kit.call('wiki.review', { keeper }),
    facts: (await kit.call('memory.search', { agent, query: 'corks' })).map(({ text }) => text),
    chats: (await kit.call('chat.list', { query: 'corks' })).map(({ name }) => name),
  });
  await kit.say('Where are the corks?');
  await kit.call('memory.add', { agent, text: 'Corks are late.' });
  kit.before = await kit.lookUp();
  expect(kit.before).toEqual({
    pages: [`${TOPICS}/corks.md`],
    findings: expect.arrayContaining([expect.objectContaining({ check: 'broken-link' })]),
    facts: ['Corks are late.'],
    chats: ['Supplies'],
  });
  return kit;
}

const deleted = (path) => ['', '-wal', '-shm'].forEach((suffix) => rmSync(path + suffix, { force: true }));
const damaged = (path) => writeFileSync(path, readFileSync(path).fill('garbage', 16_384));

test('an index that is deleted or damaged, stopped or running, is built again with the same answers', async () => {
  const kit = await inUse();
  const path = join(vaultState(kit.world.env, kit.world.work), 'index.db');
  for (const spoil of [deleted, damaged]) {
    await kit.restart(() => spoil(path));
    expect(await kit.lookUp()).toEqual(kit.before);
  }

  const { index } = kit.fleet.engine;
  deleted(path);
  index.keepOnDisk();
  expect(await kit.lookUp()).toEqual(kit.before);

  index.get('PRAGMA wal_checkpoint(TRUNCATE)');
  index.run('PRAGMA shrink_memory');
  damaged(path);
  expect(await kit.say('And now?')).toMatchObject({ status: 'completed' });
  expect(await kit.lookUp()).toEqual(kit.before);
  expect(kit.errors.splice(0).filter((error) => !error.includes('started afresh'))).toEqual([]);
});

test('a read-only vault is searched, refuses every change in words, calls no model, and works again later', async () => {
  const kit = await inUse();
  const { world, platform, call } = kit;
  const before = filesIn(world.work);
  disk.readOnly = world.work;
  onTestFinished(() => void (disk.readOnly = undefined));
  const refusal = async (...args) => JSON.stringify(await call(...args).catch(String));

  expect(await kit.lookUp()).toEqual(kit.before);
  expect(await refusal('memory.add', { agent, text: 'Glass is dear.' })).toContain('read-only');
  expect(await refusal('wiki.lint', { keeper })).toContain('read-only');
  const ingest = call('wiki.ingest', { keeper }).then((run) => call('runs.wait', run));
  expect(JSON.stringify(await ingest.catch(String))).toContain('read-only');
  expect(JSON.stringify(await kit.say('Too early.').catch(String))).toContain('read-only');
  platform.say(platform.dm(), 'anyone?');
  await kit.saying('read-only');
  expect([kit.turns.length, filesIn(world.work)]).toEqual([1, before]);

  disk.readOnly = undefined;
  expect(await kit.say('Again.')).toMatchObject({ status: 'completed' });
  platform.say(platform.dm(), 'hello');
  await kit.saying('echo hello');
  expect(kit.errors.splice(0).filter((error) => !error.includes('read-only'))).toEqual([]);
});
