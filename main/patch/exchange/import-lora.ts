// An adapter as the edits that PEFT's merge would make.
import { UserError } from '../../common/errors';
import { formatCount, formatShape, plural, quote } from '../../common/text';
import { pacer, type Work } from '../../common/work';
import type { Checkpoint } from '../../model/checkpoint';
import { Tokenizer } from '../../model/tokenizer';
import { asMatrix, sameShape } from '../../tensor/array';
import { decode } from '../../tensor/dtype';
import { readTensorFile } from '../../tensor/tensor-file';
import { runsOf, type TensorInfo, Weights } from '../../tensor/weights';
import { MAX_PATCH_BYTES } from '../patch-file';
import { findAdapterFile, readAdapterConfig } from './adapter-config';
import {
  type Rows,
  shapeOfProduct,
  storedRows,
  withFactors,
  withMagnitude,
  withShift,
  withTokens,
} from './adapter-merge';
import { type Part, partsOf } from './adapter-parts';
import { AdapterRules, mismatch } from './adapter-rules';
import { type Imported, Importer } from './importer';
import { layoutOf } from './lora';

const OPEN_IT_MERGED = 'Merge it with PEFT, and open that checkpoint with --model';

const differ = (ours: Float32Array, theirs: Float32Array): boolean =>
  theirs.some((value, i) => Math.abs(value - ours[i]!) > 1e-5 * (1 + Math.abs(value)));

class Merger {
  private readonly importer: Importer;
  private readonly pristine: Weights;
  private readonly breathe: () => Promise<void>;

  constructor(
    private readonly checkpoint: Checkpoint,
    private readonly rules: AdapterRules,
    private readonly parts: ReadonlyMap<string, Part>,
    private readonly work: Work,
  ) {
    this.importer = new Importer(checkpoint);
    this.pristine = new Weights(checkpoint);
    this.breathe = pacer(work.signal);
  }

  async run(): Promise<Imported> {
    const byTensor = new Map<TensorInfo, Part[]>();
    for (const part of this.parts.values()) {
      const tensor = this.tensorOf(part);
      if (tensor.writable) byTensor.set(tensor, [...(byTensor.get(tensor) ?? []), part]);
      else if (!this.isUnchanged(tensor, part)) this.importer.leaveOut(tensor);
    }
    for (const tensor of this.checkpoint.tensors)
      if (tensor.writable) this.checkHeld(tensor, byTensor.get(tensor) ?? []);
    this.importer.checkSize(
      [...byTensor].flatMap(([tensor, [part]]) => (tensor.aliases.length === 1 && part!.A ? [tensor] : [])),
    );
    for (const [done, [tensor, parts]] of [...byTensor].entries()) {
      this.work.onProgress?.({ label: 'Merging the adapter', done, total: byTensor.size });
      await this.merge(tensor, parts);
    }
    return this.importer.result;
  }

  private tensorOf({ name, module, A, shift }: Part): TensorInfo {
    if (A ?? this.pristine.find(name)) return this.pristine.tensor(name);
    const isBias = name.endsWith('.bias') && this.pristine.find(`${module}.weight`);
    // PEFT can't merge such a bias either.
    if (isBias && shift)
      throw new UserError(
        `The adapter's lora_bias gives ${quote(module, 200)} a bias, and this model has none there. A patch can't add a tensor. Use the adapter unmerged, or train it without lora_bias.`,
      );
    throw new UserError(
      `The adapter holds ${quote(name, 200)}, and this model has no such ${isBias ? 'bias' : 'tensor'}. A patch can't add one. Name the adapter's base with --model, or use the adapter with PEFT.`,
    );
  }

  /** With `bias="all"`, PEFT also saves the biases that no gradient reached, such as a vision tower's. */
  private isUnchanged(tensor: TensorInfo, { A, tokens, shift, base, copy = base }: Part): boolean {
    if ((A ?? tokens ?? shift) || !copy || tensor.storedAs || !sameShape(copy.shape, tensor.shape)) return false;
    return !differ(this.rowsOf(tensor)(0, asMatrix(tensor.shape).rows), copy.read());
  }

