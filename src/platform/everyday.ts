import { termsOf } from './terms.ts';

/** What a word is worth as evidence, if it is one that turns up in any request. */
export const EVERYDAY = 0.4;

/** Common English, and the common talk of programming. A small store cannot show by itself that these say little. */
const WORDS = `able actually add ago ahead allow already always another answer anything app application apply around array ask
  avoid away back bad base begin best better big bit break bring bug call care case cause change check class clean clear
  close code come command common complete continue convert copy correct count create current data day default define
  delete describe detail different directory done easy edit element else empty end enough error even ever every everything
  example exist expect explain fail far fast feature feel field file find fine finish first fix folder follow form full
  function get give go good great half handle happen hard hello help hi high hold home hour idea implement important
  include input inside instead issue item keep key kind know large last later learn least leave less let level like line
  list little load local long look lot low main make many match maybe mean message method might minute missing move much
  multiple name need never new next nice nothing number object often ok okay old one open option order output page part
  pass people per place plan point possible prefer print problem program project put question quick rather read ready real
  really reason remove replace repo repository result return right rule run save say second see seem send set short show
  side simple since single size small something sort specific start state step still stop store string sure system take
  task tell text thank thing think three time today tool top try turn two type update use user value variable version
  wait want way week well whole within without word work world write wrong year yes yet`;

/** As terms. A language is the setting of a request ("… in Python") and seldom its subject. */
const LANGUAGES = new Set('bash c# c++ golang java javascript kotlin php python rubi rust typescript'.split(' '));

/** These name a subject, but a different one in each kind of program. */
const BROAD = `action boolean byte character client column connection context database date dictionary display document
  environment event execute float format hash header http image index instance integer length library
  limit link log memory mode model module node package parse path perform person process query range
  request response row script search select server service source table tag test token tree url view`;

/** Stemming every listed word would slow a hook, so they are taken as needed, by the two letters that a stem keeps. */
const worths = new Map<string, Map<string, number>>();

function worthsFrom(start: string): Map<string, number> {
  const known = worths.get(start);
  if (known) return known;
  const alike = new RegExp(`\\b${start}\\w*`, 'g');
  const rated = (words: string, worth: number) =>
    termsOf(words.match(alike)?.join(' ') ?? '').map(({ text }) => [text, worth] as const);
  const found = new Map([...rated(WORDS, EVERYDAY), ...rated(BROAD, 0.7)]);
  worths.set(start, found);
  return found;
}

/** How much it says, from 0 to 1, that two texts share a term. */
export function worthOf(term: string): number {
  const listed = /^[a-z]{2}/.test(term) ? worthsFrom(term.slice(0, 2)).get(term) : undefined;
  return listed ?? (LANGUAGES.has(term) || /^(\d{1,2}|[a-z])$/.test(term) ? EVERYDAY : 1);
}
