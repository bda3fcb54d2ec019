import { Catalog } from '../../learnings/catalog.ts';
import { shortened } from '../../learnings/fusion.ts';
import { inject, injectAtStart, type Injection, type InjectOptions } from '../../learnings/inject.ts';
import { pinnedText } from '../../learnings/pinned.ts';
import { projectsAt } from '../../learnings/project.ts';
import type { Miss } from '../gaps.ts';
import { glimpse, visible } from '../scrub.ts';
import { readSettings } from '../settings.ts';
import { appendLog, fingerprint, readLog } from '../state.ts';
import { drainsInBackground, startUpkeep } from './background.ts';
import { sessionFile, type Hook, type Reply } from './hook.ts';

/** After this the hook goes on with the index as it is. */
const INDEX_WAIT_MS = 3000;
/** No timer can end a wait for a lock. */
const LOCK_WAIT_MS = 500;

/** A subagent has a context of its own, so what its parent was shown is new to it. */
const shownFile = (hook: Hook) => sessionFile(hook, hook.agent ? `shown-${fingerprint(hook.agent)}` : 'shown');

async function recall(
  hook: Hook,
  find: (catalog: Catalog, options: InjectOptions) => Promise<Injection | undefined>,
): Promise<string | undefined> {
  const settings = readSettings(hook.env);
  const catalog = new Catalog(hook.env);
  catalog.db.patienceMs = LOCK_WAIT_MS;
  const reread = () => startUpkeep(hook, { waitMs: INDEX_WAIT_MS });
  // An index that was found damaged is empty now, and would stay so until the next session.
  let refilling: Promise<void> | undefined;
  catalog.db.onReset(() => void (refilling ??= reread()));
  const found = await find(catalog, {
    projects: projectsAt(hook.cwd, hook.env),
    seen: readLog<{ ids: string[] }>(shownFile(hook)).flatMap(({ ids }) => ids),
    maxNotes: settings.recall_notes,
    maxChars: settings.recall_chars,
    reread,
  }).finally(() => refilling);
  if (found) appendLog(shownFile(hook), { ids: found.ids });
  return found?.text;
}

export async function forPrompt(hook: Hook, prompt: string): Promise<Reply> {
  const query = shortened(visible(prompt));
  if (!query) return {};
  const context = await recall(hook, (catalog, options) => inject(catalog, query, options));
  if (!context && !hook.agent) noteMiss(hook, query);
  return { context };
}

/** For `hooks gaps`. Only plain words are kept, so no path, number or token is. */
function noteMiss(hook: Hook, query: string): void {
  const words = [
    ...new Set(
      glimpse(query)
        .toLowerCase()
        .match(/(?<=^| )\p{L}{4,}(?=[.,?!]?( |$))/gu),
    ),
  ];
  if (words.length < 3) return;
  const miss: Miss = { at: Date.now(), projects: projectsAt(hook.cwd, hook.env), words: words.slice(0, 12) };
  appendLog(sessionFile(hook, 'misses'), miss);
}

/** What is being worked on here: the branch's name and the latest commits' subjects. */
async function recentWork(cwd: string): Promise<string> {
  const { execFile } = await import('node:child_process');
  const args = ['-C', cwd, 'log', '-5', '--no-show-signature', '--format=%D%n%s'];
  const log = await new Promise<string>((resolve) =>
    execFile('git', args, { timeout: 1000, windowsHide: true, cwd: '/' }, (_error, stdout) => resolve(stdout)),
  );
  const branch = /^HEAD -> (?!(?:main|master|trunk|develop)\b)([^,\n]+)/.exec(log)?.[1] ?? '';
  return [branch, ...log.split('\n').filter((_line, at) => at % 2 === 1)].join('\n');
}

export async function atStart(hook: Hook): Promise<Reply> {
  const [work] = await Promise.all([
    recentWork(hook.cwd),
    startUpkeep(hook, { drain: drainsInBackground(hook), waitMs: INDEX_WAIT_MS }),
  ]);
  const notes = await recall(hook, (catalog, options) =>
    injectAtStart(catalog, work, { ...options, reread: undefined }),
  );
  const pinned = pinnedText(new Catalog(hook.env).root, projectsAt(hook.cwd, hook.env));
  return { context: [pinned, notes].filter(Boolean).join('\n\n') };
}
