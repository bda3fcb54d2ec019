import { Component, Keymap, MarkdownRenderer, type View, type HoverParent } from 'obsidian';
import { defused, restored } from './defuse.ts';

export const HOVER_SOURCE = 'flotilla';

function tidy(rendered: HTMLElement): void {
  const texts = rendered.doc.createTreeWalker(rendered, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) texts.currentNode.nodeValue = restored(texts.currentNode.nodeValue ?? '');
  for (const link of rendered.querySelectorAll('a')) {
    for (const attribute of link.attributes) attribute.value = restored(attribute.value);
    // A `file:` or `obsidian:` link would do much more than its words say.
    if (!link.matches('.internal-link') && !/^(https?:|mailto:|#)/i.test(link.getAttribute('href') ?? ''))
      link.replaceWith(...link.childNodes);
  }
}

/** Draws a view's markdown with Obsidian's renderer, and has its wikilinks open and preview. */
export class Markdown extends Component {
  private readonly drawn = new Map<HTMLElement, Component>();
  private readonly wanted = new Map<HTMLElement, string>();

  constructor(private readonly view: View & HoverParent) {
    super();
  }

  override onload(): void {
    const { app, containerEl } = this.view;
    const linkAt = ({ targetNode }: MouseEvent) => {
      const targetEl = targetNode instanceof Element ? targetNode.closest('.fl-markdown a.internal-link') : null;
      return targetEl && { targetEl, linktext: targetEl.getAttribute('data-href') ?? '' };
    };
    this.registerDomEvent(containerEl, 'click', (event) => {
      const link = linkAt(event);
      if (!link) return;
      event.preventDefault();
      void app.workspace.openLinkText(link.linktext, '', Keymap.isModEvent(event));
    });
    this.registerDomEvent(containerEl, 'mouseover', (event) => {
      const link = linkAt(event);
      if (link)
        app.workspace.trigger('hover-link', {
          ...link,
          event,
          source: HOVER_SOURCE,
          hoverParent: this.view,
          sourcePath: '',
        });
    });
  }

  /** Text that streams faster than it can be drawn is skipped to its latest. */
  async render(text: string, into: HTMLElement): Promise<void> {
    const drawing = this.wanted.has(into);
    this.wanted.set(into, text);
    if (drawing) return;
    try {
      for (let shown, next; (next = this.wanted.get(into)) !== shown; shown = next) await this.draw(next ?? '', into);
    } finally {
      this.wanted.delete(into);
    }
  }

  private async draw(text: string, into: HTMLElement): Promise<void> {
    const [owner, rendered] = [this.addChild(new Component()), createDiv()];
    await MarkdownRenderer.render(this.view.app, defused(text), rendered, '', owner);
    tidy(rendered);
    into.addClass('markdown-rendered');
    into.replaceChildren(...rendered.childNodes);
    for (const [element, old] of this.drawn) {
      if (element !== into && this.view.containerEl.contains(element)) continue;
      this.removeChild(old);
      this.drawn.delete(element);
    }
    this.drawn.set(into, owner);
  }
}
