import { openFolder } from '../../main/engine/open';
import { LocalInference } from '../../main/patch/inference';
import { runScript } from '../../main/patch/script/run';
import { Sandbox } from '../../main/patch/script/sandbox';
import { wholeRegion } from '../../main/tensor/array';
import { fixture } from './files';

export const SMALL_MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';
export const EMBED = 'model.embed_tokens.weight';
export const UP = 'model.layers.1.mlp.up_proj.weight';

/** Tests on the default model take minutes, so they run only under `npm run test:default-model`. */
export const WITH_DEFAULT_MODEL = process.env.npm_lifecycle_event === 'test:default-model';

export async function tiny(name = 'llama') {
  const model = await openFolder(fixture('tiny', name));
  return { model, inference: new LocalInference(model.checkpoint, model.identity) };
}

export async function inSandbox({ model, inference }, script, options = {}) {
  const sandbox = new Sandbox(model, inference, options);
  const [printed, warnings] = [[], []];
  await runScript(script, sandbox, {
    ...options,
    onPrint: (text) => printed.push(text),
    onWarning: (warning) => warnings.push(warning),
  });
  return { sandbox, printed, warnings, writes: sandbox.writes.map(({ write }) => write) };
}

export function valuesOf(weights, name, region?) {
  const tensor = weights.tensor(name);
  return weights.read(tensor, region ?? wholeRegion(tensor.shape));
}

export const largestGap = (a, b) =>
  a.length === b.length ? Array.from(a).reduce((gap, value, i) => Math.max(gap, Math.abs(value - b[i])), 0) : Infinity;
