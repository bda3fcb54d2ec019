import { convert } from 'html-to-text';
import mammoth from 'mammoth';
import PostalMime, { type Attachment } from 'postal-mime';
import { extractText, getDocumentProxy } from 'unpdf';
import { decode, formatOf, isPlainText, unreadLine, type Format } from '../extract.ts';

function fromHtml(html: string): string {
  return convert(html, {
    wordwrap: false,
    limits: { maxInputLength: Infinity },
    selectors: [
      { selector: 'a', options: { ignoreHref: true } },
      { selector: 'table', format: 'dataTable', options: { uppercaseHeaderCells: false, maxColumnWidth: 10_000 } },
      ...['img', 'nav', 'noscript'].map((selector) => ({ selector, format: 'skip' })),
      ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
    ],
  });
}

async function fromPdf(bytes: Buffer): Promise<string> {
  // PDF.js warns on stdout, where the text goes.
  const document = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 });
  return (await extractText(document)).text.join('\n\n');
}

async function fromDocx(buffer: Buffer): Promise<string> {
  const convertImage = mammoth.images.imgElement(() => Promise.resolve({ src: '' }));
  return fromHtml((await mammoth.convertToHtml({ buffer }, { convertImage })).value);
}

async function fromAttachment({ filename, mimeType, content, related }: Attachment): Promise<string> {
  const name = filename?.replace(/\s+/g, ' ') ?? mimeType;
  const format = mimeType === 'message/rfc822' ? 'eml' : formatOf(name);
  const bytes = Buffer.from(content as ArrayBuffer);
  try {
    const text = format ? await CONVERTERS[format](bytes) : isPlainText(name) ? decode(bytes) : '';
    if (text.trim()) return `[Attachment: ${name}]\n\n${text}`;
  } catch {
    // One that is locked or damaged must not cost the rest of the email.
  }
  // A logo or other picture in the body is not missed.
  return related ? '' : unreadLine(name);
}

async function fromEmail(bytes: Buffer): Promise<string> {
  const { from, date, subject, text, html = '', attachments } = await PostalMime.parse(bytes);
  const head = [`From: ${from?.name ?? ''} ${from?.address ?? ''}`, `Date: ${date ?? ''}`, `Subject: ${subject ?? ''}`];
  const parts = [head.join('\n'), text ?? fromHtml(html)];
  for (const attachment of attachments) parts.push(await fromAttachment(attachment));
  return parts.filter(Boolean).join('\n\n');
}

export const CONVERTERS: Record<Format, (bytes: Buffer) => string | Promise<string>> = {
  html: (bytes) => fromHtml(decode(bytes)),
  htm: (bytes) => fromHtml(decode(bytes)),
  pdf: fromPdf,
  docx: fromDocx,
  eml: fromEmail,
};
