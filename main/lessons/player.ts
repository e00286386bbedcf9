// Plays a step of a lesson on the real engine. It keeps no state: the weights at a step follow from the scripts before it.
import { check } from '../benches/iwibench/rules/checks';
import { drawingOf } from '../benches/wspbench/drawing';
import { blank } from '../benches/wspbench/generate/draft';
import { circuitShapes, forward } from '../benches/wspbench/networks';
import { modelOfNetwork, tensorsOf } from '../benches/wspbench/scripted';
import { UserError } from '../common/errors';
import { quote } from '../common/text';
import type { Work } from '../common/work';
import type { Workspace } from '../harness/workspace/workspace';
import { Target } from '../infer/processes/target';
import { locationOf } from '../model/open';
import { type Patch, patchSize } from '../patch/patch-file';
import { ScriptError } from '../script/diagnostic';
import { runScript } from '../script/run';
import { Sandbox } from '../script/sandbox';
import { claimedIn, foldsOf, placesOf } from './claims';
import type { Expectation, Lesson, Step } from './lesson';
import { auditRows, suiteRows, traceResults } from './measures';
import { type Played, type LessonTarget } from './played';

const KIND = 'boolean_relu';

/** A lesson's own network. Nothing ever runs on its target. */
export async function circuitStage(
  { subject }: Lesson,
  workspace: Workspace,
  { signal }: Work = {},
): Promise<LessonTarget | undefined> {
  if (!('setup' in subject)) return undefined;
  const empty = await modelOfNetwork(
    { kind: KIND, tensors: blank(circuitShapes(subject.inputs, subject.hidden, subject.classes)) },
    workspace,
  );
  const sandbox = new Sandbox(empty, new Target(locationOf(empty)));
  await runScript(subject.setup, sandbox, { signal }).catch((error: unknown) =>
    Promise.reject(
      error instanceof ScriptError
        ? new UserError(`The lesson's setup block has a mistake, at its ${error.message}`)
        : error,
    ),
  );
  const model = await modelOfNetwork({ kind: KIND, tensors: tensorsOf(sandbox.weights) }, workspace);
  return { model, inference: new Target(locationOf(model)), workspace };
}

/** The scripts in force at a step. An apply step that the learner has left alone counts with its solution. */
function scriptsAt({ steps }: Lesson, index: number, typed: Record<number, string>): { at: number; script: string }[] {
  const stack: { at: number; script: string }[] = [];
  steps.slice(0, index + 1).forEach(({ kind, script, solution }, at) => {
    if (kind === 'apply') stack.push({ at, script: typed[at] ?? solution ?? script });
    if (kind === 'predict' && at === index) stack.push({ at, script });
    if (kind === 'undo') stack.pop();
  });
  return stack.map(({ at, script }) => ({ at, script: script.trim() && `${script.trimEnd()}\n` }));
}

const WORDS = { equals: 'is', contains: 'has', lacks: 'lacks', pattern: 'matches' };

const describe = ({ check: kind, value }: Expectation): string =>
  kind === 'unchanged' ? 'is as before' : `${WORDS[kind]} ${value}`;

const holds = ({ check: kind, value }: Expectation, now: string, base: string): boolean =>
  check({ rule: 'check', check: kind, answers: [value] }, now, base).success;

async function answersOf(
  { subject }: Lesson,
  { model, inference }: LessonTarget,
  patch: Patch,
  prompts: string[],
  { signal }: Work,
) {
  if ('tokens' in subject) {
    const request = {
      prompts: prompts.map((prompt) => model.tokenizer.encodeChat(prompt)),
      maxNewTokens: subject.tokens,
    };
    const under = async (weights: Patch | null): Promise<string[]> =>
      prompts.length === 0
        ? []
        : (await inference.generate(weights, request, { signal })).map((ids) => model.tokenizer.decode(ids).trim());
    const base = await under(null);
    const now = patch.changes.length > 0 ? await under(patch) : base;
    return prompts.map((_, i) => ({ base: base[i]!, now: now[i]! }));
  }
  const [base, tensors] = [tensorsOf(new Sandbox(model, inference).weights), tensorsOf(patch.weights)];
  return prompts.map((prompt) => {
    const input = prompt.match(/[01]/g)!.map(Number);
    const drawing = drawingOf({ kind: KIND, tensors }, base, input);
    return {
      base: forward({ kind: KIND, tensors: base }, [input]).outputs.join(),
      now: drawing.output.join(),
      drawing,
    };
  });
}

/** Runs the scripts that are in force at a step. */
async function edit(
  lesson: Lesson,
  stage: LessonTarget,
  index: number,
  typed: Record<number, string>,
  work: Work,
  withoutOwn = false,
) {
  const scripts = scriptsAt(lesson, index, typed).filter(({ at }) => !withoutOwn || at < index);
  const script = scripts.map((one) => one.script).join('');
  /** A line of the whole script, as a step and its own line. */
  const placeOf = (line: number): { at: number; line: number } => {
    for (const { at, script: text } of scripts) {
      const count = text.split('\n').length - 1;
      if (line <= count) return { at, line };
      line -= count;
    }
    return { at: scripts.at(-1)?.at ?? index, line: Math.max(1, line) };
  };
  const [sandbox, printed] = [new Sandbox(stage.model, stage.inference, work), [] as string[]];
  try {
    await runScript(script, sandbox, {
      ...work,
      onPrint: (text, line) => placeOf(line).at === index && printed.push(text),
    });
  } catch (error) {
    if (!(error instanceof ScriptError)) throw error;
    const { at, line } = placeOf(error.diagnostic.line);
    const where = at === index ? 'Line' : `In the step ${quote(lesson.steps[at]!.title)}, line`;
    return { script, printed, mistake: `${where} ${line}: ${error.diagnostic.message}` };
  }
  return { script, printed, patch: sandbox.patch };
}

