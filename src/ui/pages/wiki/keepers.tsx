import { useState } from 'preact/hooks';
import {
  Badge,
  Button,
  Card,
  Choice,
  counted,
  Dialog,
  Empty,
  ListField,
  Loaded,
  Mark,
  Page,
  pathTo,
  Row,
  TextField,
  Toggle,
  useApp,
  useQuery,
} from '../../kit/index.ts';
import { WIKI_EVENTS } from './review.tsx';

const ADAPTERS = [
  { value: '', label: 'The same as the fleet' },
  { value: 'claude-code', label: 'Claude Code' },
  { value: 'codex', label: 'Codex' },
];

function NewKeeper({ onClose }: { onClose: () => void }) {
  const { client, navigate } = useApp();
  const [scope, setScope] = useState('');
  const [watch, setWatch] = useState<string[]>([]);
  const [backfill, setBackfill] = useState(false);
  const [adapter, setAdapter] = useState('');
  const create = async () => {
    const { name } = await client.call('wiki.create', {
      scope,
      watch,
      adapter: adapter || undefined,
      since: backfill ? 'all' : undefined,
    });
    navigate(pathTo(['wiki', name]));
  };
  return (
    <Dialog title="New wiki keeper" action="Create" onClose={onClose} onSubmit={create}>
      <TextField
        label="Folder"
        hint="Where the wiki is kept. Leave it empty for the whole vault."
        placeholder="Projects/Orchard"
        value={scope}
        onChange={setScope}
      />
      <ListField
        label="Folders to watch"
        hint="Notes that it reads and never changes, one folder to a line."
        placeholder="Meetings"
        value={watch}
        onChange={setWatch}
      />
      {watch.length > 0 && (
        <Toggle
          label="Read their older notes too"
          hint="Otherwise it reads only what changes from today."
          value={backfill}
          onChange={setBackfill}
        />
      )}
      <Choice label="Runs on" options={ADAPTERS} value={adapter} onChange={setAdapter} />
    </Dialog>
  );
}

export function KeepersPage() {
  const keepers = useQuery('wiki.list', {}, { on: WIKI_EVENTS });
  const [creating, setCreating] = useState(false);
  const create = (
    <Button kind="primary" icon="plus" onClick={() => setCreating(true)}>
      New keeper
    </Button>
  );
  return (
    <Page
      title="Wiki Keepers"
      about="Folders that keep themselves as cited wikis."
      actions={Boolean(keepers.data?.length) && create}
    >
      <Loaded query={keepers}>
        {(list) =>
          list.length === 0 ? (
            <Empty icon="library" title="No wiki yet" actions={create}>
              Drop sources into an inbox or point at your notes, and a keeper turns them into linked pages that cite
              them.
            </Empty>
          ) : (
            <Card flush>
              {list.map(({ name, scope, status, enabled }) => (
                <Row
                  key={name}
                  to={pathTo(['wiki', name])}
                  lead={<Mark tone={status ? 'accent' : 'bad'} icon="library" />}
                  title={scope || 'The whole vault'}
                  about={status ? `${name} · ${counted(status.pages, 'page')} · ${status.waiting} in the inbox` : name}
                  actions={
                    <>
                      {!enabled && <Badge>Disabled</Badge>}
                      {!status && <Badge tone="bad">Has a problem</Badge>}
                      {status && status.to_review > 0 && <Badge tone="warning">{status.to_review} to review</Badge>}
                    </>
                  }
                />
              ))}
            </Card>
          )
        }
      </Loaded>
      {creating && <NewKeeper onClose={() => setCreating(false)} />}
    </Page>
  );
}
