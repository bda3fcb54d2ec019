import { codeBlock } from '../../platform/text.ts';

/** Markdown that shows this text as it is, on one line. */
export const literal = (text: string): string => text.replace(/\s+/g, ' ').replace(/[\\`*_~[\]<>&#|]/g, '\\$&');

/** A code block that shows every character: one that is invisible, or reorders the rest, is written as an escape. */
export function fenced(text: string): string {
  const visible = text.replace(
    /(?![\t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu,
    (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`,
  );
  return codeBlock(visible);
}

/** Text that was cut off inside a code block would take what follows it for code. */
export const closed = (markdown: string): string =>
  (markdown.match(/^ *```/gm)?.length ?? 0) % 2 ? `${markdown}\n\`\`\`` : markdown;
