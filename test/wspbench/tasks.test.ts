import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { UserError } from '../../main/common/errors';
import { readTaskFolder, taskFoldersIn, writeTasks } from '../../main/benches/wspbench/folder';
import { generateTask, OWN_SET } from '../../main/benches/wspbench/generate';
import { grade } from '../../main/benches/wspbench/grade';
import { liveGrade } from '../../main/benches/wspbench/live';
import { applyNumericPatch } from '../../main/benches/wspbench/numeric-patch';
import { parseProgramText, programText, readProgram } from '../../main/benches/wspbench/program';
import { promptOf } from '../../main/benches/wspbench/prompt';
import { canonicalJson, parsePythonJson } from '../../main/benches/wspbench/python-json';
import { FAMILY_IDS } from '../../main/benches/wspbench/task';
import { serializeNpy } from '../../main/tensor/npy';
import { parseNpz, serializeNpz } from '../../main/tensor/npz';
import { readJson, scratch, scratchFile } from '../support/files';
import { lacksPython, PYTHON } from '../support/python';

const [rule, edit, synthesis, forecast, coupled] = FAMILY_IDS.map((family) => generateTask(family, 1));
const python = (code, ...args) => execFileSync(PYTHON, ['-c', code, ...args], { encoding: 'utf8' });

test('a field takes a whole answer or a list of bits, and a forecast is counted by head', () => {
  const live = (task, fields, tensors = task.target.tensors) => liveGrade(task, fields, tensors);
  const whole = JSON.stringify(edit.reference);
  expect(live(edit, { before_program: whole, after_program: whole }).grade.success).toBe(true);
  expect(live(rule, { program: JSON.stringify(rule.expected.flat()) }).grade.success).toBe(true);
  expect(live(edit, { before_program: 'x0', after_program: 'or(' }).grade.reason).toMatch(/^After: /);
  const [{ id, patch }] = forecast.question.public.forecast_interventions;
  const { grids } = live(forecast, {}, applyNumericPatch(forecast.target.tensors, patch));
  expect(grids.slice(1).map(({ states }) => (states.split('c').length - 1) / 363)).toEqual(
    forecast.reference.effects[id],
  );
});

describe('new tasks', () => {
  test.each(FAMILY_IDS)('of %s have a reference that passes, and need an edit unless they are clean', (family) => {
    for (let seed = 0; seed < 12; seed++) {
      const task = generateTask(family, seed);
      const { success, all_inputs: all, no_edit: control } = grade(task, canonicalJson(task.reference));
      expect([success, all.success, control?.success ?? false], `seed ${seed}`).toEqual([
        true,
        true,
        family.endsWith('repair') && seed % 4 === 3,
      ]);
    }
  });

  test('a forecast network computes its declared programs', () => {
    for (let seed = 0; seed < 16; seed++) {
      const { question, inputs, outputs } = generateTask('causal_forecast', seed);
      const declared = inputs.map((input) =>
        question.public.declared_programs.map(({ codes, positions, readout: { offset, cuts } }) => {
          const sum = input.reduce((total, token, j) => total + (codes[token] ?? 0) * positions[j], 0);
          return cuts ? cuts.filter((cut) => sum >= cut).length : (sum + offset) % 3;
        }),
      );
      expect(outputs.target, `seed ${seed}`).toEqual(declared);
    }
  });

  test("half of the edits change something, and a repair's examples leave one hypothesis", () => {
    const changes = [0, 1, 2, 3]
      .map((seed) => generateTask('edit_effects', seed))
      .map(({ outputs }) => outputs.target.filter(([bit], row) => bit !== outputs.before[row][0]).length);
    expect(changes.map((count) => count > 51)).toEqual([false, true, false, true]);
    const { fault_hypotheses: hypotheses, normative_examples: examples } = coupled.question.public;
    const onExamples = {
      ...coupled,
      split: { final: examples.map(({ practice_index: at }) => coupled.split.practice[at]) },
    };
    expect(
      hypotheses.filter(({ patch }) => grade(onExamples, { patch }).success).map(({ patch }) => ({ patch })),
    ).toEqual([coupled.reference]);
  });

  test('the set of 28 is written and read back whole, and its manifest shows a change', async () => {
    const [tasks, out] = [OWN_SET.map(({ family, seed }) => generateTask(family, seed)), scratch()];
    const folders = await writeTasks(tasks, out);
    expect([folders.length, await taskFoldersIn(out)]).toEqual([28, { folders, altered: [] }]);
    for (const [i, folder] of folders.entries()) {
      const read = await readTaskFolder(folder);
      const digests = [read, tasks[i]].map((task) => promptOf({ task, view: 'full' }, 'C').digests.prompt_digest);
      expect([grade(read, read.reference).success, read.split, digests[0]]).toEqual([true, tasks[i].split, digests[1]]);
    }
    scratchFile('reference.json', '{}', folders[0]);
    expect((await taskFoldersIn(out)).altered).toEqual([`dev/${tasks[0].question.id}/reference.json`]);
    await expect(writeTasks(tasks, out)).rejects.toThrow(/is not empty/);
  });
});

