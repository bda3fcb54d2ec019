/** All that can be done to a wiki. It is loaded on first use, so other commands do not pay for it. */
export { createKeeper } from './create.ts';
export { doJob } from './jobs.ts';
export { lint } from './lint.ts';
export { merge } from './merge.ts';
export { recheck } from './queue.ts';
export { dismiss, fix, resolve } from './review.ts';
export { search } from './search.ts';
export { reviewOf, statusOf, viewOf } from './status.ts';
export { wikiTools } from './tools.ts';
export { Wiki } from './wiki.ts';
