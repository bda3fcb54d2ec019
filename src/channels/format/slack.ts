import type { RichTextBlock, RichTextBlockElement, RichTextLink, RichTextText } from '@slack/web-api';
import { escapeAngles, plainBlock, spelledOut, textOf, type Block, type Measure, type Span } from './document.ts';

/** Slack refuses blocks whose JSON is past about 13,000 characters. At this rate, a full message leaves room for buttons. */
const JSON_CHARS_PER_BYTE = 2.3;
/** What stands around a block's elements. */
const FRAME_CHARS = 50;

/** `chat.update` takes 4,000 characters of text. Counted in bytes, that holds for every script. */
export const SLACK: Measure = {
  limit: 4000,
  size: (block) =>
    Math.max(
      Buffer.byteLength(escapeAngles(plainBlock(block))),
      Math.ceil((JSON.stringify(block.spans.map(element)).length + FRAME_CHARS) / JSON_CHARS_PER_BYTE),
    ),
};

function element(span: Span): RichTextText | RichTextLink {
  const { text, url, ...marks } = span;
  const style = Object.keys(marks).length > 0 ? { style: marks } : {};
  return url && /^(https?|mailto|obsidian):/i.test(url)
    ? { type: 'link', url, text, ...style }
    : { type: 'text', text: spelledOut(span), ...style };
}

/** Rich text, since mrkdwn has no way to escape `*` or `_`. Its text is never read for marks or mentions. */
export function slackRichText(blocks: Block[]): RichTextBlock {
  const elements: RichTextBlockElement[] = [];
  for (const { kind, spans, tight } of blocks) {
    const last = elements.at(-1);
    const type = kind === 'quote' ? 'rich_text_quote' : 'rich_text_section';
    if (kind === 'code')
      elements.push({ type: 'rich_text_preformatted', elements: [{ type: 'text', text: textOf(spans) }] });
    else if (last?.type === type)
      last.elements.push({ type: 'text', text: tight ? '\n' : '\n\n' }, ...spans.map(element));
    else elements.push({ type, elements: spans.map(element) });
  }
  return { type: 'rich_text', elements };
}
