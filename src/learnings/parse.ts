import { posix } from 'node:path';
import { explain, Fault } from '../platform/errors.ts';
import { iso } from '../platform/time.ts';
import { plainKey } from '../vault/edit.ts';
import { fail, flag, lenient, list, number, text, toInstant } from '../vault/fields.ts';
import { parseNote, parseYaml, splitLines, SyntaxProblem } from '../vault/frontmatter.ts';
import type { Entity, Learning, Relation, Status } from './learning.ts';
import { projectName } from './project.ts';

const TIERS: Record<string, number> = { high: 0.9, medium: 0.6, med: 0.6, low: 0.3 };
const MAX_TITLE_CHARS = 200;
const MAX_INSIGHT_CHARS = 600;
/** `Ana:`, `**Ana Lima**:`, `[09:30] Ana:` and `Ana (8 May):`. */
const SPEAKER =
  /^(?:[[(].{1,60}?[\])] )?\**([\p{L}.'-]{1,30}(?: \p{Lu}[\p{L}.'-]{0,30}){0,2})\**(?: \(.{1,60}?\))?:\**\s/u;
/** What opens a note in the same way, and is no one. */
const LABEL =
  /^(bug|cause|context|correction|decision|error|example|fix|important|issue|lesson|note|problem|rule|solution|summary|symptom|tip|todo|warning|why)s?$/i;

const recordOf = (value: unknown): Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value) ? { ...value } : {};
const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const textOf = (value: unknown) =>
  (value === undefined || value === null ? '' : lenient(text).read(value)) || undefined;

/** Reads keys however they are spelled. No key is required, and one that makes no sense counts as unset. */
export function keysOf(data: unknown) {
  const values = new Map(Object.entries(recordOf(data)).map(([key, value]) => [plainKey(key), value]));
  const raw = (key: string) => values.get(key.replaceAll('_', '')) ?? undefined;
  return {
    raw,
    text: (key: string) => textOf(raw(key))?.replace(/^(none|null|n\/a)$/i, '') || undefined,
    list: (key: string) => (raw(key) === undefined ? [] : (lenient(list).read(raw(key)) ?? [])),
  };
}

/** `high`, `0.9`, `90%`. */
export function confidenceOf(written: string | undefined): number | undefined {
  if (written === undefined) return undefined;
  const value = Object.hasOwn(TIERS, written.toLowerCase())
    ? TIERS[written.toLowerCase()]
    : lenient(number).read(written);
  return value === undefined || value < 0 || value > 100 ? undefined : value > 1 ? value / 100 : value;
}

function instantOf(written: string | undefined): string | undefined {
  if (!written) return undefined;
  try {
    return iso(toInstant(written, 'UTC'));
  } catch {
    // Dates in words, such as "8 May 2026". Digits alone could be in any order.
    const instant = /[a-z]{3}/i.test(written) && /\d{4}/.test(written) ? Date.parse(written) : NaN;
    return Number.isNaN(instant) ? undefined : iso(instant);
  }
}

function expiryOf(written: string | undefined): string | undefined {
  if (!written || /^(never|false|no)$/i.test(written)) return undefined;
  // Guessing could bring back advice that was meant to lapse.
  return instantOf(written) ?? fail(`forget_after cannot be "${written}". Write a date like 2027-03-01.`);
}

const oneLine = (words: string, maxChars: number) => {
  const line = words.replace(/\s+/g, ' ').trim();
  return line.length > maxChars ? `${line.slice(0, maxChars - 1).replace(/[\ud800-\udbff]$/, '')}…` : line;
};

/** The paragraph after a bold label such as `**How to apply:**`. */
const labelled = (body: string, label: string) =>
  new RegExp(`\\*\\*${label}:?\\*\\*:?\\s*(.+(?:\\n(?![#*]).+)*)`, 'i').exec(body)?.[1];

const section = (body: string, heading: string) =>
  new RegExp(`^#+ ${heading}[ \\t]*\\n+((?:(?!#+ ).*\\n?)+)`, 'im').exec(body)?.[1]?.trim() || undefined;

export const withoutComments = (body: string): string => body.replace(/<!--(?:(?!<!--)[^]){0,2000}?-->/g, '').trim();

function speakerOf(text: string): string | undefined {
  const name = SPEAKER.exec(text.trim())?.[1];
  return name && !LABEL.test(name) ? name : undefined;
}

