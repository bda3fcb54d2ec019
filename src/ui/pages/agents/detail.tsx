import { useState } from 'preact/hooks';
import type { Agent } from '../../feature.ts';
import { FEATURES } from '../../features.ts';
import {
  Avatar,
  Banner,
  Button,
  Card,
  counted,
  Dialog,
  dollars,
  duration,
  Empty,
  Facts,
  Link,
  Mark,
  Markdown,
  Page,
  pathTo,
  Row,
  RUN_EVENTS,
  Tabs,
  TextField,
  Time,
  useApp,
  useQuery,
} from '../../kit/index.ts';
import { Boundary } from '../../root.tsx';
import { runTitle, STATUSES } from '../runs/status.tsx';
import { RunTable } from '../runs/table.tsx';
import { BACKENDS } from '../shared/agents.tsx';
import { backTo, FileActions, Problems, type Opened } from '../shared/item.tsx';
import { LastSkip } from '../shared/last-skip.tsx';
import { inWords } from '../shared/repeat.ts';
import { timingOf, type Task } from '../tasks/lanes.ts';
import { AgentForm } from './form.tsx';
import { modeOf, PermissionTrial } from './permissions.tsx';

export function AgentDetail({ opened, tab = '', page }: { opened: Opened<'agent'>; tab?: string; page?: string }) {
  const { client } = useApp();
  const { item: agent, version } = opened;
  const { name, enabled } = agent;
  const [asking, setAsking] = useState(false);
  const tasks = useQuery('tasks.list', {}, { on: RUN_EVENTS }).data?.filter((task) => task.agent === name) ?? [];
  const added = FEATURES.flatMap((feature) => feature.agentTabs ?? []).filter(({ when }) => when?.(agent) ?? true);
  const tabs = [
    { path: '', title: 'Overview' },
    { path: 'config', title: 'Config' },
    { path: 'runs', title: 'Runs' },
    ...added,
  ];
  const Added = added.find(({ path }) => path === tab)?.view;
  const toggle = () => client.call('item.save', { kind: 'agent', name, version, fields: { enabled: !enabled } });
  const actions = (
    <>
      <FileActions
        kind="agent"
        name={name}
        file={agent.file}
        also={`Its memory${tasks.length > 0 ? `, its ${counted(tasks.length, 'task')}` : ''} and its conversations go with it. Its run logs stay.`}
      />
      {enabled && <Button kind="quiet" icon="power-off" label="Disable agent" onClick={toggle} />}
      <Button icon="play" disabled={!enabled} onClick={() => setAsking(true)}>
        Run a prompt
      </Button>
      <Button kind="primary" icon="message-square" to={pathTo(['chat', name])}>
        Chat
      </Button>
    </>
  );
  return (
    <Page
      title={name}
      about={agent.description}
      back={backTo('agent')}
      lead={<Avatar name={name} avatar={agent.avatar} large />}
      actions={actions}
    >
      <Problems problems={opened.problems} />
      {!enabled && (
        <Banner
          tone="warning"
          icon="power-off"
          actions={
            <Button small onClick={toggle}>
              Enable
            </Button>
          }
        >
          This agent is disabled, so it never runs.
        </Banner>
      )}
      <Tabs
        label="Agent"
        tabs={tabs.map(({ path, title }) => ({ to: pathTo(['agents', name, path]), title, current: path === tab }))}
      />
      {Added ? (
        <Boundary key={tab}>
          <Added agent={agent} />
        </Boundary>
      ) : tab === 'config' ? (
        <div class="fl-form-column">
          <AgentForm opened={opened} />
        </div>
      ) : tab === 'runs' ? (
        <RunTable
          filter={{ agent: name }}
          page={page}
          pathToPage={(page) => pathTo(['agents', name, 'runs'], { page })}
          empty={<Empty icon="activity" title="It has not run yet" />}
        />
      ) : (
        <Summary agent={agent} tasks={tasks} />
      )}
      {asking && <Ask agent={name} onClose={() => setAsking(false)} />}
    </Page>
  );
}

