import type { Input } from '../../../api/client.ts';
import type { Agent } from '../../feature.ts';
import {
  Card,
  Checks,
  Choice,
  Fold,
  Form,
  KeyFields,
  pathTo,
  TextField,
  useApp,
  useDraft,
  useQuery,
  type Draft,
  type Values,
} from '../../kit/index.ts';
import { startingKeys } from '../../items.ts';
import { BACKENDS, useAgents } from '../shared/agents.tsx';
import { bodyOf, type Opened } from '../shared/item.tsx';
import { ModelPicker } from '../shared/model-picker.tsx';
import { HeartbeatFields } from './heartbeat.tsx';
import { IconPicker } from './icon-picker.tsx';
import { PermissionFields } from './permissions.tsx';

const prefixed = (prefix: string, values: object = {}): Values =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [prefix + key, value]));
const under = (prefix: string, values: Values): Values =>
  Object.fromEntries(
    Object.entries(values).flatMap(([key, value]) =>
      key.startsWith(prefix) ? [[key.slice(prefix.length), value]] : [],
    ),
  );

/** Sorts a draft's changes into the agent's several files. */
function changeOf({ changes, values }: Draft, starting: Values, agent?: Agent): Partial<Input<'item.save'>> {
  const {
    name: _name,
    prompt,
    ...keys
  } = Object.fromEntries(Object.entries(changes).filter(([key]) => !key.includes('.')));
  const { prompt: beat, ...beatKeys } = under('heartbeat.', changes);
  const ruled = Object.keys(under('permissions.', changes)).length > 0;
  // The form shows the rules from every place as three lists, so saving them moves them all to permissions.json.
  const older = (['allowed_tools', 'approval_required', 'blocked_tools'] as const).filter(
    (key) => ruled && agent?.[key].length,
  );
  return {
    fields: { ...(agent ? {} : starting), ...keys, ...Object.fromEntries(older.map((key) => [key, null])) },
    body: bodyOf(prompt),
    permissions: ruled ? under('permissions.', values) : undefined,
    heartbeat:
      beat !== undefined || Object.keys(beatKeys).length > 0 ? { fields: beatKeys, body: bodyOf(beat) } : undefined,
  };
}

export function AgentForm({ opened }: { opened?: Opened<'agent'> }) {
  const { client, navigate } = useApp();
  const agent = opened?.item;
  const agents = useAgents();
  const starting = startingKeys(agents);
  const draft = useDraft(
    `agent:${agent?.name ?? ''}`,
    agent
      ? {
          ...agent,
          wiki_references: agent.wiki_references.map((wiki) => wiki.agent),
          ...prefixed('permissions.', agent.permissions),
          ...prefixed('heartbeat.', agent.heartbeat),
        }
      : { ...starting, mcp_servers: [] },
  );
  const name = draft.text('name').value.trim();
  const adapter = draft.values.adapter as Agent['adapter'];
  const skills = useQuery('skills.list').data?.map((skill) => skill.name) ?? [];
  const servers = useQuery('item.names', { kind: 'mcp' }).data ?? [];
  const others = useQuery('item.names', { kind: 'agent' }).data?.filter((other) => other !== name) ?? [];
  const keepers = agents.flatMap((other) => (other.wiki_keeper && other.name !== name ? other.name : []));
  async function save() {
    await client.call('item.save', {
      ...changeOf(draft, starting, agent),
      kind: 'agent',
      name,
      create: !agent,
      version: opened?.version,
    });
    if (!agent) navigate(pathTo(['agents', name]), { replace: true });
  }
  return (
    <Form draft={draft} onSave={save} create={agent ? undefined : 'Create agent'}>
      <Card title="Identity">
        <div class="fl-stack">
          <IconPicker name={name} {...draft.text('avatar')} />
          {!agent && <TextField label="Name" required placeholder="researcher" {...draft.text('name')} />}
          <TextField label="Description" placeholder="One line about what it does" {...draft.text('description')} />
          <TextField
            label="Instructions"
            rows={6}
            placeholder="Who it is, what it looks after, and how it should work."
            {...draft.text('prompt')}
          />
        </div>
      </Card>
      <Card title="Model">
        <div class="fl-fields">
          <Choice
            label="Backend"
            options={Object.entries(BACKENDS).map(([value, label]) => ({ value, label }))}
            value={adapter}
            onChange={(value) => draft.set({ adapter: value, model: null, effort: null })}
          />
          <ModelPicker key={adapter} draft={draft} adapter={adapter} inherited="The fleet’s default" />
        </div>
      </Card>
      <PermissionFields draft={draft} />
      <Card title="Skills and tools">
        <Checks
          label="Skills"
          options={skills}
          hint={skills.length === 0 ? 'There are none yet. Write one under Skills.' : undefined}
          {...draft.list('skills')}
        />
        {servers.length > 0 && (
          <Checks
            label="MCP servers"
            options={[...servers, { value: '*', label: 'All, also future ones' }]}
            {...draft.list('mcp_servers')}
          />
        )}
        {keepers.length > 0 && (
          <Checks label="Wikis that it may use" options={keepers} {...draft.list('wiki_references')} />
        )}
        {others.length > 0 && (
          <Checks label="Agents that it may hand work to" options={others} {...draft.list('ask_agents')} />
        )}
      </Card>
      <HeartbeatFields draft={draft} />
      <Card flush>
        <More
          draft={draft}
          title="Memory"
          about="What it keeps between runs"
          keys={{
            memory: 'Keep a memory',
            reflection_enabled: 'Reflect',
            memory_token_budget: '',
            reflection_schedule: '',
            reflection_model: '',
            reflection_propose_skills: 'Propose skills',
            learnings: 'Use my learnings',
          }}
        />
        <More
          draft={draft}
          title="Limits"
          about="Time, cost and retries"
          keys={{
            timeout: 'Time limit',
            max_retries: 'Retries',
            max_budget_usd: 'Cost limit for a run (USD)',
            max_turns: 'Request limit',
            max_tokens: 'Token limit',
            daily_budget_usd: '',
            monthly_budget_usd: '',
          }}
        />
        <More
          draft={draft}
          title="Advanced"
          about="Worker, login, fallback and tags"
          keys={{
            worker: 'Worker label',
            auth: 'Login',
            fallback_adapter: 'Fallback backend',
            fallback_model: '',
            auto_compact_threshold: 'Compact chats at (%)',
            tags: '',
          }}
        />
      </Card>
    </Form>
  );
}

const More = ({
  draft,
  keys,
  ...fold
}: {
  draft: Draft;
  title: string;
  about: string;
  keys: Record<string, string>;
}) => (
  <Fold {...fold}>
    <div class="fl-fields">
      <KeyFields draft={draft} of="agent" keys={keys} />
    </div>
  </Fold>
);