function statusOf(path: string, keys: ReturnType<typeof keysOf>): Status {
  const written = keys.text('status')?.toLowerCase() ?? '';
  const set = (key: string) => keys.text(key) !== undefined && lenient(flag).read(keys.text(key)) !== false;
  if (/(^|\/)(archived|\.forgotten)\//.test(path)) return 'archived';
  if (set('quarantine') || set('quarantined') || written === 'quarantined') return 'quarantined';
  if (keys.text('superseded_by') || keys.list('superseded_by').some((id) => !/^(none|null|n\/a)$/i.test(id)))
    return 'superseded';
  if (written === 'superseded' || written === 'expired') return written;
  const archived = lenient(flag).read(keys.text('archived') ?? 'no');
  return archived || /^(archived|retired|forgotten|deprecated|rejected)$/.test(written) ? 'archived' : 'active';
}

function graphOf(keys: ReturnType<typeof keysOf>, sidecar: string | undefined) {
  let extra = keysOf({});
  let warning: string | undefined;
  try {
    if (sidecar) extra = keysOf(parseYaml(splitLines(sidecar.replace(/^\uFEFF/, ''))));
  } catch (error) {
    // A sidecar only adds to its note, which stands without it.
    warning = `Its .entities.yaml is not used. ${problemOf(error)}`;
  }
  const entities = new Map<string, Entity>();
  for (const item of [...keys.list('entities'), ...itemsOf(keys.raw('entities')), ...itemsOf(extra.raw('entities'))]) {
    const entity = keysOf(typeof item === 'string' ? { name: item } : item);
    const name = entity.text('name');
    if (name)
      entities.set(name.toLowerCase(), { name, type: entity.text('type'), description: entity.text('description') });
  }
  const relations = new Map<string, Relation>();
  for (const item of [...itemsOf(keys.raw('causal_relations')), ...itemsOf(extra.raw('relationships'))]) {
    const edge = keysOf(item);
    const [source, target, type = 'relates_to'] = ['source', 'target', 'type'].map(edge.text);
    if (source && target && !edge.text('superseded_by') && !edge.text('tvalid_end'))
      relations.set([source, target, type].join('\n').toLowerCase(), { source, target, type });
  }
  return { entities: [...entities.values()], relations: [...relations.values()], warning };
}

/** Reads a note in any of reflect's shapes. `path` is relative to the store, with forward slashes. */
export function parseLearning(path: string, file: string, source: string, sidecar?: string): Learning {
  const { data, body } = parseNote(source);
  const keys = keysOf(data);
  const origin = keysOf(keys.raw('provenance'));
  const either = (key: string) => keys.text(key) ?? origin.text(key);
  const stem = posix.basename(path).replace(/\.md$/i, '');
  const prose = withoutComments(body);
  const heading = /^#{1,6} +(?!(?:problem|solution|context)\s*$)(.+)/i.exec(prose);
  const rest = prose.slice(heading?.[0].length).replace(/^#{1,6} .*/gm, '');
  const title =
    keys.text('title') ??
    heading?.[1] ??
    keys.text('statement') ??
    keys.text('name') ??
    oneLine(/^(?!```).*\S.*/m.exec(rest)?.[0] ?? '', 100);
  const insight =
    ['key_insight', 'rule', 'fix', 'statement', 'description'].map(keys.text).find(Boolean) ??
    labelled(prose, 'User correction') ??
    section(prose, 'Solution') ??
    rest;
  const howToApply = labelled(prose, 'How to apply');
  const project =
    keys.text('project_id') ?? keys.text('project') ?? keys.list('project')[0] ?? /^shards\/([^/]+)/.exec(path)?.[1];
  const provenance = {
    source: keys.raw('source'),
    source_path: keys.raw('source_path'),
    session_id: keys.raw('session_id'),
  };
  const isTurn = either('session_id') && !keys.text('learning_type');
  return {
    id: oneLine(keys.text('id') ?? keys.text('name') ?? stem, MAX_TITLE_CHARS),
    title: oneLine(title || stem, MAX_TITLE_CHARS),
    file,
    key_insight: oneLine(insight, MAX_INSIGHT_CHARS),
    how_to_apply: howToApply && oneLine(howToApply, MAX_INSIGHT_CHARS),
    status: statusOf(path, keys),
    project: projectName(project?.replace(/^(none|null|n\/a)$/i, '') ?? '') || undefined,
    confidence: confidenceOf(keys.text('confidence_num')) ?? confidenceOf(keys.text('confidence')) ?? 0.6,
    authority: confidenceOf(keys.text('authority')),
    domain: keys.text('domain'),
    category: keys.text('category'),
    learning_type: keys.text('learning_type'),
    tags: [...new Set(keys.list('tags').map((tag) => tag.replace(/^#/, '').toLowerCase()))],
    created: instantOf(['created', 'date', 'captured_at', 'detected_at', 'ingested_at'].map(either).find(Boolean)),
    updated: instantOf(keys.text('updated')),
    forget_after: expiryOf(keys.text('forget_after')),
    superseded_by: keys.text('superseded_by'),
    session_id: either('session_id'),
    source_tool: either('source_tool'),
    speaker: keys.text('speaker') ?? (isTurn ? (speakerOf(rest) ?? speakerOf(title)) : undefined),
    proof_count: Math.max(Math.floor(Number(either('proof_count'))) || 1, 1),
    body,
    ...graphOf(keys, sidecar),
    links: [
      ...new Set(
        [...keys.list('links'), ...(prose.match(/\[\[[^[\]\n]{1,200}\]\]/g) ?? [])].map((link) =>
          link.replace(/^\[+|[|#].*|\]+$/g, '').replace(/^.*\/|\.md$/g, ''),
        ),
      ),
    ],
    provenance: Object.fromEntries(
      Object.entries({ ...provenance, ...recordOf(keys.raw('provenance')) }).flatMap(([key, value]) => {
        const shown = Array.isArray(value) ? value.flatMap((item) => textOf(item) ?? []).join(', ') : textOf(value);
        return shown ? [[key, shown]] : [];
      }),
    ),
    frontmatter: data,
  };
}

/** A note that is about to be written. One that could not be read back is refused. */
export function parsed(source: string): Learning {
  try {
    return parseLearning('', '', source);
  } catch (error) {
    throw new Fault('invalid', problemOf(error));
  }
}

export const problemOf = (error: unknown): string =>
  (error instanceof SyntaxProblem && error.line ? `Line ${error.line}: ` : '') + explain(error);