  /** Refuses a file that lacks what the config says was trained. */
  private checkHeld(tensor: TensorInfo, parts: Part[]): void {
    const names = [...tensor.aliases, ...(tensor.spellings ?? [])];
    const hasTokens = (name: string): boolean => name.endsWith('.weight') && this.tokensOf(name) !== undefined;
    const lacking = (field: string): UserError =>
      mismatch(`The adapter's ${field} covers ${tensor.name}, and its file holds no such values`);
    if (names.some((name) => this.rules.isCopied(name)) && !parts.some(({ copy }) => copy))
      throw lacking('modules_to_save');
    if (names.some(hasTokens) && !parts.some(({ tokens }) => tokens)) throw lacking('trainable_token_indices');
  }

  private isEmbedding(name: string): boolean {
    const { embedding, spellings } = this.checkpoint.architecture;
    return name === embedding || (spellings?.(embedding).includes(name) ?? false);
  }

  private tokensOf(weight: string): number[] | undefined {
    return this.rules.tokensOf(weight.replace(/\.weight$/, ''), this.isEmbedding(weight));
  }

  private rowsOf(tensor: TensorInfo): Rows {
    return (first, count) => decode(this.pristine.readRows(tensor, first, count), tensor.dtype);
  }

  private async *blocks(
    tensor: TensorInfo,
    shape: readonly number[],
  ): AsyncGenerator<{ first: number; count: number }> {
    for (const block of runsOf(tensor, [...Array(asMatrix(shape).rows).keys()])) {
      await this.breathe();
      yield block;
    }
  }

  /** The tensor's shape as the adapter was trained with it. Resizing to the tokenizer drops a vocabulary's padding rows. */
  private async shapeOf(tensor: TensorInfo, parts: Part[]): Promise<readonly number[]> {
    const shapes = parts.flatMap((part) =>
      [
        shapeOfProduct(part, layoutOf(this.checkpoint, part.name).isTransposed),
        part.base?.shape,
        part.copy?.shape,
        part.shift?.shape,
      ].filter((shape) => shape !== undefined),
    );
    const shape = shapes.find((one) => !sameShape(one, tensor.shape));
    if (!shape) return tensor.shape;
    const { embedding, output } = this.checkpoint.architecture;
    const [[theirs = 0], [ours = 0]] = [shape, tensor.shape];
    const isResized =
      [embedding, output].includes(tensor.name) &&
      shapes.every((one) => sameShape(one, [theirs, ...tensor.shape.slice(1)]));
    if (isResized && theirs > ours)
      throw new UserError(
        `The adapter was trained with ${formatCount(theirs)} rows in ${tensor.name}, and this model has ${formatCount(ours)}. A patch can't add a row. ${OPEN_IT_MERGED}.`,
      );
    const tokenizer = isResized && (await Tokenizer.open(this.checkpoint.folder));
    if (!tokenizer || Array.from({ length: ours - theirs }, (_, i) => tokenizer.piece(theirs + i)).some(Boolean))
      throw new UserError(
        `The adapter's ${parts[0]!.module} makes a tensor of ${formatShape(shape)}, and this model's is ${formatShape(tensor.shape)}. Name its base with --model.`,
      );
    this.importer.warnings.push(
      `The adapter was trained without the last ${plural(ours - theirs, 'row')} of ${tensor.name}, which no token uses. The patch leaves those as they are.`,
    );
    return shape;
  }

