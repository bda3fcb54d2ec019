import { useState } from 'preact/hooks';
import type { Output } from '../../../api/client.ts';
import {
  Button,
  Card,
  counted,
  Dialog,
  Empty,
  Mark,
  Row,
  TextField,
  useApp,
  useQuery,
  useSettled,
} from '../../kit/index.ts';

function ShareDialog({ onClose }: { onClose: () => void }) {
  const { client, host } = useApp();
  const [project, setProject] = useState('');
  const settled = useSettled(project.trim());
  const known = useQuery('learnings.status').data?.projects.map(({ name }) => name);
  const preview = useQuery('team.preview', { project: settled }, { skip: !settled }).data;
  async function share() {
    await client.call('team.sync', { project });
    host.notify(`Sharing ${project.trim()}.`, 'good');
  }
  return (
    <Dialog title="Share a project" action="Share" onSubmit={share} onClose={onClose}>
      <TextField
        label="Project"
        required
        suggestions={known}
        hint={`Every member gets its ${preview ? counted(preview.files.length, 'note') : 'notes'}, and all later ones.`}
        value={project}
        onChange={setProject}
      />
    </Dialog>
  );
}

export function Sharing({ status: { projects, notes, skipped } }: { status: Output<'team.status'> }) {
  const { client } = useApp();
  const [sharing, setSharing] = useState(false);
  const actions = (
    <>
      <Button small icon="refresh-cw" onClick={() => client.call('team.sync')}>
        Sync now
      </Button>
      <Button small icon="plus" onClick={() => setSharing(true)}>
        Share a project
      </Button>
    </>
  );
  return (
    <Card
      flush
      title="Shared learnings"
      about={`${counted(notes, 'note')} in step with the workspace`}
      actions={actions}
    >
      {projects.length === 0 && (
        <Empty icon="share-2" title="You publish nothing">
          You receive what others share. Your own notes leave only for the projects that you choose.
        </Empty>
      )}
      {projects.map((project) => (
        <Row
          key={project}
          lead={<Mark tone="accent" icon="share-2" />}
          title={project}
          actions={
            <Button small label={`Stop sharing ${project}`} onClick={() => client.call('team.unshare', { project })}>
              Stop sharing
            </Button>
          }
        />
      ))}
      {skipped.map(({ note, reason }) => (
        <Row key={note} lead={<Mark tone="warning" />} title={`Not synced: ${note}`} about={reason} />
      ))}
      {sharing && <ShareDialog onClose={() => setSharing(false)} />}
    </Card>
  );
}
