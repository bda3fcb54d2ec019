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

const underWay = new WeakMap<Wiki, Promise<Checked>>();

/** One check after another, so that an older one never overwrites a newer. */
function checkNow(wiki: Wiki, read?: Page[]): Promise<Checked> {
  const earlier = underWay.get(wiki);
  const checkAndKeep = async () => {
    const pages = (!earlier && read) || (await wiki.readPages());
    const checked = { findings: await check(wiki, pages), pages: pages.length };
    store(wiki).run('INSERT OR REPLACE INTO wiki_checks VALUES (?, ?)', wiki.places.state, JSON.stringify(checked));
    return checked;
  };
  const next = (earlier?.then(checkAndKeep, checkAndKeep) ?? checkAndKeep()).finally(() => {
    if (underWay.get(wiki) === next) underWay.delete(wiki);
  });
  underWay.set(wiki, next);
  return next;
}

export async function lastChecked(wiki: Wiki): Promise<Checked> {
  const row = store(wiki).get<{ checked: string }>('SELECT checked FROM wiki_checks WHERE wiki = ?', wiki.places.state);
  return row ? (JSON.parse(row.checked) as Checked) : checkNow(wiki);
}

/** Brings the review queue up to date with the files, and says so. `read` is the pages, if they were read just now. */
export async function recheck(wiki: Wiki, read?: Page[]): Promise<Finding[]> {
  const { findings } = await checkNow(wiki, read);
  wiki.core.bus.emit({ type: 'wiki.changed', keeper: wiki.name });
  return findings;
}
