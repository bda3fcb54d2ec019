import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { ApiError, type ApiEvent, type Client, type Input, type Name, type Output } from '../api/client.ts';
import type { Signal, Status } from './connection.ts';
import { useApp } from './context.ts';

export interface Loading<Data> {
  /** Kept while it is read again, and while the engine is away. */
  data?: Data;
  error?: Error;
  reload: () => void;
}

export interface LoadOptions {
  /** The events that make it stale, besides `vault.changed` and a reconnection. */
  on?: readonly ApiEvent['type'][] | ((event: ApiEvent) => boolean);
  /** Shows the last answer while the next input loads, as for a search box. */
  keep?: boolean;
  /** Loads nothing while true. */
  skip?: boolean;
  /** For what is slow to read and does not follow the vault. */
  once?: boolean;
  /** The least time between two reads, for events that come in floods. */
  pauseMs?: number;
}

export const RUN_EVENTS = ['run.queued', 'run.held', 'run.started', 'run.finished', 'history.ready'] as const;
export const APPROVAL_EVENTS = ['approval.asked', 'approval.answered'] as const;

/** Hears every event for as long as the component is shown. */
export function useEvents(listener: (signal: Signal) => void): void {
  const { connection } = useApp();
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => connection.listen((signal) => latest.current(signal)), [connection]);
}

export function useStatus(): Status {
  const { connection } = useApp();
  const [, setStatus] = useState(connection.status);
  useEvents(() => setStatus(connection.status));
  return connection.status;
}

/** The result of `load`, kept fresh. It starts again when `key` changes. One read is in flight at a time. */
export function useLoad<Data>(
  key: string,
  load: (client: Client) => Promise<Data>,
  options: LoadOptions = {},
): Loading<Data> {
  const { client, win } = useApp();
  const { on = [], keep, skip, once, pauseMs } = options;
  const [state, setState] = useState<{ key?: string; data?: Data; error?: Error }>({});
  const reload = useRef<() => void>(() => undefined);

  useLayoutEffect(() => {
    let [current, reading, stale] = [!skip, false, false];
    let pause: number | undefined;
    async function read(): Promise<void> {
      stale = true;
      if (reading) return;
      for (reading = true; current && stale;) {
        stale = false;
        try {
          const data = await load(client);
          if (current) setState({ key, data });
        } catch (thrown) {
          const error = thrown instanceof Error ? thrown : new Error(String(thrown));
          const away = error instanceof ApiError && error.code === 'offline';
          if (current) setState((old) => ({ key, error, data: away && old.key === key ? old.data : undefined }));
        }
        if (pauseMs && current) await new Promise((resolve) => (pause = win.setTimeout(resolve, pauseMs)));
      }
      reading = false;
    }
    reload.current = () => void read();
    void read();
    return () => {
      current = false;
      win.clearTimeout(pause);
    };
  }, [client, key, skip]);

  useEvents((signal) => {
    if (signal.type === 'disconnected') return;
    const stale =
      signal.type === 'connected'
        ? !once || state.error
        : (signal.type === 'vault.changed' && !once) ||
          (typeof on === 'function' ? on(signal) : on.includes(signal.type));
    if (stale) reload.current();
  });

  const shown = skip ? {} : state.key === key ? state : { data: keep ? state.data : undefined };
  return { ...shown, reload: () => reload.current() };
}

/** One procedure's answer, kept fresh. */
export const useQuery = <N extends Name>(name: N, input?: Input<N>, options?: LoadOptions): Loading<Output<N>> =>
  useLoad(JSON.stringify([name, input]), (client) => client.call(name, input), options);

/** The time, drawn again every so often. */
export function useNow(everyMs: number): number {
  const { win } = useApp();
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = win.setInterval(() => setTick((tick) => tick + 1), everyMs);
    return () => win.clearInterval(timer);
  }, [win, everyMs]);
  return Date.now();
}

/** The value, once typing has paused. */
export function useSettled<Value>(value: Value, pauseMs = 150): Value {
  const { win } = useApp();
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = win.setTimeout(() => setSettled(value), pauseMs);
    return () => win.clearTimeout(timer);
  }, [win, value, pauseMs]);
  return settled;
}
