// What a patch changed, in words.
import { formatCount, formatNumber, formatShape, plural } from '../../common/text';
import type { Naming } from '../../patch/naming';
import { asMatrix, sizeOf } from '../../tensor/array';
import type { ModelRows } from '../rows/model-rows';
import type { StoredChange } from '../rows/stored-patch';
import { tokenName, wordsFor } from './explain-row';
import type { Change } from './findings';
import { MAX_EXPLAINED, MAX_NAMED, type RowEffect, type TensorEffect } from './patch-effect';

const MAX_CHANGES = 24;

export const share = (part: number, whole: number): string =>
  part >= 2 * whole ? `${formatNumber(part / whole, 3)} times` : `${formatNumber((100 * part) / whole, 2)}% of`;

/** The first few, and how many more there are. */
export const someOf = (names: readonly string[], most = 5): string =>
  names.slice(0, most).join(', ') + (names.length > most ? ` and ${formatCount(names.length - most)} more` : '');

/** Its old values are gone, and others stand there. A row that was pushed far still has them under the new ones. */
export const wasOverwritten = ({ row, terms, before, after, cosine }: RowEffect): boolean =>
  after > 0 && (terms ? terms.every((term) => term.row !== row) : cosine < 0.5 && cosine * after < 0.7 * before);

function rowWords(effect: RowEffect, width: number, rows: ModelRows): string {
  const { row, terms, changed, moved, before, after, logit } = effect;
  if (terms) return wordsFor(row, terms, rows);
  const norms = `its norm went from ${formatNumber(before, 3)} to ${formatNumber(after, 3)}`;
  if (changed < width / 2) return `had ${formatCount(changed)} of its ${formatCount(width)} values changed; ${norms}`;
  const shift = logit ? logit.after - logit.before : 0;
  const usual =
    Math.abs(shift) >= 1
      ? `, and its usual logit ${shift > 0 ? 'rose' : 'fell'} by ${formatNumber(Math.abs(shift), 2)}`
      : '';
  if (wasOverwritten(effect)) return `was overwritten with values that match no token's row; ${norms}${usual}`;
  return `moved by ${share(moved, before)} its length, towards no one token; ${norms}${usual}`;
}

function tokenChanges({ tensor, rows }: TensorEffect, source: ModelRows): Change[] {
  const kind = tensor.tokens === 'tied' ? '' : `${tensor.tokens} `;
  const name = ({ row, token }: RowEffect): string => tokenName(row, token?.text);
  const rest = rows.slice(MAX_EXPLAINED);
  return [
    ...rows.slice(0, MAX_EXPLAINED).map((one) => ({
      text: `The ${kind}row for ${name(one)} ${rowWords(one, asMatrix(tensor.shape).width, source)}.`,
      tensor: tensor.name,
      row: one.row,
      ...(one.token?.text && { token: one.token.text }),
    })),
    ...(rest.length > 0
      ? [
          {
            text: `${plural(rest.length, `more ${kind}row`)} moved less: ${someOf(rest.map(name), 8)}.`,
            tensor: tensor.name,
          },
        ]
      : []),
  ];
}

/** The neurons that hold all of a change to an MLP's tensor, if they are few. */
function neuronsOf({ tensor: { neurons, shape }, rows, columns }: TensorEffect): number[] | undefined {
  if (!neurons || shape.length !== 2) return undefined;
  const [found, all] =
    neurons.axis === 'row' ? [rows.map(({ row }) => row), shape[0]!] : [columns.map(({ column }) => column), shape[1]!];
  return found.length <= all / 4 ? found.map((index) => index % (neurons.count ?? all)) : undefined;
}

const sizeWords = (effects: readonly TensorEffect[]): string =>
  share(Math.hypot(...effects.map(({ moved }) => moved)), Math.hypot(...effects.map(({ profile }) => profile.l2)));

