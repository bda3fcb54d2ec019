import type { Env } from '../platform/state.ts';
import { shortened } from './fusion.ts';
import type { Hit } from './learning.ts';
import type { Judge } from './onnx.ts';
import type { LocalModel } from './place.ts';

/** How many of the best notes are read again. Each is one run of the model. */
export const RERANKED = 20;

let loaded: { folder: string; judge: Judge } | undefined;

/**
 * Reorders the first hits by a cross-encoder's score and their own, in equal parts, so that confidence, recency and
 * context still count. A hit that is not read counts as the worst that was, and so stays behind.
 */
export async function rerank(env: Env, { folder }: LocalModel, query: string, hits: Hit[]): Promise<Hit[]> {
  const best = hits.slice(0, RERANKED);
  if (best.length < 2) return hits;
  if (loaded?.folder !== folder) loaded = { folder, judge: await (await import('./onnx.ts')).loadJudge(env, folder) };
  const { judge } = loaded;
  const verdicts: number[] = [];
  for (const { title, key_insight, how_to_apply = '' } of best)
    verdicts.push(await judge(shortened(query), `${title}\n${key_insight}\n${how_to_apply}`));
  const [lowest, highest] = [Math.min(...verdicts), Math.max(...verdicts)];
  const top = best[0]?.score ?? 0;
  return hits
    .map((hit, at) => {
      const judged = (top * ((verdicts[at] ?? lowest) - lowest)) / (highest - lowest || 1);
      return { ...hit, score: Number(((hit.score + judged) / 2).toPrecision(4)) };
    })
    .sort((a, b) => b.score - a.score);
}