function Ask({ agent, onClose }: { agent: string; onClose: () => void }) {
  const { client, navigate } = useApp();
  const [prompt, setPrompt] = useState('');
  const run = async () => navigate(pathTo(['runs', (await client.call('agents.ask', { agent, prompt })).run_id]));
  return (
    <Dialog title={`Run a prompt with ${agent}`} action="Run" onSubmit={run} onClose={onClose}>
      <TextField
        label="Prompt"
        rows={5}
        required
        hint="One run, with its own log."
        value={prompt}
        onChange={setPrompt}
      />
    </Dialog>
  );
}

function Summary({ agent, tasks }: { agent: Agent; tasks: Task[] }) {
  const { client, navigate } = useApp();
  const { name, heartbeat, permissions } = agent;
  const { data: runs = [] } = useQuery('runs.list', { agent: name, limit: 4 }, { on: RUN_EVENTS });
  const [skip] = useQuery('skips.list', { job: `heartbeat:${name}`, limit: 1 }, { on: ['job.skipped'] }).data ?? [];
  const mode = modeOf(agent.permission_mode);
  const rules = (list: string[]) =>
    list.length > 0 &&
    list.map((rule) => (
      <div key={rule}>
        <code>{rule}</code>
      </div>
    ));
  const beat = async () => navigate(pathTo(['runs', (await client.call('agents.ask', { agent: name })).run_id]));
  return (
    <div class="fl-columns">
      <div class="fl-stack">
        <Card title="Instructions" actions={<Link to={pathTo(['agents', name, 'config'])}>Edit</Link>}>
          {agent.prompt ? <Markdown text={agent.prompt} /> : <p class="fl-muted">It has none yet.</p>}
        </Card>
        <Card title="Tasks" actions={<Link to={pathTo(['tasks'], { new: '1', agent: name })}>New task</Link>} flush>
          {tasks.length === 0 && !heartbeat?.prompt && <Empty icon="square-kanban" title="No tasks yet" />}
          {tasks.map((task) => (
            <Row
              key={task.task_id}
              title={task.task_id}
              about={timingOf(task)}
              to={pathTo(['tasks', task.task_id])}
              actions={
                task.next_run && (
                  <span class="fl-caption">
                    <Time at={task.next_run} />
                  </span>
                )
              }
            />
          ))}
          {heartbeat?.prompt && (
            <Row
              title="Heartbeat"
              about={heartbeat.enabled && heartbeat.schedule ? inWords(heartbeat.schedule) : 'Off'}
              actions={
                <Button small icon="heart-pulse" onClick={beat}>
                  Run now
                </Button>
              }
            >
              {skip && <LastSkip {...skip} />}
            </Row>
          )}
        </Card>
        {runs.length > 0 && (
          <Card title="Latest runs" flush>
            {runs.map((run) => (
              <Row
                key={run.file}
                lead={<Mark {...STATUSES[run.status]} />}
                title={runTitle(run)}
                about={STATUSES[run.status].label}
                to={pathTo(['runs', run.run_id])}
                actions={
                  <span class="fl-caption">
                    <Time at={run.started} />
                  </span>
                }
              />
            ))}
          </Card>
        )}
      </div>
      <div class="fl-stack">
        <Card title="Setup">
          <Facts
            facts={{
              Backend: BACKENDS[agent.adapter],
              Model: agent.model ?? 'The fleet’s default',
              Effort: agent.effort,
              'Works in': agent.cwd ?? 'The vault',
              'Worker label': agent.worker,
              'Time limit': duration(agent.timeout),
              'Daily budget': agent.daily_budget_usd ? dollars(agent.daily_budget_usd) : undefined,
              Memory: agent.memory ? 'On' : 'Off',
              Skills:
                agent.skills.length > 0 &&
                agent.skills.map((skill) => (
                  <div key={skill}>
                    <Link to={pathTo(['skills', skill])}>{skill}</Link>
                  </div>
                )),
              'MCP servers': agent.mcp_servers.join(', ').replace('*', 'All'),
              Tags: agent.tags.join(', '),
            }}
          />
        </Card>
        <Card title="Permissions" about={`${mode.label}. ${mode.about}`}>
          {Object.values(permissions).flat().length > 0 && (
            <Facts
              facts={{
                Allowed: rules(permissions.allow),
                'Asks you': rules(permissions.ask),
                Never: rules(permissions.deny),
              }}
            />
          )}
          <PermissionTrial agent={name} />
        </Card>
      </div>
    </div>
  );
}
