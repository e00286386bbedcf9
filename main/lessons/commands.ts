// The `lesson` commands, and their flags.
import { type Command } from '@commander-js/extra-typings';
import { flagGroup, withCommonOptions, withJson } from '../harness/commands/options';

export function addCommands(program: Command): void {
  const lesson = program.command('lesson').description('list, check and export lessons');

  withJson(lesson.command('list'))
    .description('list the lessons that come with Intraweight')
    .action(async (options) => (await import('./command-actions')).list(options));

  const withLesson = flagGroup((command: Command) =>
    withCommonOptions(command, 'the one that the lesson names').argument(
      '<lesson>',
      'a Markdown file, or a name from `lesson list`',
    ),
  );

  withLesson(lesson.command('check'))
    .description('play a lesson to its end with its solutions, and say which checks hold')
    .action(async (name, options) => (await import('./command-actions')).check(name, options));

  withLesson(lesson.command('export'))
    .description('play a lesson, and write it with its results as one offline HTML file')
    .requiredOption('--out <file>', 'the page to write')
    .action(async (name, options) => (await import('./command-actions')).save(name, options));
}
