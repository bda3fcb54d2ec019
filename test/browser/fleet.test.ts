import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openDashboard } from '../support/browser.ts';
import { agentFiles, taskFile, writeFleet } from '../support/fleet.ts';
import { BACKENDS, testWorld } from '../support/harness.ts';

const read = (world, file) => readFileSync(join(world.work, '_fleet', file), 'utf8');

test.for(BACKENDS)(
  '$name: create an agent, schedule a task, run it, approve, watch and stop',
  { timeout: 300_000 },
  async (target) => {
    const world = await testWorld();
    writeFleet(world, { '_fleet/skills/house-style.md': '---\ndescription: How we write\n---\nBriefly.' });
    const { page, see, go, review, errors } = await openDashboard(world, '/agents');
    const button = (name) => page.getByRole('button', { name, exact: true });
    const main = page.getByRole('main');

    await see('No agents yet');
    await page.getByRole('link', { name: 'New agent' }).first().click();
    await page.getByLabel('Name', { exact: true }).fill('scout');
    await page.getByLabel('Instructions').fill('You watch the orchard.');
    await button('Choose an icon').click();
    await button('telescope').click();
    await page.getByRole('radio', { name: target.backend === 'codex' ? 'Codex' : 'Claude Code' }).check();
    const models = page.getByLabel('Model', { exact: true });
    await expect.poll(() => models.locator('option').count(), { timeout: 90_000 }).toBeGreaterThan(2);
    await models.selectOption('Another model…');
    await models.fill(target.model);
    await page.getByLabel('Always ask me').fill('Bash(touch *)');
    await page.getByRole('checkbox', { name: 'house-style' }).check();
    await button('Create agent').click();
    await page.getByLabel('Would this be allowed?').fill('touch a');
    await see('It would ask you.');
    expect(read(world, 'agents/scout/agent.md')).toMatch(/avatar: telescope[^]*house-style[^]*You watch the orchard/);
    expect(read(world, 'agents/scout/config.md')).toContain(`model: ${target.model}`);

    await page.getByRole('link', { name: 'New task' }).click();
    await page.getByLabel('Name', { exact: true }).fill('survey');
    await page.getByLabel('Instructions').fill('Count the trees.');
    await page.getByRole('radio', { name: 'Repeating' }).check();
    await page.getByLabel('Repeat', { exact: true }).selectOption('Monthly');
    await page.getByLabel('Time', { exact: true }).fill('07:30');
    const times = page.getByRole('group', { name: 'Next times' }).locator('.fl-badge');
    await expect.poll(() => times.allTextContents()).toEqual(Array(3).fill(expect.stringMatching(/ 1, 7:30\sAM$/)));
    await button('Create task').click();
    await see('Monthly, day 1, at 07:30');
    expect(read(world, 'tasks/survey.md')).toContain('30 7 1 * *');

    world.model.script({ shell: 'touch counted' }, { text: 'Forty trees so far', hang: true });
    await button('Run now').click();
    await see('scout wants to run a command');
    expect(existsSync(join(world.work, 'counted'))).toBe(false);
    await go('/inbox');
    await page.getByRole('link', { name: 'View run' }).waitFor();
    if (target.backend === 'claude') await review('inbox');
    await button('Allow once').click();
    await see('Nothing is waiting for you');
    await go('/');
    await main.getByText(/^Forty/).waitFor();
    expect(existsSync(join(world.work, 'counted'))).toBe(true);
    await main.getByRole('link', { name: 'survey' }).first().click();
    await see('Live output');
    await button('Stop').click();
    await main.getByText('Cancelled', { exact: true }).waitFor();
    await main.getByText(/^Forty/).waitFor();
    expect(errors).toEqual([]);
  },
);

test('cards move by dragging and by keyboard', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('scout'), taskFile('survey', 'scout'));
  const { page } = await openDashboard(world, '/tasks');
  const lane = (name) => page.getByRole('region', { name, exact: true });
  const card = (name) => lane(name).getByRole('article', { name: 'survey' });

  await card('Backlog').dragTo(lane('Scheduled'));
  await page.getByLabel('Repeat', { exact: true }).selectOption('Monthly');
  await page.getByRole('dialog').getByRole('button', { name: 'Schedule' }).click();
  await card('Scheduled').waitFor();
  expect(read(world, 'tasks/survey.md')).toMatch(/type: recurring[^]*0 9 1 \* \*/);

  await page.getByRole('button', { name: 'Move to backlog: survey' }).press('Enter');
  await card('Backlog').waitFor();
  expect(read(world, 'tasks/survey.md')).toContain('enabled: false');
  // The focus has followed the card.
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  await card('Scheduled').waitFor();

  await card('Scheduled').dragTo(lane('Running'));
  await card('Done').waitFor();
  await card('Scheduled').waitFor();
});

test('a long lane is folded, and only a claim that would help is offered', async () => {
  const world = await testWorld();
  const tasks = Array.from({ length: 45 }, (_, at) => taskFile(`task-${at}`, 'scout'));
  writeFleet(world, agentFiles('scout'), ...tasks, { '.obsidian/community-plugins.json': '["agent-fleet"]' });
  const { page, see, go } = await openDashboard(world, '/tasks');
  await page.getByRole('button', { name: 'Show 5 more' }).click();
  await expect.poll(() => page.getByRole('article').count()).toBe(45);

  const claim = page.getByRole('button', { name: 'Run them here' });
  await go('/');
  await see('Agent Fleet is enabled');
  expect(await claim.count()).toBe(0);
  writeFleet(world, { '_fleet/host.md': '---\nhost: elsewhere\n---\n' });
  await claim.waitFor();
});

test('a form keeps comments and edits made meanwhile, and asks when both changed one key', async () => {
  const world = await testWorld();
  const file = (description, extra = '') => ({
    '_fleet/agents/scout.md': `---\n# mine\nname: scout\ndescription: ${description}\napproval_required: [WebSearch]\n${extra}---\nLook.\n`,
  });
  writeFleet(world, file('first'), taskFile('survey', 'scout'));
  const { page, see, go } = await openDashboard(world, '/agents/scout/config');
  const save = page.getByRole('button', { name: 'Save' });

  await page.getByLabel('Description').fill('from the form');
  await page.reload();
  expect(await page.getByLabel('Description').inputValue()).toBe('from the form');
  writeFleet(world, file('from the file', 'timeout: 10m # slow\n'));
  await see('Changed in the file while you were editing: Description.');
  expect(await save.isDisabled()).toBe(true);
  await page.getByRole('button', { name: 'Keep mine' }).click();
  await page.getByLabel('Always ask me').fill('');
  await page.getByText('Limits', { exact: true }).click();
  await page.getByLabel('Retries').fill('many');
  await save.click();
  await see('must be a number');
  await page.getByLabel('Retries').fill('3');
  await save.click();
  await see('Saved.');
  expect(read(world, 'agents/scout.md')).toBe(
    '---\n# mine\nname: scout\ndescription: from the form\ntimeout: 10m # slow\nmax_retries: 3\n---\nLook.\n',
  );

  await page.getByRole('button', { name: 'Delete agent' }).click();
  await see('its 1 task');
  await page.getByRole('button', { name: 'Delete', exact: true }).click();
  await see('No agents yet');
  expect(existsSync(join(world.work, '_fleet/tasks/survey.md'))).toBe(false);

  await go('/settings');
  await page.getByLabel('Daily budget (USD)').fill('2.5');
  await save.click();
  await save.waitFor({ state: 'detached' });
  expect(read(world, 'settings.md')).toContain('daily_budget_usd: 2.5');
});
