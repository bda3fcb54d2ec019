/** BM25's usual constants. K1 is at the top of its range, because field weights multiply the frequencies. */
const K1 = 2;
const B = 0.75;

/** A posting is 32 bits: the document's place in its block (12), the term's frequency (10), the document's length (10). */
export const BLOCK = 4096;
export const pack = (id: number, frequency: number, length: number): number =>
  (((id % BLOCK) << 20) |
    (Math.min(Math.ceil(frequency * 8), 1023) << 10) |
    Math.min(Math.round(Math.log2(1 + length) * 48), 1023)) >>>
  0;
export const unpack = (data: Uint8Array) => new Uint32Array(new Uint8Array(data).buffer);

/** Values gathered by block and term, so that each row of postings is written once. */
export class Blocks {
  readonly blocks = new Map<number, Map<string, number[]>>();

  add(term: string, id: number, value: number): void {
    const block = Math.floor(id / BLOCK);
    let terms = this.blocks.get(block);
    if (!terms) this.blocks.set(block, (terms = new Map<string, number[]>()));
    const values = terms.get(term);
    if (values) values.push(value);
    else terms.set(term, [value]);
  }
}

/** Keeps the best of the ids that it is offered, without sorting them all. */
export class Top {
  private ids: number[] = [];
  private floor = 0;

  constructor(
    private readonly scores: Float32Array,
    private readonly limit: number,
  ) {}

  offer(id: number): void {
    if ((this.scores[id] ?? 0) > this.floor && this.ids.push(id) >= this.limit * 3)
      this.floor = this.scores[this.trim().at(-1) ?? 0] ?? 0;
  }

  offerAll(first: number, postings: Uint32Array): void {
    const { scores } = this;
    for (let at = 0; at < postings.length; at++) {
      const id = first + ((postings[at] ?? 0) >>> 20);
      if ((scores[id] ?? 0) > this.floor) this.offer(id);
    }
  }

  trim(): number[] {
    const { scores } = this;
    return (this.ids = this.ids.sort((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0)).slice(0, this.limit));
  }
}

/** Those of a block's postings that are for these documents. Ids only grow, so a block is in order. */
export function postingsOf(ids: number[], first: number, postings: Uint32Array): Uint32Array {
  const found: number[] = [];
  for (const id of ids) {
    const place = id - first;
    if (place < 0 || place >= BLOCK) continue;
    let low = 0;
    for (let high = postings.length - 1; low < high;) {
      const middle = (low + high) >> 1;
      if ((postings[middle] ?? 0) >>> 20 < place) low = middle + 1;
      else high = middle;
    }
    const posting = postings[low] ?? 0;
    if (posting >>> 20 === place) found.push(posting);
  }
  return new Uint32Array(found);
}

const LENGTHS = new Float32Array(1024).map((_none, packed) => 2 ** (packed / 48) - 1);

export interface Tally {
  scores: Float32Array;
  meanLength: number;
  /** Adds only to documents that have a score already. */
  onlyFound: boolean;
  /** What each document has earned from a group of terms, of which only the best counts. */
  earned?: Float32Array;
}

/** The hot loop: indexed, because an iterator is several times slower until the compiler has warmed up. */
export function accumulate(
  { scores, meanLength, onlyFound, earned }: Tally,
  first: number,
  postings: Uint32Array,
  weight: number,
): void {
  for (let at = 0; at < postings.length; at++) {
    const posting = postings[at] ?? 0;
    const id = first + (posting >>> 20);
    const score = scores[id] ?? 0;
    if (onlyFound && score === 0) continue;
    const frequency = ((posting >>> 10) & 1023) / 8;
    const damping = K1 * (1 - B + (B * (LENGTHS[posting & 1023] ?? 0)) / meanLength);
    const gain = (weight * frequency * (K1 + 1)) / (frequency + damping) - (earned?.[id] ?? 0);
    if (gain <= 0) continue;
    scores[id] = score + gain;
    if (earned) earned[id] = (earned[id] ?? 0) + gain;
  }
}
