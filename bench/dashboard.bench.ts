// Method: real Chromium on `flotilla serve`.
// Drawing: two vaults, with 1,000 and 100,000 runs over a year. The runs are put straight into the index, which is all
// that these pages read, since writing and indexing 100,000 logs would take minutes. A figure is the time from changing
// the route, through the API's answer, to the frame after the page's rows are there.
// The board and a task's page are drawn the same way for a fleet of 50 tasks and one of 500.
// Streaming: the real Claude Code, against a scripted model, streams a reply of prose, lists and code into an open
// conversation of 2,000 messages, first as it opens (the latest 40 on show), then with 400 on show. Chromium's own
// observer counts the tasks over 50 ms, from just before the message is sent until the reply is complete. A trace
// gives the longest task's CPU time, which a busy machine does not inflate.
import { createEngine } from '../src/engine/engine.ts';
import { launchBrowser, openDashboard } from '../test/support/browser.ts';
import { agentFiles, taskFile, writeFleet } from '../test/support/fleet.ts';
import { createWorld } from '../test/support/world.ts';
import { compare, figure } from './measure.ts';

const YEAR = 365 * 86_400_000;
const SECTION = `## A heading

Some words with **emphasis**, a [[Link]] and \`code\`, going on for about as long as a paragraph usually does.

- One point
- Another point

\`\`\`ts
const total = (prices: number[]) => prices.reduce((sum, price) => sum + price, 0);
\`\`\`

`;

async function seedRuns(world, count) {
  writeFleet(world, agentFiles('ada', { model: 'claude-sonnet-5-6' }), taskFile('report', 'ada'));
  const engine = createEngine({ root: world.work, env: world.env });
  engine.index.run(
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1),
      r AS (SELECT 'run-' || i AS id, iif(i % 20, 'success', 'failure') AS status, CAST(?2 - i * ?3 AS INTEGER) AS at FROM n)
    INSERT INTO runs (file, folder, stamp, run_id, agent, job, status, started, day, tokens, usd, record)
    SELECT id, 'seeded', '', id, 'ada', 'task:report', status, at, date(at / 1000, 'unixepoch'), 1000, 0.01,
      json_object('run_id', id, 'file', id, 'agent', 'ada', 'task', 'report', 'status', status, 'model', 'sonnet',
        'started', strftime('%FT%TZ', at / 1000, 'unixepoch'), 'duration_seconds', 30, 'tokens_used', 1000, 'cost_usd', 0.01)
    FROM r`,
    count,
    Date.now(),
    YEAR / count,
  );
  await engine.close();
}

/** Written as text, since it runs in the page. */
const show = (path, selector) => `new Promise((resolve) => {
  const start = performance.now();
  const observer = new MutationObserver(() => {
    if (!document.querySelector('${selector}')) return;
    observer.disconnect();
    document.body.offsetHeight;
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
  });
  observer.observe(document.body, { childList: true, subtree: true });
  location.hash = '${path}';
})`;

async function draw({ page }, path, selector) {
  await page.evaluate(show('/skills', '.fl-narrow .fl-empty'));
  return page.evaluate(show(path, selector));
}

async function stream(what, world, browser, page) {
  world.model.script({ text: `${SECTION.repeat(20)}The end.`, chunkMs: 3 });
  await page.getByLabel('Message ada').fill('Go on.');
  await browser.startTracing(page, { categories: ['toplevel'] });
  const count = await page.evaluateHandle(`(() => {
    const seen = [];
    new PerformanceObserver((list) => seen.push(...list.getEntries())).observe({ type: 'longtask' });
    const ends = () => document.querySelector('[role=log][aria-busy=false]')?.lastElementChild;
    const before = ends();
    const done = new Promise((resolve) => {
      const timer = setInterval(() => {
        if (ends() === before || !ends()?.textContent.includes('The end.')) return;
        clearInterval(timer);
        setTimeout(() => resolve(seen.length), 300);
      }, 100);
    });
    return { done };
  })()`);
  await page.keyboard.press('Enter');
  figure(`Dashboard: tasks over 50 ms, ${what}`, await count.evaluate(({ done }) => done), { atMost: 0 });
  const { traceEvents } = JSON.parse(await browser.stopTracing());
  const mains = new Set(traceEvents.filter(({ args }) => args?.name === 'CrRendererMain').map(({ tid }) => tid));
  const tasks = traceEvents.filter(({ tid, tdur }) => tdur && mains.has(tid));
  if (tasks.length === 0) throw new Error('The trace has no tasks.');
  const longest = tasks.reduce((most, { tdur }) => Math.max(most, tdur), 0);
  figure(`Dashboard: CPU time of the longest task, ${what}`, Math.round(longest / 1000), { unit: 'ms', atMost: 50 });
}

export default async function dashboard() {
  const [small, large] = [await createWorld(), await createWorld()];
  try {
    await seedRuns(small, 1000);
    await seedRuns(large, 100_000);
    const messages = Array.from({ length: 2000 }, (_, at) => ({
      id: `m${at}`,
      role: at % 2 ? 'assistant' : 'user',
      content: at % 2 ? SECTION : 'A question of a few words?',
      timestamp: new Date(Date.now() - (2000 - at) * 60_000).toISOString(),
    }));
    writeFleet(small, { '_fleet/agents/ada/conversations/long.json': JSON.stringify({ sessionId: null, messages }) });

    const browser = await launchBrowser(small);
    const [few, many] = await Promise.all([small, large].map((world) => openDashboard(world, '/inbox', { browser })));
    const [last] = await many.client.call('runs.list', { offset: 99_999 });
    if (!last) throw new Error('The engine does not have the 100,000 runs.');
    for (const [what, path, selector] of [
      ['overview', '/overview', '.fl-chart'],
      ['run list', '/runs', 'tbody tr'],
    ])
      await compare(`Dashboard: the ${what} at 100,000 runs`, () => draw(many, path, selector), {
        against: ['1,000 runs', () => draw(few, path, selector)],
        within: 1.5,
      });
    for (const [world, { client }, count] of [
      [small, few, 50],
      [large, many, 500],
    ]) {
      const task = (_, at) => taskFile(`task-${at}`, `agent-${at % (count / 10)}`, { schedule: `${at % 60} 4 1 1 *` });
      const agents = Array.from({ length: count / 10 }, (_, at) => agentFiles(`agent-${at}`));
      writeFleet(world, ...agents, ...Array.from({ length: count }, task));
      await client.call('problems.list');
    }
    for (const [what, path, selector] of [
      ['board', '/tasks', '.fl-task'],
      ["task's page", '/tasks/task-7', '.fl-level'],
    ])
      await compare(`Dashboard: the ${what} at 500 tasks`, () => draw(many, path, selector), {
        against: ['50 tasks', () => draw(few, path, selector)],
        runs: 5,
      });
    await many.page.close();

    const { page, go } = few;
    await go('/chat/ada/long');
    const earlier = page.getByText('Show earlier messages');
    await earlier.waitFor();
    await stream('streaming into 2,000 messages', small, browser, page);
    while ((await page.locator('.fl-messages > *').count()) < 400) await earlier.click();
    await page.getByLabel('Go to the latest message').click();
    await stream('with 400 of them on show', small, browser, page);
  } finally {
    await small.close();
    await large.close();
  }
}
