import { exec } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import manifest from '../../package.json' with { type: 'json' };
import { explain, Fault } from '../platform/errors.ts';
import { writeText } from '../platform/files.ts';
import { makePrivateFolder, stateHome, type Env } from '../platform/state.ts';
import { findRuntime, loadEmbedder, loadJudge, runtimeFolder, WEIGHTS } from './onnx.ts';
import type { Model, LocalModel } from './place.ts';
import { dot } from './semantic.ts';

const DEFAULT_MODEL = 'Xenova/all-MiniLM-L6-v2';
const DEFAULT_RERANKER = 'cross-encoder/ms-marco-MiniLM-L6-v2';
const DOWNLOAD_MS = 30 * 60_000;

/** Models differ in how alike they find unrelated texts. These show where a model's zero is. */
const UNRELATED = [
  'Run the database migrations before starting the server.',
  'What is a good recipe for lentil soup?',
  'The violin section rehearses on Thursday.',
  'Glaciers carve deep valleys over thousands of years.',
];

type Progress = (message: string) => void;

async function installRuntime(env: Env, progress: Progress): Promise<void> {
  if (findRuntime(env)) return;
  progress('Installing ONNX Runtime with npm (about 300 MB)…');
  const cwd = makePrivateFolder(runtimeFolder(env));
  const dependencies = { 'onnxruntime-node': manifest.devDependencies['onnxruntime-node'] };
  writeText(join(cwd, 'package.json'), JSON.stringify({ private: true, dependencies }));
  const command = 'npm install --ignore-scripts --no-audit --no-fund --no-global --prefix .';
  try {
    await promisify(exec)(command, { cwd, env, timeout: DOWNLOAD_MS });
  } catch (error) {
    rmSync(join(cwd, 'node_modules'), { recursive: true, force: true });
    throw new Fault(
      'unavailable',
      `ONNX Runtime could not be installed. ${explain(error).trim()}\nRun that command in ${cwd}, then try again.`,
    );
  }
}

/** False if the model has no such file. A file appears only once it is whole. */
async function download(env: Env, name: string, path: string, folder: string): Promise<boolean> {
  const file = join(folder, path);
  if (existsSync(file)) return true;
  const url = `${(env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, '')}/${name}/resolve/main/${path}`;
  const partial = `${file}.${process.pid}.part`;
  try {
    const headers = env.HF_TOKEN ? { authorization: `Bearer ${env.HF_TOKEN}` } : undefined;
    const response = await fetch(url, { headers, signal: AbortSignal.timeout(DOWNLOAD_MS) });
    if ([401, 403, 404].includes(response.status)) return false;
    if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`);
    mkdirSync(dirname(file), { recursive: true });
    await pipeline(response.body as unknown as AsyncIterable<Uint8Array>, createWriteStream(partial));
    renameSync(partial, file);
    return true;
  } catch (error) {
    rmSync(partial, { force: true });
    const cause = explain(error instanceof Error ? (error.cause ?? error) : error);
    throw new Fault(
      'unavailable',
      `${url} could not be downloaded (${cause}). Try again, or give a folder that holds the model.`,
    );
  }
}

async function fetchModel(env: Env, name: string, progress: Progress): Promise<string> {
  if (!/^\w[\w.-]*\/\w[\w.-]*$/.test(name))
    throw new Fault('usage', `"${name}" is neither a folder nor a Hugging Face model such as ${DEFAULT_MODEL}.`);
  const folder = join(makePrivateFolder(join(stateHome(env), 'models')), name.replace('/', '--'));
  if (WEIGHTS.some((path) => existsSync(join(folder, path)))) return folder;
  progress(`Downloading ${name}…`);
  if (await download(env, name, 'tokenizer.json', folder)) {
    await download(env, name, 'tokenizer_config.json', folder);
    for (const path of WEIGHTS) if (await download(env, name, path, folder)) return folder;
  }
  throw new Fault(
    'not_found',
    `Hugging Face has no ONNX model "${name}" that you may read. Check the name, or set HF_TOKEN.`,
  );
}

/** Fetches what a model needs, from Hugging Face or a folder. */
async function obtain(env: Env, name: string, progress: Progress): Promise<LocalModel> {
  const folder = existsSync(name) ? resolve(name) : await fetchModel(env, name, progress);
  await installRuntime(env, progress);
  return { name: existsSync(name) ? folder : name, folder };
}

/** Gives it once it has been seen to run. */
export async function prepareReranker(
  env: Env,
  name = DEFAULT_RERANKER,
  progress: Progress = () => undefined,
): Promise<LocalModel> {
  const reranker = await obtain(env, name, progress);
  await (
    await loadJudge(env, reranker.folder)
  )('A question?', 'An answer.');
  return reranker;
}

/** The same for an embedding model. */
export async function prepareModel(
  env: Env,
  name = DEFAULT_MODEL,
  progress: Progress = () => undefined,
): Promise<Model> {
  const { folder, name: shown } = await obtain(env, name, progress);
  const embed = await loadEmbedder(env, folder);
  const vectors = await Promise.all(UNRELATED.map(embed));
  const cosines = vectors.flatMap((one, at) => vectors.slice(at + 1).map((other) => dot(one, other)));
  const weights = WEIGHTS.find((path) => existsSync(join(folder, path))) ?? '';
  return {
    name: shown,
    folder,
    hash: createHash('sha256')
      .update(readFileSync(join(folder, weights)))
      .digest('hex')
      .slice(0, 8),
    zero: Math.max(cosines.reduce((sum, cosine) => sum + cosine) / cosines.length, 0),
  };
}
