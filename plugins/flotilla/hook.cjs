// Finds the installed Flotilla package and runs its hook program: hook.cjs HARNESS EVENT [plugin].
// Keep this file as it is: Codex withdraws its trust from a plugin whose script changes.
/* eslint-disable @typescript-eslint/no-require-imports -- CommonJS starts faster. */
const { existsSync, readFileSync, realpathSync } = require('node:fs');
const { delimiter, isAbsolute, join } = require('node:path');

const PROGRAM = 'dist/hook.cjs';
const OLDEST_NODE = 26;
const [harness, event, route = 'settings'] = process.argv.slice(2);

function installFolder() {
  if (route !== 'plugin') return __dirname;
  const given = process.env[harness === 'claude' ? 'CLAUDE_CONFIG_DIR' : 'CODEX_HOME'];
  return join(given || join(require('node:os').homedir(), `.${harness}`), 'flotilla');
}

function recorded(folder, key) {
  try {
    return [JSON.parse(readFileSync(join(folder, 'install.json'), 'utf8'))[key] ?? []].flat();
  } catch {
    return [];
  }
}

function* onPath() {
  for (const folder of (process.env.PATH ?? '').split(delimiter)) {
    if (!isAbsolute(folder) || !existsSync(join(folder, 'flotilla'))) continue;
    yield join(realpathSync(join(folder, 'flotilla')), '../..', PROGRAM);
    yield join(folder, 'node_modules/flotilla', PROGRAM);
  }
}

/** A session starts with the package that the user would run now, and records it for the hooks that follow. */
function* candidates(folder) {
  if (event === 'SessionStart') yield* onPath();
  yield* recorded(folder, 'program');
  yield* onPath();
  if (route === 'plugin') yield join(__dirname, '../..', PROGRAM);
}

function tell(systemMessage) {
  if (event === 'SessionStart') console.log(JSON.stringify({ systemMessage }));
}

/** A project may put an older Node on the PATH. The one that installed the hooks takes over. */
function handOver(folder) {
  const node = recorded(folder, 'node').find((path) => existsSync(path) && realpathSync(path) !== process.execPath);
  if (node) require('node:child_process').spawnSync(node, process.argv.slice(1), { stdio: 'inherit' });
  else tell(`Flotilla's hooks need Node ${OLDEST_NODE}. Under it, run: flotilla hooks install ${harness}`);
}

function main() {
  if (process.env.FLOTILLA_PROCESS) return;
  const folder = installFolder();
  if (parseInt(process.versions.node) < OLDEST_NODE) return handOver(folder);
  for (const program of candidates(folder))
    if (existsSync(program)) return require(program).run({ harness, event, route, folder, program });
  tell('Flotilla is not installed, so its hooks do nothing. Install it, or remove the hooks.');
}

try {
  main();
} catch (error) {
  console.error(`Flotilla's hook could not start: ${error.message}`);
}
