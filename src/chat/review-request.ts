import { join } from 'node:path';
import { Fault } from '../platform/errors.ts';
import type { Runtime } from '../runs/index.ts';
import { prompt } from '../runs/prompts.ts';
import { decide, policyOf } from '../sdk/index.ts';
import { clipped } from './messages.ts';
import { locate, placeIn } from './review-anchors.ts';
import type { Draft } from './review-drafts.ts';
import type { Outgoing } from './types.ts';

const MAX_QUOTED_CHARS = 2000;

/** Refuses an agent that could only fail. One that has to ask first will do. */
export async function assertCanEdit({ vault, turns }: Runtime, name: string, file: string): Promise<void> {
  vault.refresh();
  const agent = vault.fleet.get('agent', name);
  if (agent.worker)
    throw new Fault(
      'refused',
      `${agent.name} works on another machine, so it cannot edit ${file}. Choose another agent.`,
    );
  const { options } = await turns.plan({ agent, source: 'chat', spentUsd: 0, wait: (waiting) => waiting });
  const { verdict, reason } = decide(policyOf(options), {
    id: '',
    name: 'Edit',
    input: { file_path: join(vault.root, file) },
  });
  if (verdict === 'deny')
    throw new Fault('refused', `${agent.name} may not edit ${file}. ${reason} Choose another agent.`);
}

/** All of a draft's comments as one message, in the order of the note. */
export function messageOf({ vault }: Runtime, draft: Draft, text: string): Outgoing {
  const { id, sourcePath, notes } = draft;
  const placed = notes.map(({ anchor, comment }) => {
    const range = locate(text, anchor);
    if (range) return { range, comment };
    throw new Fault(
      'conflict',
      `The passage of "${clipped(comment, 80)}" is gone. Attach that comment again, or delete it.`,
    );
  });
  const items = placed
    .sort((a, b) => a.range.from - b.range.from)
    .map(({ range, comment }, at) => {
      const quoted = clipped(text.slice(range.from, range.to), MAX_QUOTED_CHARS).replace(/^/gm, '> ');
      return `${at + 1}. At ${placeIn(text, range)}:\n${quoted}\n\n${comment}`;
    });
  return {
    text: [`Revise ${sourcePath}.`, ...items].join('\n\n'),
    opening: prompt('review', { path: join(vault.root, sourcePath) }),
    metadata: { origin: 'revision', revision: { draftId: id, documentPath: sourcePath, noteCount: notes.length } },
    queue: true,
  };
}
