// Task folders, and sets of them with a manifest, as WSPBench lays them out.
import { existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import {
  decodeText,
  explainFileError,
  isInside,
  readBytes,
  realPlace,
  writeAtomic,
  writeJson,
} from '../../common/files';
import { sha256 } from '../../common/hash';
import { isRecord, parseJson, parseWith } from '../../common/parse';
import { formatBytes, formatCount, formatShape, quote } from '../../common/text';
import { type NdArray, sameShape, toNested } from '../../tensor/array';
import { parseNpz, serializeNpz } from '../../tensor/npz';
import { domainOf, type Kind, SHAPES, type Tensors } from './networks';
import { canonicalJson, parsePythonJson } from './python-json';
import { MAX_MAGNITUDE } from './strict';
import { assemble, type CircuitTask, FAMILIES, type Question, questionSchema } from './task';

const MAX_FILE_BYTES = 1e6;
const MAX_JSON_BYTES = 8e6;
const MAX_TASKS = 10_000;

const findJson = (folder: string, name: string): string | undefined =>
  [name, `${name}.gz`].map((one) => join(folder, one)).find(existsSync);

export const isTaskFolder = (folder: string): boolean => findJson(folder, 'task.json') !== undefined;

async function readJsonText(path: string): Promise<string> {
  const bytes = await readBytes(path, 'file', MAX_JSON_BYTES);
  if (!path.endsWith('.gz')) return decodeText(bytes, path);
  try {
    return decodeText(gunzipSync(bytes, { maxOutputLength: MAX_JSON_BYTES }), path);
  } catch {
    throw new UserError(`${path} is damaged, or holds over ${formatBytes(MAX_JSON_BYTES)}. Fetch it again.`);
  }
}

async function readNpz(path: string): Promise<Tensors> {
  if (!existsSync(path))
    throw new UserError(`${dirname(path)} has no ${basename(path)}, which this task needs. Copy the whole folder.`);
  return parseNpz(await readBytes(path, 'file', MAX_FILE_BYTES), path, MAX_FILE_BYTES);
}

function checkShapes(found: Record<string, readonly number[]>, kind: Kind, where: string): void {
  const wanted = SHAPES[kind];
  const describe = (shapes: typeof found, name: string): string =>
    Object.hasOwn(shapes, name) ? formatShape(shapes[name]!) : 'absent';
  const odd = [...Object.keys(wanted), ...Object.keys(found)].find(
    (name) => describe(found, name) !== describe(wanted, name),
  );
  if (odd !== undefined)
    throw new UserError(
      `In ${where}, ${quote(odd)} is ${describe(found, odd)}; in a ${kind} network it is ${describe(wanted, odd)}. Check that the files are of one task.`,
    );
}

async function readWeights(path: string, kind: Kind): Promise<Tensors> {
  const tensors = await readNpz(path);
  checkShapes(Object.fromEntries(Object.entries(tensors).map(([name, { shape }]) => [name, shape])), kind, path);
  for (const [name, { data }] of Object.entries(tensors))
    if (!data.every((value) => Math.abs(value) <= MAX_MAGNITUDE))
      throw new UserError(
        `In ${path}, ${name} has a value that is not finite or is beyond ${MAX_MAGNITUDE}. Fetch it again.`,
      );
  return Object.fromEntries(Object.keys(SHAPES[kind]).map((name) => [name, tensors[name]!]));
}

async function readEvaluation(path: string, domain: number[][], heads: number | undefined) {
  const { inputs, expected, practice, final } = await readNpz(path);
  const refuse = (problem: string): UserError =>
    new UserError(`In ${path}, ${problem}. Check that the files are of one task.`);
  if (!inputs || !expected || !practice || !final)
    throw refuse('one of inputs, expected, practice and final is missing');
  if (inputs.data.join() !== domain.join()) throw refuse(`the inputs are not the network's ${domain.length}, in order`);
  if (heads && !sameShape(expected.shape, [domain.length, heads]))
    throw refuse(`expected is ${formatShape(expected.shape)}, and not ${formatShape([domain.length, heads])}`);
  const split = { practice: [...practice.data], final: [...final.data] };
  if (
    split.final.length === 0 ||
    [...split.practice, ...split.final].toSorted((a, b) => a - b).join() !== [...domain.keys()].join()
  )
    throw refuse("practice and final don't divide the rows between them");
  return { split, expected: toNested(expected) as number[][] };
}

function checkQuestion({ family, architecture, public: given }: Question, path: string): void {
  const { kind } = FAMILIES[family];
  if (architecture.kind !== kind)
    throw new UserError(`${path} has a ${architecture.kind} network; ${family} expects ${kind}.`);
  checkShapes(architecture.shapes, kind, path);
  if (
    family === 'compositional_synthesis' &&
    (given.specification?.outputs.length !== 1024 || given.specification.inputs.length !== 1024)
  )
    throw new UserError(`${path} lacks public.specification; expected a truth table of 1,024 rows.`);
  if (family === 'causal_forecast' && !given.forecast_interventions?.length)
    throw new UserError(`${path} lacks public.forecast_interventions; expected a list of {id, patch}.`);
}

/** `path` is the folder, or its task.json. */
export async function readTaskFolder(path: string): Promise<CircuitTask> {
  const stats = await stat(path).catch((error: unknown) => Promise.reject(explainFileError(error, `read ${path}`)));
  const folder = resolve(stats.isDirectory() ? path : dirname(path));
  const file = findJson(folder, 'task.json');
  if (!file) throw new UserError(`${folder} has no task.json; expected the folder of one WSPBench task.`);
  const text = await readJsonText(file);
  const question = parseWith(questionSchema, parseJson(text, file), file);
  checkQuestion(question, file);
  const {
    family,
    architecture: { kind },
  } = question;
  const target = await readWeights(join(folder, 'target.npz'), kind);
  const before = family === 'edit_effects' ? await readWeights(join(folder, 'before.npz'), kind) : undefined;
  const [evaluationFile, referenceFile] = [join(folder, 'evaluation.npz'), findJson(folder, 'reference.json')];
  const heads = family === 'coupled_repair' ? 2 : family === 'compositional_synthesis' ? 1 : undefined;
  // Only there are a coupled repair's right answers.
  const evaluation =
    existsSync(evaluationFile) || family === 'coupled_repair'
      ? await readEvaluation(evaluationFile, domainOf({ kind, tensors: target }), heads)
      : undefined;
  const reference = referenceFile && parsePythonJson(await readJsonText(referenceFile), referenceFile);
  return assemble({
    question,
    written: parsePythonJson(text, file) as Record<string, unknown>,
    target,
    before,
    ...evaluation,
    reference: isRecord(reference) ? reference.reference_submission : undefined,
    source: folder,
  });
}

const manifestSchema = z.object({
  files: z.record(z.string(), z.string()).default({}),
  tasks: z.array(z.object({ directory: z.string() })).max(MAX_TASKS),
});

/** The task folders of a set, or the one that `root` is. `altered` are the files that its manifest doesn't vouch for. */
export async function taskFoldersIn(root: string): Promise<{ folders: string[]; altered: string[] }> {
  const top = await realPlace(resolve(root));
  const stats = await stat(top).catch((error: unknown) => Promise.reject(explainFileError(error, `read ${root}`)));
  if (!stats.isDirectory() || isTaskFolder(top)) return { folders: [top], altered: [] };
  const file = join(top, 'manifest.json');
  if (existsSync(file)) {
    const { files, tasks } = parseWith(manifestSchema, parseJson(await readJsonText(file), file), file);
    const inside = async (name: string): Promise<string> => {
      const path = await realPlace(resolve(top, name));
      if (isInside(top, path)) return path;
      throw new UserError(`${file} names ${quote(name)}, which is outside its folder. Expected a path within it.`);
    };
    const altered: string[] = [];
    for (const [name, hash] of Object.entries(files))
      if ((await readBytes(await inside(name), 'file', MAX_JSON_BYTES).then(sha256, () => '')) !== hash)
        altered.push(name);
    return { folders: await Promise.all(tasks.map(({ directory }) => inside(directory))), altered };
  }
  const under = async (folder: string): Promise<string[]> =>
    (await readdir(folder, { withFileTypes: true }))
      .flatMap((entry) => (entry.isDirectory() ? join(folder, entry.name) : []))
      .toSorted();
  const children = await under(top);
  if (children.length > MAX_TASKS)
    throw new UserError(`${top} has too many folders; the limit is ${formatCount(MAX_TASKS)} tasks. Split it.`);
  const folders = [...children, ...(children.includes(join(top, 'dev')) ? await under(join(top, 'dev')) : [])].filter(
    isTaskFolder,
  );
  if (folders.length === 0)
    throw new UserError(`${top} has no task.json or manifest.json; expected a WSPBench task, or a folder of them.`);
  return { folders, altered: [] };
}

function filesOf({
  question,
  written,
  target,
  before,
  inputs,
  expected,
  split,
  reference,
}: CircuitTask): Record<string, Uint8Array | string> {
  const array = (rows: number[][] | number[]): NdArray => ({
    shape: Array.isArray(rows[0]) ? [rows.length, rows[0].length] : [rows.length],
    data: Float32Array.from(rows.flat()),
  });
  // A loop's answers have no one length, so its file has zeros.
  const classes = question.family === 'loop_repair' ? inputs.map(() => [0]) : expected;
  const evaluation = {
    inputs: array(inputs),
    expected: array(classes),
    practice: array(split!.practice),
    final: array(split!.final),
  };
  return {
    'target.npz': serializeNpz(target.tensors),
    ...(before && { 'before.npz': serializeNpz(before.tensors) }),
    'evaluation.npz': serializeNpz(evaluation, 'int64'),
    'reference.json': `${canonicalJson({ reference_submission: reference })}\n`,
    // Last, so that a folder that has it is whole.
    'task.json': `${canonicalJson(written)}\n`,
  };
}

/** One task goes in `out` itself, and several under it with a manifest. Returns their folders. */
export async function writeTasks(tasks: readonly CircuitTask[], out: string): Promise<string[]> {
  if ((await readdir(out).catch(() => [])).length > 0)
    throw new UserError(`${out} is not empty; expected a new or empty folder. Choose another.`);
  const manifest = {
    files: {} as Record<string, string>,
    tasks: tasks.map(({ question: { id, family } }) => ({
      task_id: id,
      directory: tasks.length > 1 ? `dev/${id}` : '.',
      family,
    })),
  };
  for (const [i, task] of tasks.entries()) {
    for (const [name, content] of Object.entries(filesOf(task))) {
      const path = `${manifest.tasks[i]!.directory}/${name}`;
      await writeAtomic(join(out, path), content);
      manifest.files[path] = sha256(content);
    }
  }
  if (tasks.length > 1) await writeJson(join(out, 'manifest.json'), manifest);
  return manifest.tasks.map(({ directory }) => resolve(out, directory));
}
