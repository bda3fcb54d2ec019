// Method: the built CLI answers one press of Tab, as the shells' scripts call it, against `node -e 0`. Names are read
// from the files of a vault with 20 tasks, then 500. No engine is running.
import { BIN } from '../test/support/cli.ts';
import { agentFiles, taskFile, writeFleet } from '../test/support/fleet.ts';
import { createWorld } from '../test/support/world.ts';
import { compare, runProgram } from './measure.ts';

export default async function completion() {
  const world = await createWorld();
  const tab = (COMP_LINE, expected) => async () => {
    const options = { cwd: world.work, env: { ...world.env, COMP_LINE } };
    const offered = await runProgram(process.execPath, [BIN, 'complete', 'fish'], options);
    if (!offered.includes(expected)) throw new Error(`"${COMP_LINE}" did not offer ${expected}.`);
  };
  try {
    await compare('Completing a command', tab('flotilla ap', 'approvals'), { runs: 9 });
    for (const length of [20, 500]) {
      const tasks = Array.from({ length }, (_, at) =>
        taskFile(`task-${at}`, 'ada', { schedule: `${at % 60} 9 * * *` }),
      );
      writeFleet(world, agentFiles('ada'), ...tasks);
      await compare(`Completing a task's name, ${length} tasks`, tab('flotilla run ', `task-${length - 1}`), {
        runs: 9,
      });
    }
  } finally {
    await world.close();
  }
}
