import { termsOf } from './terms.ts';

/** Words that people use for one thing, in programming and in everyday talk. */
const GROUPS = `remove|delete|drop|discard|erase|strip create|make|build|generate|construct get|fetch|retrieve|obtain
  check|test|verify|validate find|search|locate|lookup start|begin|launch stop|end|finish|terminate
  kill|terminate|abort show|display|print change|modify|edit|alter|update convert|transform|cast
  join|merge|combine|concatenate split|divide|separate copy|clone|duplicate save|store|write load|read
  run|execute|invoke|call add|append|insert replace|substitute calculate|compute compare|equal
  sort|order reverse|invert clear|reset allow|permit|enable choose|select|pick
  error|exception|failure|fault bug|defect|problem|issue directory|folder list|array|sequence
  dictionary|map|hash string|text function|method argument|parameter attribute|property|field
  element|item|entry size|length count|number largest|biggest|maximum|highest smallest|minimum|lowest
  average|mean sum|total unique|distinct empty|blank null|none|nil fast|quick|speed big|large|huge
  small|little|tiny image|picture|photo url|link wait|sleep|pause|delay whitespace|space
  option|setting|flag contain|include current|present previous|last send|post buy|purchase child|kid
  mother|mom|mum father|dad job|work|career film|movie trip|travel|journey house|home talk|speak|speech
  like|enjoy|love car|vehicle ill|sick help|assist|support`;

let groups: string[][] | undefined;

/** The terms that may stand for this one. */
export function synonymsOf(term: string): string[] {
  groups ??= GROUPS.split(/\s+/).map((group) => termsOf(group).map(({ text }) => text));
  return groups.flatMap((group) => (group.includes(term) ? group.filter((other) => other !== term) : []));
}
