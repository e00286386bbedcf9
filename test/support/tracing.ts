// Traces, beside those of test/oracle/tracing.py.
import { execFileSync } from 'node:child_process';
import { askOf } from '../../main/analysis/trace/answers';
import { encodePair } from '../../main/analysis/trace/pairs';
import { TracePlan } from '../../main/analysis/trace/plan';
import { trace } from '../../main/analysis/trace/trace';
import { fixture, scratchFile } from './files';
import { inSandbox } from './models';
import { PYTHON } from './python';

// For the tiny models.
export const PAIRS = [
  {
    clean: 'Give the number of faces of a cube',
    corrupt: 'Give the number of edges of a cube',
    answer: ' silver',
    versus: ' Mark',
  },
  {
    clean: 'Give the doctor a number of a triangle',
    corrupt: 'Give the doctor a square of a triangle',
    answer: ' the',
    versus: ' a',
  },
];
export const UNRIVALLED = PAIRS.map(({ versus: _, ...pair }) => ({ ...pair, answer: `${pair.answer} of a` }));
export const ALONE = [{ clean: PAIRS[0].clean, answer: ' silver cube' }];
export const BLURRED = [{ ...ALONE[0], noise: 'number of' }];

const NAMES = ['Mary', 'John', 'Lisa', 'Kevin', 'Rachel', 'Mark', 'Emily', 'Daniel'];
const PLACES = [
  ['store', 'drink'],
  ['park', 'ball'],
  ['office', 'book'],
  ['garden', 'flower'],
];

/** The corrupt prompt has the other name at the second mention. Half the pairs name the answer first. */
export const indirectObjects = (count) =>
  Array.from({ length: count }, (_, i) => {
    const [answer, subject] = [NAMES[i % 8], NAMES[(i + 1 + 2 * (i >> 3)) % 8]];
    const [[place, thing], [a, b]] = [PLACES[(i >> 1) % 4], i % 2 ? [subject, answer] : [answer, subject]];
    const prompt = (giver) => `When ${a} and ${b} went to the ${place}, ${giver} gave a ${thing} to`;
    return { clean: prompt(subject), corrupt: prompt(answer), answer: ` ${answer}`, versus: ` ${subject}` };
  });

/** `edits` are `[tensor, factor]`. */
export async function traced(subject, texts, { edits = [], ...settings }, work = {}) {
  const { model, inference } = subject;
  const { patch } = (await inSandbox(subject, edits.map(([name, factor]) => `W["${name}"] *= ${factor}`).join('\n')))
    .sandbox;
  const pairs = texts.map((text) => encodePair(model.tokenizer, text, true));
  const full = { method: 'patch', ...settings };
  const result = await trace(askOf(inference, patch, work), model, pairs, full, work);
  // The oracle adds the same noise.
  const noises = new TracePlan(model, pairs, full).groups
    .flat()
    .flatMap(({ text }) => text.changes.map(({ values }) => [...values.data]));
  const job = { ...full, edits, folder: model.checkpoint.folder, pairs: pairs.map((pair) => ({ ...pair, noises })) };
  return { result, job };
}

export const cellsOf = ({ effects }) => effects.flatMap((row, layer) => row.map((_, column) => [layer, column]));

/** For each `{ result, job, cells }`, the largest gap to torch, in the two metrics and in those cells. */
export function gapsToTorch(cases) {
  const jobs = scratchFile('job.json', JSON.stringify(cases.map(({ job, cells }) => ({ ...job, cells }))));
  const expected = JSON.parse(
    execFileSync(PYTHON, [fixture('..', 'oracle', 'tracing.py'), jobs], { encoding: 'utf8', stdio: 'pipe' }),
  );
  return cases.map(({ result, cells }, i) => {
    const { clean, own, effects } = expected[i];
    const gaps = cells.map(([layer, column], j) => result.effects[layer][column] - effects[j]);
    return Math.max(...[result.clean - clean, (result.corrupt ?? result.clean) - own, ...gaps].map(Math.abs));
  });
}
