import { expect, test } from 'vitest';
import { agentFiles, startEngine, taskFile, writeFleet } from '../support/fleet.ts';
import { BACKENDS } from '../support/harness.ts';
import { member, startWorker, usePostgres } from './support.ts';

const postgres = usePostgres();
const RUNS = 100;

test('100 runs over three workers are each executed once, with one killed and Postgres restarted', async () => {
  const url = await postgres.workspace();
  const home = await member(url);
  const names = Array.from({ length: RUNS }, (_, at) => `job-${String(at).padStart(3, '0')}`);
  writeFleet(
    home,
    ...BACKENDS.map((target) => agentFiles(target.name, target, { worker: 'gpu', timeout: 600 })),
    agentFiles('near', BACKENDS[1]),
    ...names.map((name, at) => taskFile(name, BACKENDS[at % 5 === 0 ? 0 : 1].name)),
  );
  const machines = [await member(url), await member(url), await member(url)];
  const workers = await Promise.all(
    machines.map((world, at) => startWorker(world, '--name', `w${at}`, '--slots', '1', '--grace', '20')),
  );

  const executed = [];
  const [killed, outage, restored] = [Promise.withResolvers(), Promise.withResolvers(), Promise.withResolvers()];
  let victim;
  machines.forEach((world, at) => {
    world.model.fallback = async ({ text }) => {
      const [name] = /job-\d+/.exec(text);
      executed.push(name);
      if (at === 0 && executed.length >= 20 && !victim) {
        victim = name;
        workers[0].child.kill('SIGKILL');
        killed.resolve();
        return { text: name, hang: true };
      }
      // This one is answered while there is no database to take its result.
      if (executed.length >= 50) await (outage.resolve(), restored.promise);
      return { text: name };
    };
  });

  const fleet = await startEngine(home);
  const runs = [];
  for (const task of names) runs.push(await fleet.call('tasks.run', { task }));
  await Promise.all([killed.promise, outage.promise]);
  await postgres.stop();
  const turnsDone = () => workers.map(({ stderr }) => stderr.split('Turn completed').length).reduce((a, b) => a + b);
  const before = turnsDone();
  restored.resolve();
  await expect.poll(turnsDone).toBeGreaterThan(before);
  expect(await fleet.ask('near')).toMatchObject({ status: 'success' });
  await expect.poll(async () => (await fleet.call('runs.active')).at(-1).held_by).toContain('Postgres cannot be used');
  await postgres.start();

  const logs = await Promise.all(runs.map((run) => fleet.call('runs.wait', run)));
  expect(executed.toSorted()).toEqual(names);
  expect(logs.map(({ task, status, result }) => [task, status, result])).toEqual(
    names.map((name) => (name === victim ? [name, 'interrupted', ''] : [name, 'success', name])),
  );
  expect(logs.find(({ task }) => task === victim).error).toContain('w0 was not heard from');
  expect(new Set(logs.map(({ worker }) => worker))).toEqual(new Set(['w0', 'w1', 'w2']));
}, 600_000);
