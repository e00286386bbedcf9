// Writes the patched model as one GGUF file for llama.cpp, with a Modelfile for Ollama.
import { open, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../../../common/errors';
import { formatBytes } from '../../../common/text';
import type { Work } from '../../../common/work';
import type { Checkpoint } from '../../../model/checkpoint';
import { Tokenizer } from '../../../model/tokenizer';
import { allFinite } from '../../../tensor/array';
import { bytesOf } from '../../../tensor/dtype';
import type { Weights } from '../../../tensor/weights';
import { writeFolder } from '../../output-path';
import type { Patch } from '../../patch-file';
import { paddingAfter } from './header';
import { GGUF_FILE, type Plan, planOf } from './plan';
import type { Quant } from './quants';
import { load, store } from './storage';
import { describeSurvival, survivalOf, survivalWarnings } from './survival';
import { blocksOf, type Converted } from './tensors';

function remedyFor(quant: Quant, { dtype }: Checkpoint): string {
  const finest = dtype === 'BF16' ? 'bf16' : 'f16';
  return quant === finest ? 'A checkpoint would be exact.' : `Choose ${finest}, or export a checkpoint.`;
}

const tooLarge = (name: string, quant: Quant): UserError =>
  new UserError(
    `${name} has a value that is not finite in ${quant}. ${quant === 'bf16' ? 'Export a checkpoint instead' : 'Choose bf16, which has a wider range'}.`,
  );

/** What an export would give, with nothing written. */
export async function previewGguf(
  checkpoint: Checkpoint,
  tokenizer: Tokenizer,
  patch: Patch,
  quant: Quant,
  work: Work,
) {
  const plan = planOf(checkpoint, tokenizer, patch, quant);
  const survival = await survivalOf(plan.tensors, patch, work);
  const overflowed = survival?.tensors.find(({ kept }) => !Number.isFinite(kept));
  if (overflowed) throw tooLarge(overflowed.name, quant);
  return {
    plan,
    survival,
    summary: survival ? describeSurvival(survival) : 'The patch changes no weight.',
    warnings: [...survivalWarnings(survival, remedyFor(quant, checkpoint)), ...plan.warnings],
  };
}

function isSame(a: Float32Array, b: Float32Array): boolean {
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

/** Gives whether every value was stored exactly. */
async function writeModel(path: string, plan: Plan, weights: Weights, quant: Quant, { signal, onProgress }: Work) {
  let [isExact, done] = [true, 0];
  function* bytesIn(tensor: Converted): Generator<Uint8Array> {
    for (const values of blocksOf(tensor, weights)) {
      const bytes = store(values, tensor.storage);
      const stored = load(bytes, tensor.storage);
      if (!allFinite(stored)) throw tooLarge(tensor.source.name, quant);
      isExact &&= isSame(stored, values);
      yield bytes;
    }
  }
  const file = await open(path, 'ax', 0o644);
  try {
    for (const part of [[plan.header], ...plan.constants.map((one) => [bytesOf(one)]), ...plan.tensors.map(bytesIn)]) {
      for (const bytes of part) {
        onProgress?.({ label: 'Writing the GGUF file', done, total: plan.bytes, unit: 'bytes' });
        signal?.throwIfAborted();
        await file.appendFile(bytes);
        done += bytes.length;
      }
      const padding = paddingAfter(done);
      if (padding.length > 0) await file.appendFile(padding);
      done += padding.length;
    }
  } finally {
    await file.close();
  }
  return isExact;
}

export async function exportGguf(checkpoint: Checkpoint, patch: Patch, out: string, quant: Quant, work: Work) {
  const tokenizer = await Tokenizer.open(checkpoint.folder);
  const { plan, survival, summary, warnings } = await previewGguf(checkpoint, tokenizer, patch, quant, work);
  const exact = await writeFolder(out, checkpoint, async (folder) => {
    await writeFile(join(folder, 'Modelfile'), plan.modelfile);
    return writeModel(join(folder, GGUF_FILE), plan, patch.weights, quant, work);
  });
  const wrote = `Wrote ${GGUF_FILE} (${quant}, ${formatBytes(plan.bytes)}) and a Modelfile to ${out}.`;
  const notes = [wrote, exact ? `${summary} Every weight is stored exactly.` : summary];
  return { files: [GGUF_FILE, 'Modelfile'], quant, bytes: plan.bytes, exact, survival, warnings, notes };
}
