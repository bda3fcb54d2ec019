// Nearly all frontmatter is lines of `key: value` and simple lists. Reading those directly is several times quicker
// than YAML's parser, which counts with hundreds of tasks or a year of logs. A test holds the two to the same results.

/** What YAML gives no meaning to, anywhere in a value: no controls, odd spaces or lone halves of a character. */
const ODD = /[^ -~\u00A1-\u2027\u202A-\uD7FF\uE000-\uFEFE\uFF00-\uFFFD\u{10000}-\u{10FFFF}]/u;
const PLAIN = /^(?![-?:,[\]{}#&*!|>'"%@`“„‘ ])(?!.*(?::$|: | #))/;
const LINE = /^(?:([a-zA-Z_][\w-]*):| *-)(?: +(?! )(.*[^ ]))? *$/;

/** Nothing, if it takes the real parser to say. */
function scalar(text: string): string | null | undefined {
  if (PLAIN.test(text)) return /^(~|null|Null|NULL)$/.test(text) ? null : text;
  return /^("[^"\\]*"|'[^']*')$/.test(text) ? text.slice(1, -1) : undefined;
}

function valueOf(text: string): unknown {
  if (!/^\[[\w ,./-]*\]$/.test(text)) return scalar(text);
  const items = text === '[]' ? [] : text.slice(1, -1).split(',');
  const values = items.map((item) => (item.trim() ? scalar(item.trim()) : undefined));
  return values.includes(undefined) ? undefined : values;
}

/** The keys of YAML that is this simple, with scalars as text. Nothing, for any other. */
export function readFlatYaml(lines: string[]): Record<string, unknown> | undefined {
  const data: Record<string, unknown> = {};
  let list: { key: string; indent?: number } | undefined;
  for (const line of lines) {
    if (!line) continue;
    const match = ODD.test(line) ? null : LINE.exec(line);
    if (!match) return undefined;
    const key = match[1];
    const value = match[2] === undefined ? null : valueOf(match[2]);
    if (value === undefined) return undefined;
    if (key !== undefined) {
      if (key in data || /^null$/i.test(key)) return undefined;
      data[key] = value;
      list = match[2] === undefined ? { key } : undefined;
    } else if (list && (list.indent ??= line.indexOf('-')) === line.indexOf('-'))
      ((data[list.key] ??= []) as unknown[]).push(value);
    else return undefined;
  }
  return data;
}
