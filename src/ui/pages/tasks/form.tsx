import {
  Card,
  Fold,
  Form,
  KeyFields,
  pathTo,
  Select,
  TextField,
  Toggle,
  useApp,
  useDraft,
  useQuery,
} from '../../kit/index.ts';
import { useAgents } from '../shared/agents.tsx';
import { Delivery } from '../shared/delivery.tsx';
import { bodyOf, type Opened } from '../shared/item.tsx';
import { ModelPicker } from '../shared/model-picker.tsx';
import { When } from './when.tsx';

export function TaskForm({ opened, agent: suggested }: { opened?: Opened<'task'>; agent?: string }) {
  const { client, navigate } = useApp();
  const agents = useAgents();
  const task = opened?.item;
  const starting = { agent: suggested ?? agents[0]?.name, type: 'immediate' };
  const draft = useDraft(`task:${task?.task_id ?? ''}`, { ...(task ?? starting) });
  const name = draft.text('task_id').value.trim();
  const others = useQuery('item.names', { kind: 'task' }).data?.filter((other) => other !== name) ?? [];
  const adapter = agents.find((agent) => agent.name === draft.values.agent)?.adapter;
  async function save() {
    const { task_id: _id, prompt, ...fields } = draft.changes;
    await client.call('item.save', {
      kind: 'task',
      name,
      create: !task,
      version: opened?.version,
      fields: task ? fields : { ...starting, ...fields },
      body: bodyOf(prompt),
    });
    navigate(pathTo(['tasks', name]), { replace: true });
  }
  return (
    <Form draft={draft} onSave={save} create={task ? undefined : 'Create task'}>
      <Card title="What">
        <div class="fl-fields">
          {!task && <TextField label="Name" required placeholder="weekly-review" {...draft.text('task_id')} />}
          <Select
            label="Agent"
            options={agents.map((agent) => agent.name)}
            hint={agents.length === 0 ? 'Create an agent first.' : undefined}
            {...draft.text('agent')}
          />
          <TextField
            label="Instructions"
            rows={6}
            required
            placeholder="What should be done, and what should the result look like?"
            {...draft.text('prompt')}
          />
          <Delivery draft={draft} of="task" />
        </div>
      </Card>
      <Card title="When">
        <div class="fl-fields">
          <When draft={draft} />
        </div>
        {task && <Toggle label="Enabled" hint="A disabled task runs only by hand." {...draft.flag('enabled')} />}
      </Card>
      <Card flush>
        <Fold title="Triggers and conditions" about="Other tasks, changed files, hours">
          <div class="fl-fields">
            <Select
              label="After another task"
              hint="It gets that task’s result as input"
              options={[{ value: '', label: 'None' }, ...others]}
              {...draft.text('after')}
            />
            <KeyFields
              draft={draft}
              of="task"
              keys={{
                on_change: 'When these files change',
                gate_files: 'Only if these files changed',
                gate_command: 'Only if this command succeeds',
                active_hours: '',
                timezone: 'Time zone',
                catch_up: '',
              }}
            />
          </div>
        </Fold>
        <Fold title="Model and limits" about="Where it differs from its agent">
          <div class="fl-fields">
            {adapter && <ModelPicker draft={draft} adapter={adapter} inherited="The agent’s" />}
            <KeyFields
              draft={draft}
              of="task"
              keys={{
                priority: '',
                worker: 'Worker label',
                timeout: 'Time limit',
                max_retries: 'Retries',
                max_budget_usd: 'Cost limit (USD)',
                max_turns: 'Request limit',
                max_tokens: 'Token limit',
              }}
            />
          </div>
        </Fold>
        <Fold title="Advanced" about="The result’s shape, and tags">
          <div class="fl-fields">
            <KeyFields draft={draft} of="task" keys={{ output_schema: '', tags: '' }} />
          </div>
        </Fold>
      </Card>
    </Form>
  );
}
