import { Command } from 'commander';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Shell } from '../../src/cli/command.ts';
import { note } from '../../src/cli/output.ts';
import { progressLine } from '../../src/cli/progress.ts';

let written = '';
function shellOn(isTTY: boolean, ...flags: string[]) {
  const stderr = { isTTY, hasColors: () => false, write: (text: string) => (written += text) };
  vi.spyOn(process, 'stderr', 'get').mockReturnValue(stderr as never);
  return new Shell(new Command().option('--json').parse(flags, { from: 'user' }));
}
const slowly = (shell: Shell, andThen = () => {}) =>
  shell.progress((report) => {
    report('Reading\n\x1b[2J', 1, 4);
    vi.advanceTimersByTime(500);
    andThen();
    return 'result';
  });

beforeEach(() => {
  written = '';
  vi.useFakeTimers();
  vi.stubEnv('TERM', 'xterm');
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

it('shows a bar when the total is known, and otherwise the time', () => {
  expect(progressLine(3, 'Indexing', 5000, 10_000)).toBe('████████████░░░░░░░░░░░░ 5,000/10,000  Indexing');
  expect(progressLine(3, 'Indexing', 5000)).toBe('3 s  Indexing (5,000)');
  expect(progressLine(3, 'Waiting')).toBe('3 s  Waiting');
});

it('keeps to one line, which gives way to other output', async () => {
  expect(await slowly(shellOn(true), () => note('A hint'))).toBe('result');
  expect(written).toContain('1/4  Reading �[2J');
  expect(written.endsWith('\r\x1b[KA hint\n')).toBe(true);
});

it('is cleared when the work fails', async () => {
  await expect(slowly(shellOn(true), () => expect.fail('broken'))).rejects.toThrow('broken');
  expect(written.endsWith('\r\x1b[K')).toBe(true);
});

it('shows nothing for quick work, off a terminal, or with --json', async () => {
  await shellOn(true).progress((report) => report('Reading'));
  await slowly(shellOn(false));
  await slowly(shellOn(true, '--json'));
  expect(written).toBe('');
});
