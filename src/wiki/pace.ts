import { setImmediate as breathe } from 'node:timers/promises';

/** How long work on a large wiki may keep chats, hooks and the dashboard waiting. */
const SLICE_MS = 20;

/** `flatMap`, letting the rest of the engine run now and then. */
export async function paced<Item, Result>(items: Item[], work: (item: Item) => Result[]): Promise<Result[]> {
  const results: Result[] = [];
  let since = performance.now();
  for (const item of items) {
    for (const result of work(item)) results.push(result);
    if (performance.now() - since < SLICE_MS) continue;
    await breathe();
    since = performance.now();
  }
  return results;
}
