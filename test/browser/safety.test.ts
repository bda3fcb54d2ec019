import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { signInLink } from '../../src/api/serve.ts';
import { launchBrowser, openDashboard } from '../support/browser.ts';
import { startCli, startServe } from '../support/cli.ts';
import { agentFiles, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';

test('what a model writes stays text, and loads nothing', async () => {
  const world = await testWorld();
  const fetched = [];
  const elsewhere = createServer((request, response) => response.end(void fetched.push(request.url)));
  await once(elsewhere.listen(0, '127.0.0.1'), 'listening');
  world.defer(() => elsewhere.close());
  const url = `http://127.0.0.1:${elsewhere.address().port}`;
  writeFleet(world, agentFiles('scout'), { 'Notes/Frost plan.md': 'Cover the young trees.' });
  const { page, client, go, see, errors } = await openDashboard(world);
  const text = [
    `![chart](${url}/image.png)`,
    `<img src="${url}/tag.png" onerror="document.title='changed'">`,
    '<script>document.title = "changed"</script>',
    `Inline <kbd><span class="fl-approval"/x>raw</kbd> and <iframe src="${url}/frame"></iframe>`,
    '[press](javascript:document.title="changed") and [[Frost plan|the plan]]',
  ].join('\n\n');
  world.model.script({ text });
  const { run_id } = await client.call('runs.wait', await client.call('agents.ask', { agent: 'scout', prompt: 'go' }));
  await go(`/runs/${run_id}`);
  const result = page.locator('.fl-markdown').first();
  await result.getByText('<script>').waitFor();
  expect(await result.locator('img, script, iframe, span, [onerror], [href^=javascript]').count()).toBe(0);
  expect(await result.getByRole('link', { name: 'Image: chart' }).getAttribute('href')).toBe(`${url}/image.png`);
  await result.getByRole('link', { name: 'the plan' }).click();
  await see('Cover the young trees.');
  expect([await page.title(), fetched, errors]).toEqual(['Flotilla', [], []]);
});

test('a link signs in once, and the page outlives a restart of the engine', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('scout'));
  const [serve, browser] = await Promise.all([startServe(world), launchBrowser(world)]);
  const printed = await signInLink(serve);
  const [first, second] = [await browser.newPage(), await browser.newPage()];
  await first.goto(printed);
  await first.getByText('Engine running').waitFor();
  expect(first.url()).toBe(`${serve.url}/#/`);
  await second.goto(printed);
  await second.getByText('Open a fresh link to sign in').waitFor();
  await second.goto(await signInLink(serve));
  await second.getByText('Engine running').waitFor();
  await Promise.all([first.close(), second.close()]);

  const { page, see, review } = await openDashboard(world, '/agents', { serve, browser });
  await see('You are scout.');
  serve.child.kill();
  await serve.done;
  await see('The engine is not answering');
  await review('offline');
  writeFleet(world, agentFiles('newcomer'));
  startCli(world, ['serve', '--no-open', '--port', new URL(serve.url).port]);
  await see('You are newcomer.');
  expect(await page.getByText('The engine is not answering').count()).toBe(0);
});

test('more tabs than a browser has connections all stay live', async () => {
  const world = await testWorld();
  writeFleet(world, agentFiles('scout'));
  const { page, serve } = await openDashboard(world, '/agents');
  const tabs = [];
  for (let count = 0; count < 6; count++) {
    tabs.push(await page.context().newPage());
    await tabs.at(-1).goto(`${serve.url}/#/agents`);
    await tabs.at(-1).getByText('You are scout.').waitFor();
  }
  await page.close();
  writeFleet(world, agentFiles('newcomer'));
  for (const tab of tabs) await tab.getByText('You are newcomer.').waitFor();
});
