/** Not a placeholder such as `<private-key>` or `<private key>`, which nothing closes. */
const PRIVATE = /<private(?:\s{1,20}[\w-]{1,50}\s?=[^<>]{0,200}|\s{0,20})>|<\/private\s*>/gi;

/** Splits off `<private>` spans, which may nest. One that is never closed runs to the end. */
export function splitPrivate(text: string): { open: string; hidden: string[] } {
  const parts = { open: '', hidden: [] as string[] };
  let [depth, from] = [0, 0];
  const take = (end: number) =>
    depth > 0 ? parts.hidden.push(text.slice(from, end)) : (parts.open += text.slice(from, end));
  for (const { 0: tag, index } of text.matchAll(PRIVATE)) {
    take(index);
    depth = Math.max(0, depth + (tag[1] === '/' ? -1 : 1));
    from = index + tag.length;
  }
  take(text.length);
  return parts;
}
