import { slug } from '../vault/names.ts';
import { linksIn, linkTo, type Resolver } from './links.ts';
import { blockText, withBlock } from './markdown.ts';
import type { Page } from './page.ts';
import { isProtectedName, tidyPath } from './places.ts';
import type { Wiki } from './wiki.ts';

const MAX_OF_ONE_TYPE = 30;
const TITLES = new Map([
  ['entity', 'Entities'],
  ['concept', 'Concepts'],
  ['event', 'Events'],
  ['synthesis', 'Syntheses'],
]);

export const isIndexed = ({ kind }: Page): boolean => kind === 'topic' || kind === 'synthesis';

const typeOf = (page: Page) => (page.kind === 'synthesis' ? page.kind : slug(page.type || 'other'));
const titleOf = (type: string) => TITLES.get(type) ?? type.charAt(0).toUpperCase() + type.slice(1);

/** Agent Fleet put a split index in either of two places. */
function splitFolder(wiki: Wiki): string {
  const amongTopics = `${wiki.places.topics}/index`;
  return wiki.exists(amongTopics) ? amongTopics : tidyPath(wiki.places.scope, 'index');
}

/** The index, then the parts that it is split into. */
export function indexFiles(wiki: Wiki): string[] {
  const isPart = (file: string) =>
    file !== wiki.places.index &&
    /\.md$/i.test(file) &&
    wiki.allows(file) &&
    wiki.read(file)?.includes('wiki-keeper:begin');
  return [wiki.places.index, ...wiki.list(splitFolder(wiki)).filter(isPart)];
}

/** For each wiki, the text that each file of its index last had, and the bullets in it. */
const lastRead = new WeakMap<Wiki, Map<string, { text: string; bullets: { line: string; target: string }[] }>>();

function bulletsOf(wiki: Wiki, index: string) {
  const [text, known] = [wiki.read(index) ?? '', lastRead.get(wiki)];
  const last = known?.get(index);
  if (last?.text === text) return last.bullets;
  const bullets = (blockText(text, 'wiki-keeper').match(/^[-*+] .*/gm) ?? []).flatMap((line) => {
    const target = linksIn(line)[0]?.target;
    return target ? [{ line, target }] : [];
  });
  lastRead.set(wiki, new Map(known).set(index, { text, bullets }));
  return bullets;
}

/** Each bullet of the index, with the file that its first link leads to. */
export const indexEntries = (wiki: Wiki, resolver: Resolver) =>
  indexFiles(wiki).flatMap((index) =>
    bulletsOf(wiki, index).map(({ line, target }) => ({ index, line, target, file: resolver.resolve(target, index) })),
  );

/** Makes the index list every topic and synthesis, but for one that is `leaving`. An entry that is there keeps its wording. */
export function writeIndex(wiki: Wiki, leaving?: string): void {
  const resolver = wiki.resolver();
  const pages = wiki.pages().filter((page) => isIndexed(page) && page.file !== leaving);
  const entries = new Map(indexEntries(wiki, resolver).map((entry) => [entry.file, entry]));
  const lines = (index: string, group: Page[]) =>
    group.map(({ file, name }) => {
      const entry = entries.get(file);
      return entry && resolver.resolve(entry.target, index) === file ? entry.line : `- ${linkTo(file, name)}`;
    });
  const write = (index: string, title: string, body: string[]) =>
    wiki.edit(index, (text = `# ${title}\n`) => withBlock(text, 'wiki-keeper', body.join('\n').trim()));

  const types = [...new Set([...TITLES.keys(), ...pages.map(typeOf)])];
  const groups = types
    .map((type) => ({ type, group: pages.filter((page) => typeOf(page) === type) }))
    .filter(({ group }) => group.length > 0);
  const [index = '', ...oldParts] = indexFiles(wiki);
  const split =
    oldParts.length > 0 ||
    pages.length > wiki.config.index_split_threshold ||
    groups.some(({ group }) => group.length > MAX_OF_ONE_TYPE);
  if (!split) {
    const body = groups.flatMap(({ type, group }) => ['', `## ${titleOf(type)}`, '', ...lines(index, group)]);
    return void write(index, 'Index', body);
  }
  const parts = groups.map(({ type, group }) => {
    const file = `${splitFolder(wiki)}/${isProtectedName(`${type}.md`) ? `${type}-pages` : type}.md`;
    write(file, titleOf(type), lines(file, group));
    return { file, line: `- ${linkTo(file, titleOf(type))} (${group.length})` };
  });
  for (const old of oldParts) if (!parts.some(({ file }) => file === old)) write(old, '', []);
  write(
    index,
    'Index',
    parts.map(({ line }) => line),
  );
}
