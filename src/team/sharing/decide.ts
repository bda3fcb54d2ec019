import type { Link, State } from './books.ts';
import type { Row } from './table.ts';

export interface Outcome {
  /** Whose text stands. In a conflict it is theirs, and ours is kept for review. */
  text: 'same' | 'ours' | 'theirs' | 'conflict';
  archived: boolean;
}

/** The text and the retirement merge apart, so an edit and a retirement never conflict. */
export function decide(ours: State, theirs: Row | undefined, base: Link | undefined): Outcome {
  if (!theirs) return { text: 'ours', archived: ours.archived };
  // A database that was restored from a backup is behind us. Whether it has been edited since cannot be told.
  const wentBack =
    base && (theirs.version < base.version || (theirs.version === base.version && theirs.hash !== base.hash));
  if (!base || wentBack)
    return { text: ours.hash === theirs.hash ? 'same' : 'conflict', archived: ours.archived || theirs.archived };
  const [weChanged, theyChanged] = [ours.hash !== base.own, theirs.hash !== base.hash];
  const differs = ours.hash !== theirs.hash && (weChanged || theyChanged);
  return {
    text: !differs ? 'same' : !theyChanged ? 'ours' : weChanged ? 'conflict' : 'theirs',
    archived: ours.archived === base.archived ? theirs.archived : ours.archived,
  };
}
