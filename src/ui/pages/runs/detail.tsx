import type { Output } from '../../../api/client.ts';
import {
  APPROVAL_EVENTS,
  Badge,
  Banner,
  Button,
  Card,
  Code,
  CopyButton,
  counted,
  dollars,
  duration,
  Empty,
  Facts,
  FileLink,
  Fold,
  labelOf,
  Link,
  Loaded,
  Markdown,
  moment,
  Page,
  pathTo,
  useApp,
  useQuery,
} from '../../kit/index.ts';
import { ApprovalCard } from '../inbox/approval.tsx';
import { BACKENDS } from '../shared/agents.tsx';
import { Elapsed, StopButton, useActiveRuns, useRunLog } from './live.tsx';
import { runTitle, StatusBadge, STATUSES, type ActiveRun } from './status.tsx';

type Log = Output<'runs.get'>;
const BACK = { to: '/runs', title: 'Runs' };

export function RunDetail({ id }: { id: string }) {
  const actives = useActiveRuns();
  const query = useRunLog(id);
  const active = actives.data?.find(({ run_id }) => run_id === (query.data?.run_id ?? id));
  // A run has no log until it leaves the queue.
  if (!query.data && active)
    return (
      <Page
        title={runTitle(active)}
        about={<StatusBadge status="queued" />}
        back={BACK}
        actions={<StopButton run={active} />}
      >
        <Card>
          <Empty icon="hourglass" title="It has not started yet">
            {active.held_by ?? 'It starts as soon as there is a free place.'}
          </Empty>
        </Card>
      </Page>
    );
  return (
    <Loaded query={actives.data ? query : { ...query, error: actives.error }}>
      {(log) => <Run log={log} active={log.status === 'running' ? active : undefined} />}
    </Loaded>
  );
}

function Run({ log, active }: { log: Log; active?: ActiveRun }) {
  const { client, navigate } = useApp();
  const approvals = useQuery('approvals.list', {}, { on: APPROVAL_EVENTS }).data?.filter(
    ({ run_id }) => run_id === log.run_id,
  );
  const isTask = runTitle(log) === log.task;
  const again = async () => navigate(pathTo(['runs', (await client.call('tasks.run', { task: log.task })).run_id]));
  const about = (
    <div class="fl-cluster">
      <StatusBadge status={active?.state ?? log.status} />
      <span>{active ? <Elapsed run={active} /> : moment(log.started)}</span>
    </div>
  );
  return (
    <Page
      title={runTitle(log)}
      about={about}
      back={BACK}
      actions={
        active ? (
          <StopButton run={active} />
        ) : (
          isTask && (
            <Button icon="rotate-cw" onClick={again}>
              Run again
            </Button>
          )
        )
      }
    >
      <div class="fl-columns">
        <div class="fl-stack">
          {approvals?.map((approval) => (
            <ApprovalCard key={approval.id} approval={approval} />
          ))}
          {log.error && <Banner tone={STATUSES[log.status].tone}>{log.error}</Banner>}
          {log.mcp_server_errors?.map(({ name, error }) => (
            <Banner key={name} tone="warning">{`The MCP server ${name} failed: ${error}`}</Banner>
          ))}
          {log.denied && (
            <Banner
              tone="warning"
              icon="shield-x"
            >{`${counted(log.denied.length, 'tool call')} ${log.denied.length === 1 ? 'was' : 'were'} refused. ${log.denied[0]?.reason ?? ''}`}</Banner>
          )}
          <Result log={log} />
          <Transcript log={log} />
        </div>
        <Details log={log} isTask={isTask} />
      </div>
    </Page>
  );
}

function Result({ log }: { log: Log }) {
  const running = log.status === 'running';
  const text = log.result || log.output;
  const title = running ? 'Live output' : log.result || !text ? 'Result' : 'Output before it ended';
  if (!text && log.error) return null;
  return (
    <Card title={title} actions={text && <CopyButton text={text} label="Copy the result" />}>
      {log.structured_output ? (
        <Code text={JSON.stringify(log.structured_output, null, 2)} />
      ) : text ? (
        <Markdown text={text} />
      ) : (
        <p class="fl-muted">{running ? 'Nothing written yet.' : 'The agent wrote nothing.'}</p>
      )}
    </Card>
  );
}

function Transcript({ log }: { log: Log }) {
  const calls = log.tools.split('\n').filter(Boolean);
  if (!(log.prompt || log.tools || log.output || log.stderr)) return null;
  return (
    <Card flush>
      {calls.length > 0 && (
        <Fold title="Tool calls" about={calls.length} open={log.status === 'running' || Boolean(log.denied)}>
          <ol class="fl-calls">
            {calls.map((line, at) => (
              <Call key={at} line={line} />
            ))}
          </ol>
        </Fold>
      )}
      {log.approvals && (
        <Fold title="Approvals" about={log.approvals.length}>
          <ol class="fl-calls">
            {log.approvals.map(({ tool, command, status, note }, at) => (
              <li key={at}>
                <Badge tone={status === 'approved' ? 'good' : 'warning'}>{labelOf(status)}</Badge>
                <span>
                  {tool} <code>{command}</code> {note}
                </span>
              </li>
            ))}
          </ol>
        </Fold>
      )}
      {log.result && log.output && (
        <Fold title="Transcript">
          <Markdown text={log.output} />
        </Fold>
      )}
      {log.prompt && (
        <Fold title="Prompt">
          <Code text={log.prompt} />
        </Fold>
      )}
      {log.stderr && (
        <Fold title="Error output">
          <Code text={log.stderr} />
        </Fold>
      )}
    </Card>
  );
}

/** A line of the log's list: `- Tool: command — reason`. */
function Call({ line }: { line: string }) {
  const [, tool = line, command, denied, reason] =
    /^- (\S+?)(?:: (.*?))?(?: — (\*\*denied\.\*\* )?([^—]*))?$/.exec(line) ?? [];
  return (
    <li>
      <Badge tone={denied ? 'bad' : 'neutral'}>{denied ? `${tool} denied` : tool}</Badge>
      <span class="fl-grow">
        {command && <code>{command}</code>} <span class="fl-caption">{reason}</span>
      </span>
    </li>
  );
}

const Details = ({ log, isTask }: { log: Log; isTask: boolean }) => (
  <Card title="Details">
    <Facts
      facts={{
        Agent: <Link to={pathTo(['agents', log.agent])}>{log.agent}</Link>,
        Task: isTask && <Link to={pathTo(['tasks', log.task])}>{log.task}</Link>,
        'Started by': log.parent_run ? (
          <Link to={pathTo(['runs', log.parent_run])}>Another run</Link>
        ) : (
          log.trigger && (log.trigger === 'manual' ? 'You' : labelOf(log.trigger))
        ),
        Took: log.status !== 'running' && duration(log.duration_seconds),
        Attempts: log.attempts && counted(log.attempts, 'attempt'),
        Backend: BACKENDS[log.adapter ?? ''] ?? log.adapter,
        'Ran on': log.worker,
        Model: log.resolved_concrete_model ?? log.model,
        Effort: log.effort,
        Tokens: log.tokens_used?.toLocaleString('en'),
        Cost: log.cost_usd !== undefined && dollars(log.cost_usd, log.cost_estimated),
        Tags: log.tags.join(', '),
        Log: <FileLink file={log.file}>Open the note</FileLink>,
      }}
    />
  </Card>
);
