import { check } from './checks.ts';
import type { Finding } from './findings.ts';
import type { Page } from './page.ts';
import type { Wiki } from './wiki.ts';

declare module '../platform/bus.ts' {
  interface Events {
    /** A wiki's pages or its review queue have changed. */
    'wiki.changed': { keeper: string };
  }
}

/** What the last check saw. It is only a copy, kept so that showing a count does not read every page. */
interface Checked {
  pages: number;
  findings: Finding[];
}

function store({ core: { index } }: Wiki) {
  index.define('wiki_checks', ['CREATE TABLE wiki_checks (wiki TEXT PRIMARY KEY, checked TEXT NOT NULL)']);
  return index;
}

interface Check {
  pages: Page[];
  findings: Finding[];
}

const latest = new WeakMap<Wiki, Promise<Check>>();

/** One check after another, so that an older one never overwrites a newer. */
function checkNow(wiki: Wiki): Promise<Check> {
  const checkAndKeep = async () => {
    const pages = await wiki.readPages();
    const findings = await check(wiki, pages);
    const checked: Checked = { findings, pages: pages.length };
    store(wiki).run('INSERT OR REPLACE INTO wiki_checks VALUES (?, ?)', wiki.places.state, JSON.stringify(checked));
    return { pages, findings };
  };
  const next = latest.get(wiki)?.then(checkAndKeep, checkAndKeep) ?? checkAndKeep();
  latest.set(wiki, next);
  return next;
}

export async function lastChecked(wiki: Wiki): Promise<Checked> {
  const row = store(wiki).get<{ checked: string }>('SELECT checked FROM wiki_checks WHERE wiki = ?', wiki.places.state);
  if (row) return JSON.parse(row.checked) as Checked;
  const { pages, findings } = await checkNow(wiki);
  return { pages: pages.length, findings };
}

/** Brings the review queue up to date with the files, and says so. */
export async function recheck(wiki: Wiki): Promise<Check> {
  const checked = await checkNow(wiki);
  wiki.core.bus.emit({ type: 'wiki.changed', keeper: wiki.name });
  return checked;
}
