import { useState } from 'preact/hooks';
import type { Output } from '../../../api/client.ts';
import {
  Banner,
  Button,
  Card,
  counted,
  Empty,
  Facts,
  FileLink,
  Loaded,
  Page,
  pathTo,
  RUN_EVENTS,
  Stat,
  Time,
  useApp,
  useEvents,
  useQuery,
} from '../../kit/index.ts';
import { Ask } from './ask.tsx';
import { useAnnounced } from './job.ts';
import { ReviewList, WIKI_EVENTS } from './review.tsx';
import './wiki.css';

type Keeper = Output<'wiki.list'>[number];

const DAY = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric', timeZone: 'UTC' });
const BACK = { to: '/wiki', title: 'Wiki Keepers' };

function Progress({ keeper }: { keeper: string }) {
  const { client } = useApp();
  const [step, setStep] = useState<{ run_id: string; message: string }>();
  useEvents((event) => {
    if (event.type === 'wiki.progress' && event.keeper === keeper) setStep(event);
    else if (event.type === 'run.finished')
      setStep((shown) => (shown?.run_id === event.run.run_id ? undefined : shown));
  });
  if (!step) return null;
  const stop = (
    <Button small onClick={() => client.call('runs.stop', { run_id: step.run_id })}>
      Stop
    </Button>
  );
  return (
    <Banner tone="accent" icon="loader-circle" actions={stop}>
      {step.message}
    </Banner>
  );
}

function Review({ keeper }: { keeper: string }) {
  // Pages may have been mended by hand since the last check. This one announces itself, and the list follows.
  useQuery('wiki.review', { keeper, fresh: true }, { once: true });
  const items = useQuery('wiki.review', { keeper }, { on: WIKI_EVENTS });
  return (
    <Card title="Review queue" flush>
      <Loaded query={items}>
        {(list) =>
          list.length > 0 ? <ReviewList items={list} /> : <Empty icon="check-check" title="Nothing needs review" />
        }
      </Loaded>
    </Card>
  );
}

function Places({ keeper }: { keeper: Keeper }) {
  const { client, confirm, navigate } = useApp();
  const remove = async () => {
    const body =
      'The agent goes to the trash with its lint task, conversations and memory. The pages and sources stay.';
    if (!(await confirm({ title: `Remove ${keeper.name}?`, body, action: 'Remove', danger: true }))) return;
    await client.call('wiki.remove', { keeper: keeper.name });
    navigate(BACK.to);
  };
  return (
    <Card title="Setup">
      <Facts
        facts={{
          Index: <FileLink file={keeper.index} />,
          Log: <FileLink file={keeper.log} />,
          Inbox: keeper.inbox,
          Watches: keeper.watched.map((folder) => folder || 'The whole vault').join(', '),
          Settings: <FileLink file={keeper.config_file} />,
        }}
      />
      <div class="fl-cluster">
        <Button small icon="bot" to={pathTo(['agents', keeper.name])}>
          Agent and schedule
        </Button>
        <Button small kind="danger" icon="trash-2" onClick={remove}>
          Remove
        </Button>
      </div>
    </Card>
  );
}

function Actions({ keeper }: { keeper: string }) {
  const { client, host } = useApp();
  const announced = useAnnounced();
  const lint = async () => {
    const open = (await client.call('wiki.lint', { keeper })).filter(({ fixed }) => !fixed).length;
    host.notify(open > 0 ? `Lint left ${counted(open, 'finding')} to review.` : 'Lint found nothing.', 'good');
  };
  return (
    <>
      <Button icon="list-checks" onClick={lint}>
        Lint
      </Button>
      <Button icon="refresh-cw" onClick={() => announced(client.call('wiki.refresh', { keeper }))}>
        Refresh
      </Button>
      <Button kind="primary" icon="inbox" onClick={() => announced(client.call('wiki.ingest', { keeper }))}>
        Ingest
      </Button>
    </>
  );
}

export function KeeperPage({ name }: { name: string }) {
  const keepers = useQuery('wiki.list', {}, { on: [...WIKI_EVENTS, ...RUN_EVENTS] });
  const keeper = keepers.data?.find((candidate) => candidate.name === name);
  if (!keeper)
    return (
      <Page title={name} back={BACK}>
        <Loaded query={keepers}>{() => <Empty icon="search-x" title="There is no such keeper" />}</Loaded>
      </Page>
    );
  const { status, error, scope, description } = keeper;
  return (
    <Page
      title={scope || 'The whole vault'}
      about={description ?? name}
      back={BACK}
      actions={status && <Actions keeper={name} />}
    >
      {error && <Banner tone="bad">{error}</Banner>}
      <Progress keeper={name} />
      {status && (
        <>
          <div class="fl-stats">
            <Stat title="Pages" value={status.pages.toLocaleString()} />
            <Stat title="In the inbox" value={status.waiting} />
            <Stat title="Last ingest" value={status.last_ingest ? <Time at={status.last_ingest} /> : 'Never'} />
            <Stat title="Last lint" value={status.last_lint ? DAY.format(new Date(status.last_lint)) : 'Never'} />
          </div>
          <Ask keeper={name} />
          <Review keeper={name} />
        </>
      )}
      <Places keeper={keeper} />
    </Page>
  );
}
