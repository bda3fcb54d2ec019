import { join } from 'node:path';
import { readJson } from '../state.ts';

/** What `hooks install` leaves beside the shim, in the harness's own folder. */
export interface InstallRecord {
  /** The hook program. The shim reads this key. */
  program: string;
  /** The Node that wrote this. The shim turns to it when started by one that is too old. */
  node: string;
  /** The package version that the skills were copied from. */
  version: string;
  background_drain: boolean;
  /** Whether the harness's configuration file is one that we made. */
  created_config: boolean;
}

export const recordFile = (folder: string): string => join(folder, 'install.json');
export const readRecord = (folder: string): InstallRecord | undefined => readJson(recordFile(folder));
