import * as z from 'zod';
import { excerpt } from './excerpt.ts';
import { partsOf } from './extract.ts';
import type { Journal } from './journal.ts';
import type { Model } from './model.ts';
import { TAGS, TOPIC_TYPES } from './page.ts';
import { search } from './search.ts';
import type { Source } from './sources.ts';
import { comparable, gist, sha1, tagged } from './text.ts';
import type { Wiki } from './wiki.ts';

const RELATED_TOPICS = 8;
const RELATED_CHARS = 1200;
const MAX_EARLIER_NAMES = 100;
/** A shorter quotation would be found in any text. */
const MIN_QUOTE_BYTES = 8;

const day = (about: string) => z.string().describe(`${about}, as YYYY-MM-DD. Empty if unknown`);

const answerSchema = z.object({
  summary: z.string().describe('What the source says, in one short paragraph'),
  kind: z.enum(TAGS),
  date: day('When the source was written'),
  topics: z.array(
    z.object({
      name: z.string().describe('The exact name of the existing topic, if there is one'),
      type: z.enum(TOPIC_TYPES),
      date: day('For an event: when it happens'),
      related: z.array(z.string()).describe('Names of topics that the source connects it with'),
      claims: z.array(
        z.object({
          text: z.string().describe('One fact, in a sentence that stands alone'),
          date: day('When it was stated, if not when the source was written'),
          quote: z.string().describe('The words of the source that support it, copied exactly'),
          contradicts: z.string().describe('The existing claim that it conflicts with, copied exactly. Empty if none'),
        }),
      ),
    }),
  ),
});

type Answer = z.output<typeof answerSchema>;
type Topic = Answer['topics'][number];

/** What the model found in one part of a source, with each quotation checked. */
export type Reading = Omit<Answer, 'topics'> & {
  topics: (Omit<Topic, 'claims'> & { claims: (Topic['claims'][number] & { supported: boolean })[] })[];
};

const lineHash = (line: string) => sha1(line.trim()).slice(0, 12);
export const lineHashes = (text: string): string[] => [...new Set(text.match(/\S.*/g)?.map(lineHash))];

export interface Reader {
  wiki: Wiki;
  model: Model;
  journal: Journal;
}

/** Has the model read each part that is new. An answer is kept as soon as it arrives, so none is paid for twice. */
export async function readSource({ wiki, model, journal }: Reader, source: Source, text: string) {
  const seen = journal.linesRead(source.file);
  const only = (old: boolean) =>
    comparable(text.replace(/\S.*/g, (line) => (seen.has(lineHash(line)) === old ? line : '\0')));
  const [whole, oldLines, newLines] = [comparable(text), only(true), only(false)];
  const parts = partsOf(text, model.partChars);
  const maxRelated = Math.min(RELATED_TOPICS, Math.ceil(model.partChars / 2 / RELATED_CHARS));
  const readings: Reading[] = [];

  async function read(part: string, at: number): Promise<Reading> {
    const related = await search(wiki, part, maxRelated, ['topic']);
    const earlier = [...new Set(readings.flatMap(({ topics }) => topics.map(({ name }) => name)))];
    const about = { file: source.file, origin: source.origin, part: `${at + 1} of ${parts.length}`, today: wiki.today };
    const blocks = [
      ...related.map((page) =>
        tagged('topic', { name: page.name, type: page.type }, excerpt(page, part, RELATED_CHARS)),
      ),
      ...(earlier.length > 0 ? [tagged('earlier-topics', {}, earlier.slice(-MAX_EARLIER_NAMES).join('\n'))] : []),
      tagged('source', about, part),
    ];
    const doing = `Reading ${source.file}${parts.length > 1 ? `, part ${about.part}` : ''}`;
    const answer = await model.ask(answerSchema, blocks.join('\n\n'), doing);
    const topics = answer.topics.map((topic) => ({
      ...topic,
      claims: topic.claims.flatMap((claim) => {
        const quote = gist(claim.quote);
        // A note that has grown is read whole, but what it said before is already filed, in whatever words.
        if (quote && oldLines.includes(quote) && !newLines.includes(quote)) return [];
        const telling = Buffer.byteLength(quote) >= MIN_QUOTE_BYTES;
        return [{ ...claim, supported: telling && whole.includes(quote) }];
      }),
    }));
    // A password in a source must not spread to the pages.
    return wiki.masked({ ...answer, topics });
  }

  for (const [at, part] of parts.entries()) {
    if (lineHashes(part).every((hash) => seen.has(hash))) continue;
    const key = sha1(part);
    // One that is found is kept again, since what a former name holds is dropped when the run ends.
    readings.push(journal.keepReading(source.file, key, journal.reading(key) ?? (await read(part, at))));
  }
  return readings;
}
