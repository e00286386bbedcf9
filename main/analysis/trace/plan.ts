// What a trace runs: its texts, the cells of its grid, and the part of each run that a cell stands for.
import { UserError } from '../../common/errors';
import { largest, sum } from '../../common/lists';
import { Random } from '../../common/random';
import { formatCount, quote } from '../../common/text';
import { grouped, MAX_GRADIENT_TOKENS } from '../../infer/gradient';
import { type Change, widthAt } from '../../infer/interventions';
import type { Scored } from '../../infer/loss';
import { type Dimensions, mostOf } from '../../model/architectures/types';
import type { OpenModel } from '../../model/open';
import { decode } from '../../tensor/dtype';
import { summarize } from '../../tensor/summary';
import { Weights } from '../../tensor/weights';
import { align, type Metric, type Pair, scoring, within } from './pairs';
import type { TraceSettings } from './settings';

export const MAX_TRACE_TOKENS = 65_536;
export const NOISE_SAMPLES = 10;
/** In standard deviations of the embedding, as in Meng et al. 2022. */
const NOISE = 3;

export type TracedSite = 'residual' | 'attention' | 'mlp' | 'attention_heads' | 'mlp_hidden';

/** Some of one site's values. */
export interface Part {
  site: TracedSite;
  /** Which head or neuron. Without it, all. */
  unit?: number;
  /** Counted from the end of the prompt, where -1 is its last token. Without it, every token. */
  back?: number;
}

/** A run whose activations are changed, and the tokens of the run that lends them. */
export interface Subject {
  text: Scored & { given: number };
  donor: Scored;
  /** For each of its positions, the donor's, or -1. */
  counterparts: readonly number[];
}

function noiseSize({ checkpoint }: OpenModel): number {
  const { embedding, embeddingScale = 1 } = checkpoint.architecture;
  const table = new Weights(checkpoint).tensor(embedding);
  const [rows, count] = [table.shape[0]!, Math.min(table.shape[0]!, 2048)];
  const sample = Array.from({ length: count }, (_, i) =>
    decode(checkpoint.readRows(table, Math.floor((i * rows) / count), 1), table.dtype),
  );
  return NOISE * embeddingScale * summarize(sample).std;
}

function check(pairs: readonly Pair[], { over, method, between, window = 1 }: TraceSettings): void {
  if (pairs.length === 0) throw new UserError('There are no prompts to trace. Give at least one.');
  if (method !== 'patch' && over === 'residual')
    throw new UserError(
      'The residual can only be patched, since it is the sum of all the parts. Choose attention, mlp, heads, components or neurons.',
    );
  if (method !== 'patch' && between)
    throw new UserError('A trace between the base and the patch is made by patching. Choose that method.');
  if (window > 1 && !(method === 'patch' && (over === 'attention' || over === 'mlp')))
    throw new UserError('A window of layers is for patching attention or the MLP. Leave it out.');
  if (pairs.some(({ versus }) => !versus !== !pairs[0]!.versus))
    throw new UserError(
      "Some pairs have a rival and others don't, so their metrics can't be averaged. Give one for all, or for none.",
    );
  for (const pair of pairs) {
    const isContrasted = pair.blurred.length > 0 || String(pair.clean) !== String(pair.corrupt);
    within(pair, () => {
      if (between && isContrasted)
        throw new UserError(
          'Between the base and the patch, both read the same prompt. Leave out the contrasting prompt and the words to blur.',
        );
      if (method === 'patch' && !between && !isContrasted)
        throw new UserError('Patching needs a second run that differs. Give a contrasting prompt, or words to blur.');
    });
  }
}

export class TracePlan {
  readonly metric: Metric;
  /** Small enough for one baseline each. */
  readonly groups: Subject[][];
  readonly count: number;
  /** One for each column. */
  readonly parts: Part[];
  readonly labels: string[];
  readonly axis: 'position' | 'head' | 'neuron' | 'part';
  readonly notes: string[] = [];
  private readonly dimensions: Dimensions;

