import { defineConfig } from 'vitest/config';

/** Suites that need more than Node, or more time. Each is a folder of `test/` and has its own npm script. */
const SUITES = ['sandbox', 'install', 'browser', 'embeddings', 'long', 'postgres'];

const project = (name: string, include: string[], exclude: string[] = []) => ({
  extends: true as const,
  test: { name, include, exclude },
});

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/clean-env.ts',
    // Generous, so that a busy machine is slow and not red. Nothing here measures speed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    maxWorkers: 3,
    projects: [
      project(
        'core',
        ['test/**/*.test.ts'],
        SUITES.map((name) => `test/${name}/**`),
      ),
      ...SUITES.map((name) => project(name, [`test/${name}/**/*.test.ts`])),
    ],
  },
});
