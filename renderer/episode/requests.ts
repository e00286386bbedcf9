// What the four tools' forms hold, and the requests that they make.
import { formatShape } from '../../main/common/text';
import type { ToolName } from '../../main/episode/session';
import { resolve, type Slice, type Source } from './slices';

export const KINDS = ['residual', 'attention', 'mlp', 'statistics', 'probabilities'] as const;

export interface Forms {
  run_target: { prompts: string; tokens: number; compare: boolean };
  read_weights: { slice: Slice; summary: boolean };
  inspect_target: {
    texts: string;
    /** Without any, it is the last token that every text has. */
    positions: number[];
    layers: number[];
    kinds: (typeof KINDS)[number][];
    tokenIds: number[];
    compare: boolean;
  };
  write_weights: {
    slice: Slice;
    operation: 'scale' | 'fill' | 'replace' | 'add' | 'outer';
    factor: number;
    value: number;
    from: Slice;
    /** The second vector of an outer product. */
    across: Slice;
  };
}

export function emptyForms(tensor: string, layers: number): Forms {
  const slice = { key: tensor, ranges: ['0'] };
  return {
    run_target: { prompts: '', tokens: 32, compare: true },
    read_weights: { slice, summary: false },
    inspect_target: {
      texts: '',
      positions: [],
      layers: [layers - 1],
      kinds: ['residual'],
      tokenIds: [],
      compare: false,
    },
    write_weights: {
      slice,
      operation: 'replace',
      factor: 1,
      value: 0,
      from: { ...slice, ranges: ['1'] },
      across: slice,
    },
  };
}

export const linesOf = (text: string): string[] => text.split('\n').filter((line) => line.trim());

/** `shortest` is how many tokens the shortest text has. */
export function positionsOf({ positions }: Forms['inspect_target'], shortest: number): number[] {
  const kept = positions.filter((position) => position < shortest);
  return kept.length > 0 ? kept : [shortest - 1];
}

function inspection(form: Forms['inspect_target'], shortest: number | undefined): object | undefined {
  const [texts, { layers, kinds, tokenIds, compare }] = [linesOf(form.texts), form];
  if (texts.length === 0 || shortest === undefined) return undefined;
  if (layers.length === 0 || kinds.length === 0) throw new Error('Choose a layer, and something to read there.');
  const asksTokens = kinds.includes('probabilities');
  if (asksTokens && tokenIds.length === 0) throw new Error('Choose the tokens whose probabilities you want.');
  const positions = positionsOf(form, shortest);
  return { texts, layers, positions, kinds, ...(asksTokens && { token_ids: tokenIds }), compare_base: compare };
}

/** A refused call is charged, so the shapes are compared here. */
function write(form: Forms['write_weights'], sources: readonly Source[]): object {
  const { operation, factor, value } = form;
  const { expression: place, shape } = resolve(form.slice, sources);
  if (operation === 'scale') return { ...place, operation, factor };
  if (operation === 'fill') return { ...place, operation, value };
  const from = resolve(form.from, sources);
  const refuse = (found: string, expected: string): never => {
    throw new Error(`Found ${found} for a slice of ${formatShape(shape)}; expected ${expected}.`);
  };
  if (operation !== 'outer') {
    if (String(from.shape) !== String(shape)) refuse(`values of ${formatShape(from.shape)}`, 'the same shape');
    return {
      ...place,
      operation,
      value: factor === 1 ? from.expression : { op: 'scale', left: from.expression, factor },
    };
  }
  const across = resolve(form.across, sources);
  if (shape.length !== 2 || String(from.shape) !== String(shape[0]) || String(across.shape) !== String(shape[1]))
    refuse(
      `${formatShape(from.shape)} and ${formatShape(across.shape)}`,
      'a matrix, a vector with a value for each of its rows, and one with a value for each of its columns',
    );
  // `low_rank_add` takes larger slices than `add` does, and wants its vectors as a column and a row.
  const one = { values: [1] };
  return {
    ...place,
    operation: 'low_rank_add',
    left: { op: 'outer', left: from.expression, right: one },
    right: { op: 'outer', left: one, right: across.expression },
    factor,
  };
}

/** Nothing while the form is unfinished. It throws what is wrong with it. */
export function requestOf(
  tool: ToolName,
  forms: Forms,
  sources: readonly Source[],
  shortest?: number,
): object | undefined {
  if (tool === 'write_weights') return write(forms[tool], sources);
  if (tool === 'inspect_target') return inspection(forms[tool], shortest);
  if (tool === 'read_weights')
    return { ...resolve(forms[tool].slice, sources).expression, summary: forms[tool].summary };
  const { prompts, tokens, compare } = forms[tool];
  return prompts.trim() ? { prompts: linesOf(prompts), max_new_tokens: tokens, compare_base: compare } : undefined;
}
