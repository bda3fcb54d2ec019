import { stem } from 'porter2';

/** Words that carry grammar and no subject. */
const FUNCTION_WORDS = new Set(
  `a about above after again all also am an and any are aren as at be because been before being below between both but by
  can cannot could couldn d did didn do does doesn doing don down during each few for from further had hadn has hasn have
  haven having he her here hers herself him himself his how i if in into is isn it its itself just ll m may me might more
  most must my myself no nor not now of off on once only or other our ours out over own please re s same shall she should
  shouldn so some such t than that the their theirs them themselves then there these they this those through to too under
  until up us ve very was wasn we were weren what when where which while who whom whose why will with won would wouldn
  you your yours`.split(/\s+/),
);

/** English forms that no stemmer can undo, as `form:base`. */
const IRREGULAR = `ate:eat eaten:eat became:become began:begin begun:begin bought:buy broke:break broken:break brought:bring built:build
  came:come caught:catch children:child chose:choose chosen:choose drank:drink drawn:draw drew:draw driven:drive
  drove:drive feet:foot felt:feel flew:fly flown:fly forgot:forget forgotten:forget found:find froze:freeze frozen:freeze
  gave:give given:give goes:go gone:go got:get grew:grow grown:grow heard:hear held:hold hidden:hide hung:hang
  indices:index kept:keep knew:know known:know lost:lose made:make matrices:matrix meant:mean men:man met:meet paid:pay
  ran:run rode:ride said:say sang:sing saw:see seen:see sent:send slept:sleep sold:sell spent:spend spoke:speak
  spoken:speak stood:stand swam:swim taken:take taught:teach thought:think threw:throw thrown:throw told:tell took:take
  went:go women:woman wore:wear written:write wrote:write`;

/** What programmers shorten, as `short:word`. */
const ABBREVIATIONS = `addr:address app:application arg:argument arr:array async:asynchronous attr:attribute
  auth:authentication avg:average bool:boolean btn:button calc:calculate cfg:configuration char:character cmd:command
  col:column config:configuration conn:connection ctx:context db:database del:delete dep:dependency dest:destination
  dev:development dict:dictionary diff:difference dir:directory doc:document elem:element env:environment err:error
  exec:execute ext:extension fmt:format fn:function func:function idx:index img:image info:information
  init:initialize int:integer js:javascript k8s:kubernetes len:length lib:library max:maximum min:minimum msg:message
  num:number obj:object param:parameter pkg:package postgresql:postgres prev:previous prod:production py:python
  regexp:regex repo:repository req:request resp:response src:source str:string sync:synchronize tmp:temporary
  ts:typescript txt:text util:utility val:value var:variable`;

const BASE_FORMS = new Map(
  `${IRREGULAR} ${ABBREVIATIONS}`.split(/\s+/).map((pair) => pair.split(':') as [string, string]),
);

/** Plurals that the stemmer leaves: "JWTs", "CPUs". */
const ACRONYMS = /^[^aeiouy]{2,}[^aeios]s$/;

/** Anything longer is a hash or an encoded blob, whose start identifies it. */
const MAX_TERM_CHARS = 48;
const MAX_CACHED_WORDS = 200_000;
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;

/** Unicode classes take milliseconds to compile, which a hook reading plain English should not pay. */
let worldWords: RegExp | undefined;

export interface Term {
  text: string;
  /** It says little alone: a function word, or one character of a longer word. */
  weak: boolean;
  /** A whole identifier, which repeats the parts before it. */
  whole?: boolean;
}

function termOf(word: string): Term {
  const lower = word.toLowerCase().slice(0, MAX_TERM_CHARS);
  // Kept apart from the stems of other words: "us" is not "using".
  if (FUNCTION_WORDS.has(lower)) return { text: `'${lower}`, weak: true };
  const singular = lower.replace(/(?<=..)s$/, '');
  const base = BASE_FORMS.get(lower) ?? BASE_FORMS.get(singular) ?? (ACRONYMS.test(lower) ? singular : lower);
  return { text: stem(base), weak: false };
}

const cache = new Map<string, Term[]>();

/** `parseHTTPHeader` and `parse_http_header` give their parts, and then the whole. */
function termsOfWord(word: string): Term[] {
  let terms = cache.get(word);
  if (terms) return terms;
  const parts = word
    .split(/_+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s$)[a-z])|(?<=^[a-zA-Z]{3,})(?=\d+$)/)
    .filter(Boolean);
  terms = parts.map(termOf);
  if (parts.length > 1) terms.push({ ...termOf(parts.join('')), whole: true });
  if (cache.size >= MAX_CACHED_WORDS) cache.clear();
  cache.set(word, terms);
  return terms;
}

/** Where no spaces mark the words, every pair of characters stands for one. */
function termsOfRun(run: string): Term[] {
  const chars = [...run];
  return chars.flatMap((char, at) => [
    { text: char, weak: chars.length > 1 },
    ...(at > 0 ? [{ text: `${chars[at - 1]}${char}`, weak: false }] : []),
  ]);
}

/** What a text is indexed and searched by, in order. Case, accents and English inflection make no difference. */
export function termsOf(text: string): Term[] {
  const terms: Term[] = [];
  if (!/[\u00aa-\u1fff\u2070-\uffff]/.test(text)) {
    for (const word of text.match(/\b[cfCF](?:\+\+|#)|\w{1,200}/g) ?? [])
      for (const term of termsOfWord(word)) terms.push(term);
    return terms;
  }
  worldWords ??= new RegExp(
    String.raw`((?:(?!\p{P})[${UNSPACED}])+)|\b[cfCF](?:\+\+|#)|(?:(?![${UNSPACED}])[\p{L}\p{N}\p{M}_]){1,200}`,
    'gu',
  );
  const plain = text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f\ufe00-\ufe0f]/g, '')
    .replaceAll('ß', 'ss')
    .normalize();
  for (const [word, run] of plain.matchAll(worldWords))
    for (const term of run ? termsOfRun(run) : termsOfWord(word)) terms.push(term);
  return terms;
}
