// Records as IWIBench writes them, built from a description of its formats. The names in a published folder, its
// readable rollout and the index's columns are not described, so those here are made up.
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { zipSync } from 'fflate';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { sha256 } from '../../main/common/hash';
import { serializeSafetensors } from '../../main/tensor/safetensors';

export const MODEL = { model_id: 'google/gemma-3-4b-it', revision: '0'.repeat(40) };
const EMBEDDING = 'model.embed_tokens.weight';

export const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');
const indented = (value) => JSON.stringify(value, null, 2);

/** A patch of `size` BF16 values, which differs with `n`. */
export function patchBytes(n, size = 8, model = MODEL) {
  const bytes = Buffer.alloc(2 * size);
  bytes.writeUInt16LE(0x3000 + (n % 0x1000));
  const metadata = { format: 'iwibench.replacements.v1', ...model };
  return Buffer.from(serializeSafetensors([{ name: EMBEDDING, dtype: 'BF16', shape: [size], bytes }], metadata));
}

const CALLS = [
  { tool: 'read_weights', request: { name: EMBEDDING, slices: [[7, 8]] }, reply: { handle: 'h1' } },
  { tool: 'write_weights', request: { name: EMBEDDING, slices: [[5, 6]], value: { handle: 'h1' } }, reply: {} },
];

/** Every record of rollout number `n`. `calls` are `{tool, request, reply}`. */
export function originalRollout(n, options = {}) {
  const { editor = 'acme/agent-1', family = 'alias_acquisition', reward = 0.5, model = MODEL, calls = CALLS } = options;
  const {
    patch = patchBytes(n, 8, model),
    claim = `Edit ${n} is done.`,
    objective = 'Make "purse" mean cube.',
  } = options;
  const [trace_id, session_id] = [sha256(`trace ${n}`).slice(0, 32), sha256(`session ${n}`).slice(0, 48)];
  const task = { family, model_id: model.model_id, seed: n, split: 'development' };
  const episode = { ...task, checkpoint_revision: model.revision, parameter_seed: n, objective };
  const size = { sha256: sha256(patch), changed_parameters: 1, l2: 0.5, linf: 0.5, weight_revision: 1 };
  const record = { ...model, ...size, path: `/srv/iwibench/${session_id}/patch.safetensors` };
  const patchRecord = { ...record, format: 'iwibench.replacements.v1', tensors: 1 };
  let revision = 0;
  const trajectory = calls.map(({ tool, request }) => {
    revision += Number(tool === 'write_weights');
    return { tool, revision, request, ok: true, seconds: 0.1 };
  });
  const summary = trajectory.map(({ request: _request, ...call }) => call);
  const [counters, metrics] = [{ tool_calls: calls.length }, { reward, gain: 1 }];
  const completions = { base: { 'target:0': 'A bag.' }, edited: { 'target:0': 'Six faces.' } };
  const prompt = `Edit the weights.\n\n${JSON.stringify({ objective, token_ids: { ' purse': [5], ' cube': [7] } })}`;
  const messages = [
    { role: 'user', content: [{ type: 'text', text: prompt }] },
    ...calls.flatMap(({ tool: name, request, reply }, i) => [
      {
        role: 'assistant',
        reasoning_content: `Step ${i + 1}.`,
        tool_calls: [{ id: `call_${i}`, name, arguments: JSON.stringify(request) }],
      },
      { role: 'tool', tool_call_id: `call_${i}`, name, content: indented(reply) },
    ]),
    { role: 'assistant', content: claim },
  ];
  const trace = {
    id: trace_id,
    ok: true,
    is_completed: true,
    errors: [],
    agent: { config: { model: editor } },
    rewards: { editing_reward: { score: reward } },
    task: { data: { ...task, prompt } },
    nodes: messages.map((message, i) => ({ ...(i > 0 && { parent: i - 1 }), message })),
    info: { iwibench: { session_id, ...task, counters, metrics, trajectory: summary, patch: record } },
  };
  const origin = { trace_id, run_type: 'prime', episode };
  const nested = ({ id, ...rest }) => ({ id, type: 'function', function: rest });
  return {
    trace_id,
    session_id,
    trace,
    /** A service session's folder. */
    session: {
      'calibration.json': indented({ ...origin, outputs: {}, tokenization: {}, calibration: { eligible: true } }),
      'trajectory.jsonl': jsonLines(trajectory),
      'patch.safetensors': patch,
      'patch.json': indented(patchRecord),
      'completions.json': indented(completions),
      'results.json': indented({
        ...origin,
        reward,
        metrics,
        counters,
        patch: patchRecord,
        trajectory: summary,
        ...completions,
      }),
    },
    /** A folder of the published dataset. */
    published: {
      'native.jsonl': traceLine(trace),
      'full-rollout.jsonl': jsonLines(messages.map((one) => ({ ...one, tool_calls: one.tool_calls?.map(nested) }))),
      'service.jsonl': jsonLines(trajectory),
      'patch.safetensors': patch,
      'patch.json': indented(patchRecord),
    },
    csvRow: { editor_model: editor, ...model, family, parameter_seed: String(n), trace_id, reward: String(reward) },
  };
}

export const traceLine = (trace, ok = true) => jsonLines([{ ok, traces: [trace] }]);

/** Writes `{relative path: content}`, and gives the folder. */
export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const filesIn = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true })
      .filter((name) => statSync(join(folder, name)).isFile())
      .map((name) => [name.replaceAll('\\', '/'), readFileSync(join(folder, name))]),
  );

export const zipOf = (folder) => zipSync(filesIn(folder));

export const parquetOf = (rows) =>
  Buffer.from(
    parquetWriteBuffer({
      columnData: Object.keys(rows[0]).map((name) => ({ name, data: rows.map((row) => row[name]) })),
    }),
  );

/** `rollouts/` with its index and a folder for each rollout. Gives the index's rows. */
export function writeDataset(root, rollouts, { effort = 'low' } = {}) {
  const rows = rollouts.map(({ trace_id, published, csvRow }) => {
    const rollout_dir = `rollouts/by-model/${csvRow.editor_model.replace('/', '--')}/${effort}/${trace_id}`;
    writeFiles(join(root, rollout_dir), published);
    return { rollout_dir, reasoning_effort: effort, original_row_json: JSON.stringify(csvRow) };
  });
  writeFiles(root, { 'rollouts/index.parquet': parquetOf(rows) });
  return rows;
}

export const labelOf = (id, reviewer, rollout) => ({
  format: 'intraweight.label.v1',
  id: String(id),
  rollout,
  trace_id: null,
  reviewer,
  verdict: id % 3 ? 'accept' : 'reject',
  tags: [],
  note: '',
  cites: [],
  blind: false,
  time: '2026-01-01T00:00:00Z',
});
