import type { Input } from '../api/client.ts';
import { Fault } from '../platform/errors.ts';
import { homeOf, problemsOf, startingKeys } from '../ui/items.ts';
import { didYouMean, formatProblem } from '../vault/problem.ts';
import { textOrStdin, type Shell } from './command.ts';
import type { Connection } from './connect.ts';
import { showKeys, valueOf } from './keys.ts';
import { colourOf, note, say, when } from './output.ts';

export interface Edit {
  create: boolean;
  kind: 'agent' | 'task' | 'heartbeat' | 'skill' | 'channel';
  name: string;
  pairs: string[];
  prompt?: string;
}

type Fields = Record<string, unknown>;

async function fieldsOf(engine: Connection, { kind, pairs }: Edit): Promise<Fields> {
  const keys = await engine.call('keys.list', { of: kind });
  const fields = new Map<string, unknown>();
  for (const pair of pairs) {
    const [key, text] = pair.split(/=(.*)/s);
    if (!key || text === undefined)
      throw new Fault('usage', `"${pair}" is not key=value. Quote a value that has spaces: schedule="every 2h".`);
    if (fields.has(key)) throw new Fault('usage', `${key} is given twice. Write a list as ${key}="a, b".`);
    const known = keys.find((each) => each.key === key);
    if (!known) throw new Fault('usage', `There is no key "${key}".${instead(key, kind, keys)}`);
    fields.set(key, text === '' ? null : valueOf(text, known.type));
  }
  return Object.fromEntries(fields);
}

function instead(key: string, kind: Edit['kind'], keys: { key: string }[]): string {
  if (key === 'prompt') return ' Use --prompt "…".';
  if (kind === 'agent' && /^(allow|ask|deny)$/.test(key)) return " Rules go in the agent's permissions.json.";
  const names = keys.map((each) => each.key);
  return didYouMean(key, names) || ` Choose from: ${names.join(', ')}.`;
}

async function itemOf(engine: Connection, { kind, name }: Edit) {
  const found = await engine.call('item.get', { kind: kind === 'heartbeat' ? 'agent' : kind, name });
  const { item, file } = found;
  if (kind !== 'heartbeat') return found;
  const heartbeat = item && 'heartbeat' in item ? item.heartbeat : undefined;
  return { ...found, item: heartbeat, file: heartbeat?.file ?? file };
}

/** What goes without saying on a command line, and must be said in the file. */
async function implied(engine: Connection, edit: Edit, fields: Fields): Promise<Fields> {
  const { kind, create } = edit;
  if (kind === 'task' && (fields.schedule ?? fields.run_at)) return { type: fields.schedule ? 'recurring' : 'once' };
  if (kind === 'task' && !create) {
    const { item } = await itemOf(engine, edit);
    const clock = item && 'task_id' in item && (item.type === 'once' ? 'run_at' : 'schedule');
    return clock && fields[clock] === null ? { type: 'immediate' } : {};
  }
  if (kind === 'heartbeat' && create) return { enabled: true };
  return kind === 'agent' && create ? startingKeys(await engine.call('agents.list')) : {};
}

async function changeOf(engine: Connection, edit: Edit): Promise<Input<'item.save'>> {
  const { create, kind, name, prompt } = edit;
  const given = await fieldsOf(engine, edit);
  const fields = { ...(await implied(engine, edit, given)), ...given };
  const body = prompt && (await textOrStdin(prompt));
  // An unset variable, or a pipe that failed, must not wipe out the prompt that is there.
  if (body?.trim() === '') throw new Fault('usage', 'The prompt is empty, so nothing was changed.');
  if (create && !body && (kind === 'task' || kind === 'heartbeat'))
    throw new Fault('usage', `A ${kind} needs a prompt. Add --prompt "What it should do".`);
  if (kind !== 'heartbeat') return { kind, name, create, fields, body };
  if (create && (await itemOf(engine, edit)).item)
    throw new Fault('conflict', `${name} has a heartbeat. Change it with \`flotilla set heartbeat\`.`);
  return { kind: 'agent', name, heartbeat: { fields, body } };
}

/** Whether it will now start by itself is what people most want to know. */
async function showTiming(engine: Connection, job: string, enabled: boolean) {
  if (!enabled) return note('It is disabled, so it runs only by hand. To change that, set enabled=true.');
  const next = await engine.call('schedule.next', { job });
  if (!next)
    return note(
      'It will not start by the clock: it is paused, its agent is disabled, or it has no time to come within its active_hours.',
      'yellow',
    );
  const time = Date.parse(next) < Date.now() ? `at once, since it was due at ${when(next)}` : when(next);
  note(`Next: ${time}${engine.remote ? '' : ', if `flotilla serve` is running'}.`);
}

export const edit = (shell: Shell, asked: Edit): Promise<void> =>
  shell.withEngine(async (engine) => {
    const { create, kind, pairs, prompt } = asked;
    if (!create && pairs.length === 0 && prompt === undefined) {
      const [{ item, file, problems }, keys] = [
        await itemOf(engine, asked),
        await engine.call('keys.list', { of: kind }),
      ];
      return shell.print(item, () => {
        showKeys(keys, item ?? {});
        note(file);
        for (const problem of problems) note(formatProblem(problem), colourOf(problem.severity));
      });
    }
    await engine.call('item.save', await changeOf(engine, asked));
    const { item, file } = await itemOf(engine, asked);
    const problems = problemsOf(file, await engine.call('problems.list'));
    shell.print({ file, problems }, () => say(`${create ? 'Created' : 'Saved'} ${homeOf(file)}`));
    if (shell.json) return;
    for (const { severity, message } of problems) note(message, colourOf(severity));
    if (item && 'task_id' in item) {
      if (item.type !== 'immediate') await showTiming(engine, `task:${item.task_id}`, item.enabled);
    } else if (kind === 'heartbeat' && item && 'enabled' in item) {
      const { item: agent } = await engine.call('item.get', { kind: 'agent', name: asked.name });
      if (agent && 'name' in agent) await showTiming(engine, `heartbeat:${agent.name}`, item.enabled);
    }
  });
