// The lessons that come with Intraweight, and reading any other.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readText } from '../common/files';
import { PACKAGE_ROOT } from '../common/package';
import { type Lesson, MAX_LESSON_CHARACTERS, parseLesson } from './lesson';

const FOLDER = join(PACKAGE_ROOT, 'resources', 'lessons');

/** Their paths by name, in the order of the course. */
export const shippedLessons = (): Map<string, string> =>
  new Map(
    readdirSync(FOLDER)
      .toSorted((a, b) => parseInt(a) - parseInt(b))
      .map((file) => [file.replace(/^\d+-|\.md$/g, ''), join(FOLDER, file)]),
  );

export async function readLesson(path: string): Promise<{ lesson: Lesson; source: string }> {
  const source = await readText(path, 'lesson', 4 * MAX_LESSON_CHARACTERS);
  return { source, lesson: parseLesson(source, path) };
}
