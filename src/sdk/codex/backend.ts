import { join } from 'node:path';
import type { Backend } from '../backend.ts';
import { codexHome, environmentOf } from '../environment.ts';
import type { SessionOptions } from '../options.ts';
import { loginStamp, startFrom, type Recipe } from '../process/spare.ts';
import { AppServer, CODEX } from './app-server.ts';
import { CodexDriver } from './driver.ts';
import { LOGIN_FIX } from './turn-reader.ts';

const loginFiles = (options: SessionOptions) =>
  ['auth.json', 'config.toml', '.env'].map((name) => join(codexHome(environmentOf(options)), name));

/** Everything else is set per thread, so any session with the same key can use the same spare. */
const recipe = (options: SessionOptions): Recipe<AppServer> => ({
  key: ['codex', loginStamp(options, loginFiles(options))],
  start: (signal) => AppServer.start(options, signal),
});

export const codex: Backend = {
  name: 'codex',
  title: CODEX.title,
  loginFix: LOGIN_FIX,
  capabilities: () => ({
    // Codex's Windows sandbox needs a set-up that we cannot count on.
    sandbox: process.platform !== 'win32',
    reportsCost: false,
    mcpTransports: ['stdio', 'http'],
    changesToolsOnResume: false,
  }),

  recipe,
  start: async (options, policy) => new CodexDriver(await startFrom(recipe(options), options), options, policy).start(),

  async probe(options) {
    const server = await AppServer.start(options);
    try {
      const [auth, entries] = await server.process.starting(() => Promise.all([server.auth(), server.models()]));
      const models = entries
        .filter((entry) => !entry.hidden)
        .map(({ id, displayName, description, isDefault, supportedReasoningEfforts }) => ({
          id,
          name: displayName,
          description,
          efforts: supportedReasoningEfforts.map((level) => level.reasoningEffort),
          isDefault,
        }));
      return { path: server.path, version: server.version, auth, models };
    } finally {
      await server.close();
    }
  },
};
