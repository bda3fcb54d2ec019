import type { UiFeature } from '../../feature.ts';
import { Conflicts } from './conflicts.tsx';
import { TeamPage } from './team.tsx';

export const teamUi: UiFeature = {
  pages: [{ path: 'team', title: 'Team', icon: 'server', group: 'connections', view: TeamPage }],
  inbox: [
    {
      view: Conflicts,
      count: async (client) => (await client.call('team.conflicts')).length,
      on: ['team.changed', 'learnings.changed'],
    },
  ],
};
