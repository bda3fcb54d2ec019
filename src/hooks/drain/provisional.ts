import type { Draft } from '../../learnings/compose.ts';
import { SPECULATIVE } from '../../learnings/learning.ts';
import { projectsAt } from '../../learnings/project.ts';
import type { LearningStore } from '../../learnings/store.ts';
import { DAY, iso } from '../../platform/time.ts';
import { waiting, type Signal } from '../inbox.ts';
import type { Books } from './books.ts';

/** How long a note that no model has reviewed is kept in use. */
const LIFETIME_MS = 30 * DAY;

const short = (text: string) => (text.length > 80 ? `${text.slice(0, 79)}…` : text);

function draftOf(signal: Signal): Draft {
  const call = `\`${signal.call}\``;
  if (signal.type === 'tests') {
    const fix = signal.changes.map((change) => `\`${change}\``).join(', ');
    return {
      title: `What made ${short(signal.call)} pass`,
      key_insight: `It failed with "${short(signal.output)}", and passed after ${fix}.`,
      body: `## Problem\n\n${call} failed: ${signal.output}\n\n## Solution\n\nIt passed after ${fix}.`,
      confidence: 'high',
      learning_type: 'bug-fix',
    };
  }
  if (signal.type === 'permission') {
    const standing = signal.answer === 'standing';
    return {
      title: `Permission for ${short(signal.call)}`,
      key_insight: standing
        ? `Asked about ${call}, the user said: "${signal.said}"`
        : `The user ${signal.answer} ${call} on one occasion. That is no rule for others.`,
      confidence: standing ? 'high' : 'medium',
      learning_type: 'decision',
    };
  }
  const trouble = signal.type === 'loop' ? 'was repeated to no effect' : 'failed';
  return {
    title: `Correction after ${short(signal.call)}`,
    key_insight: `After ${call} ${trouble}, the user said: "${signal.said}"`,
    body: `## Problem\n\n${call} ${trouble}. ${signal.output}\n\n## Solution\n\n${signal.said}`,
    confidence: 'low',
    learning_type: 'correction',
  };
}

/** Makes notes of what the hooks noticed, with no model. They serve until the drain has read their session. */
export async function noteSignals(books: Books, store: LearningStore): Promise<void> {
  for (const { item: signal, done } of waiting(books.env, 'signals')) {
    // What the user laid down for good needs no review.
    const provisional = signal.type !== 'permission' || signal.answer !== 'standing';
    const note = await store.create({
      ...draftOf(signal),
      project: projectsAt(signal.cwd, books.env)[0],
      category: 'signal',
      source: `${signal.type}-signal`,
      session_id: signal.session,
      forget_after: provisional ? iso(books.now() + LIFETIME_MS) : undefined,
      provenance: { source_tool: signal.harness, detected_at: iso(books.now()) },
    });
    if (note.added) books.noteFrom(signal.session, note.file, provisional);
    done();
  }
}

/** Archives a session's provisional notes from before `readAt`, but for those that someone has edited since. */
export function withdrawProvisional(books: Books, store: LearningStore, session: string, readAt: number): void {
  for (const { file, provisional, at } of books.notesFrom(session)) {
    const note = provisional && at <= readAt ? store.find(file) : undefined;
    if (note?.status === 'active' && !note.frontmatter.updated) store.retire(file);
  }
}

/** A session that has ended stands by the notes that were taken while it was only quiet. */
export async function confirmSpeculative(books: Books, store: LearningStore, session: string): Promise<void> {
  for (const { file } of books.notesFrom(session).filter(({ provisional }) => !provisional)) {
    const { tags = [] } = store.find(file) ?? {};
    if (tags.includes(SPECULATIVE)) await store.update(file, { tags: tags.filter((tag) => tag !== SPECULATIVE) });
  }
}
