import { localClient } from '../../src/api/local.ts';
import { createEngine } from '../../src/engine/engine.ts';
import { NO_USAGE } from '../../src/sdk/meter.ts';
import { TurnStream } from '../../src/sdk/turn.ts';
import { formatNote } from '../../src/vault/edit.ts';
import { writeFiles } from './world.ts';

/** The files of a folder agent. `target` is one of `TARGETS`; `keys` may also hold `permissions` and `heartbeat`. */
export function agentFiles(
  name,
  { backend = 'claude', model } = {},
  { permissions, heartbeat, prompt = `You are ${name}.`, ...keys } = {},
) {
  const folder = `_fleet/agents/${name}`;
  const { prompt: beat = 'Look around.', ...beatKeys } = heartbeat ?? {};
  return {
    [`${folder}/agent.md`]: formatNote({ name }, prompt),
    [`${folder}/config.md`]: formatNote({ adapter: backend, model, permission_mode: 'acceptEdits', ...keys }, ''),
    ...(permissions && { [`${folder}/permissions.json`]: JSON.stringify(permissions, null, 2) }),
    ...(heartbeat && { [`${folder}/HEARTBEAT.md`]: formatNote({ enabled: true, ...beatKeys }, beat) }),
  };
}

export const taskFile = (task_id, agent, { prompt = `Do ${task_id}.`, ...keys } = {}) => ({
  [`_fleet/tasks/${task_id}.md`]: formatNote(
    { task_id, agent, type: keys.schedule ? 'recurring' : keys.run_at ? 'once' : 'immediate', ...keys },
    prompt,
  ),
});

export const settingsFile = (keys) => ({ '_fleet/settings.md': formatNote(keys, '') });

/** Sessions with no CLI behind them, for `turns.host`. `reply` may push events, and gives the answer, which costs `usd`. */
export const standInSessions =
  (reply, usd = 0) =>
  (context, { backend }) => {
    const usage = { ...NO_USAGE, input: 1, totalTokens: 1, requests: 1, costUsd: usd };
    const send = () => {
      const stream = new TurnStream();
      const end = (result) => stream.push({ type: 'done', result: { text: '', usage, model: 'stand-in', ...result } });
      stream.push({ type: 'usage', usage });
      Promise.resolve(context)
        .then((turn) => reply(turn, (event) => stream.push(event)))
        .then(
          (text) => end({ status: 'completed', text }),
          (error) => end({ status: 'failed', error }),
        );
      return stream;
    };
    return Promise.resolve({
      id: 'stand-in',
      backend,
      model: 'stand-in',
      send,
      interrupt: async () => {},
      close: async () => {},
    });
  };

export const writeFleet = (world, ...files) => writeFiles(world.work, Object.assign({}, ...files));

/**
 * An always-on engine in this process, on the world's working folder. With `at`, its wall clock stands at that time
 * until `travel` moves it, as sleep would: no timer fires on the way.
 */
export async function startEngine(world, { at, env, keepEvents = true } = {}) {
  let now = at && Date.parse(at);
  const engine = createEngine({ root: world.work, env: { ...world.env, ...env }, now: () => now ?? Date.now() });
  const client = localClient(engine);
  const events = [];
  if (keepEvents) engine.bus.subscribe((event) => events.push(event));
  let closing;
  const close = () => (closing ??= engine.close());
  world.defer(close);

  /** Does all that is due, and all that follows from it. */
  async function settle() {
    for (let busy = true; busy;) {
      await engine.history.sync();
      await engine.scheduler.tick();
      await engine.scheduler.settled();
      const active = engine.runner.active().filter((run) => !run.held_by);
      await Promise.all(active.map((run) => engine.runner.finished(run.run_id)));
      busy = active.length > 0;
    }
  }

  await engine.start();
  return {
    engine,
    call: client.call,
    close,
    settle,
    eventsOf: (type) => events.filter((event) => event.type === type),
    /** Oldest first. */
    runs: async (filter) => (await client.call('runs.list', filter)).reverse(),
    run: async (task) => client.call('runs.wait', await client.call('tasks.run', { task })),
    ask: async (agent, prompt = 'go') => client.call('runs.wait', await client.call('agents.ask', { agent, prompt })),
    async travel(to) {
      now = typeof to === 'number' ? now + to : Date.parse(to);
      await settle();
    },
  };
}
