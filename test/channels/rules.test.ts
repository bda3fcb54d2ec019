import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test, vi } from 'vitest';
import { machineName } from '../../src/platform/machine.ts';
import { DAY } from '../../src/platform/time.ts';
import { agentFiles, settingsFile, taskFile, writeFleet } from '../support/fleet.ts';
import { useSamples, writeNotes } from '../learnings/support.ts';
import { approval } from './echo.ts';
import { openChannel, until } from './setup.ts';

vi.setConfig({ maxConcurrency: 12 });

const said = (kit) => kit.turns.map((turn) => turn.said);

describe.concurrent('on any platform', () => {
  test('a flood is told once, and shown as skipped', async (t) => {
    const kit = await openChannel(t, 'telegram', { files: settingsFile({ channel_rate_limit_per_conversation: 2 }) });
    for (const text of 'abcde') kit.platform.say(kit.platform.dm(), text);
    await until(async () => (await kit.status()).received === 5);
    await kit.idle();
    t.expect(said(kit)).toEqual(['a', 'b']);
    t.expect(kit.platform.sent.filter(({ text }) => text.includes('more than 2 messages'))).toHaveLength(1);
    t.expect((await kit.call('channels.inbox')).filter(({ status }) => status === 'limited')).toHaveLength(3);
  });

  test('an agent that the channel does not expose cannot be reached, nor its tasks', async (t) => {
    const files = {
      ...taskFile('payroll', 'editor'),
      '_fleet/channels/bot/bindings.json': '\uFEFF{"tg:1001":"editor"}',
    };
    const kit = await openChannel(t, 'telegram', { channel: { allowed_agents: ['scout'] }, files });
    const here = kit.platform.dm();
    for (const text of ['@editor hi', '/run payroll', '@scouting is fun']) kit.platform.say(here, text);
    t.expect((await kit.replies(here, 3))[1].text).toContain('There is no task "payroll" here.');
    t.expect(kit.turns.map(({ agent, said }) => `${agent}: ${said}`)).toEqual([
      'scout: @editor hi',
      'scout: @scouting is fun',
    ]);
  });

  test('a switch outlasts a restart, and /new forgets the conversation', async (t) => {
    const kit = await openChannel(t, 'telegram');
    const here = kit.platform.dm();
    kit.platform.say(here, 'editor: one');
    await kit.replies(here, 1);
    await kit.restart();
    for (const text of ['two', '/new', 'three']) kit.platform.say(here, text);
    await kit.replies(here, 4);
    const [one, two, three] = kit.turns;
    t.expect([two.agent, two.session, three.agent, three.text]).toEqual(['editor', one.session, 'editor', 'three']);
    t.expect(three.session).not.toBe(one.session);
    const bindings = readFileSync(join(kit.world.work, '_fleet/channels/bot/bindings.json'), 'utf8');
    t.expect(JSON.parse(bindings)).toEqual({ 'tg:1001': 'editor' });
  });

  test('/status and /stop do not wait their turn, and /stop drops what does', async (t) => {
    const kit = await openChannel(t, 'telegram');
    const here = kit.platform.dm();
    kit.answer = ({ stopped }) => stopped;
    for (const text of ['long', 'next']) kit.platform.say(here, text);
    await until(() => kit.turns.length);
    kit.platform.say(here, '/status');
    t.expect((await kit.saying('scout is working')).text).toContain('Messages to answer: 2');
    kit.platform.say(here, '/stop');
    await Promise.all([kit.saying('Dropped 1 waiting message.'), kit.saying('Stopped.')]);
    t.expect(said(kit)).toEqual(['long']);
  });

  test('/stop ends a run that /run began', async (t) => {
    const kit = await openChannel(t, 'telegram', { files: taskFile('stock', 'scout') });
    kit.answer = ({ stopped }) => stopped;
    kit.platform.say(kit.platform.dm(), '/run stock');
    await until(() => kit.turns.length);
    kit.platform.say(kit.platform.dm(), '/stop');
    t.expect((await kit.saying('cancelled')).text).toContain('stock');
  });

  test("an agent's own secrets reach neither a draft nor an approval", async (t) => {
    const secret = 'plain-looking-value';
    const kit = await openChannel(t, 'telegram', {
      channel: { stream: true },
      files: agentFiles('scout', undefined, { env: { SHOP_TOKEN: secret } }),
    });
    const seen = Promise.withResolvers();
    kit.answer = async ({ write, ask }) => {
      write(`It is ${secret} or ${secret.slice(0, 10)}`);
      await seen.promise;
      await ask(approval(`shop --login ${secret}`));
    };
    kit.platform.say(kit.platform.dm(), 'go');
    t.expect((await kit.saying('It is')).text).toBe('It is [redacted] or …');
    seen.resolve();
    await kit.saying('shop --login [redacted]');
  });

  test('a question is answered by a button or by the next message', async (t) => {
    const kit = await openChannel(t, 'telegram');
    const here = kit.platform.dm();
    const question = (text) => ({ kind: 'question', id: text, question: text, options: ['Red', 'Blue'] });
    kit.answer = async ({ ask }) =>
      `${(await ask(question('Colour?'))).text} and ${(await ask(question('Size?'))).text}`;
    kit.platform.say(here, 'order');
    kit.platform.press(await kit.saying('Colour?'), 'Blue');
    await kit.saying('Size?');
    await until(async () => (await kit.status()).waiting === 0);
    kit.platform.say(here, 'large');
    await kit.saying('Blue and large');
    t.expect(said(kit)).toEqual(['order']);
  });

  test('an action too long to show cannot be approved here, and an answer elsewhere takes the buttons', async (t) => {
    const kit = await openChannel(t, 'telegram');
    kit.answer = async ({ ask }) => void (await ask(approval('x'.repeat(20_000))));
    kit.platform.say(kit.platform.dm(), 'go');
    const request = await kit.saying('too long to show here');
    const [{ id }] = await kit.call('approvals.list');
    t.expect(request.buttons).toEqual(['Deny']);
    await kit.call('approvals.answer', { id, allow: true });
    await kit.saying('Approved.');
    t.expect(request.buttons).toEqual([]);
  });

  test("a delegated agent's approval is asked in the chat that began the work", async (t) => {
    const kit = await openChannel(t, 'telegram', { files: agentFiles('scout', undefined, { ask_agents: ['editor'] }) });
    kit.answer = async ({ agent, ask, options }) => {
      if (agent === 'editor') return `allowed: ${(await ask(approval('publish'))).allow}`;
      const tool = options.tools.find(({ name }) => name === 'ask_agent');
      return tool.run({ agent: 'editor', prompt: 'do it' }, { signal: new AbortController().signal, wait: (it) => it });
    };
    kit.platform.say(kit.platform.dm(), 'go');
    kit.platform.press(await kit.saying('editor wants to use Bash'), 'Approve');
    await kit.saying('allowed: true');
  });

  test('the reply to a streamed turn comes below its approval, and anew if its draft was deleted', async (t) => {
    const kit = await openChannel(t, 'telegram', { channel: { stream: true } });
    const { platform } = kit;
    const [seen, deleted] = [Promise.withResolvers(), Promise.withResolvers()];
    kit.answer = async ({ write, ask }) => {
      write('Let me look ');
      await seen.promise;
      await ask(approval('ls'));
      write('Nearly there ');
      return deleted.promise;
    };
    platform.say(platform.dm(), 'go');
    seen.resolve(await kit.saying('Let me look'));
    platform.press(await kit.saying('wants to use'), 'Approve');
    platform.sent.splice(platform.sent.indexOf(await kit.saying('Nearly there')), 1);
    deleted.resolve('Found it.');
    await kit.saying('Found it.');
    t.expect(platform.sent.map(({ text }) => text.split('\n')[0])).toEqual([
      'Let me look',
      'scout wants to use Bash:',
      'Found it.',
    ]);
  });

  test('a quiet run is not delivered; a failed one and a heartbeat are', async (t) => {
    const heartbeat = { channel: 'bot', channel_target: '-5:topic:7', prompt: 'Beat.', schedule: '0 0 1 1 *' };
    const files = {
      ...agentFiles('editor', undefined, { heartbeat }),
      ...taskFile('quiet', 'scout', { channel: 'bot' }),
      ...taskFile('broken', 'scout', { channel: 'bot' }),
      ...taskFile('astray', 'scout', { channel: 'bot', channel_target: 'the office' }),
    };
    const kit = await openChannel(t, 'telegram', { files });
    kit.answer = ({ text }) =>
      text.includes('broken')
        ? Promise.reject(new Error('No disk.'))
        : text.includes('Do quiet')
          ? 'All quiet'
          : 'News.';
    for (const task of ['quiet', 'broken', 'astray']) await kit.fleet.run(task);
    await kit.call('runs.wait', await kit.call('agents.ask', { agent: 'editor' }));
    await kit.saying('News.');
    await kit.idle();
    t.expect(kit.platform.sent).toMatchObject([
      { chat: '1001', text: 'broken · scout · failure\n\nNo disk.' },
      { chat: '-5', thread: '7', text: 'heartbeat · editor\n\nNews.' },
    ]);
    t.expect(await kit.call('channels.outbox', { unsent: true })).toMatchObject([
      { status: 'failed', error: t.expect.stringContaining('"the office" is not a chat') },
    ]);
  });

  test('a result waits for its channel, and expires after a day', async (t) => {
    const options = {
      files: taskFile('stock', 'scout', { channel: 'bot' }),
      channel: { enabled: false },
      connect: false,
    };
    const kit = await openChannel(t, 'telegram', options);
    const old = await kit.fleet.run('stock');
    await kit.fleet.close();
    await kit.start({ at: new Date(Date.now() + 2 * DAY).toISOString() });
    const recent = await kit.fleet.run('stock');
    t.expect(kit.platform.requests).toEqual([]);
    kit.edit({ enabled: true });
    await kit.idle();
    t.expect(kit.platform.sent).toHaveLength(1);
    t.expect(await kit.call('channels.outbox')).toMatchObject([
      { run_id: recent.run_id, status: 'sent' },
      { run_id: old.run_id, status: 'expired' },
    ]);
  });

  test('it follows its file and the host while running', async (t) => {
    const kit = await openChannel(t, 'slack');
    const { platform } = kit;
    kit.edit({ allowed_users: [platform.users.friend] });
    platform.say(platform.dm(), 'am I out?');
    await kit.saying('pairing code');
    t.expect(platform.connections).toBe(1);

    kit.host('another-machine');
    await until(() => platform.sockets.clients.size === 0);
    t.expect((await kit.status()).status).toBe('standby');
    const there = platform.dm(platform.users.friend);
    platform.say(there, 'for the other machine');
    // The handover is told by the time of a file, which is coarser than the clock.
    const sent = Date.now();
    await until(() => Date.now() > sent + 50);
    kit.host(machineName(kit.world.env));
    await kit.reaches('connected');
    platform.say(there, 'for this one');
    await kit.saying('echo for this one');
    t.expect(said(kit)).toEqual(['for this one']);
  });

  test('it waits for a token, and connects when one is stored', async (t) => {
    const env = { FLOTILLA_SECRET_BOT: undefined, FLOTILLA_SECRETS: 'file' };
    const kit = await openChannel(t, 'slack', { env, connect: false });
    await kit.reaches('needs-auth');
    const [botToken, appToken] = kit.platform.tokens;
    await t.expect(kit.call('channels.token', { channel: 'bot', token: botToken })).rejects.toThrow('xapp-');
    await kit.call('channels.token', { channel: 'bot', token: JSON.stringify({ type: 'slack', appToken, botToken }) });
    await kit.reaches('connected');
  });

  test('a shared conversation names who speaks, and can hear everything', async (t) => {
    const kit = await openChannel(t, 'discord', { channel: { per_user_sessions: false, require_mention: false } });
    const group = kit.platform.group();
    kit.platform.say(group, 'one');
    kit.platform.say(group, 'two', { user: kit.platform.users.friend });
    await kit.replies(group, 2);
    t.expect(kit.turns[1]).toMatchObject({
      session: kit.turns[0].session,
      text: t.expect.stringContaining('"User 1002"'),
    });
  });

  test('a damaged bindings file is named, and left as it is', async (t) => {
    const kit = await openChannel(t, 'telegram');
    writeFleet(kit.world, { '_fleet/channels/bot/bindings.json': '{"tg:1": ' });
    kit.platform.say(kit.platform.dm(), '@editor hi');
    await kit.saying('bindings.json must be a JSON object');
    t.expect(readFileSync(join(kit.world.work, '_fleet/channels/bot/bindings.json'), 'utf8')).toBe('{"tg:1": ');
  });
});

