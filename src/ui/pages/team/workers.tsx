import type { Output } from '../../../api/client.ts';
import { Badge, Card, counted, Empty, Mark, pathTo, Prose, Row, RUN_EVENTS, Time, useQuery } from '../../kit/index.ts';

type Worker = Output<'team.status'>['workers'][number];

function WorkerRow({ worker: { name, labels, online, slots, running, mode, version, seen } }: { worker: Worker }) {
  const [state, tone] = !online
    ? (['Offline', 'bad'] as const)
    : slots
      ? (['Online', 'good'] as const)
      : (['Stopping', 'warning'] as const);
  return (
    <Row
      lead={<Mark tone={tone} icon="server" />}
      title={
        <>
          {name} <Badge tone={tone}>{state}</Badge>
        </>
      }
      about={
        <>
          {labels.join(', ')} ·{' '}
          {online ? (
            `${running} running${slots ? ` of ${slots}` : ''}`
          ) : (
            <>
              last seen <Time at={seen} />
            </>
          )}
        </>
      }
    >
      <div class="fl-caption">
        Modes up to {mode} · Flotilla {version}
      </div>
    </Row>
  );
}

export function Workers({ workers }: { workers: Worker[] }) {
  const { data = [] } = useQuery('runs.active', {}, { on: RUN_EVENTS, pauseMs: 200 });
  const held = data.filter(({ worker, held_by }) => worker && held_by);
  const reasons = [...new Set(held.map(({ held_by = '' }) => held_by))];
  return (
    <Card flush title="Workers">
      {reasons.map((reason) => (
        <Row
          key={reason}
          to={pathTo(['runs'])}
          lead={<Mark tone="warning" icon="clock" />}
          title={`${counted(held.filter(({ held_by }) => held_by === reason).length, 'run')} waiting`}
          about={<Prose text={reason} />}
        />
      ))}
      {workers.map((worker) => (
        <WorkerRow key={worker.id} worker={worker} />
      ))}
      {workers.length + reasons.length === 0 && (
        <Empty icon="server" title="No workers">
          {'Run `flotilla worker --label gpu` on another machine, and give an agent or a task `worker: gpu`.'}
        </Empty>
      )}
    </Card>
  );
}
