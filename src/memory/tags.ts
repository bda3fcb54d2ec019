import { filed, MAX_FACT_CHARS, sectionNamed, type Fact } from './fact.ts';
import { endsInQuotation } from './quoting.ts';

export type Tag = Pick<Fact, 'text' | 'pinned' | 'section'>;

const WORD = '[remember';
const OPENER = /^\[remember((?::[\w: ,-]{0,40})?)\]/i;
const UNFINISHED_OPENER = /^\[remember(?::[\w: ,-]{0,40})?$/i;
/** A closer, or another opener, which shows that the first was only a mention. */
const NEXT_MARK = /\[(\/?)remember(?::[\w: ,-]{0,40})?\]/i;

/** In one message. Each costs a look at all before it, so those of a model that is looping stay text. */
const MAX_OPENERS = 200;

function tagOf(text: string, suffix: string): Tag {
  const words = suffix.toLowerCase().split(/[: ,]+/);
  const pin = words.some((word) => word.startsWith('pin'));
  return { text, ...filed(pin, words.map(sectionNamed).find(Boolean)) };
}

const breaks = (space: string) => space.split('\n').length;

/** Takes the `[REMEMBER]` tags out of one message. However the text is cut into pieces, the result is the same. */
export class TagReader {
  readonly tags: Tag[] = [];
  private shown = '';
  /** What may yet turn out to be a tag. */
  private held = '';
  /** White space that waits for what follows it, so that a hidden tag leaves no hole. */
  private space = '';
  private spaceBeforeTag?: string;
  private openers = 0;
  private awaitingCloser = false;

  /** Gives the text that can be shown now. */
  push(piece: string, last = false): string {
    const from = this.shown.length;
    this.held += piece;
    while (this.held && this.advance(last));
    if (last && this.spaceBeforeTag === undefined) this.shown += this.space;
    return this.shown.slice(from);
  }

  /** False when it must wait for more. */
  private advance(last: boolean): boolean {
    const { held } = this;
    const [opener, suffix = ''] = OPENER.exec(held) ?? [];
    if (!opener) {
      const unfinished = WORD.startsWith(held.slice(0, WORD.length + 1).toLowerCase()) || UNFINISHED_OPENER.test(held);
      if (unfinished && !last) return false;
      const next = held.indexOf('[', 1);
      return this.show(next < 0 ? held.length : next);
    }
    if (!this.awaitingCloser) {
      const isText = ++this.openers > MAX_OPENERS || endsInQuotation(this.shown + this.gap());
      if (isText) return this.show(opener.length);
    }
    const rest = held.slice(opener.length, MAX_FACT_CHARS);
    const mark = NEXT_MARK.exec(rest);
    this.awaitingCloser = !mark && !last && held.length < MAX_FACT_CHARS;
    if (this.awaitingCloser) return false;
    if (!mark?.[1]) return this.show(opener.length);
    const text = rest.slice(0, mark.index).trim();
    if (text) this.tags.push(tagOf(text, suffix));
    this.held = held.slice(opener.length + mark.index + mark[0].length);
    [this.spaceBeforeTag, this.space] = [this.gap(), ''];
    return true;
  }

  /** Of the white space on the two sides of a hidden tag, the wider stays. */
  private gap(): string {
    const { space, spaceBeforeTag: before } = this;
    if (before === undefined) return space;
    if (!this.shown) return '';
    return !before || (breaks(space) > 1 && breaks(space) >= breaks(before)) ? space : before;
  }

  private show(length: number): true {
    const text = this.held.slice(0, length);
    const words = text.trim();
    const lead = words ? text.length - text.trimStart().length : length;
    this.held = this.held.slice(length);
    this.space += text.slice(0, lead);
    if (words) {
      this.shown += this.gap() + words;
      [this.spaceBeforeTag, this.space] = [undefined, text.slice(lead + words.length)];
    }
    return true;
  }
}

/** A whole message without its tags, and the tags. */
export function readTags(message: string): { text: string; tags: Tag[] } {
  const reader = new TagReader();
  return { text: reader.push(message, true), tags: reader.tags };
}
