/** Runs `work` now, or once more after the run in progress, however often it is asked meanwhile. */
export function coalesced<T>(work: () => Promise<T>): () => Promise<T> {
  let running: Promise<T> | undefined;
  let next: Promise<T> | undefined;
  const run = (): Promise<T> => {
    next = undefined;
    return (running = work().finally(() => (running = undefined)));
  };
  return () => next ?? (running ? (next = running.then(run, run)) : run());
}

/** The same for database work that the next tick repeats. The workspace keeps the reason for a failure. */
export function repeated(work: () => Promise<unknown>): () => void {
  const run = coalesced(work);
  return () => void run().catch(() => undefined);
}
