import { dirname, join } from 'node:path';
import { compiled } from '../../platform/compiled.ts';
import type { Hook, Reply } from './hook.ts';
import type * as Inject from './inject.ts';

type Bundle = (load: NodeJS.Require, file: string, module: { exports?: unknown }) => void;

/** Runs a part of `inject.ts`, which is built apart, from its compiled form. */
export async function recalling(hook: Hook, use: (inject: typeof Inject) => Promise<Reply>): Promise<Reply> {
  const file = join(dirname(hook.program), 'hook-inject.cjs');
  const module: { exports?: unknown } = {};
  let reply: Reply = {};
  // Only a hook that found a note has run all of the search.
  (compiled(file, `hook-${hook.event}`, () => Boolean(reply.context)) as Bundle)(require, file, module);
  reply = await use(module.exports as typeof Inject);
  return reply;
}
