import type { ComponentChildren } from 'preact';
import type { Json, Output } from '../../../api/client.ts';
import type { Items } from '../../../vault/items.ts';
import { problemsOf } from '../../items.ts';
import { Banner, Button, FileLink, Loaded, Page, pathTo, Prose, useApp, useQuery, labelOf } from '../../kit/index.ts';

type Kind = 'agent' | 'task' | 'skill';
export type Problem = Output<'problems.list'>[number];

export interface Opened<K extends Kind> {
  item: Json<Items[K]>;
  version: string;
  problems: Problem[];
}

export const backTo = (kind: Kind) => ({ to: pathTo([`${kind}s`]), title: labelOf(`${kind}s`) });

export const Problems = ({ problems }: { problems: Problem[] }) => (
  <>
    {problems.map(({ severity, file, line, message }, at) => (
      <Banner key={at} tone={severity === 'error' ? 'bad' : 'warning'}>
        <Prose text={message} /> <FileLink file={file} line={line} />
      </Banner>
    ))}
  </>
);

/** Loads an item for its page. One whose files cannot be read shows why, in place of the page. */
export function WithItem<K extends Kind>({
  kind,
  name,
  children,
}: {
  kind: K;
  name: string;
  children: (opened: Opened<K>) => ComponentChildren;
}) {
  // The item's own list lacks advice, and what features find.
  const all = useQuery('problems.list', {}, { on: ['secrets.changed'] }).data;
  return (
    <Loaded query={useQuery('item.get', { kind, name })}>
      {({ item, file, version, problems }) =>
        item ? (
          children({ item: item as Json<Items[K]>, version, problems: all ? problemsOf(file, all) : problems })
        ) : (
          <Page
            title={name}
            about="Correct its file, and it will appear here."
            back={backTo(kind)}
            width="narrow"
            actions={<FileActions kind={kind} name={name} file={file} />}
          >
            <Problems problems={problems} />
          </Page>
        )
      }
    </Loaded>
  );
}

/** `also` says what else goes with it, or depends on it. */
export function FileActions({
  kind,
  name,
  file,
  also = '',
}: {
  kind: Kind;
  name: string;
  file: string;
  also?: string;
}) {
  const { client, host, confirm, navigate } = useApp();
  async function remove() {
    const body = `Its files move to the vault’s .trash folder. ${also}`;
    if (!(await confirm({ title: `Delete ${name}?`, body, action: 'Delete', danger: true }))) return;
    await client.call('item.remove', { kind, name, with_tasks: true });
    navigate(backTo(kind).to, { replace: true });
  }
  return (
    <>
      <Button kind="quiet" icon="file-text" label="Open the file" onClick={() => host.openNote(file)} />
      <Button kind="quiet" icon="trash-2" label={`Delete ${kind}`} onClick={remove} />
    </>
  );
}

/** Items with an error are left out of lists, which must not make them look deleted. */
export function Broken({ kind }: { kind: Kind }) {
  const { data = [] } = useQuery('problems.errors');
  const broken = data.some(({ file }) => file.includes(`/${kind}s/`));
  return broken ? (
    <Banner
      tone="bad"
      actions={
        <Button small to="/problems">
          See problems
        </Button>
      }
    >
      {`Some ${kind} files have errors, and may be missing here until they are corrected.`}
    </Banner>
  ) : null;
}

/** A form's text for the body of a file: left alone unless it was edited. */
export const bodyOf = (edited: unknown): string | undefined => (edited === null ? '' : (edited as string | undefined));
