import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openDashboard } from '../support/browser.ts';
import { useSampleVault } from '../support/cli.ts';
import { agentFiles, taskFile, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';
import { PROJECT } from '../support/world.ts';
import { useBusyFleet } from './scene.ts';

const LONG = { timeout: 400_000 };

test('the pages that show the fleet hold up in both schemes and at both widths', LONG, async () => {
  const world = await testWorld();
  useBusyFleet(world);
  const { page, client, go, see, review } = await openDashboard(world);
  world.model.script(
    {
      text: 'Wholesale prices are **up 6%** on last year, mostly from glass and freight. Next I will compare the three regional markets.',
      shell: 'cat "Spring bottling.md"',
    },
    { text: 'ok', delayMs: 600_000 },
  );
  await client.call('tasks.run', { task: 'market-report' });
  await see('Running now');
  await page.locator('.fl-live').waitFor();
  await review('overview');
  for (const [name, path, text] of [
    ['board', '/tasks', 'supplier-prices'],
    ['task', '/tasks/daily-briefing', 'Next run'],
    ['agents', '/agents', 'researcher'],
    ['agent', '/agents/researcher', 'Latest runs'],
    ['runs', '/runs', 'Older'],
    ['run', '/runs/00000000', 'Confirm the glass order'],
    ['skills', '/skills', 'fleet-design'],
  ]) {
    await go(path);
    await see(text);
    await review(name);
  }
});

test('so do the forms', LONG, async () => {
  const world = await testWorld();
  useBusyFleet(world);
  const { page, go, see, review } = await openDashboard(world);
  for (const [name, path, text] of [
    ['agent-form', '/agents/researcher/config', 'Works alone'],
    ['task-form', '/tasks/daily-briefing/edit', 'Next, on your clock'],
    ['skill-form', '/skills/briefing-style', 'When to use it'],
    ['settings', '/settings', 'Limits for one run'],
  ]) {
    await go(path);
    await see(text);
    await review(name);
  }
  await go('/agents?new=1');
  await page.getByRole('switch', { name: 'Wake up on a schedule' }).click();
  await page.getByRole('radio', { name: 'Works alone' }).evaluate((radio) => radio.scrollIntoView({ block: 'center' }));
  await review('agent-permissions');
});

test('runs are filtered, searched and paged, and one search finds everything', async () => {
  const world = await testWorld();
  useBusyFleet(world);
  const { page, see, review } = await openDashboard(world, '/runs');
  const rows = page.locator('tbody tr');
  await expect.poll(() => rows.count()).toBe(25);
  for (const next of [2, 3, 4]) {
    await page.getByRole('link', { name: 'Older' }).click();
    await see(`Page ${next}`);
  }
  await expect.poll(() => rows.count()).toBe(12);
  await page.getByLabel('Status').selectOption('Timed out');
  await expect
    .poll(async () => new Set(await rows.locator('.fl-badge').allTextContents()))
    .toEqual(new Set(['Timed out']));
  await page.getByLabel('Search runs').fill('Quillmere');
  await see('No runs match');

  await page.keyboard.press('Control+k');
  await page.keyboard.type('brief');
  for (const name of [/^briefer/, /^daily-briefing briefer$/, /^briefing-style/, /briefer · success/])
    await page.getByRole('dialog').getByRole('option', { name }).first().waitFor();
  await review('search');
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { level: 1, name: 'briefer' }).waitFor();
});

test('first use shows the findings and leads to a first run', async () => {
  const world = await testWorld();
  cpSync(join(PROJECT, 'templates/starter'), join(world.work, '_fleet'), { recursive: true });
  const { page, see, go, review } = await openDashboard(world);
  await see('using an API key');
  await review('welcome');
  world.model.fallback = { status: 401 };
  await page.getByRole('button', { name: 'Say hello' }).first().click();
  await page.getByRole('main').getByText('Details').waitFor();
  await page.getByRole('main').getByText('Failed', { exact: true }).waitFor();
  await go('/');
  await see('Recent activity');
  world.model.script({ text: 'I read your notes each morning.' });
  await page.getByRole('button', { name: 'Say hello' }).first().click();
  await see('Succeeded');
  await page.getByRole('main').getByText('I read your notes each morning.').waitFor();
});

test("Agent Fleet's vault opens, and a problem leads to its line", async () => {
  const world = await testWorld();
  useSampleVault(world);
  writeFleet(world, {
    '_fleet/tasks/typo.md':
      '---\ntask_id: typo\nagent: proofreader\ntype: recurring\nschedule: every blue moon\n---\nGo.',
  });
  const { page, go, see, review } = await openDashboard(world, '/problems');
  await see('every blue moon');
  await review('problems');
  await page.getByRole('button', { name: '_fleet/tasks/typo.md:5' }).click();
  expect(await page.locator('li[aria-current=true]').textContent()).toBe('schedule: every blue moon');
  await page.keyboard.press('Escape');
  await go('/tasks/typo');
  await see('Correct its file');
  await go('/agents/nobody');
  await see('Not found');
  await go('/chat/market-scout/3fa91c07');
  await page.getByRole('button', { name: /^Thread · 2/ }).click();
  await expect.poll(() => page.getByRole('log', { name: 'Thread messages' }).locator('.fl-bubble').count()).toBe(1);
  await go('/inbox');
  await page.getByRole('heading', { name: 'Inbox' }).waitFor();
});

test('a text that grows keeps the blocks that it had, and a long one finds links defined at its end', async () => {
  const world = await testWorld();
  const write = (prompt) => writeFleet(world, agentFiles('ada'), taskFile('report', 'ada', { prompt }));
  write('First.\n\nSec');
  const { page, see } = await openDashboard(world, '/tasks/report');
  const first = await page.getByText('First.').elementHandle();
  write(`First.\n\nSecond, from [the source][1].\n\n${'More words.\n\n'.repeat(400)}[1]: https://example.com/source`);
  await see('Second, from');
  expect(await first.evaluate((node) => node.isConnected)).toBe(true);
  expect(await page.locator('.fl-markdown p').count()).toBe(402);
  expect(await page.getByRole('link', { name: 'the source' }).getAttribute('href')).toBe('https://example.com/source');
});

test('Health, the narrow menu and the signed-out screen hold up', LONG, async () => {
  const world = await testWorld();
  useBusyFleet(world);
  const { page, see, review } = await openDashboard(world, '/settings/health');
  await see('using an API key');
  await review('health');

  await page.setViewportSize({ width: 380, height: 780 });
  const menu = page.getByRole('dialog', { name: 'Menu' });
  await page.getByRole('button', { name: 'Menu' }).click();
  await review('menu');
  await menu.getByRole('link', { name: 'Skills' }).click();
  await menu.waitFor({ state: 'detached' });
  await see('fleet-design');
  await page.setViewportSize({ width: 380, height: 780 });
  await page.getByRole('button', { name: 'Menu' }).click();
  await menu.getByRole('link', { name: 'Skills' }).click();
  await menu.waitFor({ state: 'detached' });

  await page.evaluate('localStorage.clear()');
  await page.reload();
  await see('Open a fresh link to sign in');
  await review('signed-out');
});