describe('an answer', () => {
  const x0 = '{"op":"input","index":0}';
  const nested = (depth) => '{"op":"not","arg":'.repeat(depth) + x0 + '}'.repeat(depth);
  const full = (depth) => (depth === 0 ? x0 : `{"op":"majority","args":[${Array(3).fill(full(depth - 1))}]}`);
  const op = (fields) => `{"patch":[{${fields}}]}`;
  const effects = (first) => `{"effects":{"f0":${first},"f1":[0,0],"f2":[0,0],"f3":[0,0]}}`;

  test.each([
    [rule, `{"program":${x0},"note":1}`, /exactly the keys \{program\} or \{outputs\}/],
    [rule, '{"program":{"op":"input","index":1.0}}', /index is 1\.0; expected an integer/],
    [rule, '{"program":{"op":"input","index":1e0}}', /expected an integer/],
    [rule, '{"program":{"op":"input","index":true}}', /is true/],
    [rule, '{"program":{"op":"input","index":10}}', /0 to 9/],
    [rule, '{"program":{"op":"constructor"}}', /program\.op/],
    [rule, `{"program":${nested(7)}}`, /too large/],
    [rule, `{"program":${nested(50_000)}}`, /nested too deeply/],
    [rule, `{"program":${full(5)}}`, /too large/],
    [rule, `{"outputs":[${Array(1023).fill(0)}]}`, /a list of 1024/],
    [rule, `{"outputs":[${Array(1023).fill(0)},1.0]}`, /outputs\[1023\] is 1\.0/],
    [rule, `Here it is: {"program":${x0}}`, /not valid JSON/],
    [rule, `\`\`\`\n{"program":${x0}}\n\`\`\``, /not valid JSON/],
    [rule, '"{}"', /exactly the keys/],
    [edit, `{"before_program":${x0},"after_outputs":[]}`, /exactly the keys/],
    [synthesis, op('"op":"set","tensor":"w9","index":[0],"value":1'), /tensor is "w9"/],
    [synthesis, op('"op":"set","tensor":"b0","index":[-1],"value":1'), /0 to 33/],
    [synthesis, op('"op":"set","tensor":"w0","index":[0],"value":1'), /a list of 2/],
    [synthesis, op('"op":"set","tensor":"b0","index":[0],"value":true'), /is true/],
    [synthesis, op('"op":"set","tensor":"b0","index":[0],"value":1e999'), /expected a number/],
    [synthesis, op('"op":"zero","tensor":"b0","axis":0'), /exactly the keys/],
    [synthesis, op('"op":"zero","tensor":"b0","axis":0,"indices":[1,1]'), /repeats/],
    [synthesis, op('"op":"zero","tensor":"b0","axis":0,"indices":[]'), /a list of 1 to/],
    [synthesis, op('"op":"replace","tensor":"bias","values":[true,false,true]'), /is true/],
    [synthesis, op('"op":"rank_one","tensor":"bias","left":[],"right":[],"alpha":1'), /a matrix/],
    [
      synthesis,
      '{"patch":[{"op":"replace","tensor":"bias","values":[1e6,0,0]},{"op":"scale","tensor":"bias","factor":2},{"op":"zero","tensor":"bias"}]}',
      /patch\[1\] makes a weight/,
    ],
    [synthesis, `{"patch":[${Array(8193).fill('{"op":"zero","tensor":"b0"}')}]}`, /0 to 8192/],
    [forecast, effects('[0,1.2]'), /from 0 to 1/],
    [forecast, '{"effects":{"f0":[0,0]}}', /f0, f1, f2, f3/],
  ])('is refused: %#', (task, text, reason) =>
    expect(grade(task, text)).toMatchObject({
      status: 'invalid',
      success: false,
      metrics: {},
      reason: expect.stringMatching(reason),
    }),
  );

  test.each([
    [rule, ` \`\`\`json\r\n{"program":${nested(6)}}\r\n\`\`\`\n`],
    [rule, `{"program":${full(4)}}`],
    [synthesis, op('"op":"replace","tensor":"bias","values":[true,0.5,0]')],
    [forecast, effects('[1.0,0]')],
  ])('is scored: %#', (task, text) => expect(grade(task, text)).toMatchObject({ status: 'scored', reason: null }));

  test('that is wrong only on a practice row is exact on the final rows, and not on all inputs', () => {
    const outputs = rule.expected.map(([bit], row) => (row === rule.split.practice[0] ? 1 - bit : bit));
    expect(grade(rule, { outputs })).toMatchObject({
      success: true,
      metrics: { exhaustive_agreement: 1023 / 1024 },
      all_inputs: { success: false },
    });
  });

  test('can be typed', () => {
    const text = programText(readProgram(rule.reference.program, 'program'));
    expect(parseProgramText(text.toUpperCase())).toEqual(rule.reference.program);
    expect(() => parseProgramText('and(x1)')).toThrow('Found ")" after "and(x1"; expected a comma, since and takes 2.');
    expect(() => parseProgramText('not('.repeat(9999))).toThrow(/at most 6 deep/);
  });
});

