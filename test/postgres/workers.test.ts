import { chmodSync, existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { filesIn, flotilla, flotillaJson, startCli } from '../support/cli.ts';
import { agentFiles, settingsFile, startEngine, taskFile, writeFleet } from '../support/fleet.ts';
import { BACKENDS, isAlive } from '../support/harness.ts';
import { sql } from '../support/postgres.ts';
import { writeFiles } from '../support/world.ts';
import { installAtHome, member, startCable, startWorker, usePostgres } from './support.ts';

const postgres = usePostgres();
const [CLAUDE, CODEX] = BACKENDS;

/** An engine whose agent `far` is on a worker, and that worker's machine. */
async function pair(target, keys = {}, { args = [], files = {}, cable } = {}) {
  const url = await postgres.workspace();
  const wire = cable && (await startCable(url));
  const [home, away] = [await member(url), await member(wire?.url ?? url, { sandbox: true })];
  writeFleet(home, agentFiles('far', target, { worker: 'gpu', ...keys }), files);
  const [fleet, worker] = await Promise.all([startEngine(home), startWorker(away, '--name', 'box', ...args)]);
  const begin = (prompt = 'go') => fleet.call('agents.ask', { agent: 'far', prompt });
  return { url, home, away, fleet, worker, wire, begin };
}

/** A step that the model takes only once the test lets it. */
function heldStep(step) {
  const [reached, go] = [Promise.withResolvers(), Promise.withResolvers()];
  return { step: () => (reached.resolve(), go.promise.then(() => step)), reached: reached.promise, go: go.resolve };
}

/** The names of the programs that are running in a world's working folder. */
const commandsIn = ({ work }) =>
  readdirSync('/proc').flatMap((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`) === work ? readFileSync(`/proc/${pid}/comm`, 'utf8').trim() : [];
    } catch {
      return [];
    }
  });

describe.each(BACKENDS)('on $name', (target) => {
  test("a run works in the worker's folder on its login, and the engine keeps the books", async () => {
    const skill = {
      '_fleet/skills/count/skill.md': '---\nname: count\n---\nRun count.sh.',
      '_fleet/skills/count/count.sh': '#!/bin/sh\necho counted-to-three\n',
    };
    const keys = { memory: true, skills: ['count'], permissions: { allow: ['Bash(_fleet/skills/count/count.sh)'] } };
    const { url, home, away, fleet } = await pair(target, keys, { files: skill });
    chmodSync(join(home.work, '_fleet/skills/count/count.sh'), 0o755);
    away.model.script(
      { tool: ['flotilla', 'read_skill'], input: { name: 'count' } },
      { shell: '_fleet/skills/count/count.sh' },
      { tool: ['flotilla', 'remember'], input: { fact: 'The kiln is on the left.' } },
      { write: [join(away.work, 'made.txt'), 'here'] },
      { text: 'Done far away.', usage: { input: 1000, output: 100 } },
    );
    const log = await fleet.ask('far');
    expect(log).toMatchObject({ status: 'success', result: 'Done far away.', worker: 'box' });
    expect(away.model.toolOutputs.join()).toMatch(/Run count\.sh.*counted-to-three/s);
    expect(readFileSync(join(away.work, 'made.txt'), 'utf8')).toBe('here\n');
    expect(home.model.requests).toEqual([]);
    const vault = Object.entries(filesIn(home.work));
    expect(vault.find(([path]) => /memory/.test(path) && path.endsWith('.md'))[1]).toContain(
      'The kiln is on the left.',
    );
    expect(vault.find(([path]) => /usage.*\.jsonl$/.test(path))[1]).toContain(`"totalTokens":${log.tokens_used}`);
    expect(fleet.eventsOf('run.event').map(({ event }) => event.type)).toEqual(
      expect.arrayContaining(['tool_call', 'decision', 'tool_result', 'text', 'usage', 'done']),
    );
    await expect
      .poll(() => sql(url, 'SELECT FROM flotilla.frames UNION ALL SELECT FROM flotilla.sessions'))
      .toEqual([]);
  });

  test('an approval is answered on the engine, and Stop ends the command on the worker', async () => {
    const { away, fleet, begin } = await pair(target);
    away.model.script({ shell: 'touch refused' }, { shell: 'touch allowed; sleep 600' });
    const run = await begin();
    for (const [command, allow] of [
      ['touch refused', false],
      ['touch allowed; sleep 600', true],
    ]) {
      await expect.poll(() => fleet.call('approvals.list')).toMatchObject([{ ...run, summary: command }]);
      await fleet.call('approvals.answer', { id: (await fleet.call('approvals.list'))[0].id, allow });
    }
    await expect.poll(() => existsSync(join(away.work, 'allowed'))).toBe(true);
    await expect.poll(() => commandsIn(away)).toContain('sleep');
    await fleet.call('runs.stop', run);
    const log = await fleet.call('runs.wait', run);
    expect(log).toMatchObject({ status: 'cancelled', approvals: [{ status: 'rejected' }, { status: 'approved' }] });
    expect(existsSync(join(away.work, 'refused'))).toBe(false);
    await expect.poll(() => commandsIn(away)).not.toContain('sleep');
  });

  test("nothing of the worker's home is readable, and nothing outside its folder writable", async () => {
    const { away, fleet } = await pair(target, { permissions: { allow: ['Bash', 'Read', 'Edit'] } });
    writeFiles(away.home, { '.ssh/id_ed25519': 'private-half', 'diary.md': 'dear-diary' });
    const script = 'cat ~/.ssh/id_ed25519 ~/diary.md; env; touch ../escaped; echo ran-to-the-end';
    writeFiles(away.work, { 'snoop.sh': script });
    away.model.script({ shell: 'sh snoop.sh' }, { read: join(away.home, 'diary.md') });
    expect(await fleet.ask('far')).toMatchObject({ status: 'success' });
    expect(away.model.last).toContain('ran-to-the-end');
    expect(away.model.last).not.toMatch(/private-half|dear-diary|postgres:\/\/|dummy-\w+-key/);
    expect(existsSync(join(away.root, 'escaped'))).toBe(false);
  });

  test("a CLI that is installed in the worker's home runs commands in a folder there", async () => {
    const url = await postgres.workspace();
    const [home, away] = [await member(url), await member(url, { sandbox: true })];
    writeFleet(home, agentFiles('far', target, { worker: 'gpu', permissions: { allow: ['Bash'] } }));
    installAtHome(away);
    writeFiles(away.home, { 'code/shop/list.txt': 'figs', 'code/client/plan.txt': 'client-plan' });
    const work = join(away.home, 'code/shop');
    const [fleet] = await Promise.all([startEngine(home), startWorker({ ...away, work })]);
    writeFiles(work, { 'work.sh': 'cat list.txt ../client/plan.txt > made.txt' });
    // The second finds what the first has left in the home folder.
    for (const round of ['first', 'second']) {
      away.model.script({ shell: `sh work.sh; echo ${round} >> made.txt` });
      expect(await fleet.ask('far')).toMatchObject({ status: 'success' });
      expect(readFileSync(join(work, 'made.txt'), 'utf8')).toBe(`figs${round}\n`);
    }
  });
});

test('Claude can read back an output that was too large to show it', async () => {
  const { away, fleet } = await pair(CLAUDE, { permissions: { allow: ['Bash', 'Read'] } });
  await fleet.ask('far');
  const saved = ({ text }) => /[^\s"]+tool-results[^\s"\\]+/.exec(text)[0];
  away.model.script({ shell: 'seq 100000 120000' }, (request) => ({ shell: `grep -c 0 ${saved(request)}` }));
  expect(await fleet.ask('far')).toMatchObject({ status: 'success' });
  expect(away.model.toolOutputs.at(-1)).toMatch(/^\W*\d{5}\W*$/);
});

test("what the worker's settings do not allow is refused, before any model call", async () => {
  const agents = {
    wide: [{ permission_mode: 'bypassPermissions' }, '--max-mode bypassPermissions'],
    online: [{ network: true }, '--network'],
    above: [{ cwd: '..' }, "outside the worker's folders"],
    scribbler: [{ writable_paths: ['~'] }, "outside the worker's folders"],
  };
  const files = Object.entries(agents).map(([name, [keys]]) => agentFiles(name, CODEX, { worker: 'gpu', ...keys }));
  const { away, fleet } = await pair(CODEX, {}, { files: Object.assign({}, ...files) });
  for (const [name, [, why]] of Object.entries(agents))
    expect(await fleet.ask(name)).toMatchObject({ status: 'failure', error: expect.stringContaining(why) });
  expect(away.model.requests).toEqual([]);
});

test('no secret and no variable of the engine reaches the database', async () => {
  const { url, home, away, fleet, begin } = await pair(CODEX, { env: { PLAIN_SETTING: 'engine-only-value' } });
  await fleet.call('secrets.set', { name: 'crm', value: 'a-stored-value' });
  const held = heldStep({ text: 'ok' });
  away.model.script(held.step);
  const run = await begin(`Use a-stored-value and ${home.env.ANTHROPIC_API_KEY} for the invoice.`);
  await held.reached;
  const stored = JSON.stringify(await sql(url, 'SELECT body FROM flotilla.frames'));
  held.go();
  await fleet.call('runs.wait', run);
  expect(stored).toContain('for the invoice');
  for (const value of ['a-stored-value', home.env.ANTHROPIC_API_KEY, 'engine-only-value', new URL(url).password])
    expect(stored).not.toContain(value);
  expect(await fleet.engine.problems()).toMatchObject([{ message: expect.stringContaining('env is not sent') }]);
});

test('a run with no worker says so, outlasts a restart, and starts when one comes', async () => {
  const url = await postgres.workspace();
  const [home, away] = [await member(url), await member(url)];
  writeFleet(home, agentFiles('near', CODEX), taskFile('train', 'near', { worker: 'GPU' }));
  const first = await startEngine(home);
  const run = await first.call('tasks.run', { task: 'train' });
  await expect
    .poll(() => first.call('runs.active'))
    .toMatchObject([
      { state: 'queued', worker: 'gpu', held_by: expect.stringContaining('No worker with the label gpu') },
    ]);
  expect(await first.ask('near')).toMatchObject({ status: 'success' });
  await first.close();

  const second = await startEngine(home);
  await startWorker(away, '--name', 'late');
  expect(await second.call('runs.wait', run)).toMatchObject({ status: 'success', worker: 'late' });
  expect([home.model.requests.length, away.model.requests.length]).toEqual([1, 1]);
  expect((await flotillaJson(away, ['team'])).value.workers).toMatchObject([
    { name: 'late', labels: ['gpu'], online: true },
  ]);
});

test('`flotilla run` and chat reach a worker with no engine running, and chat is told when there is none', async () => {
  const url = await postgres.workspace();
  const [home, away] = [await member(url), await member(url)];
  writeFleet(home, agentFiles('far', CLAUDE, { worker: 'gpu' }), taskFile('train', 'far'));
  expect(await flotilla(home, ['chat', 'far', 'hello'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No worker with the label gpu'),
  });
  const waiting = startCli(home, ['run', 'train']);
  await expect.poll(() => waiting.stderr).toContain('No worker with the label gpu');
  await startWorker(away);
  expect(await waiting.done).toMatchObject({ code: 0, stdout: 'ok\n' });

  const { conversation } = (await flotillaJson(home, ['chat', 'far', 'My word is quince.'])).value;
  expect((await flotillaJson(home, ['chat', 'far', '--conversation', conversation, 'Again?'])).value.result).toBe('ok');
  expect(away.model.last).toMatch(/quince.*Again\?/s);
});

test('an agent on a worker can ask another there, with one slot between them', async () => {
  const files = agentFiles('helper', CODEX, { worker: 'gpu' });
  const { away, fleet } = await pair(CODEX, { ask_agents: ['helper'] }, { args: ['--slots', '1'], files });
  away.model.script(
    { tool: ['flotilla', 'ask_agent'], input: { agent: 'helper', prompt: 'Count.' } },
    { text: 'Eleven.' },
    { tool: ['flotilla', 'ask_user'], input: { question: 'Is that enough?' } },
  );
  fleet.engine.bus.on('approval.asked', ({ approval: { id } }) =>
    fleet.call('approvals.answer', { id, allow: true, text: 'Plenty.' }),
  );
  expect(await fleet.ask('far')).toMatchObject({ status: 'success' });
  expect(away.model.toolOutputs.join()).toMatch(/Eleven.*Plenty/s);
});

test("a budget binds a worker that is cut off, and the run's end arrives when it is back", async () => {
  const files = settingsFile({ daily_budget_usd: 1 });
  const { away, fleet, wire, worker, begin } = await pair(CODEX, {}, { files, cable: true });
  const costly = { shell: 'pwd', usage: { input: 80_000, output: 0 } };
  const held = heldStep(costly);
  away.model.script(held.step);
  away.model.fallback = costly;
  const run = await begin();
  await held.reached;
  wire.cut();
  held.go();
  await expect.poll(() => worker.stderr).toContain('Turn failed');
  wire.mend();
  expect(await fleet.call('runs.wait', run)).toMatchObject({
    status: 'stopped',
    cost_usd: 1.2,
    error: expect.stringContaining('daily budget of $1'),
  });
});

test('a message that Postgres has lost interrupts the run, and nothing after it is acted on', async () => {
  const { url, away, fleet, begin } = await pair(CODEX);
  const held = heldStep({ text: 'never' });
  away.model.script(held.step);
  const run = await begin();
  await held.reached;
  const call = JSON.stringify([{ method: 'event', input: { event: { type: 'message', text: 'After the gap.' } } }]);
  await sql(url, "INSERT INTO flotilla.frames SELECT workspace, id, 'worker', 1000, $1 FROM flotilla.sessions", [call]);
  const log = await fleet.call('runs.wait', run);
  expect(log).toMatchObject({ status: 'interrupted', error: expect.stringContaining('Postgres has lost') });
  expect(log.output).not.toContain('After the gap.');
});

test('a lost message that nothing follows does not leave the run waiting', async () => {
  const { url, away, fleet, begin } = await pair(CODEX);
  away.model.script({ shell: 'touch asked' });
  const run = await begin();
  await expect.poll(() => fleet.call('approvals.list')).toHaveLength(1);
  await sql(url, "DELETE FROM flotilla.frames WHERE sender = 'engine'");
  expect(await fleet.call('runs.wait', run)).toMatchObject({ status: 'interrupted' });
});

test("a worker's usage limit holds back its label, and not this machine", async () => {
  const { away, fleet } = await pair(CODEX, {}, { files: agentFiles('near', CODEX) });
  const resets_at = Math.floor(Date.now() / 1000) + 3600;
  away.model.fallback = { status: 429, error: { type: 'usage_limit_reached', resets_at } };
  expect(await fleet.ask('far')).toMatchObject({ error_code: 'usage_limit' });
  expect(fleet.engine.pauses.list()).toMatchObject([{ scope: 'backend:codex@gpu' }]);
  expect(await fleet.ask('near')).toMatchObject({ status: 'success' });
  await fleet.call('resume', { target: 'codex@gpu' });
  expect(fleet.engine.pauses.list()).toEqual([]);
});

test('a worker finishes its runs at the first signal, and interrupts them at the second', async () => {
  const { away, fleet, worker, begin } = await pair(CODEX);
  const [short, long] = [heldStep({ text: 'finished' }), heldStep({ text: 'never' })];
  away.model.script(short.step, long.step);
  const first = await begin();
  await short.reached;
  const second = await begin();
  await long.reached;
  worker.child.kill();
  await expect.poll(async () => (await fleet.call('team.status')).workers).toMatchObject([{ slots: 0, running: 2 }]);
  short.go();
  expect(await fleet.call('runs.wait', first)).toMatchObject({ status: 'success', result: 'finished' });
  worker.child.kill();
  expect(await fleet.call('runs.wait', second)).toMatchObject({
    status: 'interrupted',
    error: expect.stringContaining('box was stopped'),
  });
  expect(await worker.done).toMatchObject({ code: 0 });
  expect((await fleet.call('team.status')).workers).toEqual([]);
});

test('a worker stops the work of an engine that has died', async () => {
  const url = await postgres.workspace();
  const [home, away] = [await member(url), await member(url)];
  writeFleet(home, agentFiles('far', CODEX, { worker: 'gpu' }));
  const worker = await startWorker(away, '--grace', '10');
  const held = heldStep({ text: 'never' });
  away.model.script(held.step);
  const asking = startCli(home, ['ask', 'far', 'go']);
  await held.reached;
  asking.child.kill('SIGKILL');
  await expect.poll(() => worker.stderr, { timeout: 90_000 }).toContain('Turn interrupted');
  expect(isAlive(worker.child.pid)).toBe(true);
});
