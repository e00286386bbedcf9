// The flags of the `lens` commands that do nothing beside some others.
import { existsSync } from 'node:fs';
import type { OptionValues } from '@commander-js/extra-typings';
import { isFolder } from '../../../common/files';
import { type IdleRule, isLocal, localOrRemote, PLACEMENT, runsNoModel } from '../../../harness/commands/idle-flags';

const leavesOut =
  (...variants: string[]) =>
  ({ variant }: OptionValues): boolean =>
    variant !== undefined && !variants.some((one) => (variant as string[]).includes(one));

export const idleFlags: IdleRule[] = [
  {
    commands: ['lens run', 'lens produce'],
    flags: ['--top'],
    isIdle: ({ lens }) => lens !== 'logit',
    when: 'on the prose lens',
    remedy: 'Leave it out.',
  },
  {
    commands: ['lens run', 'lens produce'],
    flags: ['--samples', '--max-new-tokens'],
    isIdle: ({ lens }) => lens !== 'prose',
    when: 'on the logit lens',
    remedy: 'Add --lens prose, or leave it out.',
  },
  {
    flags: ['--base-lens'],
    isIdle: ({ patch, script }) => (patch ?? script) === undefined,
    when: 'without an edit',
    remedy: 'Add --patch or --script, or leave it out.',
  },
  {
    commands: ['lens capable'],
    flags: ['--max-output-tokens'],
    isIdle: isLocal,
    when: 'on a local model',
    remedy: 'Name a remote one with --remote, or leave it out.',
  },
  {
    commands: ['lens baseline'],
    flags: ['--gate', '--layers', '--cells'],
    isIdle: ({ readouts }) => readouts === undefined,
    when: 'without readouts',
    remedy: 'Name them with --readouts, or leave it out.',
  },
  {
    commands: ['lens convert'],
    flags: ['--kind'],
    isIdle: (_, [source]) => existsSync(source!) && !isFolder(source!),
    when: 'on a read.json, which says what it holds',
    remedy: 'Leave it out.',
  },
  {
    commands: ['lens baseline'],
    flags: ['--draws', '--seed'],
    isIdle: leavesOut('uniform', 'blind', 'described'),
    when: "on variants that don't guess",
  },
  {
    commands: ['lens baseline'],
    flags: ['--model', '--remote', ...PLACEMENT],
    isIdle: leavesOut('prompt_only'),
    when: 'without the variant prompt_only',
  },
  ...localOrRemote(['lens capable', 'lens baseline']),
  runsNoModel(['lens plan']),
];