  /** `rows` with a part's factors, bias or tokens merged into them. */
  private async changed(rows: Rows, tensor: TensorInfo, shape: readonly number[], part: Part): Promise<Rows> {
    const { name, module, A, B, magnitude, shift, tokens } = part;
    const { use_dora, lora_bias } = this.rules.config;
    const { isTransposed } = layoutOf(this.checkpoint, name);
    const scaleOf = (rank: number): number => this.rules.scaleOf(module, rank, tensor.aliases.length > 1);
    const agree = (field: string, isSet: boolean, what: string, isHeld: boolean): void => {
      if (isSet !== isHeld)
        throw mismatch(
          `The adapter holds ${isHeld ? 'a' : 'no'} ${what} for ${quote(module, 200)}, and its ${field} calls for ${isSet ? 'one' : 'none'}`,
        );
    };
    agree('use_dora', Boolean(use_dora && A), 'magnitude vector', magnitude !== undefined);
    if (tokens) rows = withTokens(rows, part, this.tokensOf(name) ?? this.tokensOf(tensor.name), shape);
    if (shift) {
      const rank = this.parts.get(`${module}.weight`)?.A?.shape[0];
      agree('lora_bias', Boolean(lora_bias && rank), 'bias of B', true);
      return withShift(rows, shift.read(), scaleOf(rank!));
    }
    if (!A || !B) return rows;
    if (lora_bias) agree('lora_bias', true, 'bias of B', this.parts.get(`${module}.bias`)?.shift !== undefined);
    rows = withFactors(rows, A, B, scaleOf(A.shape[0]!), isTransposed);
    if (!magnitude) return rows;
    if (magnitude.shape[0] !== B.shape[0])
      throw new UserError(
        `The adapter's ${quote(module, 200)} has a magnitude vector of ${formatShape(magnitude.shape)}; expected [${B.shape[0]}], one for each output. Save the adapter again.`,
      );
    return withMagnitude(rows, magnitude.read(), isTransposed, this.blocks(tensor, shape));
  }

  /** What the adapter makes of a tensor, under each of its names. */
  private async versionsOf(tensor: TensorInfo, shape: readonly number[], parts: Part[]): Promise<Rows[]> {
    const saved = parts.find(({ base }) => base)?.base;
    const shared = saved ? storedRows(saved) : this.rowsOf(tensor);
    const changers = parts.filter(({ A, tokens }) => A ?? tokens);
    const [only] = changers.length === 1 ? changers : [];
    // PEFT gives the embedding's trained tokens to a tied head. Any other change to one name, it merges into both.
    const isForBoth = only?.tokens !== undefined && this.isEmbedding(only.name);
    if (only && !isForBoth && tensor.aliases.length > 1 && !parts.some(({ copy }) => copy))
      this.importer.warnings.push(
        `The adapter changes only ${only.module}. This model ties ${tensor.aliases.join(' to ')}, so the patch changes both, as merging it would.`,
      );
    // A name that the adapter says nothing of keeps the model's own tensor, which only a copy leaves behind.
    const hasOther = parts.length < tensor.aliases.length && parts.some(({ copy }) => copy);
    const versions = hasOther ? [shared] : [];
    for (const part of parts) {
      const start = part.copy ?? part.base;
      const changer = only && (isForBoth || !part.copy) ? only : part;
      versions.push(await this.changed(start ? storedRows(start) : shared, tensor, shape, changer));
    }
    return versions;
  }

  private async merge(tensor: TensorInfo, parts: Part[]): Promise<void> {
    const shape = await this.shapeOf(tensor, parts);
    const versions = await this.versionsOf(tensor, shape, parts);
    for await (const { first, count } of this.blocks(tensor, shape)) {
      const [wanted, ...others] = versions.map((rows) => rows(first, count));
      if (others.some((other) => differ(wanted!, other))) {
        // A merge unties only a module that was saved whole.
        const advice = parts.some(({ copy }) => copy)
          ? `${OPEN_IT_MERGED}, or train it with ensure_weight_tying`
          : this.rules.config.use_dora
            ? 'DoRA scales one by rows and the other by columns, so leave them out of target_modules'
            : 'Train it with ensure_weight_tying';
        throw new UserError(
          `The adapter changes ${tensor.aliases.join(' and ')} differently, and this model ties them, so a patch can't hold both. ${advice}.`,
        );
      }
      this.importer.take(tensor, first, this.rowsOf(tensor)(first, count), wanted!);
    }
  }
}

/** The weights with an adapter merged into them, rounded to their dtype. */
export async function importLora(checkpoint: Checkpoint, folder: string, work: Work = {}): Promise<Imported> {
  const rules = new AdapterRules(await readAdapterConfig(folder));
  const path = findAdapterFile(folder);
  return new Merger(checkpoint, rules, partsOf(await readTensorFile(path, MAX_PATCH_BYTES), rules, path), work).run();
}
