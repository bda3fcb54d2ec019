import { Card, KeyFields, TextField, Toggle, type Draft } from '../../kit/index.ts';
import { Delivery } from '../shared/delivery.tsx';
import { SchedulePicker } from '../shared/schedule-picker.tsx';

export function HeartbeatFields({ draft }: { draft: Draft }) {
  const enabled = draft.values['heartbeat.enabled'] === true;
  const schedule = draft.text('heartbeat.schedule');
  const toggle = (on: boolean) =>
    draft.set({ 'heartbeat.enabled': on, ...(on && !schedule.value && { 'heartbeat.schedule': '0 */6 * * *' }) });
  return (
    <Card title="Heartbeat">
      <Toggle
        label="Wake up on a schedule"
        hint="It looks around by itself, and reports only if there is something to say."
        value={enabled}
        onChange={toggle}
      />
      {enabled && (
        <div class="fl-fields">
          <SchedulePicker {...schedule} timezone={draft.text('heartbeat.timezone').value} />
          <TextField label="What to check" rows={4} required {...draft.text('heartbeat.prompt')} />
          <KeyFields
            draft={draft}
            of="heartbeat"
            prefix="heartbeat."
            keys={{
              active_hours: '',
              timezone: 'Time zone',
              gate_files: 'Only if these files changed',
              gate_command: 'Only if this command succeeds',
              notify: '',
              catch_up: '',
            }}
          />
          <Delivery draft={draft} of="heartbeat" />
        </div>
      )}
    </Card>
  );
}
