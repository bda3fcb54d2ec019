export type FaultCode = 'usage' | 'not_found' | 'invalid' | 'conflict' | 'refused' | 'unavailable';

/** A failure that the user can act on. The message says how. */
export class Fault extends Error {
  override readonly name = 'Fault';

  constructor(
    readonly code: FaultCode,
    message: string,
  ) {
    super(message);
  }
}

const SYSTEM_FAULTS = new Map([
  ['ENOSPC', 'The disk is full. Free some space.'],
  ['EDQUOT', 'The disk quota is used up. Free some space.'],
  ['EROFS', 'The disk is read-only. Make it writable.'],
  ['EACCES', "Permission was denied. Check its owner and its rights, and its folder's."],
  ['EMFILE', 'Too many files are open. Raise the limit with `ulimit -n`.'],
]);

/** The message, followed by the fix if the error carries one or is one that the system is known for. */
export function explain(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if ('fix' in error && typeof error.fix === 'string') return `${error.message} ${error.fix}`;
  const { code = '', path, syscall = '' } = error as NodeJS.ErrnoException;
  const known = /^(spawn|listen|connect)/.test(syscall) ? undefined : SYSTEM_FAULTS.get(code);
  return known ? `${path ? `${path}: ` : ''}${known} (${code})` : error.message;
}

export const isMissing = (error: unknown): boolean =>
  error instanceof Error && 'code' in error && (error.code === 'ENOENT' || error.code === 'ENOTDIR');
