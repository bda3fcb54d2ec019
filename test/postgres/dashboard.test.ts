import { expect, test } from 'vitest';
import { writeNotes } from '../learnings/support.ts';
import { openDashboard } from '../support/browser.ts';
import { flotilla } from '../support/cli.ts';
import { agentFiles, writeFleet } from '../support/fleet.ts';
import { BACKENDS, testWorld } from '../support/harness.ts';
import { member, startWorker, usePostgres } from './support.ts';

const postgres = usePostgres();

test('the dashboard joins a workspace, lists its workers, approves a remote run, shares and settles a conflict', async () => {
  const url = await postgres.workspace();
  const [home, away] = [await testWorld(), await member(url)];
  writeFleet(home, agentFiles('trainer', BACKENDS[1], { worker: 'gpu' }));
  const note = { title: 'Use pnpm', project: 'shop' };
  writeNotes(home, { pnpm: { ...note, key_insight: 'Version 9.' } });
  const { page, client, see, go, review } = await openDashboard(home, '/team');
  const press = (name) => page.getByRole('button', { name, exact: true }).click();
  await see('Just this machine');
  await review('team-alone');
  await press('Join a workspace');
  await page.getByLabel('Postgres URL').fill(url);
  await press('Join');
  await see('No workers');

  away.model.script({ shell: 'touch trained' });
  const run = await client.call('agents.ask', { agent: 'trainer', prompt: 'Train.' });
  await see('No worker with the label gpu is online.');
  await review('team-waiting');
  await startWorker(away, '--name', '<b>box</b>');
  await see('<b>box</b>');
  await go('/inbox');
  await press('Allow once');
  expect(await client.call('runs.wait', run)).toMatchObject({ status: 'success', approvals: [{ status: 'approved' }] });

  writeNotes(away, { pnpm: { ...note, key_insight: 'Version 10.' } });
  await flotilla(away, ['team', 'share', 'shop']);
  await go('/team');
  await see('+key_insight: Version 9.');
  await press('Share a project');
  await page.getByRole('combobox', { name: 'Project' }).fill('shop');
  await see('Every member gets its 1 note');
  await press('Share');
  await see('Stop sharing');
  await review('team');
  await press('Keep mine');
  await expect
    .poll(
      async () => (await flotilla(away, ['team', 'sync']), await flotilla(away, ['learnings', 'show', 'pnpm'])).stdout,
    )
    .toContain('Version 9.');
}, 300_000);
