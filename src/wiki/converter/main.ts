import { buffer } from 'node:stream/consumers';
import { Worker } from 'node:worker_threads';
import { explain } from '../../platform/errors.ts';
import type { Format } from '../extract.ts';
import { CONVERTERS } from './formats.ts';

// The program that turns one document into text: its bytes on stdin, and its words on stdout or the fault on stderr.

const [format, maxBytes, maxMs] = process.argv.slice(2) as [Format, string, string];

// A heap limit does not count what an archive inflates to, and a library that is stuck lets no timer fire. So another
// thread keeps watch, which also ends this process if the engine has died.
const WATCHDOG = `setInterval(() => {
  if (process.memoryUsage.rss() > ${maxBytes} || performance.now() > ${maxMs}) process.kill(process.pid, 'SIGKILL');
}, 25)`;
new Worker(WATCHDOG, { eval: true }).unref();

buffer(process.stdin)
  .then(CONVERTERS[format])
  .then(
    (text) => process.stdout.write(text),
    (error: unknown) => {
      process.exitCode = 1;
      process.stderr.write(error instanceof RangeError ? 'It is nested too deeply.' : explain(error));
    },
  );
