import * as z from 'zod';
import { isReceived } from '../../learnings/files.ts';
import { SPECULATIVE, type Summary } from '../../learnings/learning.ts';
import type { LearningStore } from '../../learnings/store.ts';
import { Fault } from '../../platform/errors.ts';
import { iso } from '../../platform/time.ts';
import type { Entry } from './books.ts';

const MAX_OPERATIONS = 12;
const [MAX_TITLE_CHARS, MAX_INSIGHT_CHARS, MAX_BODY_CHARS] = [200, 1000, 8000];

// Every key is required and none is a union, which is what OpenAI's strict mode accepts.
const lesson = {
  title: z.string().describe('The rule itself, in one short line'),
  key_insight: z.string().describe('What to do, and why, in one or two sentences'),
  body: z.string().describe('Markdown: ## Problem, ## Solution, and ## Anti-Pattern if there is one'),
};

const Answer = z.object({
  create: z.array(
    z.object({
      ...lesson,
      scope: z.enum(['project', 'general']),
      confidence: z.enum(['high', 'medium', 'low']),
      learning_type: z.enum(['correction', 'bug-fix', 'pattern', 'anti-pattern', 'decision']),
      tags: z.array(z.string()).describe('Words that a later request on this subject would contain'),
      entities: z.array(z.string()).describe('The tools, functions, files and errors that it is about'),
      replaces: z.array(z.string()).describe('Ids of existing notes that this one makes wrong or redundant'),
    }),
  ),
  update: z.array(
    z.object({
      id: z.string(),
      key_insight: z.string().describe('A better wording, or empty to only confirm the note'),
    }),
  ),
  retire: z.array(z.object({ id: z.string(), reason: z.string() })),
});

export const ANSWER_SCHEMA = z.toJSONSchema(Answer, { target: 'draft-7' });

export interface Applied {
  created: string[];
  updated: string[];
  retired: string[];
}

/** All of an answer is checked before any of it is applied. It may touch only the notes that it was shown. */
export function validated(output: unknown, shown: Summary[]): z.infer<typeof Answer> {
  const answer = Answer.parse(output);
  const refuse = (why: string) => new Fault('invalid', `The model's answer was refused: ${why}.`);
  if (answer.create.length + answer.update.length + answer.retire.length > MAX_OPERATIONS)
    throw refuse(`it has over ${MAX_OPERATIONS} operations`);
  const ids = [
    ...answer.create.flatMap(({ replaces }) => replaces),
    ...[...answer.update, ...answer.retire].map(({ id }) => id),
  ];
  const unknown = ids.find((id) => !shown.some((note) => note.id === id));
  if (unknown !== undefined) throw refuse(`it names a note that it was not shown, "${unknown.slice(0, 100)}"`);
  if (answer.create.some(({ title, key_insight }) => !title.trim() || !key_insight.trim()))
    throw refuse('a note has no title or no insight');
  if (
    answer.create.some(({ title, body }) => title.length > MAX_TITLE_CHARS || body.length > MAX_BODY_CHARS) ||
    [...answer.create, ...answer.update].some(({ key_insight }) => key_insight.length > MAX_INSIGHT_CHARS)
  )
    throw refuse('a note is too long');
  return answer;
}

interface Source {
  entry: Entry;
  project?: string;
  model: string;
  shown: Summary[];
  /** The session has only gone quiet, and may yet take it back. */
  speculative: boolean;
}

/** Safe to repeat: the store knows a note that it has, and a session that it has counted. */
export async function apply(
  store: LearningStore,
  answer: z.infer<typeof Answer>,
  { entry, project, model, shown, speculative }: Source,
) {
  const applied: Applied = { created: [], updated: [], retired: [] };
  const files: string[] = [];
  const noteOf = (id: string) => shown.find((note) => note.id === id);
  const fileOf = (id: string) => noteOf(id)?.file ?? id;
  // A change to another member's note would publish something of this session, so only a person makes one.
  const isOwn = (id: string) => !isReceived(store.relative(fileOf(id)));
  for (const { id, key_insight } of answer.update.filter(({ id }) => isOwn(id))) {
    if (key_insight.trim()) await store.update(fileOf(id), { key_insight });
    applied.updated.push(store.reinforce(fileOf(id), entry.session).id);
  }
  for (const { scope, replaces, ...fields } of answer.create) {
    const note = await store.create({
      ...fields,
      title: fields.title.replace(/\s+/g, ' ').trim(),
      tags: speculative ? [...fields.tags, SPECULATIVE] : fields.tags,
      project: scope === 'project' ? project : undefined,
      session_id: entry.session,
      provenance: { source_tool: entry.harness, source_path: entry.transcript, detected_at: iso(store.now()), model },
    });
    if (note.added) files.push(note.file);
    else if (note.status === 'active') store.reinforce(note.file, entry.session);
    applied[note.added ? 'created' : 'updated'].push(note.id);
    // One project's exception does not withdraw a general note from all the others.
    for (const id of replaces.filter((id) => id !== note.id && (!note.project || noteOf(id)?.project)))
      if (note.status === 'active' && isOwn(id)) applied.retired.push(store.retire(fileOf(id), { by: note.file }).id);
  }
  for (const { id, reason } of answer.retire) {
    if (applied.retired.includes(id) || !isOwn(id)) continue;
    await store.update(fileOf(id), { retired_because: reason.slice(0, MAX_INSIGHT_CHARS) });
    applied.retired.push(store.retire(fileOf(id)).id);
  }
  return { applied, files };
}