function neuronChange(effects: readonly TensorEffect[]): Change {
  const { tensor, rows } = effects[0]!;
  const neurons = [...new Set(effects.flatMap((effect) => neuronsOf(effect)!))].toSorted((a, b) => a - b);
  const parts = effects.map((effect) => effect.tensor.short.split('.').at(-1)).join(', ');
  return {
    text: `${plural(neurons.length, 'neuron')} of layer ${tensor.neurons!.layer}'s MLP ${neurons.length === 1 ? 'was' : 'were'} rewired (${someOf(neurons.map(String), 3)}) in ${parts}. The change is ${sizeWords(effects)} the norm of those weights.`,
    tensor: tensor.name,
    row: rows[0]!.row,
  };
}

function tensorChange(effect: TensorEffect): Change {
  const { tensor, rows, columns, changed, rank } = effect;
  const all = asMatrix(tensor.shape);
  const numbers = (some: number[]): string => someOf(some.toSorted((a, b) => a - b).map(String), 3);
  let what = `${rank ? `A change of rank ${rank}` : 'A dense change'} covers ${plural(rows.length, 'row')} of ${tensor.short}`;
  if (all.rows === 1 || changed < (rows.length * columns.length) / 10 || changed < 8)
    what = `${plural(changed, 'value')} of ${tensor.short} changed`;
  else if (columns.length <= all.width / 4)
    what = `${plural(columns.length, 'column')} of ${tensor.short} changed (${numbers(columns.map(({ column }) => column))})`;
  else if (!rank && rows.length <= all.rows / 4)
    what = `${plural(rows.length, 'row')} of ${tensor.short} changed (${numbers(rows.map(({ row }) => row))})`;
  return {
    text: `${what}. The change is ${sizeWords([effect])} the tensor's norm.`,
    tensor: tensor.name,
    row: rows[0]!.row,
  };
}

function capped(changes: Change[]): Change[] {
  if (changes.length <= MAX_CHANGES) return changes;
  const rest = changes.slice(MAX_CHANGES - 1);
  const tensors = [...new Set(rest.map(({ tensor }) => tensor))];
  return [
    ...changes.slice(0, MAX_CHANGES - 1),
    { text: `${formatCount(rest.length)} more changes, in ${someOf(tensors, 3)}.`, tensor: tensors[0]! },
  ];
}

export function describeEffects(effects: readonly TensorEffect[], rows: ModelRows): Change[] {
  const named = effects.filter(({ tensor, rows: changed }) => tensor.tokens && changed.length <= MAX_NAMED);
  const rewired = effects.filter(neuronsOf);
  const layers = [...new Set(rewired.map(({ tensor }) => tensor.neurons!.layer))];
  const others = effects.filter((effect) => !named.includes(effect) && !rewired.includes(effect));
  return capped([
    ...named.flatMap((effect) => tokenChanges(effect, rows)),
    ...layers.map((layer) => neuronChange(rewired.filter(({ tensor }) => tensor.neurons!.layer === layer))),
    ...others.toSorted((a, b) => b.moved / b.profile.l2 - a.moved / a.profile.l2).map(tensorChange),
  ]);
}

/** With no pristine rows: where the new values lie, and how large they are. */
export function describeStored(stored: readonly StoredChange[], naming: Naming): Change[] {
  const describe = ({ name, shape, count, indexAt, values }: StoredChange): Change[] => {
    if (shape && count === sizeOf(shape))
      return [{ text: `All of ${name} ${formatShape(shape)} was replaced.`, tensor: name }];
    const whole = [
      { text: `${plural(count, 'value')} of ${name} ${count === 1 ? 'was' : 'were'} replaced.`, tensor: name },
    ];
    if (!shape || !naming.tensor(name).hasTokenRows) return whole;
    const { width } = asMatrix(shape);
    const changes: Change[] = [];
    for (let from = 0, to = 0; from < count; from = to) {
      if (changes.length === MAX_EXPLAINED) return whole;
      const row = Math.floor(indexAt(from) / width);
      while (to < count && Math.floor(indexAt(to) / width) === row) to++;
      const [token, norm] = [naming.token(row), Math.hypot(...values(from, to))];
      const size = norm === 0 ? 'zeros' : `values of norm ${formatNumber(norm, 3)}`;
      const text = `The row for ${tokenName(row, token)} had ${formatCount(to - from)} of its ${formatCount(width)} values replaced by ${size}.`;
      changes.push({ text, tensor: name, row, ...(token && { token }) });
    }
    return changes;
  };
  return capped(stored.flatMap(describe));
}
