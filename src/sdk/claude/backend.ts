import type { Backend } from '../backend.ts';
import type { Environment } from '../options.ts';
import { isOnPath } from '../process/locate.ts';
import { startFrom } from '../process/spare.ts';
import { ClaudeDriver } from './driver.ts';
import { authOf, CLAUDE, launch } from './launch.ts';
import { sessionRecipe } from './session-launch.ts';
import { LOGIN_FIX } from './turn-reader.ts';

const hasSandbox = (env: Environment) =>
  process.platform === 'darwin' || (process.platform === 'linux' && isOnPath('bwrap', env) && isOnPath('socat', env));

export const claude: Backend = {
  name: 'claude',
  title: CLAUDE.title,
  loginFix: LOGIN_FIX,
  capabilities: (env) => ({
    sandbox: hasSandbox(env),
    reportsCost: true,
    mcpTransports: ['stdio', 'http', 'sse'],
    changesToolsOnResume: true,
  }),
  recipe: sessionRecipe,
  start: async (options, policy) =>
    new ClaudeDriver(await startFrom(sessionRecipe(options, policy), options), options, policy).start(),

  async probe(options) {
    const cli = launch(options);
    const { info, version } = await cli.handshake({});
    await cli.close();
    const models = info.models.map(({ value, displayName, description, supportedEffortLevels = [] }) => ({
      id: value,
      name: displayName,
      description,
      efforts: supportedEffortLevels,
      isDefault: value === 'default',
    }));
    return { path: cli.path, version, auth: authOf(info), models };
  },
};
