// Other checkpoints and patches as values, for task arithmetic.
import { quote } from '../../common/text';
import { sizeOf } from '../../tensor/array';
import type { Context } from '../context';
import { COST } from '../meter';
import { viewOf } from '../model-names';
import { asString, is, isString, mismatch, type OtherWeightsValue, type Value, viewing } from '../values';
import { type Builtin, define, SANDBOX_ONLY } from './define';

/** About what opening a file costs, in `LIMITS.arithmetic`, so that a loop can't do it without end. */
const OPENING_COST = 2e8;

/** `other["name"]`, or `other[layers[3].mlp.out]`, which has that part's place and orientation. It is a copy. */
export async function otherPart(
  { weights }: OtherWeightsValue,
  index: Value,
  { catalogue, meter }: Context,
): Promise<Value> {
  const part = isString(index) ? viewOf(catalogue.tensor(asString(index, ''))) : index;
  if (!is(part, 'tensor'))
    throw mismatch(
      'The index',
      index,
      'a tensor or its name, as in other[embed]. Take a slice after that: other[embed][5]',
    );
  meter.reserve(4 * sizeOf(part.tensor.shape));
  meter.spend('arithmetic', COST.weights * sizeOf(part.tensor.shape));
  await meter.breathe();
  return viewing({ dtype: 'float', data: weights.read(part.tensor) }, part.view);
}

const opening =
  (kind: 'checkpoint' | 'patch'): Builtin['run'] =>
  async ({ target, meter, warn }, given) => {
    const name = asString(given, kind === 'patch' ? 'file' : 'id');
    meter.spend('arithmetic', OPENING_COST);
    const weights = await target.otherWeights!(kind, name);
    meter.retain(weights.bytes);
    meter.spend('arithmetic', COST.weights * weights.bytes);
    for (const warning of weights.warnings) warn(warning);
    return { kind: 'weights', label: `${kind}(${quote(name)})`, weights };
  };

export const OTHER_WEIGHTS_FUNCTIONS: Builtin[] = [
  define(
    'checkpoint(id)',
    'The weights of a cached Hub model, or of a folder beside the script, by tensor.',
    opening('checkpoint'),
    SANDBOX_ONLY,
  ),
  define(
    'patch(file)',
    'What a patch file beside the script adds to the base, by tensor.',
    opening('patch'),
    SANDBOX_ONLY,
  ),
];
