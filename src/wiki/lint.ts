import { Fault } from '../platform/errors.ts';
import { editNote } from '../vault/edit.ts';
import { CHECKS, finding, type Finding } from './findings.ts';
import { linkTo } from './links.ts';
import { addLintReport } from './log.ts';
import { paced } from './pace.ts';
import type { Page } from './page.ts';
import { recheck } from './queue.ts';
import { isWatched } from './sources.ts';
import { changeState } from './state.ts';
import { dayIn, inert } from './text.ts';
import type { Wiki } from './wiki.ts';

const MAX_LOGGED = 50;
const TYPE_FOLDERS = new Map([
  ['entities', 'entity'],
  ['concepts', 'concept'],
  ['events', 'event'],
]);

function inferredType({ kind, file, data }: Page): string | undefined {
  if (kind !== 'topic') return kind;
  const folder = file.split('/').at(-2)?.toLowerCase() ?? '';
  const named = [...TYPE_FOLDERS].find((names) => names.includes(folder))?.[1];
  return named ?? (dayIn(data.date) ? 'event' : undefined);
}

/** Gives a page the type that its place or date implies, and a topic its tracking keys. */
function mendFrontmatter(wiki: Wiki, page: Page): Finding[] {
  if (page.type && 'summary_refreshed' in page.data && 'claims_at_refresh' in page.data) return [];
  const type = page.type ? undefined : inferredType(page);
  // A note that the user keeps among the pages, with no type and no claims, is left as it is.
  const tracked = page.kind === 'topic' && (page.type || type || page.claims.length > 0);
  const tracking = Object.entries(tracked ? { summary_refreshed: '', claims_at_refresh: 0 } : {});
  const keys = { ...(type && { type }), ...Object.fromEntries(tracking.filter(([key]) => !(key in page.data))) };
  const names = Object.keys(keys).join(', ');
  if (page.fault || !names) return [];
  try {
    wiki.edit(page.file, (text) => text && editNote(text, keys));
    return [finding('frontmatter', page.file, names, `Added ${names}.`, { fixed: true })];
  } catch (error) {
    if (error instanceof Fault) return [finding('frontmatter', page.file, names, error.message)];
    throw error;
  }
}

function dropVanished(wiki: Wiki): Finding[] {
  const found: Finding[] = [];
  changeState(wiki, ({ hashes, mtimes }) => {
    for (const file of Object.keys({ ...hashes, ...mtimes }).filter((source) => !wiki.exists(source))) {
      delete hashes[file];
      delete mtimes[file];
      const message = 'This watched source has gone, and is no longer tracked. Its claims stay.';
      if (isWatched(wiki, file)) found.push(finding('missing-source', file, '', message, { fixed: true }));
    }
  });
  return found;
}

/** Checks the wiki, mends the little that has only one right answer, and reports to the log and the review queue. */
export async function lint(wiki: Wiki): Promise<Finding[]> {
  const first = await recheck(wiki);
  const mended = [...(await paced(first.pages, (page) => mendFrontmatter(wiki, page))), ...dropVanished(wiki)];
  const { findings: found } = mended.length > 0 ? await recheck(wiki) : first;
  const findings = [...found.filter(({ recent }) => !recent), ...mended];
  const lines = (wanted: (one: Finding) => unknown) => {
    const chosen = findings.filter(wanted);
    const more = chosen.length > MAX_LOGGED ? [`And ${chosen.length - MAX_LOGGED} more.`] : [];
    const place = ({ check, file }: Finding) => (check === 'missing-source' ? inert(file) : linkTo(file));
    return [...chosen.slice(0, MAX_LOGGED).map((one) => `${place(one)}: ${inert(one.message)}`), ...more];
  };
  const counts = Object.entries(CHECKS).flatMap(([check, { title }]) => {
    const all = findings.filter((one) => one.check === check);
    const fixed = all.filter((one) => one.fixed).length;
    return all.length > 0 ? [`${title}: ${all.length}${fixed > 0 ? ` (${fixed} auto-fixed)` : ''}`] : [];
  });
  addLintReport(wiki, {
    Summary: counts.length > 0 ? counts : ['Nothing found.'],
    'Auto-applied': lines(({ fixed }) => fixed),
    'Needs review': lines(({ fixed, check }) => !fixed && check !== 'stale-summary'),
    'Refresh chained': lines(({ check }) => check === 'stale-summary'),
  });
  return findings;
}