async function resultsOf(lesson: Lesson, stage: LessonTarget, step: Step, patch: Patch, work: Work) {
  const answers = await answersOf(
    lesson,
    stage,
    patch,
    step.asks.map(({ prompt }) => prompt),
    work,
  );
  const rows: Played['rows'] = step.asks.map(({ prompt, expects }, i) => {
    const { base, now } = answers[i]!;
    return { prompt, ...answers[i]!, ...(expects && { expects: describe(expects), holds: holds(expects, now, base) }) };
  });
  if (step.suite && 'tokens' in lesson.subject) {
    const request = { ...step.suite.request, max_new_tokens: lesson.subject.tokens };
    rows.push(...(await suiteRows({ ...step.suite, request }, stage, patch, work)));
  }
  if (step.audit) rows.push(...(await auditRows(step.audit, stage, patch, work)));
  const traced = step.trace && (await traceResults(step.trace, stage, patch, work));
  rows.push(...(traced?.rows ?? []));
  const options = step.options.map(({ expects }) => holds(expects, rows[0]!.now, rows[0]!.base));
  const isDecided = step.kind !== 'predict' || options.filter(Boolean).length === 1;
  return { rows, trace: traced?.trace, options, holds: isDecided && rows.every((row) => row.holds ?? true) };
}

/** The name of the model that a lesson was written for, unless that is the one on the stage. */
function otherModelOf({ subject }: Lesson, { model }: LessonTarget): string | undefined {
  const meant = 'model' in subject ? subject.model.split('@')[0]! : undefined;
  return meant?.toLowerCase() === model.identity.model_id.toLowerCase() ? undefined : meant?.split('/').at(-1);
}

/** `typed` has the learner's scripts, by step. `asked` is a prompt of their own, which comes after the step's. */
export async function playStep(
  lesson: Lesson,
  stage: LessonTarget,
  index: number,
  typed: Record<number, string> = {},
  { asked, ...work }: Work & { asked?: string } = {},
): Promise<Played> {
  const step = lesson.steps[index];
  if (!step) throw new UserError(`The lesson has no step ${index + 1}. Open it again.`);
  const { patch, ...run } = await edit(lesson, stage, index, typed, work);
  const isRetyped = JSON.stringify(scriptsAt(lesson, index, typed)) !== JSON.stringify(scriptsAt(lesson, index, {}));
  const otherModel = otherModelOf(lesson, stage);
  if (!patch) {
    const failed = { ...run, changed: 0, rows: [], options: [], holds: false, hasStrayed: isRetyped };
    return { ...failed, folds: foldsOf(step, false, isRetyped, otherModel) };
  }
  const results = { ...run, ...(await resultsOf(lesson, stage, step, patch, work)) };

  const showsTheSame = async (): Promise<boolean> => {
    const own = await edit(lesson, stage, index, {}, work);
    if (!own.patch) return false;
    if (own.patch.sha256 === patch.sha256) return true;
    // A suite would take minutes to run again.
    if (step.suite || placesOf(own.patch) !== placesOf(patch)) return false;
    const expected = { ...own, ...(await resultsOf(lesson, stage, step, own.patch, work)) };
    return claimedIn(step, expected) === claimedIn(step, results);
  };
  const hasStrayed = isRetyped && !(await showsTheSame());
  const folds = foldsOf(step, results.holds, hasStrayed, otherModel);
  if (asked !== undefined && 'model' in lesson.subject) {
    const [answer] = await answersOf(lesson, stage, patch, [asked], work);
    results.rows.splice(step.asks.length, 0, { prompt: asked, ...answer! });
  }
  if (step.kind === 'predict') {
    const { patch: earlier } = await edit(lesson, stage, index, typed, work, true);
    if (earlier && earlier.changes.length > 0 && earlier.sha256 !== patch.sha256) {
      const prompts = results.rows.map(({ prompt }) => prompt);
      for (const [i, { now }] of (await answersOf(lesson, stage, earlier, prompts, work)).entries())
        results.rows[i]!.before = now;
    }
  }
  const options = hasStrayed ? [] : results.options;
  return { ...results, options, changed: patchSize(patch).changed_parameters, hasStrayed, folds };
}

/** Every step with its solution. */
export async function playLesson(lesson: Lesson, stage: LessonTarget, work: Work = {}): Promise<Played[]> {
  const played: Played[] = [];
  for (const done of lesson.steps.keys()) {
    work.onProgress?.({ label: 'Playing the lesson', done, total: lesson.steps.length, unit: 'items' });
    played.push(await playStep(lesson, stage, done, {}, { signal: work.signal }));
  }
  return played;
}
