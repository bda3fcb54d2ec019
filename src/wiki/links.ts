import { posix } from 'node:path';

/** A link as it stands in a text. */
export interface Link {
  at: number;
  raw: string;
  /** The file part, with no `#heading`. */
  target: string;
  anchor: string;
  label?: string;
}

const WIKILINK = /\[\[([^[\]\r\n]+)\]\]/;
const MARKDOWN_LINK =
  /(?<!\\)\[([^[\]\r\n]*)\]\((?:<([^<>\r\n]+)>|((?:[^\s()]|\([^\s()]*\)){1,2000}))(?: "[^"\r\n]*")?\)/;
const LINK = new RegExp(`${WIKILINK.source}|${MARKDOWN_LINK.source}`, 'g');
const FENCE = /^[ \t]*(`{3,}|~{3,})(.*)$/gm;
const CODE_SPAN = /(?<![\\`])(`+)[^`\r\n]+\1/g;

const blanked = (code: string) => code.replace(/[^\r\n]+/g, (line) => '·'.repeat(line.length));

/** A fence that never closes encloses nothing, so that what is added below it can still be read. */
function withoutBlocks(text: string): string {
  const longestCloser = new Map<string, number>();
  const fences = [...text.matchAll(FENCE)]
    .reverse()
    .map(({ 0: line, 1: mark = '', 2: rest = '', index }) => {
      const longest = longestCloser.get(mark.charAt(0)) ?? 0;
      const closes = !rest.trim();
      if (closes) longestCloser.set(mark.charAt(0), Math.max(longest, mark.length));
      return { mark, index, end: index + line.length, closes, opens: longest >= mark.length && !rest.includes('`') };
    })
    .reverse();
  let [result, from] = ['', 0];
  let open: (typeof fences)[number] | undefined;
  for (const fence of fences) {
    if (!open) open = fence.opens ? fence : undefined;
    else if (fence.closes && fence.mark.startsWith(open.mark)) {
      result += text.slice(from, open.index) + blanked(text.slice(open.index, fence.end));
      [from, open] = [fence.end, undefined];
    }
  }
  return result + text.slice(from);
}

/** The text with its code blanked out, at the same length: what is in code is neither link nor heading. */
export const withoutCode = (text: string): string =>
  /`|~~~/.test(text) ? withoutBlocks(text).replace(CODE_SPAN, blanked) : text;

function decoded(url: string): string {
  try {
    return decodeURIComponent(url);
  } catch {
    return url;
  }
}

/** The wikilinks and markdown links to other files of the vault. */
export function linksIn(text: string): Link[] {
  const links: Link[] = [];
  const prose = withoutCode(text);
  // Lint reads every link of every page, and `matchAll` would copy the pattern for each.
  for (let match; (match = LINK.exec(prose));) {
    const [{ length }, inner, title, bracketed, bare] = match;
    const url = bracketed ?? bare ?? '';
    if (url && /^([a-z][\w+.-]*:|\/\/)/i.test(url)) continue;
    // In a table, the bar before a label is escaped.
    const [path = '', label] =
      inner === undefined ? [url, title] : inner.includes('|') ? inner.split(/\\?\|(.*)/) : [inner];
    const hash = path.includes('#') ? path.indexOf('#') : path.length;
    const read = (part: string) => (inner ? part : decoded(part)).trim();
    const [target, anchor] = [read(path.slice(0, hash)), read(path.slice(hash))];
    if (target)
      links.push({ at: match.index, raw: text.slice(match.index, match.index + length), target, anchor, label });
  }
  return links;
}

/** Replaces each link for which `change` gives a text. */
export function replaceLinks(text: string, change: (link: Link) => string | undefined): string {
  let [result, from] = ['', 0];
  for (const link of linksIn(text)) {
    result += text.slice(from, link.at) + (change(link) ?? link.raw);
    from = link.at + link.raw.length;
  }
  return result + text.slice(from);
}

export const stemOf = (file: string): string => posix.basename(file).replace(/\.md$/i, '');

const encoded = (path: string) => encodeURIComponent(path).replace(/[()]/g, (char) => (char === '(' ? '%28' : '%29'));
const labelText = (label: string) => label.replace(/[[\]|`<>\s]+/g, ' ').trim();

/** A link by the full path, which no file added later can capture. */
export function linkTo(file: string, label = stemOf(file), anchor = ''): string {
  return /[#|^[\]`\r\n]/.test(file)
    ? `[${labelText(label)}](${file.split('/').map(encoded).join('/')}${anchor && `#${encoded(anchor.slice(1))}`})`
    : `[[${file.replace(/\.md$/, '')}${anchor}|${labelText(label)}]]`;
}

/** A link that opens the page in Obsidian from another app. */
export const obsidianLink = (vault: string, file: string, label: string): string =>
  `[${labelText(label)}](obsidian://open?vault=${encoded(vault)}&file=${encoded(file.replace(/\.md$/, ''))})`;

const folded = (path: string) => path.normalize().toLowerCase();
const nameOf = (path: string) => path.slice(path.lastIndexOf('/') + 1);

/** Finds the file that a link means, as Obsidian does. Aliases are not link targets there either. */
export class Resolver {
  private readonly byName = new Map<string, { file: string; path: string }[]>();
  private readonly byPath = new Map<string, string>();
  /** What each target can mean, from wherever it is linked. */
  private readonly meanings = new Map<string, string[]>();

  constructor(readonly files: string[]) {
    for (const file of files) {
      const path = folded(file);
      this.byPath.set(path, file);
      const alike = this.byName.get(nameOf(path));
      if (alike) alike.push({ file, path });
      else this.byName.set(nameOf(path), [{ file, path }]);
    }
  }

  /** The exact path from the root wins, then a path that ends so in the linking page's folder, then the shortest. */
  resolve(target: string, from: string): string | undefined {
    if (/^\.\.?\//.test(target)) return this.resolve(`/${posix.join(posix.dirname(from), target)}`, from);
    let files = this.meanings.get(target);
    if (!files) {
      const path = folded(target);
      files = path.includes('.') ? this.endingIn(path) : [];
      if (files.length === 0) files = this.endingIn(`${path}.md`);
      this.meanings.set(target, files);
    }
    if (files.length < 2) return files[0];
    const folder = from.slice(0, from.lastIndexOf('/') + 1);
    return files.find((file) => file.startsWith(folder)) ?? files[0];
  }

  private endingIn(ending: string): string[] {
    const exact = this.byPath.get(ending.replace(/^\//, ''));
    if (exact) return [exact];
    const alike = this.byName.get(nameOf(ending)) ?? [];
    const files = alike.filter(({ path }) => path.endsWith(`/${ending}`)).map(({ file }) => file);
    return files.sort((a, b) => a.length - b.length);
  }
}
