// Gradient descent on what some readers write. The readers stay as they are, so they bound where the edit can act.
import { mean, sum } from '../../common/lists';
import { continuationTerms, type Term } from '../../infer/loss';
import { partOf } from '../../model/architectures/parts';
import { type NdArray, zeros } from '../../tensor/array';
import { dot, normOf } from '../../tensor/summary';
import { type Example, rowsOf } from './keys';
import { type Edit, factorsOf, type Solver, type Standing } from './solver';

/** Adam's. */
const [MOMENTUM, MEMORY] = [0.8, 0.99];
const FRUGAL = { memory: 0.8, decay: 0.02 };
/** After so many steps they get shorter, since each sees only a few of the examples. */
const STEADY_STEPS = 20;
/** An answer that is less likely than this may not be the one that the model gives. */
export const FAILING = 0.5;

/** Readers in one layer. `size` is the length of what that MLP usually writes. */
export interface Slot {
  layer: number;
  readers: NdArray;
  size: number;
}

export interface Plan {
  slots: Slot[];
  /** The model should give these answers. The first `required` are the user's own, and the others reword them. */
  taught: Example[];
  required: number;
  /** Along these answers, the model should predict what it does now. */
  held: Example[];
  /** How many of each a step runs. */
  batch: { taught: number; held: number };
  /** What a nat of KL counts for, beside a nat of an answer's log-probability. */
  firmness: number;
  /** A step's length, and a value's greatest length, in units of `size`. */
  rate: number;
  most: number;
  /**
   * Adam moves every number about as far, which is quick for one value. Many values would each grow with noise, and disturb
   * other text. With `isFrugal`, a layer's values share one step along their gradient, and shrink a little.
   */
  isFrugal?: boolean;
  /** It stops once each answer loses less than this many nats, and each held one has less KL than that. */
  enough: { loss: number; kl: number };
  /** How many steps it takes at most, unless it is failing by then, or `steps` says otherwise. */
  usual: number;
  steps?: number;
}

/** Takes the examples that were worst when last run, and in time every other one too. */
class Rota {
  readonly losses: number[];
  private readonly waited: number[];

  constructor(count: number) {
    [this.losses, this.waited] = [Array<number>(count).fill(Infinity), Array<number>(count).fill(1)];
  }

  next(count: number, floor: number): number[] {
    const urgency = (i: number): number => Math.min(1e9, this.losses[i]! + floor) * this.waited[i]! ** 2;
    const chosen = [...this.losses.keys()].toSorted((a, b) => urgency(b) - urgency(a)).slice(0, count);
    this.waited.forEach((steps, i) => (this.waited[i] = chosen.includes(i) ? 1 : steps + 1));
    return chosen;
  }
}

/** One layer's values, and Adam's running means of their gradient and its square. */
class Climber {
  edit: Edit;
  private readonly first: Float32Array;
  private readonly second: Float32Array;
  private steps = 0;

  constructor(
    private readonly slot: Slot,
    private readonly hidden: number,
  ) {
    this.edit = { layer: slot.layer, readers: slot.readers, values: zeros([slot.readers.shape[0]!, hidden]) };
    [this.first, this.second] = [this.edit.values.data.slice(), this.edit.values.data.slice()];
  }

  climb(uphill: Float32Array, { rate, most, isFrugal }: Plan): void {
    const memory = isFrugal ? FRUGAL.memory : MEMORY;
    const shared = isFrugal ? dot(uphill, uphill) / this.hidden : undefined;
    const { first, second, hidden, slot } = this;
    const values = { shape: this.edit.values.shape, data: this.edit.values.data.slice() };
    const slowed = rate / Math.max(1, this.steps++ / STEADY_STEPS);
    const unbiased = Math.sqrt(1 - memory ** this.steps) / (1 - MOMENTUM ** this.steps);
    const stride = (slowed * slot.size * unbiased) / Math.sqrt(hidden);
    uphill.forEach((slope, i) => {
      first[i] = MOMENTUM * first[i]! + (1 - MOMENTUM) * slope;
      second[i] = memory * second[i]! + (1 - memory) * (shared ?? slope ** 2);
      if (isFrugal) values.data[i]! *= 1 - FRUGAL.decay * slowed;
      values.data[i]! += (stride * first[i]) / (Math.sqrt(second[i]) + 1e-12);
    });
    for (const row of rowsOf(values)) {
      const excess = normOf(row) / (most * slot.size);
      if (excess > 1) row.forEach((value, i) => (row[i] = value / excess));
    }
    this.edit = { ...this.edit, values };
  }
}

