import type { Engine } from '../engine/engine.ts';
import type { ApiEvent, Client, Input, Name, Output } from './client.ts';
import { dispatch } from './dispatch.ts';

/** The same API on an engine in this process. Values take the same trip through JSON, so callers see no difference. */
export const localClient = (engine: Engine): Client => ({
  call: async <N extends Name>(name: N, input?: Input<N>) =>
    JSON.parse(await dispatch(engine, name, input)) as Output<N>,
  subscribe: (listener) =>
    Promise.resolve(engine.bus.subscribe((event) => listener(JSON.parse(JSON.stringify(event)) as ApiEvent))),
});
