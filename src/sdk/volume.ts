import { AgentError } from './errors.ts';
import type { AgentEvent } from './events.ts';

const MAX_TEXT_CHARS = 10_000_000;
const MAX_EVENTS = 1_000_000;
const MAX_CHARS = 100_000_000;

/** A turn keeps its events, so that it can be iterated at any time. This bounds how much that can be. */
export class Volume {
  private text = 0;
  private events = 0;
  private chars = 0;
  private excess?: AgentError;

  /** Counts an event. From the first that is too much, it gives the error to end the turn with. */
  add(event: AgentEvent): AgentError | undefined {
    const streamed = event.type === 'text' || event.type === 'thinking';
    if ((streamed || event.type === 'message') && typeof event.text !== 'string')
      return new AgentError('crash', 'The CLI sent an answer that is not text.');
    if (streamed) this.text += event.text.length;
    else this.chars += JSON.stringify(event).length;
    this.events++;
    if (this.text > MAX_TEXT_CHARS) return (this.excess ??= tooMuch('10 million characters of text'));
    if (this.chars > MAX_CHARS) return (this.excess ??= tooMuch('100 million characters of tool calls and results'));
    if (this.events > MAX_EVENTS) return (this.excess ??= tooMuch('a million events'));
    return undefined;
  }
}

const tooMuch = (what: string) =>
  new AgentError('output', `The turn produced over ${what}.`, { fix: 'Ask for less at a time.' });
