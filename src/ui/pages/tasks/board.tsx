import './board.css';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Agent } from '../../feature.ts';
import {
  Badge,
  Button,
  classes,
  Dialog,
  Icon,
  labelOf,
  Link,
  pathTo,
  Time,
  useApp,
  useDraft,
} from '../../kit/index.ts';
import { Elapsed, StopButton, TimeUsed, useActiveRuns } from '../runs/live.tsx';
import { StatusBadge, type ActiveRun, type Run } from '../runs/status.tsx';
import { AgentAvatar, useAgents } from '../shared/agents.tsx';
import { cronOf, USUAL } from '../shared/repeat.ts';
import { hasTrigger, LANES, lanesOf, timingOf, type Lane, type Task } from './lanes.ts';
import { When } from './when.tsx';

/** The lanes that take a card, and the button that does the same as dropping it there. */
const MOVES = [
  { to: 'backlog', icon: 'archive', verb: 'Move to backlog' },
  { to: 'scheduled', icon: 'calendar-clock', verb: 'Schedule' },
  { to: 'running', icon: 'play', verb: 'Run now' },
] as const;

/** Hundreds of cards are slow to draw, and no one reads them. */
const CARDS_AT_FIRST = 40;

export function Board({ tasks }: { tasks: Task[] }) {
  const { client, attempt } = useApp();
  const agents = useAgents();
  const { data: active = [] } = useActiveRuns();
  const [dragged, setDragged] = useState<{ task: Task; from: Lane }>();
  const [scheduling, setScheduling] = useState<Task>();
  const [moved, setMoved] = useState<string>();
  const [unfolded, setUnfolded] = useState<Lane[]>([]);
  const board = useRef<HTMLDivElement>(null);
  const runOf = (task: Task) => active.find((run) => run.task === task.task_id);

  // A card that changes lane is drawn anew, and the keyboard must not lose its place.
  useLayoutEffect(() => {
    const { activeElement, body } = board.current?.ownerDocument ?? {};
    const links = [...(board.current?.querySelectorAll<HTMLElement>('.fl-cover') ?? [])];
    if (activeElement === body) links.find((link) => link.textContent === moved)?.focus({ preventScroll: true });
  });

  async function move(task: Task, to: Lane) {
    const { task_id: name, version } = task;
    setMoved(name);
    if (to === 'running') await client.call('tasks.run', { task: name });
    else if (to === 'scheduled' && !hasTrigger(task)) setScheduling(task);
    else await client.call('item.save', { kind: 'task', name, version, fields: { enabled: to === 'scheduled' } });
  }
  const takes = (lane: Lane) => dragged && dragged.from !== lane && MOVES.some(({ to }) => to === lane);
  return (
    <div class="fl-board" ref={board} onDragEnd={() => setDragged(undefined)}>
      {(Object.keys(LANES) as Lane[]).map((lane) => {
        const { title, tone, empty } = LANES[lane];
        const cards = tasks.filter((task) => lanesOf(task, Boolean(runOf(task))).includes(lane));
        if (lane === 'scheduled') cards.sort((a, b) => (a.next_run ?? 'never').localeCompare(b.next_run ?? 'never'));
        const shown = cards.filter(
          (task, at) => at < CARDS_AT_FIRST || unfolded.includes(lane) || task.task_id === moved,
        );
        const drop = (event: DragEvent) => {
          event.preventDefault();
          setDragged(undefined);
          if (dragged) void attempt(() => move(dragged.task, lane));
        };
        return (
          <section
            key={lane}
            class={classes('fl-lane', takes(lane) && 'fl-takes')}
            aria-label={title}
            onDragOver={(event) => takes(lane) && event.preventDefault()}
            onDrop={drop}
          >
            <h2 data-tone={tone}>
              {title} <span class="fl-caption">{cards.length}</span>
            </h2>
            {cards.length === 0 && <p class="fl-caption">{empty}</p>}
            {shown.map((task) => (
              <TaskCard
                key={task.task_id}
                task={task}
                lane={lane}
                run={runOf(task)}
                agents={agents}
                onMove={(to) => move(task, to)}
                onDrag={() => setDragged({ task, from: lane })}
              />
            ))}
            {shown.length < cards.length && (
              <Button
                small
                onClick={() => setUnfolded([...unfolded, lane])}
              >{`Show ${cards.length - shown.length} more`}</Button>
            )}
          </section>
        );
      })}
      {scheduling && <ScheduleDialog task={scheduling} onClose={() => setScheduling(undefined)} />}
    </div>
  );
}

interface CardProps {
  task: Task;
  lane: Lane;
  run?: ActiveRun;
  agents: Agent[];
  onMove: (to: Lane) => Promise<void>;
  onDrag: () => void;
}

function TaskCard({ task, lane, run, agents, onMove, onDrag }: CardProps) {
  const { task_id: id, agent, priority, next_run, last_run } = task;
  const ended = lane === 'done' || lane === 'failed';
  const start = (event: DragEvent) => {
    event.dataTransfer?.setData('text/plain', id);
    onDrag();
  };
  return (
    <article class="fl-card fl-task" aria-label={id} draggable={!run} onDragStart={start}>
      <h3>
        <Link to={pathTo(run ? ['runs', run.run_id] : [ended ? 'runs' : 'tasks', id])} class="fl-cover">
          {id}
        </Link>
      </h3>
      <div class="fl-task-line">
        <AgentAvatar agents={agents} name={agent} />
        <span class="fl-clip">{agent}</span>
      </div>
      <div class="fl-task-line">
        <Icon name="clock" />
        <span>{run ? <Elapsed run={run} /> : ended && last_run ? <Time at={last_run} /> : timingOf(task)}</span>
      </div>
      {run && <TimeUsed run={run} />}
      <footer>
        <div class="fl-cluster fl-grow">
          {run && <StatusBadge status={run.state} />}
          {ended && <StatusBadge status={task.last_status as Run['status']} />}
          {lane === 'scheduled' && next_run && (
            <Badge tone="accent">
              <Time at={next_run} />
            </Badge>
          )}
          {lane === 'scheduled' && !next_run && task.type !== 'immediate' && <Badge tone="warning">On hold</Badge>}
          {!run && !ended && priority !== 'medium' && (
            <Badge tone={priority === 'low' ? 'neutral' : priority === 'high' ? 'warning' : 'bad'}>
              {labelOf(priority)}
            </Badge>
          )}
        </div>
        {run ? (
          <StopButton run={run} small />
        ) : (
          MOVES.filter(({ to }) => (ended ? to === 'running' : to !== lane)).map(({ to, icon, verb }) => (
            <Button key={to} kind="quiet" small icon={icon} label={`${verb}: ${id}`} onClick={() => onMove(to)} />
          ))
        )}
      </footer>
    </article>
  );
}

function ScheduleDialog({ task, onClose }: { task: Task; onClose: () => void }) {
  const { client } = useApp();
  const proposed = { type: 'recurring', schedule: task.schedule ?? cronOf(USUAL), run_at: null };
  const draft = useDraft(`schedule:${task.task_id}`, { ...proposed, timezone: task.timezone });
  const save = () =>
    client.call('item.save', {
      kind: 'task',
      name: task.task_id,
      version: task.version,
      fields: { ...proposed, ...draft.changes, enabled: true },
    });
  const close = () => {
    draft.discard();
    onClose();
  };
  return (
    <Dialog title={`Schedule ${task.task_id}`} action="Schedule" onSubmit={save} onClose={close}>
      <div class="fl-fields">
        <When draft={draft} />
      </div>
    </Dialog>
  );
}
