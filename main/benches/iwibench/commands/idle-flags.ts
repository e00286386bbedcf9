// The flags of IWIBench's commands that do nothing beside some others.
import type { OptionValues } from '@commander-js/extra-typings';
import { always, type IdleRule, PLACEMENT, runsNoModel, PRICES, TRANSPORT } from '../../../harness/commands/idle-flags';

const isBuiltin = ({ editor }: OptionValues): boolean => editor === 'builtin';

export const idleFlags: IdleRule[] = [
  {
    commands: ['mcp'],
    flags: ['--seed', '--tasks'],
    isIdle: ({ resume, family, task }) => typeof resume === 'string' && (family ?? task) === undefined,
    when: 'on a resumed run, which knows its task',
    remedy: 'Leave it out.',
  },
  {
    commands: ['run'],
    flags: [
      '--editor-url',
      '--editor-api',
      '--effort',
      '--temperature',
      '--manifest',
      '--max-output-tokens',
      '--max-turns',
      '--max-calls',
    ],
    isIdle: isBuiltin,
    when: 'on the built-in editor',
    remedy: "Give --editor a model's name, or leave it out.",
  },
  {
    commands: ['grade', 'task show', 'mcp'],
    flags: ['--retarget'],
    isIdle: ({ task }) => task === undefined,
    when: "without a catalogue's task",
  },
  {
    commands: ['run'],
    flags: [...TRANSPORT, ...PRICES, '--max-spend'],
    isIdle: isBuiltin,
    when: 'on the built-in editor',
  },
  {
    commands: ['grade', 'calibrate', 'catalogue', 'run'],
    flags: PLACEMENT,
    isIdle: ({ queue }) => queue !== undefined,
    when: 'on the workers, which take it from their own flags',
  },
  { commands: ['task list'], flags: ['--model'], isIdle: always, when: 'here, since each row names its own' },
  { commands: ['mcp'], flags: ['--json'], isIdle: always, when: "here, since standard output is the client's" },
  runsNoModel(['task list']),
];
