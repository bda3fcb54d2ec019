// A new user's first hour, on the installed package. The commands are read from the pages that give them.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { TelegramServer } from '../channels/platforms/telegram.ts';
import { openTerminal } from '../cli/terminal.ts';
import { openDashboard } from '../support/browser.ts';
import { filesIn, startServe } from '../support/cli.ts';
import { testWorld } from '../support/harness.ts';
import { offlineEnv } from '../support/offline.ts';
import { PROJECT, writeFiles } from '../support/world.ts';
import { claim, reading, scripted, topic } from '../wiki/support.ts';
import { LONG, tool, useCheckout } from './checkout.ts';

const { outside, repository } = useCheckout();
const prefix = join(outside, 'prefix');

/** The lines of the `sh` blocks of a page, or of its section under this heading. */
function commandsIn(page, heading) {
  const text = readFileSync(join(PROJECT, page), 'utf8');
  const section = heading ? text.split(/^## /m).find((part) => part.startsWith(heading)) : text;
  return [...section.matchAll(/```sh\n([^]*?)\n```/g)].flatMap(([, block]) => block.split(/(?<!\\)\n/));
}
const guide = (heading) => commandsIn('docs/getting-started.md', heading);

beforeAll(async () => {
  const install = commandsIn('README.md').find((line) => line.startsWith('npm install -g'));
  await tool('sh', ['-c', install], repository, { npm_config_prefix: prefix, npm_config_audit: 'false' });
}, LONG);

/** A home with Agent Fleet's vault in ~/Notes, a Telegram, and the repository that the guide clones. */
async function newUser() {
  const world = await testWorld({ sandbox: true });
  const telegram = await new TelegramServer().start();
  world.defer(() => telegram.close());
  const [vault, upstream] = [join(world.home, 'Notes'), join(world.root, 'upstream')];
  const env = { ...offlineEnv(world), PATH: `${prefix}/bin:${world.env.PATH}`, FLOTILLA_TELEGRAM_URL: telegram.url };
  Object.assign(world, { env, work: vault });
  cpSync(join(PROJECT, 'test/fixtures/vault'), vault, { recursive: true });
  writeFiles(world.home, {
    '.gitconfig': `[user]\nname = t\nemail = t@example.invalid\n[url "${upstream}"]\ninsteadOf = https://example.com/shop.git\n`,
  });
  const commit = (title) => execFileSync('git', ['commit', '-qm', title, '--allow-empty'], { cwd: upstream, env });
  execFileSync('git', ['init', '-q', upstream], { env });
  commit('Open the shop');

  /** Types each line into a shell in the vault. All must succeed. Gives what they printed. */
  async function sh(lines, input = '') {
    let printed = '';
    for (const line of [lines].flat()) {
      const child = spawn('bash', ['-c', line], { cwd: vault, env });
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (printed += text));
      child.stdin.on('error', () => undefined).end(input);
      expect((await once(child, 'close'))[0], `${line}\n${printed}`).toBe(0);
    }
    return printed;
  }
  const received = async (pattern) => {
    const find = () => telegram.sent.map(({ text }) => pattern.exec(text)).find(Boolean);
    await expect.poll(find, { timeout: 90_000 }).toBeTruthy();
    return find()[0];
  };

  const opening = guide('Open a vault');
  expect(opening.pop()).toBe('flotilla serve');
  expect(await sh(opening)).toMatch(/Found a fleet of 4 agents[^]*✓ claude[^]*✓ codex/);
  // The sample's own schedules would take the scripted answers, whenever they fall due.
  await sh(['market-scout', 'site-mechanic', 'wiki-keeper-orchard'].map((agent) => `flotilla pause ${agent}`));
  const serve = await startServe(world, { bin: join(prefix, 'bin/flotilla') });
  const dashboard = await openDashboard(world, '/', { serve });

  /** Quickens the heartbeat: it must cost nothing until there is a commit, and report that once, even if the first try is stopped. */
  async function expectWatching() {
    const skips = async () => (await serve.client.call('skips.list', { job: 'heartbeat:watcher' }))[0]?.at ?? '';
    const runs = () => serve.client.call('runs.list', { agent: 'watcher' });
    await sh('flotilla set heartbeat watcher schedule="*/2 * * * * *"');
    await expect.poll(skips).not.toBe('');
    expect(await runs()).toEqual([]);
    world.model.script({ when: 'Raise the prices', text: 'Looking', hang: true });
    commit('Raise the prices');
    await expect.poll(() => world.model.requests.some(({ text }) => text.includes('Raise the prices'))).toBe(true);
    world.model.script({ when: 'Raise the prices', text: 'The prices went up.' });
    await sh('flotilla stop watcher');
    await received(/The prices went up/);
    const reported = new Date().toISOString();
    await expect.poll(async () => (await skips()) > reported).toBe(true);
    expect(await runs()).toMatchObject([{ status: 'success', adapter: 'codex' }, { status: 'cancelled' }]);
    await sh('flotilla pause watcher');
  }
  return { world, telegram, sh, received, expectWatching, ...dashboard };
}

const REMEMBER = [
  { tool: ['flotilla', 'remember'], input: { fact: 'Plans the week on Sundays.' } },
  { text: 'Noted.' },
];
const PACK = [{ shell: 'tar cf notes.tar Notes' }, { text: 'Packed.' }];
const READ = scripted(() => reading(topic('Pear trees', [claim('The pear trees are pruned in February.')])));
const ANSWER = { answer: { answer: [{ text: 'In February.', pages: [1] }], details: [], gaps: [], kind: 'lookup' } };

