import { useState } from 'preact/hooks';
import { Banner, Button, Card, Dialog, Empty, Loaded, Page, TextField, useApp, useQuery } from '../../kit/index.ts';
import { Conflicts } from './conflicts.tsx';
import { Sharing } from './sharing.tsx';
import { Workers } from './workers.tsx';

function JoinDialog({ onClose }: { onClose: () => void }) {
  const { client, host } = useApp();
  const [url, setUrl] = useState('');
  const join = async () => host.notify(`Joined ${(await client.call('team.join', { url })).workspace}.`, 'good');
  return (
    <Dialog title="Join a workspace" action="Join" onSubmit={join} onClose={onClose}>
      <TextField
        label="Postgres URL"
        type="password"
        required
        hint="It is kept as a secret. Joining publishes nothing."
        value={url}
        onChange={setUrl}
      />
    </Dialog>
  );
}

export function TeamPage() {
  const { client, confirm } = useApp();
  const status = useQuery('team.status', {}, { on: ['team.changed', 'secrets.changed'], pauseMs: 200 });
  const [joining, setJoining] = useState(false);
  const { joined, workspace } = status.data ?? {};
  async function leave() {
    const body = 'Runs on workers are interrupted, and notes stop syncing. Those that you received stay.';
    if (await confirm({ title: 'Leave the workspace?', body, action: 'Leave', danger: true }))
      await client.call('team.leave');
  }
  const join = (
    <Button kind="primary" onClick={() => setJoining(true)}>
      Join a workspace
    </Button>
  );
  return (
    <Page
      title="Team"
      about={workspace ? `Workspace ${workspace}` : 'Workers and shared learnings, through Postgres.'}
      actions={joined && <Button onClick={leave}>Leave</Button>}
    >
      <Loaded query={status}>
        {(data) =>
          data.joined ? (
            <>
              {data.trouble && (
                <Banner tone="warning">{`${data.trouble} Local work goes on, and the rest waits.`}</Banner>
              )}
              <Conflicts />
              <Workers workers={data.workers} />
              <Sharing status={data} />
            </>
          ) : (
            <Card flush>
              <Empty icon="server" title="Just this machine" actions={join}>
                {
                  'Run agents on other machines, and share learnings with your team. `flotilla team create NAME` makes a workspace.'
                }
              </Empty>
            </Card>
          )
        }
      </Loaded>
      {joining && <JoinDialog onClose={() => setJoining(false)} />}
    </Page>
  );
}
