import { useState } from 'preact/hooks';
import { Banner, Button, counted, useApp, useQuery } from '../../kit/index.ts';
import { useWaiting } from '../inbox/waiting.ts';
import type { Overview } from './overview.tsx';

/** What is holding the fleet up, each with the way to put it right. */
export function Attention({ errors, pauses, notices, standby, indexing }: Overview) {
  const { client, host, confirm } = useApp();
  // Agent Fleet holds schedules too, and claiming them does not lift that.
  const machines = useQuery('host', {}, { skip: !standby }).data;
  const elsewhere = machines?.host && machines.host.toLowerCase() !== machines.machine.toLowerCase();
  const waiting = useWaiting();
  const [readUpTo, setReadUpTo] = useState(host.recall('notices-read') ?? '');
  const unread = notices.filter(({ at }) => at > readUpTo);
  function dismiss() {
    const latest = unread[0]?.at ?? '';
    host.remember('notices-read', latest);
    setReadUpTo(latest);
  }
  async function claim() {
    const body = 'The other machine stops firing them once the vault has synced.';
    if (await confirm({ title: 'Run schedules on this machine?', body, action: 'Run them here' }))
      await client.call('host', { claim: true });
  }
  return (
    <section class="fl-attention" aria-label="Needs attention">
      {waiting ? (
        <Banner
          tone="warning"
          icon="inbox"
          actions={
            <Button small to="/inbox">
              Open the Inbox
            </Button>
          }
        >{`${counted(waiting, 'thing')} ${waiting === 1 ? 'is' : 'are'} waiting for your decision.`}</Banner>
      ) : null}
      {errors > 0 && (
        <Banner
          tone="bad"
          actions={
            <Button small to="/problems">
              See problems
            </Button>
          }
        >{`The vault’s files have ${counted(errors, 'error')}. What is broken does not run.`}</Banner>
      )}
      {standby && (
        <Banner
          tone="warning"
          actions={
            elsewhere && (
              <Button small onClick={claim}>
                Run them here
              </Button>
            )
          }
        >
          {standby}
        </Banner>
      )}
      {pauses.map(({ scope, reason }) => (
        <Banner
          key={scope}
          tone="warning"
          icon="pause"
          actions={
            <Button small onClick={() => client.call('resume', { target: scope })}>
              Resume
            </Button>
          }
        >
          {scope === 'all' ? 'Schedules are paused. Nothing starts by itself.' : reason}
        </Banner>
      ))}
      {unread.length > 0 && (
        <Banner
          icon="bell"
          actions={
            <Button small onClick={dismiss}>
              Dismiss
            </Button>
          }
        >
          {unread.map(({ message }) => message).join('\n')}
        </Banner>
      )}
      {indexing && <Banner icon="loader-circle">Reading the run logs. Older runs are not counted yet.</Banner>}
    </section>
  );
}
