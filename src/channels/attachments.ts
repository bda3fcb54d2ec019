import { createHash } from 'node:crypto';
import { extname, join } from 'node:path';
import type { ReadableStream } from 'node:stream/web';
import { imageTypeOf, MAX_IMAGES, MAX_STEM_CHARS } from '../chat/attachments.ts';
import { Fault } from '../platform/errors.ts';
import { MEGABYTE, writeText } from '../platform/files.ts';
import { MINUTE } from '../platform/time.ts';
import { slug } from '../vault/names.ts';
import type { Vault } from '../vault/vault.ts';
import { Failure, type Attachment } from './adapter.ts';
import { channelFile } from './bindings.ts';
import type { Queued } from './inbox.ts';
import type { Sender } from './sender.ts';

/** The most that Telegram lets a bot download. */
const MAX_FILE_MB = 20;
/** The most that a model takes as an image, counted as base64. A larger one is passed as a file. */
const MAX_IMAGE_CHARS = 5 * MEGABYTE;

async function download(sender: Sender, file: Attachment, signal: AbortSignal): Promise<Buffer> {
  const tooLarge = new Failure('refused', `It is over ${MAX_FILE_MB} MB.`);
  if ((file.bytes ?? 0) > MAX_FILE_MB * MEGABYTE) throw tooLarge;
  const response = await sender.adapter.download(file, signal);
  if (!response.ok || !response.body) throw new Failure('refused', `The download ended with HTTP ${response.status}.`);
  const chunks = [];
  let size = 0;
  for await (const chunk of response.body as ReadableStream<Uint8Array>) {
    if ((size += chunk.length) > MAX_FILE_MB * MEGABYTE) throw tooLarge;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Images go to the model. Other files are saved in the channel's folder, and the agent is given their paths. */
export async function fetchAttachments(vault: Vault, sender: Sender, { channel, message }: Queued) {
  const images: { name: string; data: string }[] = [];
  const paths: string[] = [];
  for (const file of message.files) {
    const bytes = await download(sender, file, AbortSignal.timeout(2 * MINUTE)).catch((error: unknown) => {
      throw new Fault('invalid', `I could not fetch ${file.name}. ${sender.failure(error).message}`);
    });
    if (imageTypeOf(bytes) && images.length < MAX_IMAGES && (bytes.length * 4) / 3 < MAX_IMAGE_CHARS) {
      images.push({ name: file.name, data: bytes.toString('base64') });
      continue;
    }
    const extension = /^\.\w{1,10}$/.exec(extname(file.name))?.[0] ?? '';
    const stem = slug(file.name.slice(0, file.name.length - extension.length), MAX_STEM_CHARS);
    const hash = createHash('sha256').update(bytes).digest('hex').slice(0, 10);
    const path = join(vault.root, channelFile(vault, channel, 'files', `${stem}-${hash}${extension}`));
    writeText(path, bytes);
    paths.push(path);
  }
  return { images, paths };
}
