import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { expect } from 'vitest';

const PROGRESS = /\p{Cc}\[\?7l.*?\p{Cc}\[\?7h/gu;

/** Runs a command in a real terminal, through util-linux's `script`. It is ended with the world. */
export function openTerminal(world, command, { env, cwd = world.work } = {}) {
  const child = spawn('/usr/bin/script', ['-qfec', `stty cols 200 rows 50; exec ${command}`, '/dev/null'], {
    cwd,
    env: { ...world.env, TERM: 'xterm', LANG: 'C.UTF-8', ...env },
  });
  let raw = '';
  let read = 0;
  child.stdout.setEncoding('utf8').on('data', (text) => (raw += text));
  const done = once(child, 'close').then(([code]) => code);
  world.defer(() => {
    child.kill();
    return done;
  });
  const unread = () => stripVTControlCharacters(raw.slice(read).replace(PROGRESS, ''));
  return {
    done,
    type(keys) {
      read = raw.length;
      child.stdin.write(keys);
    },
    /** Waits until this has been shown since the last keys, progress lines aside, and gives the match. */
    async see(pattern) {
      await expect.poll(unread).toMatch(pattern);
      return unread().match(pattern);
    },
  };
}