test('the guide, at the command line', { timeout: LONG }, async () => {
  const { world, telegram, sh, received, expectWatching, page, go } = await newUser();

  world.model.script(...REMEMBER);
  expect(await sh(guide('An agent with memory'))).toMatch(/Noted[^]*Plans the week on Sundays/);

  world.model.script(...PACK);
  const asking = openTerminal(world, guide('Approve something')[0]);
  await asking.see(/Allow\?/);
  await go('/inbox');
  await page.getByRole('button', { name: 'Allow once' }).click();
  // Nothing is printed over the question while it is open.
  await asking.see(/or a reason: \s+→ Bash tar[^]*Packed/);
  expect([await asking.done, existsSync(join(world.work, 'notes.tar'))]).toEqual([0, true]);

  const [secret, channel, accept, ...briefing] = guide('A daily briefing');
  await sh([secret, channel], telegram.secret);
  telegram.say(telegram.dm(), '/start');
  await sh(accept.replace('CODE', await received(/\b[A-Z2-9]{8}\b/)));
  world.model.script({ when: 'Sundays', text: 'Order the bottles today.' });
  await sh(briefing);
  await received(/Order the bottles today/);

  expect(await sh(guide('Watch a repository'))).toContain('heartbeat:watcher');
  await expectWatching();

  world.model.fallback = READ;
  world.model.script({ when: 'When are the pear trees pruned', ...ANSWER });
  expect(await sh(guide('A wiki'))).toMatch(/1 topic created[^]*In February/);

  const [install, status] = guide('Learn from');
  const installing = openTerminal(world, install);
  await installing.see(/\[y\/N\]/);
  installing.type('y\r');
  expect(await installing.done).toBe(0);
  await sh([status, 'flotilla check', 'flotilla doctor']);
  expect(filesIn(join(world.home, '.claude'))['settings.json']).toContain('hook.cjs');

  expect(await sh(commandsIn('docs/cli.md'))).toContain('memory_token_budget');
  expect(telegram.violations).toEqual([]);
});

test('the guide, in the dashboard', { timeout: LONG }, async () => {
  const { world, telegram, sh, received, expectWatching, page, see, go, review } = await newUser();
  const named = (role, name) => page.getByRole(role, { name, exact: true });
  const press = (name) => named('button', name).or(named('link', name)).last().click();
  const field = (label) => page.getByLabel(label, { exact: true });
  async function ask(prompt, steps) {
    world.model.script(...steps);
    await go('/agents/assistant');
    await press('Run a prompt');
    await field('Prompt').fill(prompt);
    await press('Run');
  }

  await go('/agents');
  await press('New agent');
  await field('Name').fill('assistant');
  await page.getByText('What it keeps between runs').click();
  await named('switch', 'Keep a memory').click();
  const wiki = named('group', 'Wikis that it may use').getByLabel('wiki-keeper-orchard');
  await wiki.check();
  await press('Create agent');
  await see('Would this be allowed?');
  await press('Config');
  expect(await wiki.isChecked()).toBe(true);
  await ask('Remember that I plan my week on Sundays.', REMEMBER);
  await see('Noted.');
  await go('/agents/assistant/memory');
  await see('Plans the week on Sundays.');

  await ask('Pack my notes.', PACK);
  await press('Allow once');
  await see('Packed.');

  await go('/channels');
  await press('New channel');
  await page.getByRole('radio', { name: /Telegram/ }).check();
  await field('Name').fill('phone');
  await press('Continue');
  await page.getByLabel('Bot token').fill(telegram.secret);
  await press('Save and connect');
  await see('No one is let in yet.');
  telegram.say(telegram.dm(), '/start');
  await press('Accept');
  await go('/');
  await press('New task');
  await field('Name').fill('morning');
  await field('Agent').selectOption('assistant');
  await field('Instructions').fill('Brief me for today.');
  await field('Send the result to').selectOption('phone');
  await named('radio', 'Repeating').check();
  await review('journey-task');
  await press('Create task');
  world.model.script({ when: 'Sundays', text: 'Order the bottles today.' });
  await press('Run now');
  await received(/Order the bottles today/);

  const [clone, , heartbeat] = guide('Watch a repository');
  await sh(clone);
  await go('/agents?new=1');
  await field('Name').fill('watcher');
  await named('radio', 'Codex').check();
  await page.getByRole('radio', { name: /Read only/ }).check();
  await field('Working folder').fill('~/watched/shop');
  await named('switch', 'Wake up on a schedule').click();
  await field('What to check').fill('Summarise the new commits.');
  await field('Only if this command succeeds').fill(/gate_command='(.*)'/.exec(heartbeat)[1]);
  await field('Send the result to').selectOption('phone');
  await review('journey-heartbeat');
  await press('Create agent');
  await see('Would this be allowed?');
  await expectWatching();
  await see(/^Skipped/);
  await review('journey-watcher');

  await go('/wiki');
  await press('New keeper');
  await field('Folder').fill('Garden');
  await press('Create');
  await see('Nothing needs review');
  await sh(guide('A wiki')[1]);
  world.model.fallback = READ;
  await press('Ingest');
  await see('1 topic created');
  world.model.script(ANSWER);
  await field('Question').fill('When are the pear trees pruned?');
  await press('Ask');
  await see('In February.');
});
