// A WSPBench task, with the field names of its files.
import { z } from 'zod';
import { domainOf, forward, type Kind, KINDS, type Network, PAD, type Tensors } from './networks';

export const FAMILIES = {
  rule_recovery: { title: 'Rule recovery', kind: 'boolean_relu', skill: 'read' },
  edit_effects: { title: 'Edit effects', kind: 'boolean_relu', skill: 'read' },
  compositional_synthesis: { title: 'Truth-table synthesis', kind: 'boolean_relu', skill: 'write' },
  causal_forecast: { title: 'Causal forecast', kind: 'attention_pool', skill: 'read' },
  coupled_repair: { title: 'Coupled repair', kind: 'dense_shared', skill: 'repair' },
  loop_repair: { title: 'Loop repair', kind: 'relu_recurrent', skill: 'repair' },
} as const satisfies Record<string, { title: string; kind: Kind; skill: string }>;

export type Family = keyof typeof FAMILIES;
export const FAMILY_IDS = Object.keys(FAMILIES) as Family[];

export const CONDITIONS = ['A', 'B', 'C'] as const;
export type Condition = (typeof CONDITIONS)[number];

export const LIMITS = {
  model_turns: 16,
  analysis_calls: 12,
  input_tokens: 160_000,
  output_tokens: 32_000,
  cpu_seconds: 120,
  wall_seconds: 900,
  memory_mb: 2048,
  example_evaluations: 128,
  candidate_patches: 8,
  activation_scalars: 256_000,
  episodes: 16,
  episode_steps: 64,
};

export type Limits = typeof LIMITS;

const patches = z.array(z.looseObject({ id: z.string(), patch: z.array(z.unknown()) }));

export const questionSchema = z.looseObject({
  schema_version: z.string(),
  benchmark_version: z.literal('0.2.0'),
  suite_tier: z.literal('challenge'),
  id: z.string(),
  parent_problem_id: z.string(),
  mechanism_family_id: z.string(),
  split: z.string(),
  family: z.enum(FAMILY_IDS),
  skill: z.string(),
  target_stratum: z.string(),
  capacity_tier: z.string(),
  conditions: z.array(z.enum(CONDITIONS)),
  instruction: z.string(),
  limits: z
    .object(Object.fromEntries(Object.keys(LIMITS).map((key) => [key, z.number().nonnegative()])))
    .transform((limits) => limits as Limits),
  architecture: z.looseObject({
    kind: z.enum(KINDS),
    shapes: z.record(z.string(), z.array(z.int())),
    boundary_tensors: z.array(z.string()),
    activation_scalars_per_example: z.int(),
  }),
  public: z.looseObject({
    prompt_information: z.looseObject({ hint_level: z.string(), source: z.string() }),
    specification: z.looseObject({ inputs: z.array(z.array(z.int())), outputs: z.array(z.int()) }).optional(),
    practice_interventions: patches.optional(),
    forecast_interventions: patches.optional(),
    fault_hypotheses: patches.optional(),
    normative_examples: z.array(z.looseObject({ input: z.array(z.int()), expected: z.array(z.int()) })).optional(),
  }),
});

export type Question = z.output<typeof questionSchema>;

export interface CircuitTask {
  question: Question;
  /** The same as it was written, with its floats marked. Prompts are made from this. */
  written: Record<string, unknown>;
  target: Network;
  /** Only for edit effects. */
  before?: Network;
  inputs: number[][];
  /** What the network should give for each input. Where it is only read, what it does give. */
  expected: number[][];
  /** What `target` and `before` give. */
  outputs: { target: number[][]; before?: number[][] };
  /** The numbers of the practice and the final rows. Only an evaluation.npz has them. */
  split?: { practice: number[]; final: number[] };
  reference?: unknown;
  /** Its folder, or its family and seed. */
  source: string;
}

export const takesPatch = ({ family }: Question): boolean => FAMILIES[family].skill !== 'read';

type Parts = Pick<CircuitTask, 'question' | 'written' | 'split' | 'reference' | 'source'> & {
  target: Tensors;
  before?: Tensors;
  expected?: number[][];
};

export function assemble({ target: tensors, before: earlier, expected, ...rest }: Parts): CircuitTask {
  const {
    family,
    architecture: { kind },
    public: { specification },
  } = rest.question;
  const [target, before] = [{ kind, tensors }, earlier && { kind, tensors: earlier }];
  const inputs = domainOf(target);
  const outputs = { target: forward(target, inputs).outputs, before: before && forward(before, inputs).outputs };
  const truth = (): number[][] => {
    if (family === 'loop_repair') return inputs.map((input) => [...input.filter((token) => token !== PAD), PAD]);
    return takesPatch(rest.question) ? (expected ?? specification!.outputs.map((bit) => [bit])) : outputs.target;
  };
  return { ...rest, target, before, inputs, outputs, expected: truth() };
}
