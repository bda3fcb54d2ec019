import { useState } from 'preact/hooks';
import type { Input, Output } from '../../../api/client.ts';
import {
  Banner,
  Button,
  Card,
  counted,
  Empty,
  labelOf,
  Loaded,
  Page,
  pathTo,
  Prose,
  Select,
  Tabs,
  TextField,
  useApp,
  useQuery,
  useSettled,
} from '../../kit/index.ts';
import type { Query } from '../../route.ts';
import { Drain } from './drain.tsx';
import { NoteDialog } from './form.tsx';
import { Graph } from './graph.tsx';
import { CHANGES, LEVELS, NoteRow } from './row.tsx';

type Status = Output<'learnings.status'>;

const PAGE = 50;
const TABS = { '': 'Notes', graph: 'Graph', duplicates: 'Duplicates', drain: 'Drain' };

function Notes({ status, query }: { status: Status; query: Query }) {
  const { navigate } = useApp();
  const [typed, setTyped] = useState(query.q ?? '');
  const [limit, setLimit] = useState(PAGE);
  const words = useSettled(typed).trim();
  const { project, tag, confidence, entity, session } = query;
  const filter = {
    query: words || undefined,
    project,
    tags: tag ? [tag] : undefined,
    confidence,
    entity,
    session,
    status: query.status,
    limit,
  };
  const list = useQuery('learnings.list', filter as Input<'learnings.list'>, { ...CHANGES, keep: true });
  const narrow = (changes: Query) => navigate(pathTo(['learnings'], { ...query, q: typed, ...changes }));
  const facet = (key: string, all: string, names: string[], label = (name: string) => name) => (
    <Select
      bare
      label={labelOf(key)}
      value={query[key] ?? ''}
      onChange={(value) => narrow({ [key]: value })}
      options={[{ value: '', label: all }, ...names.map((value) => ({ value, label: label(value) }))]}
    />
  );
  const names = (counts: Status['tags']) => counts.map(({ name }) => name);

  if (status.statuses.length === 0)
    return (
      <Empty icon="lightbulb" title="Nothing learned yet">
        Run `flotilla hooks install`, and corrections in your coding sessions become notes here. `flotilla learnings
        ingest` imports what your agents remember already.
      </Empty>
    );
  return (
    <div class="fl-stack">
      {status.problems.length > 0 && query.status !== 'unreadable' && (
        <Banner
          tone="warning"
          actions={
            <Button small onClick={() => narrow({ status: 'unreadable' })}>
              Show
            </Button>
          }
        >
          {`${counted(status.problems.length, 'note')} cannot be read, and will not be recalled until mended.`}
        </Banner>
      )}
      <div class="fl-toolbar">
        <TextField
          bare
          type="search"
          label="Search learnings"
          placeholder="Search learnings"
          value={typed}
          onChange={setTyped}
        />
        {facet('project', 'All projects', names(status.projects))}
        {facet('tag', 'All tags', names(status.tags))}
        {facet('confidence', 'Any confidence', [...LEVELS], labelOf)}
        {facet('status', 'Active', [...names(status.statuses).filter((name) => name !== 'active'), 'any'], labelOf)}
      </div>
      {(entity ?? session) && (
        <Banner
          actions={
            <Button small onClick={() => narrow({ entity: '', session: '' })}>
              Show all
            </Button>
          }
        >
          {entity ? `Notes about ${entity}.` : `Notes from session ${session}.`}
        </Banner>
      )}
      <Loaded query={list}>
        {({ notes, total }) =>
          total === 0 ? (
            <Empty icon="search-x" title="No learnings match">
              Try other words, or fewer filters.
            </Empty>
          ) : (
            <>
              <Card flush>
                {notes.map((note) => (
                  <NoteRow key={note.file} note={note} />
                ))}
              </Card>
              {total > notes.length && limit < 5000 && (
                <Button onClick={() => setLimit(limit + PAGE)}>Show more of {counted(total, 'note')}</Button>
              )}
            </>
          )
        }
      </Loaded>
      <p class="fl-caption">
        <Prose
          text={
            status.semantic
              ? `Searching by keywords and meaning, with ${status.semantic.model}.`
              : 'Searching by keywords. `flotilla learnings semantic on` adds meaning.'
          }
        />
        {status.reranker && ` Reranked by ${status.reranker}.`}
      </p>
    </div>
  );
}

function Duplicates() {
  const { client } = useApp();
  return (
    <Loaded query={useQuery('learnings.duplicates', {}, CHANGES)}>
      {(groups) => (
        <div class="fl-stack">
          {groups.length === 0 && <Empty icon="copy-check" title="No two notes say the same" />}
          {groups.slice(0, PAGE).map(([keep, ...others]) =>
            keep ? (
              <Card
                key={keep.file}
                flush
                title={counted(others.length + 1, 'similar note')}
                about="Merging keeps the first. The others are superseded, and can be restored."
                actions={
                  <Button
                    small
                    onClick={() =>
                      client.call('learnings.merge', { keep: keep.file, others: others.map(({ file }) => file) })
                    }
                  >
                    Merge
                  </Button>
                }
              >
                {[keep, ...others].map((note) => (
                  <NoteRow key={note.file} note={note} />
                ))}
              </Card>
            ) : null,
          )}
        </div>
      )}
    </Loaded>
  );
}

export function LearningsPage({ tab = '', query }: { tab?: string; query: Query }) {
  const status = useQuery('learnings.status', {}, CHANGES);
  const [adding, setAdding] = useState(false);
  const views: Record<string, () => preact.ComponentChildren> = {
    graph: () => <Graph around={query.around} />,
    duplicates: () => <Duplicates />,
    drain: () => <Drain />,
  };
  return (
    <Page
      title="Learnings"
      about={
        status.data?.active
          ? `${counted(status.data.active, 'lesson')} that your coding sessions and agents recall.`
          : 'Correct an agent once, and every agent remembers.'
      }
      actions={
        <Button kind="primary" icon="plus" onClick={() => setAdding(true)}>
          New learning
        </Button>
      }
    >
      <Tabs
        label="Learnings"
        tabs={Object.entries(TABS).map(([path, title]) => ({
          to: pathTo(['learnings', path]),
          title,
          current: path === tab,
        }))}
      />
      {Object.hasOwn(views, tab) ? (
        views[tab]?.()
      ) : (
        <Loaded query={status}>{(data) => <Notes status={data} query={query} />}</Loaded>
      )}
      {adding && <NoteDialog onClose={() => setAdding(false)} />}
    </Page>
  );
}
