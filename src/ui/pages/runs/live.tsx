import './runs.css';
import {
  APPROVAL_EVENTS,
  Button,
  duration,
  Markdown,
  Meter,
  RUN_EVENTS,
  useApp,
  useNow,
  useQuery,
} from '../../kit/index.ts';
import type { ActiveRun } from './status.tsx';

const REDRAW_MS = 200;

export const useActiveRuns = () =>
  useQuery(
    'runs.active',
    {},
    {
      // A run takes its place back some time after an answer, which shows as its next decision.
      on: (event) =>
        event.type === 'run.event'
          ? /^(decision|retry|tool_result)$/.test(event.event.type)
          : [...RUN_EVENTS, ...APPROVAL_EVENTS].some((type) => type === event.type),
    },
  );

/** A run's log, following the run while it lasts. It is read from the engine, which masks secrets in it. */
export const useRunLog = (run_id: string, skip?: boolean) =>
  useQuery(
    'runs.get',
    { run_id },
    {
      skip,
      pauseMs: REDRAW_MS,
      on: (event) =>
        event.type === 'run.event' ? event.run_id === run_id : RUN_EVENTS.some((type) => type === event.type),
    },
  );

export function Elapsed({ run }: { run: ActiveRun }) {
  const seconds = (useNow(1000) - Date.parse(run.since)) / 1000;
  if (run.held_by ?? run.state === 'queued') return <>{run.held_by ?? 'Waiting for a free place'}</>;
  return (
    <>
      {duration(seconds)}
      {run.timeout && run.state === 'running' ? ` of ${duration(run.timeout)}` : ''}
    </>
  );
}

export function TimeUsed({ run }: { run: ActiveRun }) {
  const seconds = (useNow(1000) - Date.parse(run.since)) / 1000;
  return run.state === 'running' && run.timeout ? <Meter label="Time used" value={seconds} max={run.timeout} /> : null;
}

export function StopButton({ run, small }: { run: ActiveRun; small?: boolean }) {
  const { client } = useApp();
  return (
    <Button small={small} icon="circle-stop" onClick={() => client.call('runs.stop', { run_id: run.run_id })}>
      Stop
    </Button>
  );
}

/** The end of what a run has written so far, and its latest tool call. */
export function LiveOutput({ run }: { run: ActiveRun }) {
  const { data } = useRunLog(run.run_id, run.state === 'queued');
  const tool = data?.tools
    .split('\n')
    .at(-1)
    ?.replace(/^- | — .*$/g, '');
  if (!data?.output && !tool) return null;
  return (
    <div class="fl-live">
      {data?.output && (
        <div class="fl-live-tail" inert>
          <Markdown text={data.output} />
        </div>
      )}
      {tool && (
        <div class="fl-caption fl-clip">
          <code>{tool}</code>
        </div>
      )}
    </div>
  );
}
