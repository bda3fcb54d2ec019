import { tally } from '../learnings/browse.ts';
import type { LearningStore } from '../learnings/store.ts';
import { listFolder } from '../platform/files.ts';
import type { Env } from '../platform/state.ts';
import { hooksFile, readLog } from './state.ts';

/** A prompt that no note answered, as its longer words. */
export interface Miss {
  at: number;
  projects: string[];
  words: string[];
}

const MAX_MISSES = 2000;
const MAX_GAPS = 20;
const MOST_SHOWN = 5;
/** The share of their words that two prompts on one subject have in common. */
const ALIKE = 0.6;

/** The entries of one kind of log, from every session that is still on record. */
const sessionLogs = <Entry>(env: Env, kind: string) =>
  listFolder(hooksFile(env, 'sessions'))
    .filter(({ name }) => name.includes(`.${kind}`))
    .flatMap(({ name }) =>
      readLog<Entry>(hooksFile(env, 'sessions', name)).map((entry) => ({ entry, session: name.replace(/\..*/, '') })),
    );

/** How much the hooks have injected. */
export function recallUse(env: Env) {
  const shown = sessionLogs<{ ids: string[] }>(env, 'shown');
  return {
    sessions: new Set(shown.map(({ session }) => session)).size,
    injections: shown.length,
    most_shown: tally(shown.flatMap(({ entry }) => entry.ids))
      .slice(0, MOST_SHOWN)
      .map(({ name, count }) => ({ id: name, count })),
  };
}

function alike(a: Miss, b: Miss): boolean {
  const shared = a.words.filter((word) => b.words.includes(word)).length;
  return a.projects[0] === b.projects[0] && shared / (a.words.length + b.words.length - shared) >= ALIKE;
}

/** Subjects that came up in two sessions or more, and that still no note answers. The commonest come first. */
export async function findGaps(store: LearningStore) {
  const misses = sessionLogs<Miss>(store.env, 'misses')
    .map(({ entry: miss, session: name }) => ({ miss, name }))
    .sort((a, b) => b.miss.at - a.miss.at)
    .slice(0, MAX_MISSES);
  const groups: { miss: Miss; sessions: Set<string> }[] = [];
  for (const { miss, name } of misses) {
    const group = groups.find((other) => alike(other.miss, miss));
    if (group) group.sessions.add(name);
    else groups.push({ miss, sessions: new Set([name]) });
  }
  store.refresh();
  const gaps: { subject: string; project?: string; sessions: number }[] = [];
  for (const { miss, sessions } of groups.sort((a, b) => b.sessions.size - a.sessions.size)) {
    if (sessions.size < 2 || gaps.length === MAX_GAPS) break;
    const subject = miss.words.join(' ');
    if (!(await store.inject(subject, { projects: miss.projects })))
      gaps.push({ subject, project: miss.projects[0], sessions: sessions.size });
  }
  return gaps;
}
