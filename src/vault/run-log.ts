import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { MEGABYTE, readText } from '../platform/files.ts';
import { formatNote } from './edit.ts';
import { readFields } from './fields.ts';
import { parseNote, SyntaxProblem, type Note } from './frontmatter.ts';
import { slug } from './names.ts';
import { runSchema, type RunRecord } from './schemas/run.ts';

/** In the order that they are written: the result comes first. */
const HEADINGS = {
  result: 'Result',
  tools: 'Tools Used',
  output: 'Output',
  prompt: 'Prompt',
  stderr: 'STDERR',
} as const;

export type RunSections = Record<keyof typeof HEADINGS, string>;
export type RunLog = RunRecord & RunSections;

const NAMES = Object.values(HEADINGS).join('|');
const HEADING = new RegExp(`^## (${NAMES})[ \\t]*$`, 'm');
/** Content that looks like one of our headings gains a backslash, and loses it when read. */
const LOOKALIKE = new RegExp(`^\\\\*## (?:${NAMES})[ \\t]*$`, 'gm');
const MAX_LOG_BYTES = 128 * MEGABYTE;
/** For each section but the result, which is kept whole. */
const MAX_SECTION_CHARS = 1_000_000;

function shortened(text: string): string {
  if (text.length <= MAX_SECTION_CHARS) return text;
  const [start, end] = [text.slice(0, MAX_SECTION_CHARS / 2), text.slice(-MAX_SECTION_CHARS / 2)];
  return `${start}\n\n[${text.length - MAX_SECTION_CHARS} characters are left out here.]\n\n${end}`;
}

/** The run's id is in the name, so runs in the same second, or with names that have the same slug, stay apart. */
export function runLogPath(folder: string, run: Pick<RunRecord, 'run_id' | 'agent' | 'task' | 'started'>): string {
  const time = run.started.slice(11, 19).replaceAll(':', '');
  return `${folder}/runs/${run.started.slice(0, 10)}/${time}-${slug(run.agent, 24)}-${slug(run.task, 30)}-${run.run_id.slice(0, 8)}.md`;
}

export function formatRunLog(log: RunLog): string {
  const record = Object.fromEntries(Object.keys(runSchema.shape).map((key) => [key, log[key as keyof RunRecord]]));
  const sections = Object.entries(HEADINGS).flatMap(([key, heading]) => {
    // With the line ends that reading gives back, so that no heading can hide behind another kind.
    const whole = log[key as keyof RunSections].replace(/\r\n?/g, '\n').trim();
    const text = key === 'result' ? whole : shortened(whole);
    return text ? [`## ${heading}\n\n${text.replace(LOOKALIKE, '\\$&')}`] : [];
  });
  return formatNote(record, sections.join('\n\n'));
}

function sectionsOf(body: string): RunSections {
  const sections: RunSections = { result: '', tools: '', output: '', prompt: '', stderr: '' };
  const [, ...pieces] = body.split(HEADING);
  for (const [key, heading] of Object.entries(HEADINGS)) {
    // Agent Fleet did not escape headings, and its prompt comes first, so the last of a name is the real one.
    const at = pieces.findLastIndex((piece, index) => index % 2 === 0 && piece === heading);
    const text = at < 0 ? '' : (pieces[at + 1] ?? '');
    sections[key as keyof RunSections] = text.trim().replace(LOOKALIKE, (line) => line.slice(1));
  }
  if (sections.output === '(no output)') sections.output = '';
  if (sections.tools === '- none') sections.tools = '';
  return sections;
}

/** Reads our logs and Agent Fleet's. Nothing, if there is no such file. */
export function readRunLog(root: string, file: string): RunLog | undefined {
  const text = readText(`${root}/${file}`, MAX_LOG_BYTES);
  if (text === undefined) return undefined;
  let note: Pick<Note, 'data' | 'body'>;
  try {
    note = parseNote(text);
  } catch (error) {
    if (!(error instanceof SyntaxProblem)) throw error;
    note = { data: { error: `This log cannot be read. ${error.message}` }, body: text };
  }
  const record = readFields(runSchema, note.data);
  const sections = sectionsOf(note.body);
  return {
    ...record,
    run_id: record.run_id ?? basename(file, '.md'),
    agent: record.agent ?? 'unknown',
    task: record.task ?? 'unknown',
    status: record.status ?? 'failure',
    started: record.started ?? statSync(join(root, file)).mtime.toISOString(),
    duration_seconds: record.duration_seconds ?? 0,
    model: record.model ?? 'default',
    exit_code: record.exit_code ?? null,
    tags: record.tags ?? [],
    file,
    ...sections,
    // Agent Fleet left the result out where it was the same as the output.
    result: sections.result || (record.status === 'success' ? sections.output : ''),
  };
}

export function recordOf({
  result: _result,
  tools: _tools,
  output: _output,
  prompt: _prompt,
  stderr: _stderr,
  ...record
}: RunLog): RunRecord {
  return record;
}