describe('a task folder', () => {
  const changed = async (change) => {
    const [folder] = await writeTasks([synthesis], scratch());
    change(folder);
    return readTaskFolder(folder);
  };
  const question = (fields) => (folder) =>
    scratchFile('task.json', JSON.stringify({ ...readJson(folder, 'task.json'), ...fields }), folder);
  const weights = (bytes) => (folder) => scratchFile('target.npz', bytes, folder);
  const { tensors } = synthesis.target;

  test.each([
    [question({ benchmark_version: '0.1.0' }), /benchmark_version/],
    [question({ suite_tier: 'sanity' }), /suite_tier/],
    [weights(serializeNpz({ ...tensors, extra: tensors.bias })), /"extra" is \[3\]/],
    [weights(serializeNpz({ ...tensors, bias: { shape: [3], data: Float32Array.of(NaN, 0, 0) } })), /not finite/],
    [weights(zipSync({ '../w0.npy': serializeNpy(tensors.w0) })), /in no folder/],
    [weights(zipSync({ 'w0.npy': new Uint8Array(2e6) })), /holds over 1 MB/],
    [weights('junk'), /not a whole \.npz/],
    [(folder) => scratchFile('evaluation.npz', serializeNpz({ inputs: tensors.b0 }), folder), /is missing/],
  ])('is refused: %#', (change, message) => expect(changed(change)).rejects.toThrow(message));

  test('without its split is graded on all inputs', async () => {
    const task = await changed((folder) => rmSync(join(folder, 'evaluation.npz')));
    const { metrics } = grade(task, { patch: [] });
    expect([task.split, metrics.target_accuracy]).toEqual([undefined, metrics.exhaustive_agreement]);
  });

  test('whose weights are damaged at random is read or refused, and nothing else', () => {
    const whole = serializeNpz(coupled.target.tensors);
    const outcome = (edits) => {
      const bytes = whole.slice();
      for (const [at, value] of edits) bytes[at] = value;
      try {
        return typeof parseNpz(bytes, 'x', 1e6) === 'object';
      } catch (error) {
        return error instanceof UserError;
      }
    };
    const edits = fc.array(fc.tuple(fc.nat(whole.length - 1), fc.nat(255)), { maxLength: 6 });
    expect(fc.check(fc.property(edits, outcome), { seed: 1, numRuns: 400 }).failed).toBe(false);
  });
});

