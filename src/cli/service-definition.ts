import { posix, win32 } from 'node:path';
import { stateHome, type Env } from '../platform/state.ts';

export interface ServiceTarget {
  /** Unique to the vault, and safe in a file name. */
  name: string;
  /** The program and its arguments. */
  command: string[];
  home: string;
  /** The vault's state folder. */
  state: string;
  env: Env;
  uid: number;
}

/** A service for one user, as one system wants it. Steps marked `optional` may fail. */
export interface ServiceDefinition {
  file: string;
  text: string;
  encoding: 'utf8' | 'utf16le';
  /** A second file, which the first one names. */
  preload?: { file: string; text: string };
  install: Step[];
  uninstall: Step[];
  hint: string;
}

export interface Step {
  run: string[];
  optional?: boolean;
}

/** What the engine needs in order to find things. Keys are left out: a service file is no place for them. */
const KEPT_VARIABLES = [
  'PATH',
  'FLOTILLA_SECRETS',
  'XDG_DATA_HOME',
  'XDG_CONFIG_HOME',
  'CLAUDE_CONFIG_DIR',
  'CODEX_HOME',
  'COPILOT_HOME',
  'GLOBAL_LEARNINGS_PATH',
  'NODE_EXTRA_CA_CERTS',
  'TZ',
  'LANG',
];

/** The state folder is always among them, in full: whatever starts the engine must find the same one as the shell. */
export const keptIn = (env: Env): [name: string, value: string][] => [
  ['FLOTILLA_HOME', stateHome(env)],
  ...KEPT_VARIABLES.flatMap((name): [string, string][] => (env[name] ? [[name, env[name]]] : [])),
];
const xml = (text: string) => text.replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);

function systemd({ name, command, home, env }: ServiceTarget): ServiceDefinition {
  const quote = (text: string) => JSON.stringify(text).replaceAll('%', '%%');
  const systemctl = (...args: string[]) => ({ run: ['systemctl', '--user', ...args] });
  const unit = `${name}.service`;
  const lines = [
    ...['[Unit]', 'Description=Flotilla engine', '', '[Service]'],
    `ExecStart=${command.map((word) => quote(word).replaceAll('$', () => '$$')).join(' ')}`,
    ...keptIn(env).map(([key, value]) => `Environment=${quote(`${key}=${value}`)}`),
    // The engine stops its own CLIs in order; whatever is left is killed after it.
    ...['Restart=on-failure', 'RestartSec=5', 'KillMode=mixed', '', '[Install]', 'WantedBy=default.target', ''],
  ];
  return {
    file: posix.join(env.XDG_CONFIG_HOME ?? posix.join(home, '.config'), 'systemd/user', unit),
    text: lines.join('\n'),
    encoding: 'utf8',
    install: [systemctl('daemon-reload'), systemctl('enable', unit), systemctl('restart', unit)],
    uninstall: [systemctl('disable', '--now', unit)],
    hint: `Its output: journalctl --user -u ${unit}. To keep it running while you are logged out: loginctl enable-linger`,
  };
}

function launchd({ name, command, home, state, env, uid }: ServiceTarget): ServiceDefinition {
  const file = posix.join(home, 'Library/LaunchAgents', `${name}.plist`);
  const log = posix.join(state, 'engine.log');
  const string = (text: string) => `<string>${xml(text)}</string>`;
  const bootout = { run: ['launchctl', 'bootout', `gui/${uid}/${name}`], optional: true };
  const text = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0"><dict>
  <key>Label</key>${string(name)}
  <key>ProgramArguments</key><array>${command.map(string).join('')}</array>
  <key>EnvironmentVariables</key><dict>${keptIn(env)
    .map(([key, value]) => `<key>${key}</key>${string(value)}`)
    .join('')}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>StandardOutPath</key>${string(log)}
  <key>StandardErrorPath</key>${string(log)}
</dict></plist>
`;
  return {
    file,
    text,
    encoding: 'utf8',
    install: [bootout, { run: ['launchctl', 'bootstrap', `gui/${uid}`, file] }],
    uninstall: [bootout],
    hint: `Its output: ${log}`,
  };
}

/** A scheduled task has no place for variables or for output, so Node loads this first. `--env-file` cannot replace PATH. */
const preloadScript = (
  env: Env,
  log: string,
) => `Object.assign(process.env, ${JSON.stringify(Object.fromEntries(keptIn(env)), null, 2)});
process.execArgv = [];
const log = require('node:fs').createWriteStream(${JSON.stringify(log)}, { flags: 'a' }).on('error', () => {});
for (const name of ['stdout', 'stderr']) Object.defineProperty(process, name, { value: log });
`;

function taskScheduler({ name, command, state, env }: ServiceTarget): ServiceDefinition {
  const file = win32.join(state, 'task.xml');
  const user = xml([env.USERDOMAIN, env.USERNAME].filter(Boolean).join('\\'));
  const schtasks = (verb: string, ...args: string[]) => ({ run: ['schtasks', verb, '/TN', name, ...args] });
  const end = { ...schtasks('/End'), optional: true };
  const log = win32.join(state, 'engine.log');
  const preload = { file: win32.join(state, 'service.cjs'), text: preloadScript(env, log) };
  const [node = '', ...args] = command;
  const quoted = [node, '--require', preload.file, ...args]
    .map((word) => `"${word.replace(/\\+$/, '$&$&')}"`)
    .join(' ');
  // By default a task is ended after three days, and whenever the laptop is unplugged.
  const text = `\uFEFF<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>${user}</UserId></LogonTrigger></Triggers>
  <Principals><Principal id="Author"><UserId>${user}</UserId><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="Author"><Exec><Command>conhost.exe</Command><Arguments>--headless ${xml(quoted)}</Arguments></Exec></Actions>
</Task>
`;
  return {
    file,
    text,
    encoding: 'utf16le',
    preload,
    install: [end, schtasks('/Create', '/XML', file, '/F'), schtasks('/Run')],
    uninstall: [end, schtasks('/Delete', '/F')],
    hint: `Its output: ${log}`,
  };
}

export const serviceDefinition = (platform: NodeJS.Platform, target: ServiceTarget): ServiceDefinition =>
  (platform === 'darwin' ? launchd : platform === 'win32' ? taskScheduler : systemd)(target);
