// The cost of more than one machine, with Postgres, the engine and a worker process all on this one, so the network is
// left out. Two agents differ in `worker` alone, and take turns on the real CLI and a scripted model. Two stores share
// a project's notes through the built command. It needs Postgres's programs, and starts a server of its own.
import { once } from 'node:events';
import { createWorkspace } from '../src/team/database/admin.ts';
import { formatNote } from '../src/vault/edit.ts';
import { flotilla, startCli } from '../test/support/cli.ts';
import { agentFiles, startEngine, writeFleet } from '../test/support/fleet.ts';
import { startPostgres } from '../test/support/postgres.ts';
import { createWorld, writeFiles } from '../test/support/world.ts';
import { compare, figure, timed } from './measure.ts';

const TARGETS = [
  { backend: 'claude', model: 'claude-sonnet-5-6' },
  { backend: 'codex', model: 'gpt-5.5' },
];

async function runs(home, away) {
  for (const target of TARGETS)
    writeFleet(
      home,
      agentFiles(target.backend, target),
      agentFiles(`far-${target.backend}`, target, { worker: 'gpu' }),
    );
  await once(startCli(away, ['worker', '--label', 'gpu']).child.stdout, 'data');
  const fleet = await startEngine(home);
  const run = (agent) => async () => {
    const took = await timed(async () => {
      const log = await fleet.ask(agent);
      if (log.status !== 'success') throw new Error(log.error);
    });
    // Each side then starts its next spare, which must not be timed as the other's run.
    await new Promise((resolve) => setTimeout(resolve, 700));
    return took;
  };
  for (const { backend } of TARGETS)
    await compare(`A run on a worker, on ${backend}`, run(`far-${backend}`), {
      against: ['a local one', run(backend)],
      runs: 7,
    });
  await fleet.close();
}

async function notes(home, away) {
  const command =
    (world, ...args) =>
    async () => {
      const { code, stderr } = await flotilla(world, args);
      if (code !== 0) throw new Error(stderr);
    };
  let written = 0;
  for (const count of [1000, 10_000]) {
    const added = count - written;
    for (; written < count; written++) {
      const keys = { id: `n${written}`, title: `Supplier ${written} wants order numbers`, project: 'shop' };
      writeFiles(home.home, {
        [`.learnings/documents/n${written}.md`]: formatNote(keys, 'Invoices came back. '.repeat(30)),
      });
    }
    await command(home, 'learnings')();
    const [sent, received] = [
      await timed(command(home, 'team', 'share', 'shop')),
      await timed(command(away, 'team', 'sync')),
    ];
    if (count === 10_000) {
      figure('Publishing, for each of 9,000 notes', sent / added, { unit: 'ms' });
      figure('Receiving and indexing, for each of them', received / added, { unit: 'ms' });
    }
    await compare(`\`team sync\` with no change, ${count.toLocaleString('en')} notes`, command(away, 'team', 'sync'), {
      runs: 5,
    });
  }
}

export default async function () {
  const postgres = await startPostgres();
  const worlds = [await createWorld({ sandbox: true }), await createWorld({ sandbox: true })];
  try {
    const url = await createWorkspace(postgres.url, 'bench');
    for (const { env } of worlds) env.FLOTILLA_SECRET_POSTGRES_URL = url;
    await runs(...worlds);
    await notes(...worlds);
  } finally {
    for (const world of worlds) await world.close();
    await postgres.close();
  }
}
