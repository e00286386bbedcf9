// Lessons: listing, playing a step, and exporting.
import { existsSync } from 'node:fs';
import { z } from 'zod';
import { messageOf, UserError } from '../common/errors';
import { writeAtomic } from '../common/files';
import { sha256 } from '../common/hash';
import type { Work } from '../common/work';
import { endpoint, nothing } from '../harness/host/endpoint';
import type { Host } from '../harness/host/host';
import { destination, fullPath } from '../harness/host/paths';
import { recentFiles } from '../harness/workspace/recent-files';
import { DEFAULT_MODEL } from '../model/models';
import type { Lesson } from './lesson';
import { plainText } from './prose';

// The Markdown parser is slow to load, and the page's start doesn't need it.
const [shipped, player] = [() => import('./shipped'), () => import('./player')];

const lessonKey = z.union([z.object({ name: z.string() }), z.object({ path: fullPath })]);
const named = z.object({ lesson: lessonKey });

type LessonKey = z.output<typeof lessonKey>;

/** It is read afresh each time, so an author sees a change at the next step. */
async function read(host: Host, key: LessonKey) {
  const { readLesson, shippedLessons } = await shipped();
  const path = 'path' in key ? await host.opened(key.path) : shippedLessons().get(key.name);
  if (path === undefined) throw new UserError('This release has no such lesson. Choose another.');
  return readLesson(path);
}

async function stageOf(host: Host, lesson: Lesson, work: Work) {
  const { workspace } = host;
  const { model, inference } = (await (await player()).circuitStage(lesson, workspace, work)) ?? (await host.loaded());
  return { model, inference, workspace };
}

export const lessonsApi = {
  /** Ours, and then those that the user has opened. */
  lessons: endpoint(nothing, async (_, { host }) => {
    const opened = (await recentFiles(host.workspace)).filter(
      ({ kind, path }) => kind === 'lesson' && existsSync(path),
    );
    const keys: LessonKey[] = [
      ...[...(await shipped()).shippedLessons().keys()].map((name) => ({ name })),
      ...opened.map(({ path }) => ({ path })),
    ];
    return Promise.all(
      keys.map((key) =>
        read(host, key).then(
          ({ lesson: { title, intro, subject } }) => ({
            key,
            title,
            summary: plainText(intro.slice(0, 1)),
            isCircuit: 'setup' in subject,
            model: 'model' in subject ? subject.model : undefined,
            isOnDefault: 'model' in subject && subject.model === DEFAULT_MODEL,
          }),
          (error: unknown) => ({
            key,
            title: "A lesson that can't be read",
            summary: messageOf(error),
            isCircuit: false,
            model: undefined,
            isOnDefault: false,
          }),
        ),
      ),
    );
  }),

  lesson: endpoint(named, async ({ lesson: key }, { host }) => {
    const { lesson, source } = await read(host, key);
    return { ...lesson, version: sha256(source) };
  }),

  /** Null if the file differs from the `version` whose text is on show. */
  lessonStep: endpoint(
    named.extend({
      version: z.string().optional(),
      step: z.int().nonnegative(),
      typed: z.record(z.string(), z.string()),
      /** The learner's own prompt, asked after the step's. */
      asked: z.string().min(1).max(2000).optional(),
    }),
    async ({ lesson: key, version, step, typed, asked }, { host, signal, onProgress }) => {
      const { lesson, source } = await read(host, key);
      if (version !== undefined && version !== sha256(source)) return null;
      return (await player()).playStep(lesson, await stageOf(host, lesson, { signal }), step, typed, {
        asked,
        signal,
        onProgress,
      });
    },
  ),

  /** As a page with its results, or as its own Markdown. Returns how many steps didn't do what they expect. */
  saveLesson: endpoint(
    named.extend({ path: fullPath, as: z.enum(['html', 'md']) }),
    async ({ lesson: key, path, as }, { host, signal, onProgress }) => {
      const [to, { lesson, source }] = [await destination(path, `.${as}`), await read(host, key)];
      if (as === 'md') return writeAtomic(to, source).then(() => 0);
      const stage = await stageOf(host, lesson, { signal });
      const played = await (await player()).playLesson(lesson, stage, { signal, onProgress });
      await writeAtomic(to, (await import('./page')).lessonPage(lesson, played, stage.model.identity));
      return played.filter(({ holds }) => !holds).length;
    },
  ),
};
