import { existsSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { Fault } from '../platform/errors.ts';
import { readText, writeText } from '../platform/files.ts';
import { iso } from '../platform/time.ts';
import { editNote, type Changes } from '../vault/edit.ts';
import { slug } from '../vault/names.ts';
import { Catalog, WITHDRAWN } from './catalog.ts';
import { cleaned, compose, confidenceKeys, contradicts, stemOf, type Draft } from './compose.ts';
import { distinctive } from './distinctive.ts';
import { isReceived, moveNote, readAt, shelved } from './files.ts';
import type { Similarities } from './fusion.ts';
import { meaningOf, refresh, refreshInSteps, type Refreshed, type RefreshOptions } from './indexer.ts';
import { inject, type Injection, type InjectOptions } from './inject.ts';
import { statusAt, tierOf, type Hit, type Learning } from './learning.ts';
import { keysOf, parsed } from './parse.ts';
import { learningSettings } from './place.ts';
import { namesOf } from './project.ts';
import { rank, type RecallOptions } from './recall.ts';
import { rerank, RERANKED } from './rerank.ts';
import { chosenModel, isSameModel, Semantic } from './semantic.ts';

/** A note just written is found by meaning at once. A backlog is left to the engine and the commands. */
const EMBEDDED_PER_SEARCH = 32;

export interface Added extends Learning {
  /** False if the store had this note already. */
  added: boolean;
}

/** The notes of one machine, and every way to change them. It needs no vault and no engine. */
export class LearningStore extends Catalog {
  /** Told of every change to the index that this object makes. */
  onChange?: (change: Refreshed) => void;
  /** Told when a model fails, and the search goes on without it. */
  onFault: (error: unknown) => undefined = () => undefined;
  private meanings?: Semantic;

  refresh(options?: RefreshOptions): Refreshed {
    const change = refresh(this, options);
    if (change.changed.length + change.removed.length > 0) this.onChange?.(change);
    return change;
  }

  /** The same for a process with other work to do: it gives way between batches. */
  async refreshGently(only?: string[], stopped = () => false): Promise<void> {
    for (const change of refreshInSteps(this, only)) {
      if (change.changed.length + change.removed.length > 0) this.onChange?.(change);
      await yieldTurn();
      if (stopped()) return;
    }
  }

  /** Starts the index afresh from the files. Vectors are kept, unless the index is damaged. */
  rebuild(options?: Pick<RefreshOptions, 'progress'>): Refreshed {
    this.db.verify();
    this.db.transaction(() => {
      for (const table of ['notes', 'names', 'relations']) this.db.run(`DELETE FROM ${table}`);
      this.keywords.clear();
    });
    const change = this.refresh(options);
    this.semantic()?.prune();
    return change;
  }

  /** Unset while semantic search is off. */
  semantic(): Semantic | undefined {
    const { env, db, root } = this;
    const model = chosenModel(env);
    if (!isSameModel(model, this.meanings?.model)) {
      const documents = `(SELECT path AS key, scope, meaning FROM notes WHERE scope != '${WITHDRAWN}')`;
      const read = (path: string) => meaningOf(readAt(root, path));
      this.meanings?.stop();
      this.meanings = model && new Semantic({ env, db, documents, vectors: 'vectors', read }, model);
    }
    return this.meanings;
  }

  /** Ranks active notes, with no relevance gate. Call `refresh` first to take in edits made by hand. */
  async recall(query: string, options: RecallOptions = {}): Promise<Hit[]> {
    const similar = await this.similar(query, options.projects);
    const { limit = 10 } = options;
    const { reranker } = learningSettings(this.env);
    const { candidates } = rank(this, query, { ...options, similar, limit: Math.max(limit, reranker ? RERANKED : 0) });
    const hits = candidates.map(({ hit }) => hit);
    const reranked = reranker && (await rerank(this.env, reranker, query, hits).catch(this.onFault));
    return (reranked ?? hits).slice(0, limit);
  }

  async inject(text: string, options: InjectOptions): Promise<Injection | undefined> {
    const similar = await this.similar(text, options.projects);
    return inject(this, text, { reread: (only) => this.refresh({ only }), similar, ...options });
  }

  /** The notes nearest in meaning: general ones and these projects', or else all. Unset while semantic search is off. */
  async nearest(text: string, projects?: string[]): Promise<Similarities | undefined> {
    return this.semantic()?.similar(distinctive(this, text), projects && ['', ...projects]);
  }

  override close(): void {
    this.meanings?.stop();
    super.close();
  }

  /** A model that will not load costs recall its meaning, and no more. */
  private async similar(text: string, projects?: string[]): Promise<Similarities | undefined> {
    try {
      await this.semantic()?.catchUp({ most: EMBEDDED_PER_SEARCH });
      return await this.nearest(text, projects);
    } catch (error) {
      return this.onFault(error);
    }
  }

  /** By id, file name or path, whatever its status. */
  find(name: string): Learning | undefined {
    const path = this.pathOf(name);
    return path === undefined ? undefined : this.readPath(path);
  }

  read(name: string): Learning {
    return this.readPath(this.existing(name));
  }

  /** Secrets and private spans are taken out. An older note of the project that says the opposite is superseded. */
  async create(draft: Draft): Promise<Added> {
    return this.place(compose(await cleaned(draft, this.env), this.now()));
  }

  /** Adds a note that is already written, keeping its text. `keys` are set in its frontmatter. */
  async add(
    text: string,
    { sidecar, keys, replace }: { sidecar?: string; keys?: Changes; replace?: boolean } = {},
  ): Promise<Added> {
    const clean = await cleaned({ text, sidecar, keys }, this.env);
    const { title, key_insight } = parsed(clean.text);
    if (!title && !key_insight) throw new Fault('invalid', 'The note is empty. Write what was learned.');
    return this.place(clean.keys ? editNote(clean.text, clean.keys) : clean.text, clean.sidecar, replace);
  }

  /** Changes these keys (`null` removes one) and the body if given. The rest of the file stays as it is. */
  async update(name: string, changes: Changes, body?: string): Promise<Learning> {
    const clean = await cleaned({ changes, body }, this.env);
    const { confidence, ...keys } = clean.changes;
    // The other spelling would win over the new value.
    if (keys.project !== undefined) keys.project_id = null;
    if (keys.project === '') keys.project = null;
    return this.edit(this.existing(name), { ...keys, ...confidenceKeys(confidence) }, clean.body);
  }

  /** Counts one more proof of a note, once for each session. */
  reinforce(name: string, session: string): Learning {
    const path = this.existing(name);
    const note = this.readPath(path);
    const written = keysOf(note.frontmatter).raw('provenance');
    const proofs = keysOf(written).list('source_memory_ids');
    if (note.session_id === session || proofs.includes(session)) return note;
    const provenance = { source_memory_ids: [...proofs, session], proof_count: note.proof_count + 1 };
    return this.edit(path, {
      provenance: { ...(typeof written === 'object' ? written : { source: written }), ...provenance },
    });
  }

  /** Withdraws a note: superseded `by` another, or else moved to `archived/`. No file is ever deleted. */
  retire(name: string, { by }: { by?: string } = {}): Learning {
    const path = this.existing(name);
    if (by !== undefined) {
      if (this.existing(by) === path) throw new Fault('invalid', 'A note cannot supersede itself.');
      return this.edit(path, { superseded_by: this.read(by).id });
    }
    return this.move(path, shelved(path, true));
  }

  /** Makes a note active again, whatever withdrew it. */
  restore(name: string): Learning {
    const from = this.existing(name);
    const note = this.move(from, shelved(from, false));
    if (note.status === 'active' || note.status === 'unreadable') return note;
    const lapsed = Date.parse(note.forget_after ?? '') <= this.now();
    const marks = { superseded_by: null, quarantine: null, quarantined: null, archived: null, status: null };
    return this.edit(this.relative(note.file), { ...marks, forget_after: lapsed ? null : undefined });
  }

  /** A file's path within the store, with forward slashes. */
  relative(file: string): string {
    return relative(this.root, file).split(sep).join('/');
  }

  private readPath(path: string): Learning {
    const note = readAt(this.root, path);
    return { ...note, status: statusAt(note, this.now()) };
  }

  /** A note's key in the index. */
  pathOf(name: string): string | undefined {
    const lookUp = () =>
      this.db.get<{ path: string }>(
        `SELECT path FROM notes WHERE path IN (?1, ?2) OR path IN (SELECT path FROM names WHERE kind = 'alias' AND name = ?3)
         ORDER BY id != ?1, scope = ?4, path LIMIT 1`,
        ...[name, this.relative(name), name.replace(/\.md$/i, '').normalize().toLowerCase(), WITHDRAWN],
      )?.path;
    const path = lookUp();
    if (path !== undefined && this.isCurrent(path)) return path;
    this.refresh();
    return lookUp();
  }

  private existing(name: string): string {
    const path = this.pathOf(name);
    if (path === undefined) {
      const [near] = this.keywords.search(name.replace(/^lrn-/, ''), { limit: 1 });
      const hint = near ? `Did you mean ${this.summary(near.key)?.id}?` : 'Find its id with: flotilla recall WORDS';
      throw new Fault('not_found', `There is no learning "${name}". ${hint}`);
    }
    return path;
  }

  private place(text: string, sidecar?: string, replace = false): Added {
    const note = parsed(text);
    const at = (stem: string) =>
      ['documents', 'archived'].map((folder) => `${folder}/${stem}.md`).find((path) => existsSync(this.fileOf(path)));
    const plain = stemOf(note.title, note.body || note.key_insight);
    const twin = at(plain);
    // The same words may be learned in two projects.
    const stem =
      twin && !namesOf(note.project).includes(this.readPath(twin).project ?? '')
        ? `${plain}-${slug(note.project ?? 'general', 100)}`
        : plain;
    const known = at(stem);
    if (known && !replace) return { ...this.readPath(known), added: false };
    const path = known ?? `documents/${stem}.md`;
    if (sidecar) writeText(this.fileOf(path.replace(/\.md$/, '.entities.yaml')), sidecar);
    writeText(this.fileOf(path), note.id === `lrn-${plain}` ? editNote(text, { id: `lrn-${stem}` }) : text);
    this.refresh({ only: [path] });
    const added = this.readPath(path);
    if (added.status === 'active') this.withdrawReplaced(path, added);
    return { ...added, added: true };
  }

  /** An earlier version of a new note is archived, and its opposite is superseded, unless the new one is only a guess. */
  private withdrawReplaced(own: string, note: Learning): void {
    const project = note.project ?? '';
    const sql = 'SELECT path FROM notes WHERE id = ? AND +scope = ? AND path != ?';
    for (const { path } of this.db.all<{ path: string }>(sql, note.id, project, own)) this.retire(path);
    for (const { key } of this.keywords.search(note.title, { scopes: namesOf(project), hurried: true })) {
      const other = this.summary(key);
      if (
        other &&
        !isReceived(key) &&
        contradicts(other.title, note.title) &&
        (tierOf(note.confidence) !== 'low' || other.confidence <= note.confidence)
      )
        this.edit(key, { superseded_by: note.id });
    }
  }

  private edit(path: string, changes: Changes, body?: string): Learning {
    const file = this.fileOf(path);
    // Under the index's write lock, two processes cannot lose each other's edit.
    this.db.transaction(() => {
      const before = readText(file);
      if (before === undefined) return;
      const after = editNote(before, changes, body);
      if (after === before) return;
      parsed(after);
      writeText(file, editNote(after, { updated: iso(this.now()) }));
    });
    this.refresh({ only: [path] });
    return this.readPath(path);
  }

  private move(from: string, wanted: string): Learning {
    if (from === wanted) return this.readPath(from);
    const to = moveNote(this.root, from, wanted);
    this.refresh({ only: [from, to] });
    return this.readPath(to);
  }
}