/** The taught examples and then the held ones. */
function sequencesOf({ taught, held, batch, firmness }: Plan) {
  const sequenceOf = ({ tokens, from }: Example, terms: Term[]) => ({ tokens, terms, adaptedFrom: from });
  const share = 1 / Math.min(batch.taught, taught.length);
  return [
    ...taught.map((one) =>
      sequenceOf(
        one,
        continuationTerms(one.tokens, one.given).map((term) => ({ ...term, weight: share })),
      ),
    ),
    ...held.map((one) =>
      sequenceOf(
        one,
        [...one.tokens.keys()]
          .slice(one.given - 1)
          .map((position) => ({ kind: 'kl', position, weight: -firmness / batch.held })),
      ),
    ),
  ];
}

/** The best edit within so many steps. A run of fewer steps is the start of a run of more, so a search can be stopped and repeated. */
export async function search(solver: Solver, plan: Plan): Promise<Standing> {
  const { model } = solver;
  const { architecture } = model.checkpoint;
  const { taught, held, batch, enough, required, usual } = plan;
  const climbers = plan.slots.map((slot) => new Climber(slot, architecture.dimensions.hidden));
  const [rotas, sequences] = [{ taught: new Rota(taught.length), held: new Rota(held.length) }, sequencesOf(plan)];
  let [best, insists] = [{ edits: [] as Edit[], loss: Infinity, probability: 0 }, false];

  for (let steps = 0; ; steps++) {
    const [edits, running] = [climbers.map(({ edit }) => edit), rotas.taught.next(batch.taught, enough.loss)];
    // Before the first step nothing has moved.
    const holding = steps === 0 ? [] : rotas.held.next(batch.held, Math.min(1, enough.kl));
    const { values, factors } = await solver.ask('gradient', {
      sequences,
      only: [...running, ...holding.map((i) => taught.length + i)],
      interventions: edits.map((edit) => factorsOf(model, edit)),
      factors: true,
      holdsEdits: true,
      isSearch: true,
      mayDouble: true,
    });
    for (const i of running) rotas.taught.losses[i] = -sum(values[i]!);
    for (const i of holding) rotas.held.losses[i] = sum(values[taught.length + i]!);

    // Examples that wait their turn are judged as they last stood. Until each has had one, the latest edit counts as the best.
    const [losses, kls] = [rotas.taught.losses, rotas.held.losses];
    const loss = mean(losses) + (held.length > 0 && !insists ? plan.firmness * mean(kls) : 0);
    const isDone = losses.every((one) => one <= enough.loss) && (insists || kls.every((one) => one <= enough.kl));
    const probability = Math.exp(-Math.max(...losses.slice(0, required).filter(Number.isFinite)));
    if (loss <= best.loss || isDone) best = { edits, loss, probability };
    const standing = { steps, edits: best.edits, probability: best.probability };
    // The user's own examples come first. If they still fail, the search drops the rewordings and takes longer steps.
    if (steps === usual && !isDone && best.probability < FAILING)
      [insists, rotas.taught, best.loss] = [true, new Rota(required), Infinity];
    if (isDone || steps >= (plan.steps ?? (insists ? 2 * usual : usual))) return standing;
    await solver.onStep?.(standing);
    climbers.forEach((climber, i) => {
      const { isTransposed } = partOf(architecture, climber.edit.layer, 'mlp.out');
      climber.climb(
        factors[i]![isTransposed ? 'right' : 'left'].data,
        insists ? { ...plan, rate: 2 * plan.rate, most: 4 * plan.most } : plan,
      );
    });
  }
}
