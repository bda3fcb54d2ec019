import { Learnings } from '../../learnings/service.ts';
import { lineage, type TurnContext } from '../../runs/context.ts';
import { cwdOf } from '../../runs/permissions.ts';
import { defineTool } from '../../runs/tool.ts';
import { slug } from '../../vault/names.ts';
import type { Base, Feature } from '../base.ts';

export function learningsFeature(base: Base) {
  const learnings = new Learnings(base);
  // An agent on a worker is taken to be in the project that its `cwd` names here.
  const cwd = ({ agent }: TurnContext) => cwdOf(base, { ...agent, worker: undefined });
  /** The notes are the owner's own, so they stay out of a channel that admits several people. */
  function isGiven(context: TurnContext): boolean {
    const { source, conversation = '' } = lineage(context).at(-1) ?? context;
    const crowded = base.vault.fleet.all('channel').filter(({ allowed_users }) => allowed_users.length > 1);
    const overheard = source === 'channel' && crowded.some(({ name }) => conversation.startsWith(`${slug(name)}-`));
    return context.agent.learnings && !overheard;
  }
  // Agents only read: a note reaches the user's own sessions, so one that an agent wrote could steer them.
  base.turns.register({
    preface: (context, text) =>
      isGiven(context)
        ? learnings.preface(text, cwd(context), context.conversation && `${context.agent.name}/${context.conversation}`)
        : undefined,
    async tools(context) {
      if (!isGiven(context) || !learnings.exists) return [];
      const { RECALL_ABOUT, recallShape } = await import('../../learnings/tools.ts');
      return [
        defineTool('recall_learnings', RECALL_ABOUT, recallShape, (input) => learnings.answer(input, cwd(context))),
      ];
    },
  });
  return learnings satisfies Feature;
}
