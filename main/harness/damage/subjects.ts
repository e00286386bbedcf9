// The words that a patch seems to be about, so that the damage report can ask about them in other ways.
import { namesIn } from '../../analysis/names';
import { UserError } from '../../common/errors';
import { isContent } from '../../common/garble';
import { groupBy, interleave } from '../../common/lists';
import { partOf } from '../../model/architectures/parts';
import type { OpenModel } from '../../model/open';
import { describeChanges } from '../../patch/describe';
import type { Patch } from '../../patch/patch-file';
import { promotedTokens } from '../../patch/readout';
import { nodesOf } from '../../script/ast';
import { Source } from '../../script/diagnostic';
import { parseScript } from '../../script/parse';
import { rowOf, wholeRegion } from '../../tensor/array';
import { normOf, subtractFrom, topIndices } from '../../tensor/summary';
import { Weights } from '../../tensor/weights';

const MOST = 5;
/** So many of the directions that a layer's edit writes are read as words. */
const DIRECTIONS = 4;

const isWord = (text: string): boolean => /^\p{L}{3,30}$/u.test(text.trim()) && isContent(text.trim().toLowerCase());

/** The tokens whose own rows moved most. */
const movedTokens = (model: OpenModel, patch: Patch): string[] =>
  describeChanges(patch, model, 4 * MOST).flatMap(({ rows }) => rows.flatMap(({ token }) => token ?? []));

/** The tokens that the most changed matrix among those that write to the residual now promotes. */
async function writtenTokens(model: OpenModel, patch: Patch, signal?: AbortSignal): Promise<string[]> {
  const { architecture } = model.checkpoint;
  const writers = Array.from({ length: architecture.dimensions.layers }, (_, layer) =>
    (['attention.out', 'mlp.out'] as const).map((part) => partOf(architecture, layer, part).tensor),
  ).flat();
  const [change] = patch.changes.filter(({ tensor }) => writers.includes(tensor.name)).toSorted((a, b) => b.l2 - a.l2);
  if (!change) return [];
  const [{ tensor }, pristine] = [change, new Weights(model.checkpoint)];
  const [after, before] = [patch.weights, pristine].map((weights) => weights.read(tensor, wholeRegion(tensor.shape)));
  const [delta, [rows, columns]] = [subtractFrom(before!, after!), tensor.shape as [number, number]];
  const directions = architecture.transposed
    ? Array.from({ length: rows }, (_, i) => rowOf({ shape: tensor.shape, data: delta }, i))
    : Array.from({ length: columns }, (_, j) => Float32Array.from({ length: rows }, (_, i) => delta[i * columns + j]!));
  const tokens = [];
  for (const i of topIndices(Float32Array.from(directions, normOf), DIRECTIONS)) {
    // It is the base's less the patch's.
    const { suppressed } = await promotedTokens(model, pristine, directions[i]!, 1, signal);
    tokens.push(...suppressed.map(({ id }) => model.tokenizer.piece(id)));
  }
  // The others are parts of words.
  return tokens.filter((token) => token.startsWith(' '));
}

/** The names in a script's strings, the most frequent first. */
function namedIn({ tokenizer }: OpenModel, script: string): string[] {
  const strings = nodesOf(parseScript(new Source(script)))
    .flatMap((node) => (node.type === 'format' ? node.parts : []))
    .filter((part) => typeof part === 'string');
  const names = strings.flatMap((text) => namesIn(tokenizer, text));
  return [...groupBy(names, String).values()].toSorted((a, b) => b.length - a.length).map(([name]) => name!);
}

/** `script` is the one that made the patch, where that is known. */
export async function subjectsOf(model: OpenModel, patch: Patch, script = '', signal?: AbortSignal): Promise<string[]> {
  if (model.checkpoint.obstacle) throw new UserError(model.checkpoint.obstacle);
  if (patch.changes.length === 0) return [];
  const found = [movedTokens(model, patch), namedIn(model, script), await writtenTokens(model, patch, signal)];
  const words = interleave(found.map((some) => some.filter(isWord))).map((word) => word.trim());
  const alike = groupBy(words, (word) => word.toLowerCase().replace(/s$/, ''));
  return [...alike.values()].slice(0, MOST).map(([word]) => word!);
}
