// The built `flotilla serve` on a vault of 50 agents, 500 tasks and 100,000 run logs spread over 400 days.
// Requests go over HTTP. A run is timed from its request to its finished log, with the engine idle in between.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { DAY } from '../src/platform/time.ts';
import { formatRunLog, runLogPath } from '../src/vault/run-log.ts';
import { BIN, startServe } from '../test/support/cli.ts';
import { agentFiles, settingsFile, taskFile, writeFleet } from '../test/support/fleet.ts';
import { createWorld } from '../test/support/world.ts';
import { bareCli, MODELS, sandboxedClaude } from './bare-cli.ts';
import { compare, figure, runProgram } from './measure.ts';

const WORDS = 'harbour orchard invoice quote release garden deadline pallet label meeting budget draft'.split(' ');
const prose = (seed, length) =>
  Array.from({ length }, (_, at) => WORDS[(seed * 7 + at * at) % WORDS.length] + ((seed + at) % 97)).join(' ');

function fillVault(world, { agents, tasks, logs }) {
  writeFleet(world, settingsFile({ daily_budget_usd: 100, monthly_budget_usd: 1000 }));
  for (let n = 0; n < agents; n++) {
    const backend = n % 2 ? 'codex' : 'claude';
    writeFleet(
      world,
      agentFiles(
        `agent-${n}`,
        { backend, model: MODELS[backend] },
        { permissions: { allow: ['Read'], deny: ['Bash(git push *)'] } },
      ),
    );
  }
  // Each schedule is different, and months away, so that nothing fires while we measure.
  const month = ((new Date().getMonth() + 6) % 12) + 1;
  for (let n = 0; n < tasks; n++)
    writeFleet(
      world,
      taskFile(`task-${n}`, `agent-${n % agents}`, {
        schedule: `${n % 60} ${n % 23} * ${month} *`,
        catch_up: false,
        prompt: prose(n, 40),
      }),
    );
  for (let n = 0; n < logs; n++) {
    const started = new Date(Date.now() - (n * 400 * DAY) / logs).toISOString();
    const run = {
      run_id: crypto.randomUUID(),
      agent: `agent-${n % agents}`,
      task: `task-${n % tasks}`,
      started,
      status: n % 9 ? 'success' : 'failure',
      tokens_used: 9000,
      cost_usd: 0.02,
    };
    writeFleet(world, {
      [runLogPath('_fleet', run)]: formatRunLog({
        ...run,
        result: prose(n, 30),
        tools: '- Read: notes.md',
        output: prose(n + 1, 60),
        prompt: prose(n % tasks, 80),
        stderr: '',
      }),
    });
  }
}

async function stop(engine) {
  engine.child.kill('SIGTERM');
  await engine.done;
}

const procNumber = (pid, file, key) =>
  Number(new RegExp(`${key}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/${file}`, 'utf8'))[1]);

async function commands(world, size, targets = {}) {
  const cli =
    (...args) =>
    () =>
      runProgram(process.execPath, [BIN, ...args], { cwd: world.work, env: world.env });
  if (targets.help) await compare('`flotilla --help`', cli('--help'), { within: targets.help });
  for (const what of ['agents', 'tasks', 'runs'])
    await compare(`\`list ${what}\`, ${size}`, cli('list', what), { within: targets.list, runs: 9 });
  for (const command of ['status', 'check']) await compare(`\`${command}\`, ${size}`, cli(command), { runs: 9 });
}

/** Resident memory, once V8 has had the quiet that it needs to give some back. */
async function idleMemory(what, { child }) {
  if (process.platform !== 'linux') return;
  await sleep(10_000);
  figure(what, procNumber(child.pid, 'status', 'VmRSS') / 1024, { unit: 'MB', atMost: 150 });
}

export default async function () {
  const [small, world] = [await createWorld(), await createWorld({ sandbox: true })];
  try {
    fillVault(small, { agents: 5, tasks: 20, logs: 500 });
    await commands(small, 'no engine, 20 tasks', { help: 3, list: 6 });

    fillVault(small, { agents: 500, tasks: 5000, logs: 0 });
    await commands(small, 'no engine, 5,000 tasks');

    fillVault(world, { agents: 50, tasks: 500, logs: 100_000 });
    const began = performance.now();
    let engine = await startServe(world);
    const call = (...args) => engine.client.call(...args);
    figure('First start, until it serves', performance.now() - began, { unit: 'ms' });
    await compare('Overview while the index is first built', () => call('overview'), { runs: 9 });
    if (!(await call('overview')).indexing) throw new Error('The index was built too soon to measure that.');
    while ((await call('overview')).indexing) await sleep(500);
    figure('First start, until every log is indexed', (performance.now() - began) / 1000, { unit: 's' });
    await stop(engine);

    const restart = async () => {
      const start = performance.now();
      const started = await startServe(world);
      await started.client.call('overview');
      const took = performance.now() - start;
      await stop(started);
      return took;
    };
    await compare('Start, until the overview is served', restart, { within: 30, runs: 5 });
    await commands(world, 'no engine, 500 tasks', { list: 6 });

    engine = await startServe(world);
    await compare('Overview', () => call('overview'), { within: 1 });
    await compare('A page of runs, filtered', () =>
      call('runs.list', { agent: 'agent-7', status: 'failure', offset: 100 }),
    );
    await compare('A search of all runs', () => call('runs.list', { search: 'orchard5 pallet' }));
    await commands(world, 'through the engine, 500 tasks', { list: 6 });
    await idleMemory('Idle memory', engine);

    const changes = [];
    const unsubscribe = await engine.client.subscribe(
      (event) => event.type === 'vault.changed' && changes.push(event.files),
    );
    const edit = async () => {
      const count = changes.length;
      writeFleet(world, taskFile('task-499', 'agent-1', { prompt: `Edit ${count}.` }));
      while (changes.length === count) await sleep(1);
    };
    await compare('One edit, until it is in force', edit);
    figure('Files read again for one edit', changes.at(-1).length, { atMost: 1 });
    unsubscribe();

    for (const [task, backend, against, within] of [
      ['task-0', 'claude', bareCli(world, 'claude'), 1.15],
      ['task-0', 'claude', sandboxedClaude(world), 1.15],
      ['task-1', 'codex', bareCli(world, 'codex'), 0.6],
    ]) {
      const run = async () => {
        const start = performance.now();
        const log = await call('runs.wait', await call('tasks.run', { task }));
        if (log.status !== 'success') throw new Error(log.error);
        const took = performance.now() - start;
        await sleep(600);
        return took;
      };
      await compare(`Trigger to finished log on ${backend}`, run, {
        against,
        within,
        runs: 7,
      });
    }
    await idleMemory('Idle memory after 24 runs', engine);
  } finally {
    await Promise.all([small.close(), world.close()]);
  }
}
