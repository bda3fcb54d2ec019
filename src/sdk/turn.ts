import type { AgentEvent, TurnResult } from './events.ts';

/**
 * One prompt and all that follows from it. Iterate it for events, which end with `done`, or await it for the result.
 * It never rejects: a failure is a result with `status: 'failed'`.
 */
export interface Turn extends AsyncIterable<AgentEvent>, PromiseLike<TurnResult> {}

/** The producer's side of a `Turn`. Every iteration starts from the first event. */
export class TurnStream implements Turn {
  private readonly events: AgentEvent[] = [];
  private readonly result = Promise.withResolvers<TurnResult>();
  private arrival = Promise.withResolvers<undefined>();

  readonly then: Turn['then'] = (fulfilled, rejected) => this.result.promise.then(fulfilled, rejected);

  push(event: AgentEvent): void {
    this.events.push(event);
    this.arrival.resolve(undefined);
    this.arrival = Promise.withResolvers();
    if (event.type === 'done') this.result.resolve(event.result);
  }

  async *[Symbol.asyncIterator](): AsyncIterator<AgentEvent> {
    for (let next = 0; ; next++) {
      let event;
      while (!(event = this.events[next])) await this.arrival.promise;
      yield event;
      if (event.type === 'done') return;
    }
  }
}
