import { KeyFields, Select, useQuery, type Draft } from '../../kit/index.ts';

/** Cells for a `fl-fields` grid: where the result of a task or a heartbeat is sent. */
export function Delivery({ draft, of }: { draft: Draft; of: 'task' | 'heartbeat' }) {
  const prefix = of === 'task' ? '' : 'heartbeat.';
  const channels = useQuery('item.names', { kind: 'channel' }).data;
  const { value } = draft.text(`${prefix}channel`);
  // A chat's id means nothing on another channel.
  const choose = (channel: string) =>
    draft.set({ [`${prefix}channel`]: channel || null, [`${prefix}channel_target`]: null });
  return (
    <>
      <Select
        label="Send the result to"
        hint={channels?.length === 0 ? 'Add Slack, Telegram or Discord under Channels' : undefined}
        options={[{ value: '', label: 'Its run log only' }, ...(channels ?? [])]}
        value={value}
        onChange={choose}
      />
      {value && <KeyFields draft={draft} of={of} prefix={prefix} keys={{ channel_target: 'Chat' }} />}
    </>
  );
}
