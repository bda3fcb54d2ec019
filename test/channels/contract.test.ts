import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test, vi } from 'vitest';
import { filesIn } from '../support/cli.ts';
import { taskFile } from '../support/fleet.ts';
import { approval } from './echo.ts';
import { TYPES } from './platforms/index.ts';
import { openChannel, until } from './setup.ts';

// Most of the time goes in waiting out the platforms' rate limits, so the tests overlap.
vi.setConfig({ maxConcurrency: 12 });

const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
);
const firstLines = (messages) => messages.map(({ text }) => text.split('\n')[0]);
const said = (kit) => kit.turns.map((turn) => turn.said);

describe.concurrent.each(TYPES)('%s', (type) => {
  test('answers direct messages in order, in one conversation, with a sign', async (t) => {
    const kit = await openChannel(t, type, { channel: { channel_context: 'Five lines at most.' } });
    const here = kit.platform.dm();
    for (const text of ['one', 'a < b & c', '/compact @notes/a.md']) kit.platform.say(here, text);
    const replies = await kit.replies(here, 3);
    t.expect(firstLines(replies)).toEqual(['echo one', 'echo a < b & c', 'echo /compact @notes/a.md']);
    t.expect(new Set(kit.turns.map((turn) => turn.session)).size).toBe(1);
    t.expect(kit.turns[0].options.systemPrompt).toContain('Five lines at most.');
    await until(() => kit.platform.signs.includes(here.chat));
    await kit.idle();
    t.expect(await kit.status()).toMatchObject({ received: 3, sent: 3, undelivered: 0 });
    const files = Object.keys(filesIn(join(kit.world.work, '_fleet/channels/bot/sessions')));
    t.expect(files).toContainEqual(
      t.expect.stringMatching(/^(slack-t1-du1001-thread-[\d-]+|tg-1001|discord-dm-91001)-scout\.json$/),
    );
  });

  test('in a group it answers mentions and threads that it has joined, each user apart', async (t) => {
    const kit = await openChannel(t, type);
    const { platform } = kit;
    const [group, thread] = [platform.group(), platform.thread()];
    platform.say(group, 'chatter');
    platform.say(group, 'from a stranger', { mention: true, user: platform.users.stranger });
    platform.say(group, 'from a bot', { mention: true, bot: true });
    platform.say(group, 'in the group', { mention: true });
    platform.say(thread, 'mine', { mention: true });
    platform.say(thread, 'mine again');
    platform.say(thread, 'a friend chats', { user: platform.users.friend });
    platform.say(thread, 'theirs', { mention: true, user: platform.users.friend });
    await Promise.all([kit.replies(group, 1), kit.replies(thread, 3)]);
    const sessionOf = (text) => kit.turns.find((turn) => turn.said === text).session;
    t.expect(said(kit).sort()).toEqual(['in the group', 'mine', 'mine again', 'theirs']);
    t.expect(sessionOf('mine again')).toBe(sessionOf('mine'));
    t.expect(sessionOf('theirs')).not.toBe(sessionOf('mine'));
    t.expect(await kit.call('channels.pairing')).toEqual([]);
  });

  test('a stranger gets one code and nothing else until the owner accepts it', async (t) => {
    const kit = await openChannel(t, type, { channel: { allowed_users: [] }, files: taskFile('report', 'scout') });
    const { platform } = kit;
    const here = platform.dm(platform.users.stranger);
    platform.say(here, 'let me in');
    platform.say(here, 'please');
    await platform.command(here, '/run report', here.user);
    const [offer] = await kit.replies(here, 1);
    const [{ code, user }] = await kit.call('channels.pairing');
    t.expect([offer.text.includes(code), user]).toEqual([true, here.user]);
    await until(() => kit.fleet.engine.channels.inbox.counts('bot').ignored >= (type === 'telegram' ? 3 : 2));

    await kit.call('channels.accept', { code: code.toLowerCase() });
    t.expect((await kit.call('channels.list'))[0].allowed_users).toEqual([here.user]);
    await kit.saying("You're in");
    await kit.idle();
    await kit.restart();
    platform.say(here, 'thanks');
    await kit.saying('echo thanks');
    t.expect(said(kit)).toEqual(['thanks']);
    t.expect(platform.sent).toHaveLength(3);
  });

  test('switches agent by name and by button, and runs a task on command', async (t) => {
    const kit = await openChannel(t, type, { files: taskFile('report', 'scout') });
    const { platform } = kit;
    const here = platform.dm();
    platform.say(here, '@Editor fix this');
    platform.say(here, '!agents');
    const [, menu] = await kit.replies(here, 2);
    t.expect(menu.buttons.toSorted()).toEqual(['scout', '✓ editor']);
    t.expect(await platform.press(menu, 'scout', platform.users.stranger)).toContain('not on the list');
    platform.press(menu, 'scout');
    await kit.saying('You are talking to scout');
    platform.say(here, 'back');
    await kit.saying('echo back');
    t.expect(kit.turns.map(({ agent, said }) => [agent, said])).toEqual([
      ['editor', 'fix this'],
      ['scout', 'back'],
    ]);
    const there = platform.dm(platform.users.friend);
    platform.command(there, '/run report', there.user);
    const [started, result] = await kit.replies(there, 2);
    t.expect([started.text, result.text]).toEqual([
      t.expect.stringContaining('Started report'),
      t.expect.stringContaining('echo Do report.'),
    ]);
  });

  test('streams by editing one message, and /stop ends the turn', async (t) => {
    const kit = await openChannel(t, type, { channel: { stream: true } });
    const [more, finish] = [Promise.withResolvers(), Promise.withResolvers()];
    kit.answer = async ({ write, said, stopped }) => {
      write(`Working on ${said} now `);
      if (said === 'forever') return stopped;
      await more.promise;
      write('and more ');
      await finish.promise;
      return '**All** done.';
    };
    const [here, there] = [kit.platform.dm(), kit.platform.dm(kit.platform.users.friend)];
    kit.platform.say(here, 'this');
    kit.platform.say(there, 'forever');
    const draft = await kit.saying('Working on this');
    more.resolve();
    await kit.saying('and more');
    finish.resolve();
    t.expect(await kit.saying('All done.')).toBe(draft);
    t.expect(kit.platform.in(here)).toHaveLength(1);
    kit.platform.command(there, '/stop', there.user);
    t.expect((await kit.saying('Stopped.')).chat).toBe(there.chat);
  });

  test('an approval shows the exact action, and only the first press of an admitted user counts', async (t) => {
    const kit = await openChannel(t, type);
    const { platform } = kit;
    const command = 'rm -rf "a <b>" *_x_* && echo `id` \'```\' > &amp;';
    const answers = [];
    kit.answer = async ({ ask }) => void answers.push(await ask(approval(command)));
    platform.say(platform.dm(), 'go');
    const request = await kit.saying('wants to use Bash');
    t.expect([request.text.includes(command), request.buttons]).toEqual([true, ['Approve', 'Deny']]);
    t.expect(await platform.press(request, 'Approve', platform.users.stranger)).toContain('not on the list');
    t.expect(await kit.call('approvals.list')).toHaveLength(1);
    platform.press(request, 'Approve');
    await kit.saying('Approved by User');
    t.expect(request.buttons).toEqual([]);
    t.expect(await platform.press(request, 'Deny')).toContain('no longer waiting');
    await kit.saying('echo go');
    t.expect(answers).toEqual([{ allow: true }]);
  });

  test('a task asks and delivers in its channel, and a reply continues from its result', async (t) => {
    const kit = await openChannel(t, type, { files: taskFile('stock', 'editor', { channel: 'bot' }) });
    const { platform } = kit;
    kit.answer = async ({ ask, conversation }) =>
      conversation ? undefined : `Twelve crates. ${(await ask(approval('order more'))).reason}`;
    const running = kit.fleet.run('stock');
    platform.press(await kit.saying('order more'), 'Deny');
    const { run_id, file } = await running;
    const result = await kit.saying('Twelve crates. The user declined.');
    t.expect(result.chat).toBe(platform.dm().chat);
    await kit.idle();
    t.expect(await kit.call('channels.outbox', { run_id })).toMatchObject([{ status: 'sent', kind: 'result' }]);
    platform.say(platform.dm(), 'why?', { replyTo: result });
    await kit.saying('echo why?');
    t.expect(kit.turns[1].agent).toBe('editor');
    t.expect(kit.turns[1].text).toContain('Twelve crates.');
    t.expect(kit.turns[1].text).toContain(file);
  });

  test('takes images and files', async (t) => {
    const kit = await openChannel(t, type);
    const here = kit.platform.dm();
    kit.platform.say(here, 'look', { file: { name: 'a.png', bytes: PNG } });
    kit.platform.say(here, '', { file: { name: '../../Q3 report.csv', bytes: Buffer.from('a,b') } });
    kit.platform.say(here, 'big', { file: { name: 'b.zip', bytes: Buffer.alloc(21 * 1024 * 1024) } });
    const replies = await kit.replies(here, 3);
    t.expect(kit.turns[0].images).toMatchObject([{ mediaType: 'image/png', data: PNG.toString('base64') }]);
    const [, path] = /\[Attached: (.*)\]/.exec(kit.turns[1].text);
    t.expect(path).toMatch(/_fleet\/channels\/bot\/files\/q3-report-\w+\.csv$/);
    t.expect(readFileSync(path, 'utf8')).toBe('a,b');
    t.expect(replies[2].text).toContain('over 20 MB');
  });

  test('splits a long reply, pings no one, and lets no token out', async (t) => {
    const kit = await openChannel(t, type, { channel: { allowed_agents: ['scout'] } });
    const { platform } = kit;
    const code = `${'x'.repeat(platform.limit - 1)}😀`.padEnd(9000, 'y');
    const lead = `@everyone <!channel> <@1001> [you](tg://user?id=1) https://example.com ${platform.tokens.join(' ')}`;
    kit.answer = () => `${lead}\n\n\`\`\`\n${code}\n\`\`\``;
    platform.say(platform.dm(), 'go');
    await kit.saying('@everyone');
    await kit.idle();
    const all = platform.sent.map(({ text }) => text).join('');
    t.expect(all.endsWith(code)).toBe(true);
    t.expect(platform.sent.filter(({ pings, unfurls }) => pings || unfurls)).toEqual([]);
    const written = JSON.stringify([all, filesIn(kit.world.work)]);
    for (const token of platform.tokens) t.expect(written).not.toContain(token);
  });

  test('the densest reply and the longest menus stay within every limit', async (t) => {
    const names = Array.from({ length: 30 }, (_none, at) => `${at}-${'長い名前'.repeat(17)}`);
    const files = Object.assign({}, ...names.map((name) => taskFile(name, 'scout')));
    const kit = await openChannel(t, type, { files });
    const { platform } = kit;
    kit.answer = () => `${'**a** [b](https://b.example) `c` '.repeat(55)}The end.`;
    const [here, there] = [platform.dm(), platform.dm(platform.users.friend)];
    platform.say(here, 'go');
    platform.command(there, '/run', there.user);
    t.expect((await kit.saying('Which task?')).buttons).toHaveLength(25);
    await platform.command(there, `/run ${'x'.repeat(3000)}`, there.user);
    await Promise.all([kit.saying('The end.'), kit.saying('There is no task')]);
    t.expect(platform.in(here).filter(({ plain }) => plain)).toEqual([]);
  });

  test('waits when told to, and sends plain text if the formatting is refused', async (t) => {
    const kit = await openChannel(t, type);
    kit.answer = () => '**Ann <ann@example.com>** uses snake_case';
    kit.platform.faults.push('limit', 'format');
    kit.platform.say(kit.platform.dm(), 'go');
    await kit.saying('Ann');
    await kit.idle();
    t.expect(kit.platform.sent).toMatchObject([
      { plain: true, text: t.expect.stringMatching(/^Ann <ann@example.com> uses snake_case/) },
    ]);
  });

  test('a refused delivery is shown as failed, apart from its run, and can be retried', async (t) => {
    const files = (platform) =>
      taskFile('stock', 'scout', { channel: 'bot', channel_target: platform.target(platform.group()) });
    const kit = await openChannel(t, type, { files });
    kit.platform.faults.push('refuse');
    const { run_id, status } = await kit.fleet.run('stock');
    await until(async () => (await kit.status()).undelivered === 1);
    const [delivery] = await kit.call('channels.outbox', { unsent: true });
    t.expect([status, delivery]).toMatchObject([
      'success',
      { run_id, status: 'failed', error: t.expect.stringContaining('refused') },
    ]);
    t.expect(kit.fleet.eventsOf('notice')).toHaveLength(1);
    await kit.call('channels.retry', { id: delivery.id });
    t.expect((await kit.saying('echo Do stock.')).chat).toBe(delivery.chat);
  });

  test('a message whose receipt is lost is never sent twice', async (t) => {
    const kit = await openChannel(t, type);
    const here = kit.platform.dm();
    kit.platform.faults.push('lost');
    kit.platform.say(here, 'one');
    await kit.saying('echo one');
    await kit.idle();
    await kit.restart();
    kit.platform.say(here, 'two');
    t.expect(firstLines(await kit.replies(here, 2))).toEqual(['echo one', 'echo two']);
    t.expect(await kit.call('channels.outbox')).toMatchObject([{}, { status: 'uncertain' }]);
  });

  test('a message that meets a bad gateway is never sent twice', async (t) => {
    const kit = await openChannel(t, type);
    const here = kit.platform.dm();
    kit.platform.faults.push('gateway');
    kit.platform.say(here, 'one');
    await kit.saying('echo one');
    await kit.idle();
    t.expect(firstLines(kit.platform.in(here))).toEqual(['echo one']);
    // Only Discord can be asked again safely, by its nonce.
    t.expect(await kit.call('channels.outbox')).toMatchObject([{ status: type === 'discord' ? 'sent' : 'uncertain' }]);
  });

  test('a full disk loses no message that comes in, and doubles none that goes out', async (t) => {
    const kit = await openChannel(t, type);
    const here = kit.platform.dm();
    const { inbox, outbox } = kit.fleet.engine.channels;
    const full = () => {
      throw new Error('The disk is full.');
    };
    const adding = vi.spyOn(inbox, 'add').mockImplementation(full);
    vi.spyOn(outbox, 'advance').mockImplementationOnce(full);
    kit.platform.say(here, 'one');
    await until(async () => (await kit.status()).detail?.includes('The disk is full.'));
    adding.mockRestore();
    await until(() => kit.errors.splice(0).length > 0);
    kit.platform.say(here, 'two');
    t.expect(firstLines(await kit.replies(here, 2))).toEqual(['echo one', 'echo two']);
    t.expect(await kit.call('channels.outbox')).toMatchObject([{}, { status: 'uncertain' }]);
  });

  test('a shutdown waits for a message that is on its way', async (t) => {
    const kit = await openChannel(t, type);
    kit.platform.faults.push({ held: () => kit.reaches('stopped') });
    kit.platform.say(kit.platform.dm(), 'one');
    await kit.saying('echo one');
    await kit.restart();
    t.expect(await kit.call('channels.outbox')).toMatchObject([{ status: 'sent' }]);
  });

  test('answers what came while it was down or cut off, once and in order', async (t) => {
    const kit = await openChannel(t, type);
    const { platform } = kit;
    const [here, thread] = [platform.dm(), platform.thread()];
    const first = platform.say(here, 'one');
    await kit.replies(here, 1);
    await kit.idle();
    await kit.restart(() => {
      first.again();
      platform.say(here, 'two');
      platform.say(thread, 'elsewhere', { mention: true });
    });
    first.again();
    platform.say(here, 'three');
    await kit.replies(here, 3);
    platform.drop();
    platform.say(here, 'four');
    await kit.replies(here, 4);
    await kit.idle();
    t.expect(firstLines(platform.in(here))).toEqual(['echo one', 'echo two', 'echo three', 'echo four']);
    t.expect(firstLines(platform.in(thread))).toEqual(['echo elsewhere']);
  });

  test('keeps trying while the platform is down, and stops at a bad token', async (t) => {
    const prepare = (platform) => (platform.down = true);
    const kit = await openChannel(t, type, { prepare, connect: false });
    await kit.reaches('reconnecting');
    t.expect((await kit.status()).detail).toContain('HTTP 503');
    Object.assign(kit.platform, { down: false, revoked: true });
    await kit.reaches('needs-auth');
    const { detail } = await kit.status();
    t.expect(detail).toMatch(/refused (a|the bot) token/);
    await t.expect(kit.call('channels.test', { channel: 'bot' })).rejects.toThrow(detail);
    kit.platform.revoked = false;
    await kit.call('channels.reconnect', { channel: 'bot' });
    await kit.reaches('connected');
    await kit.call('channels.test', { channel: 'bot' });
    t.expect(kit.platform.in(kit.platform.dm())).toMatchObject([
      { text: t.expect.stringContaining('test from Flotilla') },
    ]);
  });
});
