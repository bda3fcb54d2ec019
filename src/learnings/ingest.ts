import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { globSync } from 'tinyglobby';
import { Fault } from '../platform/errors.ts';
import { readText } from '../platform/files.ts';
import { iso } from '../platform/time.ts';
import { formatNote } from '../vault/edit.ts';
import { parseNote } from '../vault/frontmatter.ts';
import { WITHDRAWN } from './catalog.ts';
import { claudeMemories, isPointer } from './claude-memory.ts';
import { learnable } from './compose.ts';
import { sidecarsOf } from './files.ts';
import { keysOf, parsed, problemOf } from './parse.ts';
import { homeOf } from './place.ts';
import { checkoutAt, projectsAt } from './project.ts';
import type { LearningStore } from './store.ts';

interface Source {
  file: string;
  tool: string;
  project?: string;
}

export interface Ingested {
  source: string;
  outcome: 'added' | 'known' | 'failed';
  title?: string;
  id?: string;
  error?: string;
}

interface IngestOptions {
  paths?: string[];
  cwd: string;
  project?: string;
  dryRun?: boolean;
  progress?: (done: number, total: number) => void;
}

const hashOf = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 16);

const markdownIn = (cwd: string) =>
  globSync('**/*.md', { cwd, absolute: true, ignore: '**/node_modules/**' })
    .sort()
    .map((file) => resolve(file));

/** What the coding agents on this machine have remembered, and the solutions written up in this repository. */
function usualSources({ env }: LearningStore, cwd: string): Source[] {
  const home = (variable: string | undefined, name: string, ...rest: string[]) =>
    join(variable || join(homeOf(env), name), ...rest);
  const from = (tool: string, files: string[], project?: string) => files.map((file) => ({ file, tool, project }));
  return [
    // A project that is gone keeps its notes to itself all the same.
    ...claudeMemories(env).flatMap(({ name, path, files }) =>
      from('claude', files, path ? projectsAt(path, env)[0] : name),
    ),
    ...from('codex', markdownIn(home(env.CODEX_HOME, '.codex', 'memories'))),
    ...from(
      'copilot',
      ['copilot-instructions.md', 'AGENTS.md'].map((name) => home(env.COPILOT_HOME, '.copilot', name)),
    ),
    ...from('gemini', [home(undefined, '.gemini', 'GEMINI.md')]),
    ...from('repository', markdownIn(join(checkoutAt(cwd, env) ?? cwd, 'docs/solutions')), projectsAt(cwd, env)[0]),
  ];
}

function givenSources(paths: string[], project?: string): Source[] {
  return paths.flatMap((path) => {
    const stat = statSync(path, { throwIfNoEntry: false });
    if (!stat) throw new Fault('not_found', `There is no file or folder ${path}.`);
    return (stat.isDirectory() ? markdownIn(path) : [resolve(path)]).map((file) => ({ file, tool: 'file', project }));
  });
}

/** A file with frontmatter is one note. Any other is a note for each section, or for each item of a bare list. */
function notesIn(text: string): string[] {
  const { data, body } = parseNote(text);
  if (Object.keys(data).length > 0 || /^## (Problem|Solution)\s*$/m.test(body)) return [text];
  const sections = [{ title: '', lines: [] as string[] }];
  let fenced = false;
  for (const line of learnable(body).split('\n')) {
    if (/^\s*(```|~~~)/.test(line)) fenced = !fenced;
    const title = !fenced && /^#{1,3} +(.+)/.exec(line)?.[1];
    if (title) sections.push({ title, lines: [] });
    else if (!isPointer(line)) sections.at(-1)?.lines.push(line);
  }
  return sections.flatMap(({ title, lines }) => {
    const section = lines.join('\n').trim();
    if (!section) return [];
    if (lines.some((line) => /^(?![-*] )\S/.test(line)))
      return formatNote({ title: title || undefined, type: 'learning' }, section);
    return section
      .split(/^[-*] +/m)
      .filter((item) => item.trim())
      .map((item) => formatNote({ category: title || undefined, type: 'learning' }, item));
  });
}

/** Imports memory files, with no model. What is known is skipped, and a note whose source has changed is replaced. */
export async function ingest(
  store: LearningStore,
  { paths = [], cwd, project, dryRun, progress }: IngestOptions,
): Promise<Ingested[]> {
  const { db } = store;
  const isKnown = (hash: string) => db.get("SELECT 1 FROM names WHERE kind = 'hash' AND name = ?", hash) !== undefined;
  const results: Ingested[] = [];
  const sources = paths.length > 0 ? givenSources(paths, project) : usualSources(store, cwd);

  async function take({ file, tool, project }: Source, text: string): Promise<void> {
    if (isKnown(hashOf(text))) return void results.push({ source: file, outcome: 'known' });
    const earlier = db
      .all<{ path: string }>(
        "SELECT path FROM names JOIN notes USING (path) WHERE kind = 'source' AND name = ? AND scope != ?",
        file,
        WITHDRAWN,
      )
      .flatMap(({ path }) => store.summary(path) ?? []);
    const sidecar =
      sidecarsOf(file)
        .map((name) => name !== file && readText(name))
        .find(Boolean) || undefined;
    for (const source of notesIn(text)) {
      const { title, frontmatter, project: own } = parsed(source);
      const content_hash = hashOf(`${project ?? ''}${source}`);
      if (isKnown(content_hash) || dryRun) {
        results.push({ source: file, title, outcome: isKnown(content_hash) ? 'known' : 'added' });
        continue;
      }
      const origin = keysOf(frontmatter).raw('provenance');
      const provenance = {
        source_tool: tool,
        ...(typeof origin === 'object' && origin),
        source_path: file,
        content_hash,
        ingested_at: iso(store.now()),
      };
      const note = await store.add(source, { sidecar, keys: { project: own ? undefined : project, provenance } });
      results.push({ source: file, title: note.title, id: note.id, outcome: note.added ? 'added' : 'known' });
      const replaced = earlier.filter((old) => note.added && old.title === note.title && old.id !== note.id);
      if (replaced.length === 1 && replaced[0]) store.retire(replaced[0].file, { by: note.file });
    }
  }

  for (const [done, source] of sources.entries()) {
    progress?.(done, sources.length);
    try {
      const text = readText(source.file);
      if (text?.trim()) await take(source, text);
    } catch (error) {
      results.push({ source: source.file, title: basename(source.file), outcome: 'failed', error: problemOf(error) });
    }
  }
  return results;
}
