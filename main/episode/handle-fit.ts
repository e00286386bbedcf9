// IWIBench's trajectories keep requests and no replies, so which array a handle stood for must be told by shape.
import { UserError } from '../common/errors';
import { childrenOf, type Expression } from '../patch/expression';
import { expressionsOf, type Write } from '../patch/operation';
import { resolveSelection } from '../patch/selection';
import { sameShape } from '../tensor/array';
import type { Weights } from '../tensor/weights';

type Shape = readonly number[];

/** Beyond this many ways to assign shapes, every array counts as fitting. */
const MAX_ASSIGNMENTS = 10_000;

const handlesIn = (expression: Expression): string[] =>
  typeof expression === 'object' && 'handle' in expression
    ? [expression.handle]
    : childrenOf(expression).flatMap(handlesIn);

function fits(write: Write, shapes: ReadonlyMap<string, Shape>, catalogue: Weights): boolean {
  const misfit = new UserError('The shapes do not fit.');
  const shapeOf = (expression: Expression): Shape => {
    if (typeof expression === 'number') return [];
    if ('values' in expression) return expression.values.shape;
    if ('tensor' in expression)
      return resolveSelection(catalogue.tensor(expression.tensor).shape, expression.selection).shape;
    if ('handle' in expression) return resolveSelection(shapes.get(expression.handle)!, expression.selection).shape;
    const [left, right = left] = childrenOf(expression).map(shapeOf) as [Shape, Shape?];
    if (expression.op === 'outer' ? left.length !== 1 || right.length !== 1 : !sameShape(left, right)) throw misfit;
    return expression.op === 'outer' ? [...left, ...right] : left;
  };
  try {
    const slice = shapeOf({ tensor: write.tensor, selection: write.selection });
    if (write.operation !== 'low_rank_add') return sameShape(shapeOf(expressionsOf(write)[0]![1]), slice);
    const [left, right] = [shapeOf(write.left), shapeOf(write.right)];
    return sameShape(left, [slice[0]!, right[0]!]) && sameShape(right, [right[0]!, slice[1]!]);
  } catch (error) {
    if (error instanceof UserError) return false;
    throw error;
  }
}

/** For each handle in a write, the arrays whose shape it could have had. */
export function fittingHandles<Held extends { shape: Shape }>(
  write: Write,
  held: readonly Held[],
  catalogue: Weights,
): Map<string, Held[]> {
  const handles = [...new Set(expressionsOf(write).flatMap(([, expression]) => handlesIn(expression)))];
  const shapes = [...new Map(held.map(({ shape }) => [shape.join(), shape])).values()];
  if (handles.length === 0 || shapes.length ** handles.length > MAX_ASSIGNMENTS)
    return new Map(handles.map((handle) => [handle, [...held]]));
  const assignments = handles
    .reduce<[string, Shape][][]>(
      (all, handle) => all.flatMap((one) => shapes.map((shape) => [...one, [handle, shape]])),
      [[]],
    )
    .map((pairs) => new Map(pairs))
    .filter((assignment) => fits(write, assignment, catalogue));
  return new Map(
    handles.map((handle) => [
      handle,
      held.filter(({ shape }) => assignments.some((one) => sameShape(one.get(handle)!, shape))),
    ]),
  );
}
