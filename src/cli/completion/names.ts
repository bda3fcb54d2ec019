import { homedir } from 'node:os';
import { Fault } from '../../platform/errors.ts';
import { MACHINE_KEYS } from '../../platform/machine.ts';
import { SCHEMAS } from '../../vault/changes.ts';
import { findVault } from '../../vault/find.ts';
import type { Fleet } from '../../vault/fleet.ts';
import type { Kind } from '../../vault/layout.ts';
import { describeKeys } from '../../vault/reference.ts';
import { heartbeatSchema } from '../../vault/schemas/agent.ts';
import { settingsSchema } from '../../vault/schemas/settings.ts';
import { Vault } from '../../vault/vault.ts';
import { fullName, type Place } from '../command-line.ts';
import type { Candidate } from './candidates.ts';

/** The kinds of item that a placeholder, or a key, names. */
const NAMED = new Map<string, Kind[]>([
  ...['agent', 'heartbeat', 'default_agent', 'ask_agents'].map((word): [string, Kind[]] => [word, ['agent']]),
  ...['task', 'run', 'after'].map((word): [string, Kind[]] => [word, ['task']]),
  ...['skill', 'skills'].map((word): [string, Kind[]] => [word, ['skill']]),
  ...['server', 'mcp_servers'].map((word): [string, Kind[]] => [word, ['mcp']]),
  ['channel', ['channel']],
  ['scope', ['task', 'agent']],
]);

const EDITED = new Map(Object.entries({ ...SCHEMAS, heartbeat: heartbeatSchema }));

/** Straight from the files: it starts no engine and writes nothing. */
function fleetAt({ values }: Place): Fleet | undefined {
  try {
    return new Vault(findVault(values.get('--vault')?.replace(/^~(?=$|[/\\])/, homedir), process.env)).fleet;
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}

function itemsNamed(word: string, place: Place): Candidate[] {
  if (word === 'keeper')
    return (fleetAt(place)?.all('agent') ?? []).flatMap(({ name, wiki_keeper }) =>
      wiki_keeper ? { value: name } : [],
    );
  const kinds = NAMED.get(word) ?? [];
  const fleet = kinds.length > 0 ? fleetAt(place) : undefined;
  return kinds.flatMap((kind) =>
    [...(fleet?.entries[kind].values() ?? [])].map(({ name, item }) => ({
      value: name,
      about: item && 'description' in item ? item.description : undefined,
    })),
  );
}

/** The keys of a kind of file, and after `key=` its values. */
function assignments(place: Place, typed: string): Candidate[] {
  const schema = EDITED.get(place.operands[0] ?? '');
  const keys = schema ? describeKeys(schema) : [];
  const chosen = keys.find(({ key }) => typed.startsWith(`${key}=`));
  if (!chosen) return keys.map(({ key, about }) => ({ value: `${key}=`, about }));
  const fixed = chosen.type === 'yes/no' ? ['true', 'false'] : (chosen.type.match(/(?<=`)[\w-]+(?=`)/g) ?? []);
  const values = [...fixed.map((value) => ({ value })), ...itemsNamed(chosen.key, place)];
  return values.map((each) => ({ ...each, value: `${chosen.key}=${each.value}` }));
}

export function namesFor(placeholder: string, place: Place, typed: string): Candidate[] {
  if (placeholder === 'key=value') return assignments(place, typed);
  if (placeholder === 'setting')
    return [
      ...describeKeys(settingsSchema).map(({ key, about }) => ({ value: key, about })),
      ...Object.entries(MACHINE_KEYS).map(([value, about]) => ({ value, about })),
    ];
  if (fullName(place.command) === 'flotilla set' && placeholder === 'name')
    return itemsNamed(place.operands[0] ?? '', place);
  return itemsNamed(placeholder, place);
}