describe.concurrent('one platform', () => {
  test('Slack: a choice from /flotilla agents holds for new threads, and the stop button stops', async (t) => {
    const kit = await openChannel(t, 'slack');
    const here = kit.platform.dm();
    kit.answer = ({ stopped }) => stopped;
    await kit.platform.command(here, '/agents');
    kit.platform.press(await kit.saying('Choose one'), 'editor');
    await kit.saying('You are talking to editor');
    kit.platform.say(here, 'go');
    t.expect((await until(() => kit.turns[0])).agent).toBe('editor');
    await kit.platform.stopButton(here);
    t.expect((await kit.saying('Stopped.')).thread).toBe(here.thread);
  });

  test('Slack: the token is not sent for a file that lives elsewhere', async (t) => {
    const kit = await openChannel(t, 'slack');
    const file = { name: 'a.txt', bytes: Buffer.from('a'), url: `${kit.world.model.url}/a.txt` };
    kit.platform.say(kit.platform.dm(), 'read', { file });
    await kit.saying('It is not stored in Slack.');
  });

  test('Slack: an app with too few scopes works, and says what it misses', async (t) => {
    const kit = await openChannel(t, 'slack', { prepare: (platform) => (platform.oldScopes = true) });
    await kit.restart();
    t.expect((await kit.status()).detail).toContain('flotilla channels manifest');
    kit.platform.say(kit.platform.dm(), 'see', { file: { name: 'a.pdf', bytes: Buffer.from('a') } });
    await kit.saying('The app may not read files.');
  });

  test('Slack: a reply in a thread several pages back is caught up on, though another thread is gone', async (t) => {
    const [old, gone] = [{ chat: 'CBUSY' }, { chat: 'CBUSY' }];
    const prepare = (platform) => {
      platform.say(old, 'an old topic');
      for (let count = 0; count < 120; count++) platform.say({ chat: 'CBUSY' }, 'chatter');
      platform.say(gone, 'soon deleted');
      platform.deletedThread = gone.thread;
    };
    const kit = await openChannel(t, 'slack', { prepare });
    await kit.restart(() => {
      for (const thread of [gone, old]) kit.platform.say(thread, 'still there?', { mention: true });
    });
    await kit.idle();
    t.expect(kit.platform.sent).toMatchObject([
      { thread: old.thread, text: t.expect.stringContaining('still there?') },
    ]);
  });

  test('Slack: replies in a thread that began years ago are caught up on, once and in order', async (t) => {
    const old = { chat: 'CBUSY' };
    const prepare = (platform) => {
      platform.say(old, 'an old topic', { at: Date.now() - 900 * DAY });
      for (let age = 200; age > 0; age--) platform.say({ chat: 'CBUSY' }, 'chatter', { at: Date.now() - age * DAY });
    };
    const kit = await openChannel(t, 'slack', { prepare });
    await kit.restart(() => {
      for (const text of ['one', 'two']) kit.platform.say(old, text, { mention: true });
    });
    await kit.saying('echo two');
    await kit.idle();
    await kit.restart();
    kit.platform.say(old, 'three');
    await kit.saying('echo three');
    t.expect(said(kit)).toEqual(['one', 'two', 'three']);
  });

  test('Slack: a search of old threads that a restart cuts short is made again', async (t) => {
    const old = { chat: 'CBUSY' };
    const prepare = (platform) => {
      platform.say(old, 'an old topic', { at: Date.now() - 900 * DAY });
      for (let age = 200; age > 0; age--) platform.say({ chat: 'CBUSY' }, 'chatter', { at: Date.now() - age * DAY });
    };
    const kit = await openChannel(t, 'slack', { prepare });
    const { platform } = kit;
    const replies = platform.methods['conversations.replies'];
    platform.methods['conversations.replies'] = (_body, call) => void (call.fault = 'hang');
    await kit.fleet.close();
    platform.say(old, 'missed', { mention: true });
    // Much later, so that the usual overlap does not reach back to it.
    await kit.start({ at: new Date(Date.now() + DAY).toISOString() });
    await until(() => platform.requests.includes('/api/conversations.replies'));
    await kit.fleet.close();
    platform.methods['conversations.replies'] = replies;
    await kit.start({ at: new Date(Date.now() + DAY).toISOString() });
    await kit.saying('echo missed');
    await until(() => kit.fleet.engine.db.get('SELECT owed FROM channel_cursors').owed === null);
    t.expect(said(kit)).toEqual(['missed']);
  });

  test('Telegram: an album is one turn, wherever its caption is', async (t) => {
    const kit = await openChannel(t, 'telegram');
    const { platform } = kit;
    const group = platform.group();
    const add = (name, text = '') =>
      platform.say(group, text, { album: 'a', mention: text !== '', file: { name, bytes: Buffer.from(name) } });
    // The rest comes only after the first file has been handed over.
    const getUpdates = platform.getUpdates.bind(platform);
    platform.getUpdates = async (...args) => {
      const updates = await getUpdates(...args);
      if (updates.length === 1 && platform.files.size === 1)
        [['b.txt', 'compare'], ['c.txt']].forEach((part) => add(...part));
      return updates;
    };
    await kit.restart(() => add('a.txt'));
    await kit.replies(group, 1);
    await kit.idle();
    t.expect(kit.turns.map(({ text }) => text.match(/compare|\w(?=-\w+\.txt)/g))).toEqual([['compare', 'a', 'b', 'c']]);
  });

  test('Telegram: another reader of the bot is named', async (t) => {
    const kit = await openChannel(t, 'telegram', { prepare: (platform) => (platform.webhook = true), connect: false });
    await kit.reaches('reconnecting');
    t.expect((await kit.status()).detail).toContain('webhook is active');
  });

  test('Discord: a missing intent is named', async (t) => {
    const prepare = (platform) => (platform.noContentIntent = true);
    const kit = await openChannel(t, 'discord', { prepare, connect: false });
    await kit.reaches('needs-auth');
    t.expect((await kit.status()).detail).toContain('Message Content Intent');
  });

  test('Discord: it resumes after a cut, and a thread under a result continues that run', async (t) => {
    const files = (platform) => taskFile('stock', 'editor', { channel: 'bot', channel_target: platform.group().chat });
    const kit = await openChannel(t, 'discord', { files });
    kit.platform.drop();
    await until(() => kit.platform.connections === 2);
    await kit.fleet.run('stock');
    const result = await kit.saying('echo Do stock.');
    await kit.idle();
    const thread = kit.platform.thread(result);
    for (const text of ['why?', 'and?']) kit.platform.say(thread, text);
    await kit.replies(thread, 2);
    t.expect(kit.turns.slice(1)).toMatchObject([
      { agent: 'editor', text: t.expect.stringContaining('echo Do stock.') },
      { agent: 'editor', text: 'and?' },
    ]);
    t.expect([kit.platform.identifies, kit.platform.menu.includes('run')]).toEqual([1, true]);
  });
});

test("the owner's learnings stay out of a channel once it admits a second person", async (t) => {
  const kit = await openChannel(t, 'telegram', { channel: { allowed_users: ['1001'] } });
  const { world, platform, turns } = kit;
  useSamples(world);
  const asked = async (count) => {
    platform.say(platform.dm(), 'Add up the invoice amounts');
    await until(() => turns.length === count);
    const { text, options } = turns.at(-1);
    return [text.includes('integer cents'), options.tools.some(({ name }) => name === 'recall_learnings')];
  };
  t.expect(await asked(1)).toEqual([true, true]);
  writeNotes(world, { later: { title: 'Invoice amounts add up in integer cents only' } });
  const { allowed_users } = kit.fleet.engine.vault.fleet.get('channel', 'bot');
  await kit.call('item.save', { kind: 'channel', name: 'bot', fields: { allowed_users: [...allowed_users, '77'] } });
  t.expect(await asked(2)).toEqual([false, false]);
});
