import type { Catalog } from '../../learnings/catalog.ts';
import { goesBy, namesOf, projectName } from '../../learnings/project.ts';
import { Fault } from '../../platform/errors.ts';
import type { Workspace } from '../database/workspace.ts';
import { withBooks } from './books.ts';
import { copiesIn } from './copies.ts';

/** The names under which one project's notes are kept: in full, and bare as reflect and people write it. */
function namesFor(store: Catalog, written: string): string[] {
  const name = projectName(written);
  if (!name) throw new Fault('usage', 'Name a project. General notes are never shared.');
  const full =
    namesOf(name).length > 1 ? [name] : store.activeScopes().filter((scope) => scope !== name && goesBy(scope, name));
  if (full.length > 1) throw new Fault('usage', `Several projects are called ${name}. Name one: ${full.join(', ')}.`);
  return namesOf(full[0] ?? name);
}

/** The notes that sharing a project would publish. */
export function notesOf(store: Catalog, project: string) {
  const projects = namesFor(store, project);
  const paths = [...copiesIn(store).values()].filter(
    (copy) => copy.status === 'active' && projects.includes(copy.project),
  );
  return { projects, files: paths.map(({ path }) => store.fileOf(path)) };
}

export async function share(workspace: Workspace, store: Catalog, project: string): Promise<string[]> {
  const [projects, { id }] = [namesFor(store, project), await workspace.identity()];
  await withBooks(store, (books) => {
    books.enter(id);
    books.share(projects);
  });
  return projects;
}

/** It needs no connection. What has been published stays so. */
export const unshare = (store: Catalog, project: string): Promise<string[]> =>
  withBooks(store, (books) => {
    const name = projectName(project);
    const ended = books.unshare([...namesOf(name), ...books.projects().filter((shared) => goesBy(shared, name))]);
    if (ended.length === 0) throw new Fault('not_found', `${name} is not shared. See what is with: flotilla team`);
    return ended;
  });
