import './overview.css';
import type { Output } from '../../../api/client.ts';
import type { Agent } from '../../feature.ts';
import {
  Button,
  Card,
  compact,
  counted,
  dollars,
  duration,
  Empty,
  labelOf,
  Link,
  Loaded,
  Mark,
  Meter,
  moment,
  Page,
  pathTo,
  Row,
  RUN_EVENTS,
  Stat,
  Time,
  useApp,
  useLoad,
  useNow,
} from '../../kit/index.ts';
import { Elapsed, LiveOutput, StopButton, useActiveRuns } from '../runs/live.tsx';
import { runTitle, StatusBadge, STATUSES } from '../runs/status.tsx';
import { AgentAvatar, useAgents } from '../shared/agents.tsx';
import { LastSkip } from '../shared/last-skip.tsx';
import { Attention } from './attention.tsx';
import { RunsChart } from './chart.tsx';
import { Welcome } from './welcome.tsx';

export type Overview = Output<'overview'>;
const SHOWN = 6;

export function OverviewPage() {
  const { client } = useApp();
  const date = new Date(useNow(60_000)).toLocaleDateString(undefined, {
    weekday: 'long',
    month: 'long',
    day: 'numeric',
  });
  // A page that is left open starts again at midnight.
  const query = useLoad(date, (client) => client.call('overview'), {
    keep: true,
    on: [...RUN_EVENTS, 'pause.changed', 'notice', 'job.skipped', 'chat.changed'],
  });
  const agents = useAgents();
  const paused = query.data?.pauses.some(({ scope }) => scope === 'all');
  const actions = (
    <>
      <Button icon={paused ? 'play' : 'pause'} onClick={() => client.call(paused ? 'resume' : 'pause')}>
        {paused ? 'Resume schedules' : 'Pause schedules'}
      </Button>
      <Button kind="primary" icon="plus" to="/tasks?new=1">
        New task
      </Button>
    </>
  );
  return (
    <Page title="Overview" about={date} actions={actions}>
      <Loaded query={query}>
        {(overview) => {
          const unused = overview.recent.length === 0 && overview.active.length === 0 && !overview.indexing;
          // A first try that fails is when the checks are most wanted.
          const { recent } = overview;
          const failing =
            recent.length > 0 && recent.length < SHOWN && recent.every(({ status }) => status === 'failure');
          return (
            <div class="fl-stack">
              {!unused && <Figures {...overview} />}
              <Attention {...overview} />
              <div class="fl-columns">
                <div class="fl-stack">
                  {unused ? (
                    <Welcome />
                  ) : (
                    <>
                      <Active agents={agents} />
                      {failing && <Welcome />}
                      <RunsChart days={overview.days} />
                      <Recent {...overview} />
                    </>
                  )}
                </div>
                <div class="fl-stack">
                  <Upcoming {...overview} />
                  <Budgets {...overview} />
                  {!unused && <Fleet agents={agents} />}
                </div>
              </div>
            </div>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Figures({ days, budgets, active }: Overview) {
  const today = days.at(-1);
  const total = (key: 'succeeded' | 'failed' | 'tokens' | 'cost_usd') => days.reduce((sum, day) => sum + day[key], 0);
  const judged = total('succeeded') + total('failed');
  const daily = budgets.find(({ agent, period }) => !agent && period === 'daily');
  return (
    <div class="fl-stats">
      <Stat title="Runs today" value={today?.runs} about={`${active.length} active · ${today?.failed} failed`} />
      <Stat
        title="Success, 14 days"
        value={judged ? `${Math.floor((100 * total('succeeded')) / judged)}%` : '–'}
        about={`${total('succeeded').toLocaleString('en')} of ${counted(judged, 'run')}`}
      />
      <Stat title="Tokens today" value={compact(today?.tokens ?? 0)} about={`${compact(total('tokens'))} in 14 days`} />
      <Stat
        title="Cost today"
        value={dollars(Math.max(daily?.spent_usd ?? 0, today?.cost_usd ?? 0))}
        about={daily ? `of a ${dollars(daily.limit_usd)} budget` : `${dollars(total('cost_usd'))} in 14 days`}
      />
    </div>
  );
}

function Active({ agents }: { agents: Agent[] }) {
  const { data = [] } = useActiveRuns();
  if (data.length === 0) return null;
  return (
    <Card title="Running now" flush>
      {data.map((run) => (
        <div key={run.run_id}>
          <Row
            lead={<AgentAvatar agents={agents} name={run.agent} />}
            title={runTitle(run)}
            about={
              <>
                {run.agent} · <Elapsed run={run} />
              </>
            }
            to={pathTo(['runs', run.run_id])}
            actions={
              <>
                {run.state !== 'running' && <StatusBadge status={run.state} />}
                <StopButton run={run} small />
              </>
            }
          />
          <LiveOutput run={run} />
        </div>
      ))}
    </Card>
  );
}

function Recent({ recent }: Overview) {
  const ended = recent.filter(({ status }) => status !== 'running').slice(0, SHOWN);
  if (ended.length === 0) return null;
  return (
    <Card title="Recent activity" actions={<Link to="/runs">All runs</Link>} flush>
      {ended.map((run) => (
        <Row
          key={run.file}
          lead={<Mark {...STATUSES[run.status]} />}
          title={runTitle(run)}
          to={pathTo(['runs', run.run_id])}
          about={
            <div class="fl-clip">
              {run.agent} · {run.error ?? `${STATUSES[run.status].label} in ${duration(run.duration_seconds)}`}
            </div>
          }
          actions={
            <span class="fl-caption">
              <Time at={run.started} />
            </span>
          }
        />
      ))}
    </Card>
  );
}

/** A job is `task:ID`, or a kind of work and its agent, as `heartbeat:scout`. */
function jobOf(job: string) {
  const [, kind = '', name = job] = /^([^:]*):(.*)$/s.exec(job) ?? [];
  return kind === 'task'
    ? { title: name, to: pathTo(['tasks', name]) }
    : { title: `${labelOf(kind)} · ${name}`, to: pathTo(['agents', name]) };
}

const Upcoming = ({ upcoming, skips }: Overview) => (
  <Card title="Up next" actions={<Link to="/tasks">Board</Link>} flush>
    {upcoming.length === 0 && (
      <Empty icon="calendar-clock" title="Nothing is scheduled">
        Give a task a schedule, or an agent a heartbeat.
      </Empty>
    )}
    {upcoming.slice(0, 4).map(({ job, at }) => {
      const skip = skips.find((skipped) => skipped.job === job);
      return (
        <Row
          key={job}
          {...jobOf(job)}
          about={moment(at)}
          actions={
            <span class="fl-caption">
              <Time at={at} />
            </span>
          }
        >
          {skip && <LastSkip {...skip} />}
        </Row>
      );
    })}
  </Card>
);

const Budgets = ({ budgets }: Overview) => (
  <Card title="Budgets" actions={<Link to="/settings">{budgets.length > 0 ? 'Change' : 'Set one'}</Link>}>
    {budgets.length === 0 && <p class="fl-muted">There is no daily or monthly limit on spending.</p>}
    {budgets.map(({ agent, period, spent_usd, limit_usd }) => {
      const label = `${agent ?? 'Whole fleet'}, ${period === 'daily' ? 'today' : 'this month'}`;
      return (
        <div key={label} class="fl-budget">
          <div class="fl-cluster">
            <span class="fl-grow">{label}</span>
            <span class="fl-muted">
              {dollars(spent_usd)} of {dollars(limit_usd)}
            </span>
          </div>
          <Meter label={label} value={spent_usd} max={limit_usd} />
        </div>
      );
    })}
  </Card>
);

const Fleet = ({ agents }: { agents: Agent[] }) =>
  agents.length === 0 ? null : (
    <Card title="Agents" actions={<Link to="/agents">All agents</Link>} flush>
      {agents.slice(0, SHOWN).map(({ name, description }) => (
        <Row
          key={name}
          lead={<AgentAvatar agents={agents} name={name} />}
          title={name}
          about={<div class="fl-clip">{description}</div>}
          to={pathTo(['agents', name])}
          actions={
            <Button kind="quiet" icon="message-square" label={`Chat with ${name}`} to={pathTo(['chat', name])} />
          }
        />
      ))}
    </Card>
  );
