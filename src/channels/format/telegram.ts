import { escapeAngles, isWebLink, joined, plainBlock, spelledOut, textOf } from './document.ts';
import type { Block, Measure, Span } from './document.ts';

const TAGS = [
  ['strike', 's'],
  ['italic', 'i'],
  ['bold', 'b'],
] as const;

const LIMIT = 4096;
/** Telegram drops any more without a word, and with them the addresses of links. */
const MAX_ENTITIES = 100;

const entitiesIn = (block: Block) => telegramHtml([block]).split('</').length - 1;

/** Telegram counts the text that is left once the tags are read. */
export const TELEGRAM: Measure = {
  limit: LIMIT,
  size: (block) => Math.max(plainBlock(block).length, Math.ceil((entitiesIn(block) * LIMIT) / MAX_ENTITIES)),
};

function span(part: Span): string {
  // Code can neither hold another entity nor be inside one.
  if (part.code) return `<code>${escapeAngles(part.text)}</code>`;
  const inner = isWebLink(part.url)
    ? `<a href="${escapeAngles(part.url).replaceAll('"', '&quot;')}">${escapeAngles(part.text)}</a>`
    : escapeAngles(spelledOut(part));
  return TAGS.reduce((html, [style, tag]) => (part[style] ? `<${tag}>${html}</${tag}>` : html), inner);
}

export const telegramHtml = (blocks: Block[]): string =>
  joined(blocks, ({ kind, spans, language }) => {
    if (kind === 'code') {
      const code = escapeAngles(textOf(spans));
      return `<pre>${language ? `<code class="language-${language}">${code}</code>` : code}</pre>`;
    }
    const html = spans.map(span).join('');
    return kind === 'quote' ? `<blockquote>${html}</blockquote>` : html;
  });
