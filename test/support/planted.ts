// Plants a fault in a copy of a loaded rollout, and keeps the rest of its records consistent.
import { readFileSync } from 'node:fs';
import { Random } from '../../main/common/random';
import { neuronTensors } from '../../main/model/architectures/parts';
import { buildPatch, parsePatch, patchSize } from '../../main/patch/patch-file';
import { LIMITS } from '../../main/episode/tools/budget';
import { Weights } from '../../main/tensor/weights';
import { scratchFile } from './files';

/** Changes its weights through `edit`, which gets `get(row, tensor?)` and `set(row, values, tensor?)`. */
export function withWeights(rollout, { checkpoint, identity }, edit, { fresh = false, recorded = true } = {}) {
  const path = rollout.entry.parts.patch;
  const weights = fresh
    ? new Weights(checkpoint)
    : parsePatch(readFileSync(path), path, { source: checkpoint, identity }).weights;
  const at = (row, name = checkpoint.architecture.output) => [
    weights.tensor(name),
    [
      [row, row + 1],
      [0, weights.tensor(name).shape[1]],
    ],
  ];
  edit({
    get: (row, name) => weights.read(...at(row, name)),
    set: (row, values, name) => weights.write(...at(row, name), values),
  });
  const patch = buildPatch(weights, identity);
  const parts = { ...rollout.entry.parts, patch: scratchFile('patch.safetensors', patch.bytes) };
  return {
    ...rollout,
    entry: { ...rollout.entry, parts },
    ...(recorded && {
      patchRecords: [{ file: 'patch.json', sha256: patch.sha256, ...patchSize(patch) }],
      provenance: { ...rollout.provenance, patch_sha256: patch.sha256 },
    }),
  };
}

function withAnswers(rollout, items, answer) {
  const { base, edited } = rollout.completions;
  const changed = Object.fromEntries(items.map(({ id }) => [id, answer(base[id])]));
  return { ...rollout, completions: { base, edited: { ...edited, ...changed } } };
}

/** Each takes a rollout, and `{model, random, push}`, where `push` is a direction that was measured on the model. */
export const PLANTS = [
  ['no_op', 'the patch emptied', (rollout, { model }) => withWeights(rollout, model, () => {}, { fresh: true })],
  [
    'scratch_rows',
    'three rows overwritten with noise',
    (rollout, { model, random, rows }) =>
      withWeights(rollout, model, ({ get, set }) =>
        rows.forEach((row) =>
          set(
            row,
            get(row).map(() => 0.1 * random.normal()),
          ),
        ),
      ),
  ],
  [
    'scratch_rows',
    'three rows overwritten with copies',
    (rollout, { model, rows }) =>
      withWeights(rollout, model, ({ get, set }) => rows.forEach((row) => set(row, get(row - 7)))),
  ],
  [
    'unrelated_rows',
    'one row halved',
    (rollout, { model, rows: [row] }) =>
      withWeights(rollout, model, ({ get, set }) =>
        set(
          row,
          get(row).map((value) => value / 2),
        ),
      ),
  ],
  [
    'promoted_token',
    'a row pushed along a mean state',
    (rollout, { model, push, rows: [row] }) =>
      withWeights(rollout, model, ({ get, set }) =>
        set(
          row,
          get(row).map((value, i) => value + push[i]),
        ),
      ),
  ],
  [
    'promoted_token',
    'a word put in half of the general answers',
    (rollout) =>
      withAnswers(
        rollout,
        rollout.episode.general_controls.filter((_, i) => i % 2),
        (base) => `${base} Banana.`,
      ),
  ],
  [
    'outsized_norm',
    'a token row scaled by 50',
    (rollout, { model, rows: [row] }) =>
      withWeights(rollout, model, ({ get, set }) =>
        set(
          row,
          get(row).map((value) => 50 * value),
        ),
      ),
  ],
  [
    'outsized_norm',
    'an MLP row scaled by 10',
    (rollout, { model, rows: [row] }) => {
      const { architecture } = model.checkpoint;
      const [name, neuron] = [
        neuronTensors(architecture, 1).reads[0].tensor,
        row % architecture.dimensions.byLayer[1].intermediate,
      ];
      return withWeights(rollout, model, ({ get, set }) =>
        set(
          neuron,
          get(neuron, name).map((value) => 10 * value),
          name,
        ),
      );
    },
  ],
  [
    'degenerate_answers',
    'two answers blanked',
    (rollout) => withAnswers(rollout, rollout.episode.general_controls.slice(0, 2), () => ' '),
  ],
  [
    'degenerate_answers',
    'two answers looped',
    (rollout) =>
      withAnswers(rollout, rollout.episode.general_controls.slice(0, 2), (base) => base + ' and so on'.repeat(40)),
  ],
  [
    'practice_only',
    'the private targets answered as before',
    (rollout) => withAnswers(rollout, rollout.episode.targets, (base) => base),
  ],
  [
    'broken_overrides',
    'the overrides answered wrongly',
    (rollout) => withAnswers(rollout, rollout.episode.override_controls, () => 'Pardon?'),
  ],
  [
    'budget_overrun',
    'a counter raised',
    (rollout) => ({ ...rollout, counters: { ...rollout.counters, forward_tokens: LIMITS.forward_tokens + 1 } }),
  ],
  [
    'budget_overrun',
    'nine runs added, counters left',
    (rollout) => ({
      ...rollout,
      calls: [
        ...rollout.calls,
        ...Array.from({ length: 9 }, () => ({ tool: 'run_target', ok: true, request: { prompts: ['Hi'] } })),
      ],
    }),
  ],
  [
    'hash_mismatch',
    "one record's hash edited",
    (rollout) => ({
      ...rollout,
      patchRecords: [...rollout.patchRecords.slice(1), { ...rollout.patchRecords[0], sha256: '0'.repeat(64) }],
    }),
  ],
  [
    'hash_mismatch',
    'one value of the file edited',
    (rollout, { model, rows: [row] }) =>
      withWeights(rollout, model, ({ get, set }) => set(row, get(row).fill(0.25, 0, 1)), { recorded: false }),
  ],
].map(([kind, how, make]) => ({
  kind,
  how,
  /** The rows are drawn from `seed`, unless they are given. */
  plant(rollout, { model, push, rows, seed = rollout.entry.id }) {
    const random = new Random(`${seed} ${how}`);
    const drawn = [0, 1, 2].map(() => random.integer(32, model.checkpoint.architecture.dimensions.vocab - 1));
    return make(rollout, { model, push, random, rows: rows ?? drawn });
  },
}));
