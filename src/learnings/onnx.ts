import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Tokenizer } from '@huggingface/tokenizers';
import { Fault } from '../platform/errors.ts';
import { packageFile } from '../platform/package.ts';
import { stateHome, type Env } from '../platform/state.ts';

/** Where a model's weights may be, the smallest first. */
export const WEIGHTS = [
  'onnx/model_quantized.onnx',
  'onnx/model_quint8_avx2.onnx',
  'onnx/model.onnx',
  'model_quantized.onnx',
  'model.onnx',
];
/** What the usual sentence models were trained on. */
const MAX_TOKENS = 256;
const MAX_THREADS = 4;

/** A text's meaning, as a vector of length 1. */
export type Embed = (text: string) => Promise<Float32Array>;

/** How well a passage answers a query. Only the order of such scores means anything. */
export type Judge = (query: string, passage: string) => Promise<number>;

/** The library's own types do not resolve under Node's module rules. */
type TokenizerClass = new (
  tokenizer: object,
  config: object,
) => { encode(text: string, options: object): { ids: number[]; token_type_ids?: number[] } };

/** The little of ONNX Runtime that is used. */
interface Runtime {
  Tensor: new (type: 'int64', data: BigInt64Array, dims: number[]) => object;
  InferenceSession: {
    create(
      file: string,
      options: object,
    ): Promise<{
      inputNames: string[];
      outputNames: string[];
      run(inputs: Record<string, object>): Promise<Record<string, { data: Float32Array; dims: number[] }>>;
    }>;
  };
}

export const runtimeFolder = (env: Env): string => join(stateHome(env), 'onnx-runtime');

/** ONNX Runtime is 300 MB, so it is no dependency: it is beside the package, or where `semantic on` put it. */
export function findRuntime(env: Env): string | undefined {
  return [runtimeFolder(env), packageFile()]
    .flatMap((folder) => createRequire(join(folder, 'package.json')).resolve.paths('onnxruntime-node') ?? [])
    .map((modules) => join(modules, 'onnxruntime-node'))
    .find((folder) => existsSync(join(folder, 'package.json')));
}

/** Gives the function that runs a model on a text, or a pair, to its first output. */
async function loadModel(env: Env, folder: string) {
  const weights = WEIGHTS.map((name) => join(folder, name)).find((file) => existsSync(file));
  if (!weights || !existsSync(join(folder, 'tokenizer.json')))
    throw new Fault(
      'invalid',
      `${folder} holds no ONNX model. It needs tokenizer.json, and model.onnx or onnx/model.onnx.`,
    );
  const runtime = findRuntime(env);
  if (!runtime)
    throw new Fault(
      'unavailable',
      'ONNX Runtime is missing. Run `flotilla learnings semantic on`, or `rerank on`, again.',
    );
  // Its own builds report to Microsoft unless this is set before they load.
  process.env.ORT_DISABLE_TELEMETRY = '1';
  const { InferenceSession, Tensor } = createRequire(import.meta.url)(runtime) as Runtime;
  const json = (name: string) =>
    (existsSync(join(folder, name)) ? JSON.parse(readFileSync(join(folder, name), 'utf8')) : {}) as object;
  const tokenizer = new (Tokenizer as TokenizerClass)(json('tokenizer.json'), json('tokenizer_config.json'));
  // Half of the cores: this runs behind the user's own work.
  const intraOpNumThreads = Math.min(Math.ceil(availableParallelism() / 2), MAX_THREADS);
  const session = await InferenceSession.create(weights, { intraOpNumThreads, logSeverityLevel: 3 });

  return async (text: string, text_pair?: string) => {
    const options = { text_pair, return_token_type_ids: true, truncation: true, max_length: MAX_TOKENS };
    const { ids, token_type_ids } = tokenizer.encode(text, options);
    const given: Record<string, number[] | undefined> = {
      input_ids: ids,
      token_type_ids,
      attention_mask: ids.map(() => 1),
    };
    const inputs = session.inputNames.map((name) => {
      const values = BigInt64Array.from(given[name] ?? ids.map(() => 0), BigInt);
      return [name, new Tensor('int64', values, [1, ids.length])] as const;
    });
    const output = (await session.run(Object.fromEntries(inputs)))[session.outputNames[0] ?? ''];
    return { values: output?.data ?? [], width: output?.dims.at(-1) ?? 0 };
  };
}

/** Loads a sentence-embedding model. Its vector is the mean of its tokens'. */
export async function loadEmbedder(env: Env, folder: string): Promise<Embed> {
  const run = await loadModel(env, folder);
  return async (text) => {
    const { values, width } = await run(text);
    if (width < 2) throw new Fault('invalid', `${folder} holds no embedding model. Is it a cross-encoder?`);
    const sum = new Float32Array(width);
    for (let at = 0; at < values.length; at++) sum[at % width] = (sum[at % width] ?? 0) + (values[at] ?? 0);
    const length = Math.hypot(...sum) || 1;
    return sum.map((value) => value / length);
  };
}

/** Loads a cross-encoder, which reads a query and a passage together. */
export async function loadJudge(env: Env, folder: string): Promise<Judge> {
  const run = await loadModel(env, folder);
  return async (query, passage) => {
    const { values } = await run(query, passage);
    if (values.length !== 1) throw new Fault('invalid', `${folder} holds no cross-encoder: it must give one score.`);
    return values[0] ?? 0;
  };
}
