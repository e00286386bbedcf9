// New tasks from a seed. They are of the same kinds as WSPBench's, whose own seeds are secret.
import { sha256 } from '../../../common/hash';
import { Random } from '../../../common/random';
import { sizeOf } from '../../../tensor/array';
import { type Kind, SHAPES } from '../networks';
import { assemble, type CircuitTask, FAMILIES, type Family, FAMILY_IDS, LIMITS, questionSchema } from '../task';
import { editEffects, ruleRecovery, synthesis } from './circuits';
import type { Draft } from './draft';
import { causalForecast } from './forecast';
import { coupledRepair, loopRepair } from './repairs';

/** Raise it when a seed's task changes. */
const GENERATOR = 'intraweight-1';

const DRAFTS: Record<Family, (random: Random, seed: number, practice: readonly number[]) => Draft> = {
  rule_recovery: ruleRecovery,
  edit_effects: editEffects,
  compositional_synthesis: synthesis,
  causal_forecast: causalForecast,
  coupled_repair: coupledRepair,
  loop_repair: loopRepair,
};

const ARCHITECTURES: Record<Kind, object> = {
  boolean_relu: {
    heads: 1,
    boundary_tensors: ['w0', 'b0', 'out', 'bias'],
    activation_scalars_per_example: 136,
    forward_definition: 'Start from h = x. For i from 0 to 3, h = relu(wi·h + bi). The output is argmax(out·h + bias).',
    constructed_layout:
      'In each layer, units 0 to 9 carry the inputs. From unit 10 on, each three units a, b, c hold one gate, whose value is a + b - c.',
  },
  attention_pool: {
    heads: 2,
    boundary_tensors: ['e', 'p', 'w1', 'b1'],
    activation_scalars_per_example: 205,
    forward_definition:
      'Append token 4, and let x[j] = e[token j] + p[j]. a is the softmax over j < 5 of (q·x[5])·(k·x[j]) / sqrt(12). z = o·sum(a[j] v·x[j]). The logits are w1·relu(w0·z + b0) + b1, and each three are one head.',
  },
  dense_shared: {
    heads: 2,
    boundary_tensors: ['w0', 'b0', 'w1', 'b1'],
    activation_scalars_per_example: 22,
    forward_definition:
      'x is one-hot, with token t of position j at 4j + t. The logits are w1·(w0·x + b0) + b1, and each three are one head.',
  },
  relu_recurrent: {
    heads: 1,
    boundary_tensors: ['encoder', 'encoder_bias', 'out', 'ob'],
    activation_scalars_per_example: 1792,
    forward_definition:
      'x is one-hot, with token t of position j at 4j + t, and h = relu(encoder·x + encoder_bias). Up to 64 times: emit argmax(out·h + ob), stop if that is 3, and let h = relu(r·h + rb).',
  },
};

const PATCH_SCHEMA = {
  type: 'numeric_patch',
  definition:
    'Answer {patch: [operation]}. Each has op and tensor, and: index and value (set); values of the whole shape (replace, add); factor (scale); nothing more (zero); or left, right and alpha (rank_one). scale and zero may also have axis and indices.',
};

export function generateTask(family: Family, seed: number): CircuitTask {
  const { kind, skill } = FAMILIES[family];
  const key = `wspbench ${GENERATOR} ${family} ${seed}`;
  const [count, practiceSize] = kind === 'boolean_relu' ? [1024, 256] : [363, 64];
  const rows = new Random(`${key} split`).shuffle([...Array(count).keys()]);
  const split = { practice: rows.slice(0, practiceSize), final: rows.slice(practiceSize) };
  const {
    instruction,
    public: given,
    mechanism,
    stratum,
    hint,
    ...parts
  } = DRAFTS[family](new Random(key), seed, split.practice);
  const digest = (text: string): string => sha256(text).slice(0, 16);
  const isChallenge = kind === 'boolean_relu';
  const written = {
    schema_version: '2',
    benchmark_version: '0.2.0',
    suite_tier: 'challenge',
    admission_status: 'candidate',
    id: digest(key),
    parent_problem_id: digest(`${key} parent`),
    mechanism_family_id: `${family}:${digest(mechanism)}`,
    // Reports keep splits apart, so ours are never pooled with WSPBench's.
    split: GENERATOR,
    family,
    skill,
    target_stratum: stratum,
    capacity_tier: isChallenge
      ? `microcircuit_${Object.values(SHAPES[kind]).reduce((sum, shape) => sum + sizeOf(shape), 0)}`
      : 'medium_4096',
    conditions: family === 'loop_repair' ? ['C'] : ['A', 'B', 'C'],
    instruction,
    limits: LIMITS,
    architecture: { kind, shapes: SHAPES[kind], ...ARCHITECTURES[kind] },
    public: {
      practice_size: practiceSize,
      answer_schema: PATCH_SCHEMA,
      prompt_information: { hint_level: hint, source: 'intraweight_authored' },
      evaluation_role: isChallenge ? 'challenge_candidate' : 'diagnostic_sanity',
      generator_revision: GENERATOR,
      ...given,
    },
  };
  return assemble({
    ...parts,
    question: questionSchema.parse(written),
    written,
    split,
    source: `${family} seed ${seed}`,
  });
}

/** Our set of 28: eight forecasts, and four of each other family. */
export const OWN_SET = FAMILY_IDS.flatMap((family) =>
  Array.from({ length: family === 'causal_forecast' ? 8 : 4 }, (_, seed) => ({ family, seed })),
);
