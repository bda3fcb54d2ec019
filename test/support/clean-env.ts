import { join } from 'node:path';
import { PROJECT } from './world.ts';

// Only the suite that downloads a model takes these, by name.
globalThis.hubEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => /^(HF_(HUB_|ENDPOINT)|NODE_EXTRA_CA_CERTS$)/.test(name)),
);
// And only npm gets these.
globalThis.npmEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) =>
    /^(HOME|NODE_EXTRA_CA_CERTS|(https?|no)_proxy|npm_config_(registry|cache|userconfig))$/i.test(name),
  ),
);
// For a longer run by hand: how many kills, and how many times the usual number of fuzzed cases.
globalThis.testOptions = { CRASH_KILLS: process.env.CRASH_KILLS, FUZZ_RUNS: process.env.FUZZ_RUNS };

// The SDK inherits this process's environment, so no key, home or PATH of the machine may be left in it.
for (const name of Object.keys(process.env)) if (!/^(VITEST|NODE_ENV$)/.test(name)) delete process.env[name];
Object.assign(process.env, { HOME: join(PROJECT, '.scratch/no-home'), PATH: join(PROJECT, '.scratch/bin'), TZ: 'UTC' });
