// The SDK beside the bare CLIs, on a scripted model that answers at once, so that only overhead is timed.
// A turn is timed from nothing to a closed process. The bare CLI is `claude -p` or `codex exec` on its native binary.
// Both have the same environment. A spare is started a moment before, and its start is not timed.
import { setTimeout as sleep } from 'node:timers/promises';
import { decide, policyOf, Spare, startSession } from '../src/sdk/index.ts';
import { agentFiles, startEngine, writeFleet } from '../test/support/fleet.ts';
import { offlineEnv } from '../test/support/offline.ts';
import { createWorld } from '../test/support/world.ts';
import { bareCli, MODELS, sandboxedClaude } from './bare-cli.ts';
import { compare, figure } from './measure.ts';

export default async function () {
  const world = await createWorld({ sandbox: true });
  const optionsFor = (backend, permissions) => ({
    backend,
    model: MODELS[backend],
    cwd: world.work,
    env: offlineEnv(world),
    permissions,
  });
  const open = (backend, mode) => startSession(optionsFor(backend, { mode }));
  async function turn(session) {
    const { error } = await session.send('hello');
    if (error) throw error;
  }
  try {
    const whole = (backend, mode) => async () => {
      const session = await open(backend, mode);
      await turn(session);
      await session.close();
    };
    const alike = { within: 1.1, runs: 11 };
    await compare('One turn on claude', whole('claude'), { against: bareCli(world, 'claude'), ...alike });
    await compare('The same', whole('claude'), { against: sandboxedClaude(world), ...alike });
    await compare('One turn on codex', whole('codex'), { against: bareCli(world, 'codex'), ...alike });
    for (const backend of ['claude', 'codex']) {
      await compare(`One turn on ${backend}, with no sandbox`, whole(backend, 'bypassPermissions'), {
        against: bareCli(world, backend),
        ...alike,
      });
    }

    for (const backend of ['claude', 'codex']) {
      const ahead = async () => {
        const options = { ...optionsFor(backend), spare: new Spare() };
        await (await startSession(options)).close();
        await sleep(500);
        const start = performance.now();
        const session = await startSession(options);
        await turn(session);
        await Promise.all([options.spare.close(), session.close()]);
        return performance.now() - start;
      };
      await compare(`One turn on ${backend}, from a spare`, ahead, { against: bareCli(world, backend), runs: 5 });
    }

    const rules = (tool, pattern) => Array.from({ length: 50 }, (_, at) => `${tool}(${pattern(at)})`);
    const deny = [...rules('Bash', (at) => `tool${at} -rf *`), ...rules('Read', (at) => `private${at}/**/*.key`)];
    const policy = policyOf(optionsFor('codex', { deny }));
    const command = 'cd notes && grep -rn TODO a.md b.md | sort | head -5 > todo.md';
    await compare(
      'The gate, on a pipeline under 100 rules',
      () => void decide(policy, { id: '', name: 'Bash', input: { command } }),
    );

    const thread = /"thread_id":"([^"]+)"/.exec(await bareCli(world, 'codex')[1]())[1];
    for (const mode of [undefined, 'bypassPermissions']) {
      const session = await open('codex', mode);
      await turn(session);
      await compare(`A follow-up on codex${mode ? ', with no sandbox' : ''}`, () => turn(session), {
        against: bareCli(world, 'codex', thread),
        within: 0.35,
        runs: 11,
      });
      await session.close();
    }

    const names = ['reports', 'invoices', 'releases', 'research', 'translation'];
    const skills = names.map((name) => ({
      [`_fleet/skills/${name}/SKILL.md`]: `---\ndescription: ${`Use this whenever the work is about ${name}. `.repeat(4)}\n---\n${'step '.repeat(6144)}`,
    }));
    for (const backend of ['claude', 'codex']) {
      const target = { backend, model: MODELS[backend] };
      writeFleet(world, ...skills, agentFiles('bare', target), agentFiles('able', target, { skills: names }));
      const fleet = await startEngine(world);
      const size = async (agent) => (await fleet.ask(agent), Buffer.byteLength(world.model.last));
      figure(
        `Five 30 KB skills, added to a request on ${backend}`,
        ((await size('able')) - (await size('bare'))) / 1024,
        { unit: 'KB', atMost: 3 },
      );
      await fleet.close();
    }
  } finally {
    await world.close();
  }
}
