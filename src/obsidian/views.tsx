import { ItemView, Scope, type App, type HoverPopover, type ViewStateResult, type WorkspaceLeaf } from 'obsidian';
import { render, type ComponentChildren } from 'preact';
import { Chat } from '../ui/pages/chat/chat.tsx';
import { Boundary, Root } from '../ui/root.tsx';
import { Dashboard } from '../ui/shell/dashboard.tsx';
import type { Fleet } from './fleet.ts';
import { Gate } from './gate.tsx';
import { obsidianHost } from './host.tsx';
import { Markdown } from './markdown.ts';
import { attempt } from './notes.ts';
import { Offer, type NoteContext } from './open-note.ts';

export const DASHBOARD = 'flotilla-dashboard';
export const CHAT = 'flotilla-chat';
const MAX_HISTORY = 100;

/** A saved workspace may hold anything. */
function textIn(state: unknown, key: string): string | undefined {
  const value = (state as Record<string, unknown> | null)?.[key];
  return typeof value === 'string' ? value : undefined;
}

/** One of the shared views, in a leaf. */
export abstract class FleetView extends ItemView {
  override navigation = false;
  hoverPopover: HoverPopover | null = null;
  readonly offer: Offer;
  private readonly host;

  constructor(
    leaf: WorkspaceLeaf,
    protected readonly fleet: Fleet,
  ) {
    super(leaf);
    this.offer = new Offer(fleet.openNote, fleet.preferences);
    this.host = obsidianHost(this, this.addChild(new Markdown(this)), this.offer);
  }

  protected abstract content(): ComponentChildren;

  override async onOpen(): Promise<void> {
    this.contentEl.addClass('fl-obsidian');
    this.register(this.containerEl.onWindowMigrated(() => this.draw()));
    this.register(() => render(null, this.contentEl));
    // The views leave a click with a modifier key to the browser, where it opens a tab.
    this.registerDomEvent(this.contentEl, 'click', (event) => {
      const link = event.targetNode instanceof Element ? event.targetNode.closest('a[href^="#/"]') : null;
      if (!link || event.defaultPrevented) return;
      event.preventDefault();
      const state = { path: link.getAttribute('href')?.slice(1) };
      attempt(() => this.app.workspace.getLeaf('tab').setViewState({ type: DASHBOARD, state, active: true }));
    });
    // Obsidian answers an Escape that reaches the window by going to the last note, even from a dialog.
    this.registerDomEvent(this.contentEl, 'keydown', (event) => event.key === 'Escape' && event.stopPropagation());
    this.draw();
    return super.onOpen();
  }

  protected navigate(path: string, _options?: { replace?: boolean }): void {
    attempt(() => showDashboard(this.app, path));
  }

  protected draw(): void {
    const { connection, link } = this.fleet;
    render(
      <Root connection={connection} host={this.host} win={this.contentEl.win} navigate={this.navigate.bind(this)}>
        <Gate link={link}>
          <Boundary>{this.content()}</Boundary>
        </Gate>
      </Root>,
      this.contentEl,
    );
  }
}

export class DashboardView extends FleetView {
  private path = '/';
  private history: string[] = [];
  override scope = new Scope(this.app.scope);

  getViewType(): string {
    return DASHBOARD;
  }

  getDisplayText(): string {
    return 'Flotilla';
  }

  override getIcon(): string {
    return 'sailboat';
  }

  override getState(): Record<string, unknown> {
    return { path: this.path };
  }

  override async setState(state: unknown, result: ViewStateResult): Promise<void> {
    this.navigate(textIn(state, 'path') ?? this.path);
    return super.setState(state, result);
  }

  override async onOpen(): Promise<void> {
    // The dashboard's search. Obsidian takes a key for its own hotkey first, unless the view claims it.
    this.scope.register(['Mod'], 'k', () => true);
    this.addAction('arrow-left', 'Go back', () => this.navigate(this.history.pop() ?? '/', { replace: true }));
    return super.onOpen();
  }

  protected override navigate(path: string, { replace = false } = {}): void {
    if (!replace && path !== this.path) this.history = [...this.history.slice(-MAX_HISTORY), this.path];
    this.path = path;
    this.draw();
    this.app.workspace.requestSaveLayout();
  }

  protected content() {
    return <Dashboard path={this.path} />;
  }
}

export interface ChatPlace {
  agent?: string;
  conversation?: string;
}

const placeIn = (state: unknown): ChatPlace => ({
  agent: textIn(state, 'agent'),
  conversation: textIn(state, 'conversation'),
});

export class ChatView extends FleetView {
  private place: ChatPlace = {};

  getViewType(): string {
    return CHAT;
  }

  getDisplayText(): string {
    // Obsidian asks while the view is still being constructed.
    return this.place?.agent ? `Chat with ${this.place.agent}` : 'Agent chat';
  }

  override getIcon(): string {
    return 'message-square';
  }

  override getState(): Record<string, unknown> {
    return { ...this.place };
  }

  override async setState(state: unknown, result: ViewStateResult): Promise<void> {
    const place = placeIn(state);
    // What was attached to a conversation's first message is not offered again for its second.
    if (this.place.conversation && place.conversation !== this.place.conversation) this.offer.reset();
    this.place = place;
    this.draw();
    this.app.workspace.requestSaveLayout();
    return super.setState(state, result);
  }

  protected content() {
    const select = (agent?: string, conversation?: string) =>
      attempt(() => this.leaf.setViewState({ type: CHAT, state: { agent, conversation } }));
    return <Chat {...this.place} onSelect={select} />;
  }
}

/** By their saved state, since a chat in the background has no view until it is first shown. */
export const openChats = ({ workspace }: App) =>
  workspace.getLeavesOfType(CHAT).map((leaf) => ({ leaf, place: placeIn(leaf.getViewState().state) }));

/** With no path, it stays where it was. */
export async function showDashboard({ workspace }: App, path?: string): Promise<void> {
  const [open] = workspace.getLeavesOfType(DASHBOARD);
  const leaf = open ?? workspace.getLeaf('tab');
  if (path || !open) await leaf.setViewState({ type: DASHBOARD, state: { path }, active: true });
  await workspace.revealLeaf(leaf);
}

/** In the chat that has that conversation, else in any, else in the right sidebar. */
export async function showChat(app: App, place?: ChatPlace, about?: NoteContext): Promise<void> {
  const { workspace } = app;
  const chats = openChats(app);
  const showing = chats.find((chat) => place?.conversation && chat.place.conversation === place.conversation);
  const open = (showing ?? chats[0])?.leaf;
  const leaf = open ?? workspace.getRightLeaf(false) ?? workspace.getLeaf('tab');
  if (place || !open) await leaf.setViewState({ type: CHAT, state: { ...place }, active: true });
  await workspace.revealLeaf(leaf);
  if (about && leaf.view instanceof ChatView) leaf.view.offer.reset(about);
  leaf.view.containerEl.querySelector('textarea')?.focus();
}
