import * as z from 'zod';
import { explain, Fault } from '../platform/errors.ts';
import type { Wiki } from './wiki.ts';

const text = z.string().catch('');
const record = <Value extends z.ZodType>(value: Value) => z.record(z.string(), value).catch(() => ({}));

/** A claim whose quotation is not in its source. It stays off the pages until a person accepts it. */
const heldSchema = z.object({
  id: z.string(),
  topic: z.object({ name: z.string(), type: z.string(), date: z.string().optional() }),
  /** The file that it cites. */
  source: z.string(),
  claim: z.object({ date: z.string(), tag: z.string(), text: z.string(), quote: z.string(), against: z.string() }),
});

/** Agent Fleet's state file, which a model wrote, with two keys of our own. It travels with the vault. */
const stateSchema = z.looseObject({
  mtimes: record(z.unknown()),
  hashes: record(text),

  failures: record(z.looseObject({ count: z.coerce.number().catch(0), lastError: text, lastAttempt: text })),
  held: z.array(heldSchema).default([]),
  /** The ids of findings that the user never wants to see again. */
  dismissed: z.array(z.string()).default([]),
  lastIngest: z.string().optional().catch(undefined),
});

export type State = z.output<typeof stateSchema>;
export type Held = z.output<typeof heldSchema>;

function parseState(wiki: Wiki, json = ''): State {
  try {
    return stateSchema.parse(JSON.parse(json.trim() || '{}'));
  } catch (error) {
    const why = error instanceof z.ZodError ? `"${error.issues[0]?.path.join('.')}" is wrong` : explain(error);
    const fix = 'Correct it, or delete it to have the watched folders read again and dismissed findings shown again.';
    throw new Fault('invalid', `${wiki.places.state} is damaged (${why}). ${fix}`);
  }
}

export const stateOf = (wiki: Wiki): State => parseState(wiki, wiki.read(wiki.places.state));

export function changeState(wiki: Wiki, change: (state: State) => void): void {
  wiki.edit(wiki.places.state, (json) => {
    const state = parseState(wiki, json);
    const before = JSON.stringify(state);
    change(state);
    return JSON.stringify(state) === before ? undefined : `${JSON.stringify(state, null, 2)}\n`;
  });
}
