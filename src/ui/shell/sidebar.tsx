import { useStatus } from '../data.ts';
import type { PageEntry } from '../feature.ts';
import type { Tone } from '../host.ts';
import { APPROVAL_EVENTS, Badge, Button, Icon, Link, pathTo, RUN_EVENTS, useQuery } from '../kit/index.ts';
import type { Route } from '../route.ts';
import { PAGES } from './pages.ts';

const GROUPS: Record<PageEntry['group'], string> = {
  work: '',
  knowledge: 'Knowledge',
  connections: 'Connections',
  system: '',
};

interface Props {
  route: Route;
  waiting?: number;
  onOpen: (overlay: 'search' | 'create') => void;
  /** A page was chosen, perhaps the one on show. */
  onChoose: () => void;
}

export function Sidebar({ route, waiting, onOpen, onChoose }: Props) {
  const online = useStatus() === 'online';
  const { data } = useQuery('counts', {}, { on: [...RUN_EVENTS, ...APPROVAL_EVENTS, 'pause.changed'] });
  const { data: problems = [] } = useQuery('problems.list', {}, { on: ['secrets.changed'] });
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const counts: Record<string, [number | undefined, Tone]> = {
    inbox: [waiting, 'warning'],
    agents: [data?.agents, 'neutral'],
    tasks: [data?.tasks, 'neutral'],
    runs: [data?.active, 'accent'],
    problems: errors > 0 ? [errors, 'bad'] : [problems.length, 'neutral'],
  };
  const [state, tone] = !online
    ? ['Engine offline', 'bad']
    : data?.paused
      ? ['Schedules paused', 'warning']
      : ['Engine running', 'good'];
  return (
    <nav class="fl-sidebar" aria-label="Pages">
      <div class="fl-brand">
        <span class="fl-logo">
          <Icon name="sailboat" />
        </span>
        <div class="fl-grow">
          <strong>Flotilla</strong>
          <div class="fl-caption fl-clip">{data?.vault}</div>
        </div>
        <Button kind="quiet" small icon="plus" label="Create something" onClick={() => onOpen('create')} />
      </div>
      <button type="button" class="fl-search-button" onClick={() => onOpen('search')}>
        <Icon name="search" />
        <span class="fl-grow">Search</span>
        <kbd aria-hidden="true">Ctrl K</kbd>
      </button>
      {Object.entries(GROUPS).map(([group, heading]) => {
        const pages = PAGES.filter((page) => page.group === group);
        return (
          <div key={group} class="fl-nav-group" data-group={group} onClick={onChoose}>
            {heading && pages.length > 0 && <div class="fl-nav-heading">{heading}</div>}
            {pages.map(({ path, title, icon }) => {
              const [count, countTone] = counts[path] ?? [];
              return (
                <Link key={path} to={pathTo([path])} class="fl-nav" current={route.page === path}>
                  <Icon name={icon} />
                  <span class="fl-grow">{title}</span>
                  {count ? <Badge tone={countTone}>{count}</Badge> : null}
                </Link>
              );
            })}
          </div>
        );
      })}
      <div class="fl-engine" data-tone={tone}>
        {state}
      </div>
    </nav>
  );
}
