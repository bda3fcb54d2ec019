import { createHash } from 'node:crypto';
import { Fault } from '../platform/errors.ts';
import { redactValue, secretsIn } from '../platform/redact.ts';
import { knownSecrets } from '../platform/secrets.ts';
import type { Env } from '../platform/state.ts';
import { iso } from '../platform/time.ts';
import { formatNote, type Changes } from '../vault/edit.ts';
import { slug } from '../vault/names.ts';
import { withoutInjected } from './inject.ts';
import { tierOf, type Relation } from './learning.ts';
import { confidenceOf } from './parse.ts';
import { splitPrivate } from './private.ts';

/** A new note. Any other key of reflect's format may be added, and is written as given. */
export interface Draft {
  title: string;
  key_insight: string;
  body?: string;
  /** Leave it out for a general note. */
  project?: string;
  /** `high`, `medium`, `low`, or 0 to 1. */
  confidence?: string | number;
  category?: string;
  learning_type?: string;
  tags?: string[];
  entities?: string[];
  causal_relations?: Relation[];
  links?: string[];
  session_id?: string;
  forget_after?: string;
  provenance?: Record<string, unknown>;
  [key: string]: unknown;
}

/** Without `<private>` spans and our own injected text. */
export const learnable = (text: string): string => withoutInjected(splitPrivate(text).open);

function mapText(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapText(item, change));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapText(item, change)]));
}

/** Takes secrets, `<private>` spans and our own injected text out of every string in a value. */
export const cleaned = <T>(value: T, env: Env): Promise<T> =>
  redactValue(mapText(value, learnable) as T, [...secretsIn(env), ...knownSecrets(env)]);

/** reflect's file name, less its extension: the same note always has the same one. */
export const stemOf = (title: string, body: string): string =>
  `${slug(title, 50)}-${createHash('sha256').update(`${title}\n${body.trim()}`).digest('hex').slice(0, 6)}`;

/** reflect keeps confidence twice, and the number wins, so both change together. */
export function confidenceKeys(given: unknown): Changes {
  if (given === undefined) return {};
  const value = confidenceOf(typeof given === 'string' || typeof given === 'number' ? String(given) : undefined);
  if (value === undefined) throw new Fault('invalid', 'Confidence must be high, medium, low, or a number from 0 to 1.');
  return { confidence: tierOf(value), confidence_num: value };
}

/** A draft as a file in reflect's format. */
export function compose({ title, key_insight, body, confidence, project, ...rest }: Draft, now: number): string {
  if (!title.trim() || !key_insight.trim()) throw new Fault('invalid', 'A learning needs a title and an insight.');
  const text = body?.trim() || key_insight;
  const keys = {
    type: 'learning',
    id: `lrn-${stemOf(title, text)}`,
    title,
    key_insight,
    category: 'general',
    created: iso(now),
    scope: project ? 'project' : 'global',
    project: project || undefined,
    ...confidenceKeys(confidence ?? 'medium'),
  };
  const given = Object.entries(rest).filter(
    ([, value]) => value !== undefined && !(Array.isArray(value) && value.length === 0),
  );
  return formatNote({ ...keys, ...Object.fromEntries(given) }, text);
}

const NEGATION = /^(not|never|no|don't|dont|avoid|cannot|can't|shouldn't|mustn't|stop)$/;
const EMPHASIS = /^(always|do|should|must|a|an|the)$/;

/** Whether one title is the other, negated. Order counts: "pnpm, not npm" is not "npm, not pnpm" negated. */
export function contradicts(one: string, other: string): boolean {
  const [a, b] = [one, other].map((title) => {
    const words =
      title
        .toLowerCase()
        .replaceAll('’', "'")
        .match(/[\p{L}\p{N}'+#]+/gu) ?? [];
    return {
      negated: words.filter((word) => NEGATION.test(word)).length % 2 === 1,
      claim: words.filter((word) => !NEGATION.test(word) && !EMPHASIS.test(word)).join(' '),
    };
  });
  return Boolean(a?.claim) && a?.claim === b?.claim && a?.negated !== b?.negated;
}
