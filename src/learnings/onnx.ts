import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Tokenizer } from '@huggingface/tokenizers';
import { Fault } from '../platform/errors.ts';
import { packageFile } from '../platform/package.ts';
import { stateHome, type Env } from '../platform/state.ts';

/** Where a model's weights may be, the smallest first. */
export const WEIGHTS = ['onnx/model_quantized.onnx', 'onnx/model.onnx', 'model_quantized.onnx', 'model.onnx'];
/** What the usual sentence models were trained on. */
const MAX_TOKENS = 256;
const MAX_THREADS = 4;

/** A text's meaning, as a vector of length 1. */
export type Embed = (text: string) => Promise<Float32Array>;

/** The library's own types do not resolve under Node's module rules. */
type TokenizerClass = new (tokenizer: object, config: object) => { encode(text: string): { ids: number[] } };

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

/** ONNX Runtime is 100 MB, so it is no dependency: it is beside the package, or where `semantic on` put it. */
export function findRuntime(env: Env): string | undefined {
  return [runtimeFolder(env), packageFile()]
    .flatMap((folder) => createRequire(join(folder, 'package.json')).resolve.paths('onnxruntime-node') ?? [])
    .map((modules) => join(modules, 'onnxruntime-node'))
    .find((folder) => existsSync(join(folder, 'package.json')));
}

/** Loads a sentence-embedding model. Its vector is the mean of its tokens'. */
export async function loadEmbedder(env: Env, folder: string): Promise<Embed> {
  const weights = WEIGHTS.map((name) => join(folder, name)).find((file) => existsSync(file));
  if (!weights || !existsSync(join(folder, 'tokenizer.json')))
    throw new Fault(
      'invalid',
      `${folder} holds no ONNX model. It needs tokenizer.json, and model.onnx or onnx/model.onnx.`,
    );
  const runtime = findRuntime(env);
  if (!runtime) throw new Fault('unavailable', 'ONNX Runtime is missing. Run: flotilla learnings semantic on');
  const { InferenceSession, Tensor } = createRequire(import.meta.url)(runtime) as Runtime;
  const json = (name: string) =>
    (existsSync(join(folder, name)) ? JSON.parse(readFileSync(join(folder, name), 'utf8')) : {}) as object;
  const tokenizer = new (Tokenizer as TokenizerClass)(json('tokenizer.json'), json('tokenizer_config.json'));
  // Half of the cores: this runs behind the user's own work.
  const intraOpNumThreads = Math.min(Math.ceil(availableParallelism() / 2), MAX_THREADS);
  const session = await InferenceSession.create(weights, { intraOpNumThreads, logSeverityLevel: 3 });

  return async (text) => {
    const all = tokenizer.encode(text).ids;
    const ids = all.length > MAX_TOKENS ? [...all.slice(0, MAX_TOKENS - 1), ...all.slice(-1)] : all;
    const inputs = session.inputNames.map((name) => {
      const values = name === 'input_ids' ? ids : ids.map(() => (name === 'attention_mask' ? 1 : 0));
      return [name, new Tensor('int64', BigInt64Array.from(values, BigInt), [1, ids.length])] as const;
    });
    const output = (await session.run(Object.fromEntries(inputs)))[session.outputNames[0] ?? ''];
    const tokens = output?.data ?? [];
    const sum = new Float32Array(output?.dims.at(-1) ?? 0);
    for (let at = 0; at < tokens.length; at++) sum[at % sum.length] = (sum[at % sum.length] ?? 0) + (tokens[at] ?? 0);
    const length = Math.hypot(...sum) || 1;
    return sum.map((value) => value / length);
  };
}
