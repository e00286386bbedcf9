import { existsSync } from 'node:fs';
import { UserError } from '../common/errors';
import { writeAtomic } from '../common/files';
import { didYouMean, plural, quote } from '../common/text';
import { withModel, work } from '../harness/commands/context';
import type { CommonOptions } from '../harness/commands/options';
import { table, terminal } from '../harness/commands/terminal';
import { Workspace } from '../harness/workspace/workspace';
import { RememberingInference } from '../infer/remembering';
import type { Lesson } from './lesson';
import { lessonPage } from './page';
import type { Played, LessonTarget } from './played';
import { circuitStage, playLesson } from './player';
import { readLesson, shippedLessons } from './shipped';

export async function list(options: { json?: boolean }): Promise<void> {
  const lessons = [];
  for (const [name, path] of shippedLessons()) {
    const { title, subject } = (await readLesson(path)).lesson;
    lessons.push({ name, title, model: 'model' in subject ? subject.model : 'circuit', path });
  }
  const rows = lessons.map(({ name, title, model }) => [name, title, model]);
  terminal.result(options.json, { lessons }, () => table(rows));
}

async function play(
  name: string,
  options: CommonOptions,
  finish: (lesson: Lesson, played: Played[], stage: LessonTarget) => Promise<void>,
): Promise<void> {
  const path = existsSync(name) ? name : shippedLessons().get(name);
  if (path === undefined)
    throw new UserError(
      `${quote(name)} is neither a file nor one of our lessons.${didYouMean(name, shippedLessons().keys())} See \`lesson list\`.`,
    );
  const { lesson } = await readLesson(path);
  const on = async (stage: LessonTarget): Promise<void> => finish(lesson, await playLesson(lesson, stage, work), stage);
  const workspace = await Workspace.open(options.workspace);
  if ('setup' in lesson.subject && options.model !== undefined)
    throw new UserError(`Found --model, but ${quote(name)} is played on a circuit of its own. Leave it out.`);
  if ('setup' in lesson.subject) return on((await circuitStage(lesson, workspace))!);
  await withModel({ ...options, hubModel: lesson.subject.model }, (model, target) =>
    on({ model, inference: new RememberingInference(target), workspace }),
  );
}

function problemsOf({ mistake, rows, options }: Played): string[] {
  const count = options.filter(Boolean).length;
  return [
    ...(mistake ? [mistake] : []),
    ...rows
      .filter(({ holds }) => holds === false)
      .map(({ prompt, now, expects }) => `${prompt} gives ${quote(now, 200)}; expected one that ${expects}.`),
    ...(options.length > 0 && count !== 1
      ? [`${count} of its options hold for ${quote(rows[0]!.now, 200)}; expected one.`]
      : []),
  ];
}

export const check = (name: string, options: CommonOptions): Promise<void> =>
  play(name, options, async (lesson, played, { model }) => {
    const steps = lesson.steps.map(({ kind, title, line }, i) => {
      const { holds, rows, options: held, mistake } = played[i]!;
      return {
        kind,
        title,
        line,
        holds,
        mistake,
        options: held,
        rows: rows.map(({ drawing: _, ...row }) => row),
        problems: problemsOf(played[i]!),
      };
    });
    const failed = steps.filter(({ holds }) => !holds);
    terminal.result(options.json, { title: lesson.title, ...model.identity, success: failed.length === 0, steps }, () =>
      steps.flatMap(({ kind, title, holds, problems }) => [
        `${holds ? 'ok   ' : 'FAILS'} ${kind}: ${title}`,
        ...problems.map((problem) => `        ${problem}`),
      ]),
    );
    if (failed.length > 0)
      throw new UserError(
        `${plural(failed.length, 'step')} did not do what the lesson expects. The first is at line ${failed[0]!.line}.`,
      );
  });

export async function save(name: string, options: CommonOptions & { out: string }): Promise<void> {
  if (!/\.html?$/i.test(options.out))
    throw new UserError(`--out got ${quote(options.out)}; expected a name that ends in .html.`);
  await play(name, options, async (lesson, played, { model }) => {
    await writeAtomic(options.out, lessonPage(lesson, played, model.identity));
    const problems = played.flatMap(problemsOf);
    for (const problem of problems) terminal.note(`warning: ${problem}`);
    terminal.result(options.json, { file: options.out, ...model.identity, problems }, () => [options.out]);
  });
}