  constructor(model: OpenModel, pairs: readonly Pair[], settings: TraceSettings) {
    check(pairs, settings);
    const { over, method, samples = NOISE_SAMPLES } = settings;
    const { tokenizer } = model;
    const { dimensions, layerEmbeddings } = model.checkpoint.architecture;
    const { hidden, byLayer } = (this.dimensions = dimensions);
    this.metric = pairs[0]!.versus ? 'logit difference' : method === 'direct' ? 'logit' : 'log-probability';
    const size = method === 'patch' && pairs.some(({ blurred }) => blurred.length > 0) ? noiseSize(model) : 0;
    // A pair weighs the same whether it is blurred or contrasted.
    const draws = size > 0 ? samples : 1;
    const total = draws * sum(pairs.map(({ clean, answer }) => clean.length + answer.length));
    if (total > MAX_TRACE_TOKENS)
      throw new UserError(
        `This trace reads ${formatCount(total)} tokens in each pass; the limit is ${formatCount(MAX_TRACE_TOKENS)}. Use fewer pairs.`,
      );

    const subjects = pairs.flatMap((pair) =>
      within(pair, () => {
        const { tail, termsAfter } = scoring(pair, this.metric);
        const prompt = method === 'patch' ? pair.corrupt : pair.clean;
        const own = method === 'patch' ? align(tokenizer, pair) : [...prompt.keys()];
        const other = method === 'patch' ? pair.clean : pair.corrupt;
        const [tokens, donor] = [
          [...prompt, ...tail],
          { tokens: [...other, ...tail], terms: termsAfter(other.length) },
        ];
        if (tokens.length > MAX_GRADIENT_TOKENS)
          throw new UserError(`The answer has ${formatCount(pair.answer.length)} tokens. Give only its first words.`);
        const counterparts = [...own, ...tail.map((_, i) => pair.clean.length + i)];
        return Array.from({ length: draws }, (_, draw): Subject => {
          const random = new Random(`noise ${draw} ${prompt.join()}`);
          const shape = [size > 0 ? pair.blurred.length : 0, hidden];
          const values = {
            shape,
            data: Float32Array.from({ length: shape[0]! * hidden }, () => size * random.normal()),
          };
          const changes: Change[] = shape[0]
            ? [{ site: 'embedding', layer: 0, action: 'add', positions: pair.blurred, values }]
            : [];
          return {
            text: { tokens, given: prompt.length, terms: termsAfter(prompt.length), changes },
            donor,
            counterparts,
          };
        });
      }),
    );
    this.count = subjects.length;
    this.groups = grouped(subjects, ({ text }) => text.tokens.length);

    if (over === 'heads' || over === 'components' || over === 'neurons') {
      const [site, count] =
        over === 'neurons' ? (['mlp_hidden', 'intermediate'] as const) : (['attention_heads', 'heads'] as const);
      const parts = Array.from({ length: mostOf(dimensions, count) }, (_, unit): Part => ({ site, unit }));
      this.axis = over === 'neurons' ? 'neuron' : 'head';
      this.parts = over === 'components' ? [...parts, { site: 'mlp' }] : parts;
      this.labels = this.parts.map(({ unit }) => String(unit ?? 'MLP'));
      if (byLayer.some((sizes) => sizes[count] < parts.length))
        this.notes.push(
          `Some layers have fewer than ${parts.length} ${this.axis}s. The cells past a layer's last are 0.`,
        );
    } else if (method !== 'patch') {
      [this.axis, this.parts, this.labels] = ['part', [{ site: over }], [over === 'mlp' ? 'MLP' : over]];
    } else {
      const length = largest(pairs.map(({ corrupt }) => corrupt.length));
      this.axis = 'position';
      this.parts = Array.from({ length }, (_, i) => ({ site: over, back: i - length }));
      this.labels = this.parts.map(({ back }) => {
        const ids = pairs.flatMap((pair) => {
          const at = align(tokenizer, pair).at(back!);
          return at === undefined ? [] : [pair.clean[at] ?? pair.corrupt.at(back!)!];
        });
        return tokenizer.label(ids[0]!) + (ids.some((id) => id !== ids[0]) ? '…' : '');
      });
      if (pairs.some(({ corrupt }) => corrupt.length < length))
        this.notes.push('The pairs differ in length, so their positions are matched from the end.');
    }

    if (size > 0 && layerEmbeddings)
      this.notes.push(
        'This model reads each token again in every layer, and blurring leaves that as it is. A contrasting prompt hides a word better.',
      );
    if (method === 'patch' && pairs.some(({ clean, corrupt }) => clean.length !== corrupt.length))
      this.notes.push(
        'Where two prompts differ in length, the phrases that differ are matched from their ends. A token with no counterpart is not restored.',
      );
    if (pairs.some(({ clean, corrupt }) => [clean, corrupt].some((tokens) => tokenizer.piece(tokens.at(-1)!) === ' ')))
      this.notes.push(
        'A prompt ends in a space, which is read as a token of its own and makes most words unlikely. Unless a number follows, move it to the start of the answer.',
      );
    const [first] = pairs.filter(({ answer, versus }) => answer.length > 1 || (versus?.length ?? 0) > 1);
    const [term] = first ? scoring(first, this.metric).termsAfter(1) : [];
    if (term?.kind === 'logit') {
      const tokens = [term.token, term.rival].flatMap((id) => (id === undefined ? [] : [quote(tokenizer.label(id))]));
      this.notes.push(
        `A logit belongs to one token, so a longer answer is scored at ${tokens.length > 1 ? 'the first token in which it differs from its rival' : 'its first'}, as in ${tokens.join(' against ')}.`,
      );
    }
  }

  /** The values of its site that a part stands for in a layer. None, where the layer has no such head or neuron. */
  rangeOf({ site, unit }: Part, layer: number): [start: number, stop: number] {
    const width = widthAt(site, layer, this.dimensions);
    const size = site === 'attention_heads' ? this.dimensions.byLayer[layer]!.headDim : 1;
    return unit === undefined ? [0, width] : unit * size < width ? [unit * size, (unit + 1) * size] : [0, 0];
  }
}
