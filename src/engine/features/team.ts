import { Team } from '../../team/index.ts';
import type { Base, Feature } from '../base.ts';
import type { learningsFeature } from './learnings.ts';

export const teamFeature = (base: Base, learnings: ReturnType<typeof learningsFeature>) =>
  new Team(base, () => learnings.store()) satisfies Feature;