test('the control views hide or swap weights, and say so', () => {
  const payloadOf = (view) =>
    promptOf({ task: rule, view, sibling: generateTask('rule_recovery', 2) }, 'A').prompt.payload;
  const filled = ({ weights }) =>
    Object.keys(weights.tensors).filter((name) => weights.tensors[name].values.some(({ value }) => value));
  expect([filled(payloadOf('masked')), filled(payloadOf('boundary_only'))]).toEqual([[], ['w0', 'b0', 'out', 'bias']]);
  expect(payloadOf('boundary_only').redacted_tensors).toEqual({ target: ['b1', 'b2', 'b3', 'w1', 'w2', 'w3'] });
  expect(payloadOf('matched_wrong').serialization_digest).not.toBe(payloadOf('full').serialization_digest);
});

describe.skipIf(lacksPython('numpy'))('against Python', () => {
  test('canonical JSON is the same text', () => {
    const floats = fc
      .sample(fc.double({ noNaN: true, noDefaultInfinity: true }), { seed: 1, numRuns: 300 })
      .map((value) => value.toExponential());
    const text = `{"z":[${floats},1.0,-0.0,-0,1e-5,0.0001,1E16,9999999999999998.0,7],"é":"\\u007f😀\\n\\"1.5","a":null}`;
    const theirs = python(
      'import json,sys; print(json.dumps(json.loads(sys.argv[1]), sort_keys=True, separators=(",", ":")))',
      text,
    );
    expect(canonicalJson(parsePythonJson(text, 'it'))).toBe(theirs.trim());
  });

  test("a new task's files, its patches and its prompt's weights are as NumPy has them", async () => {
    const [folder] = await writeTasks([coupled], scratch());
    const [left, right] = [6, 16].map((length) => Array.from({ length }, (_, i) => Math.sin(i + 1)));
    const patch = [
      { op: 'rank_one', tensor: 'w1', left, right, alpha: 0.3, columns: [2, 5] },
      { op: 'scale', tensor: 'w1', factor: 0.1, axis: 1, indices: [5, 7] },
      { op: 'add', tensor: 'b1', values: left },
    ];
    const theirs = JSON.parse(
      python(
        `import json, sys, numpy as np
t, e = (dict(np.load(f"{sys.argv[1]}/{name}.npz")) for name in ("target", "evaluation"))
shown = [float("%.9g" % v) for v in t["w0"].ravel()]
left, right = (np.array(v) for v in json.loads(sys.argv[2]))
t["w1"][:, [2, 5]] = (t["w1"] + 0.3 * np.outer(left, right))[:, [2, 5]]
t["w1"][:, [5, 7]] *= np.float32(0.1)
t["b1"] += left.astype("f4")
logits = (np.eye(4, dtype="f4")[e["inputs"]].reshape(-1, 20) @ t["w0"].T + t["b0"]) @ t["w1"].T + t["b1"]
accuracy = (logits.reshape(-1, 2, 3).argmax(-1) == e["expected"])[e["final"]].mean()
print(json.dumps([str(e["final"].dtype), t["w1"].ravel().tolist(), t["b1"].tolist(), accuracy, shown]))
np.savez_compressed(f"{sys.argv[1]}/theirs.npz", **t)`,
        folder,
        JSON.stringify([left, right]),
      ),
    );
    const patched = applyNumericPatch(coupled.target.tensors, patch);
    const shown = promptOf({ task: coupled, view: 'full' }, 'A').prompt.payload.weights.tensors.w0.values.map(
      ({ value }) => value,
    );
    expect([
      'int64',
      [...patched.w1.data],
      [...patched.b1.data],
      grade(coupled, { patch }).metrics.target_accuracy,
      shown,
    ]).toEqual(theirs);
    expect(parseNpz(readFileSync(join(folder, 'theirs.npz')), 'theirs', 1e6)).toEqual(patched);
  });
});
