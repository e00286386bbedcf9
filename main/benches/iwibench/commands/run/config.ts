// A run's options come from its flags, then from a TOML file, then from the run that it resumes.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { type CommandUnknownOpts, InvalidArgumentError, type Option } from '@commander-js/extra-typings';
import { parse, TomlError } from 'smol-toml';
import { z } from 'zod';
import { UserError } from '../../../../common/errors';
import { readText } from '../../../../common/files';
import { unfenced } from '../../../../common/lines';
import { tidy } from '../../../../common/loose';
import { isRecord } from '../../../../common/parse';
import { didYouMean, oneLine, quote } from '../../../../common/text';
import type { Workspace } from '../../../../harness/workspace/workspace';
import { readExperiment } from '../../experiment/record';
import { optionsIn, spelledIn, workspaceOf } from '../../experiment/whereabouts';
import type { RunOptions } from './options';

const MAX_BYTES = 1e6;

/** They are about one sitting, so a file can't hold them and a resumed run doesn't inherit them. */
const FLAGS_ONLY = ['config', 'resume', 'fresh', 'dryRun', 'json'];

/** A layer that has the first of a pair hides the second in the layers below. */
const RIVALS: [string, string[]][] = [
  ['seed', ['seeds', 'task']],
  ['seeds', ['seed', 'task']],
  ['family', ['task']],
  ['task', ['family', 'seed', 'seeds', 'partition', 'episodes']],
];

const keyOf = (option: Option): string => option.name().replaceAll('-', '_');

function valueOf(option: Option, value: unknown, place: string): unknown {
  const refuse = (expected: string): UserError => {
    // A key may have been put where its variable's name or the server's address belongs.
    const found =
      /key|url|queue/.test(keyOf(option)) || typeof value === 'object'
        ? 'wrong'
        : typeof value === 'string'
          ? quote(value)
          : String(value);
    return new UserError(
      `${place} is ${found}; ${expected.replace(/^Expected/, 'expected').replace(/^Allowed choices are/, 'expected one of')}`,
    );
  };
  if (option.isBoolean()) {
    const flag = tidy(z.boolean(), value);
    if (typeof flag === 'boolean') return flag;
    throw refuse('expected true or false.');
  }
  if (keyOf(option) === 'judge' && value === false) return value;
  const takesList = option.variadic || keyOf(option) === 'seeds';
  const parts = takesList ? [value].flat() : [value];
  if (parts.length === 0 || !parts.every((part) => ['string', 'number', 'bigint'].includes(typeof part)))
    throw refuse(`expected text or a number${takesList ? ', or a list of those' : ''}.`);
  const texts = parts.map((part) => String(option.argChoices ? tidy(z.enum(option.argChoices), part) : part).trim());
  if (texts.includes('')) throw refuse('expected a value. Leave the line out for the default.');
  if (option.variadic) return texts;
  try {
    return option.parseArg ? option.parseArg(texts.join(','), undefined) : texts[0];
  } catch (error) {
    throw error instanceof InvalidArgumentError ? refuse(error.message) : error;
  }
}

/** Paths become absolute. A name that may also be a Hub or catalogue id is a path only if it exists. */
function withPathsFrom(folder: string, options: RunOptions): RunOptions {
  const result = { ...options };
  for (const name of ['out', 'workspace', 'task', 'tasks', 'model'] as const) {
    const given = options[name]?.replace(/^~(?=$|[/\\])/, homedir);
    if (given !== undefined && (name === 'out' || name === 'workspace' || existsSync(resolve(folder, given))))
      result[name] = resolve(folder, given);
  }
  return result;
}

/** Its keys are the command's flags, with `_` or `-`. */
export async function readConfig(path: string, command: CommandUnknownOpts): Promise<RunOptions> {
  const text = await readText(path, 'config', MAX_BYTES);
  let table: Record<string, unknown>;
  try {
    table = parse(unfenced(text), { integersAsBigInt: 'asNeeded' });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of its message quotes the file, which may hold a key.
    const problem = oneLine(error.message.split('\n')[0]!.replace(/^Invalid TOML document: /, ''));
    throw new UserError(`${path}:${error.line}:${error.column}: ${problem}; expected TOML, as in editor = "builtin".`);
  }
  const known = new Map(
    command.options
      .filter((one) => !one.negate && !FLAGS_ONLY.includes(one.attributeName()))
      .map((one) => [keyOf(one), one]),
  );
  const options: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(table)) {
    const key = name.replaceAll('-', '_').toLowerCase();
    const option = known.get(key);
    if (/(^|_)(key|token)$/i.test(key))
      throw new UserError(
        `${path} has ${quote(name)}, but a key never goes in a file. Put it in a variable, and name that with key_env.`,
      );
    if (isRecord(value) && !(value instanceof Date))
      throw new UserError(
        `${path} has the table ${quote(name)}; expected only lines such as max_turns = 32, named after the flags.`,
      );
    if (!option)
      throw new UserError(
        `${path} has the option ${quote(name)}, which a config can't have.${didYouMean(key, known.keys())} See run --help.`,
      );
    if (option.attributeName() in options) throw new UserError(`${path} has ${key} twice. Remove one.`);
    options[option.attributeName()] = valueOf(option, value, `${path}: ${key}`);
  }
  if (Object.keys(options).length === 0)
    throw new UserError(`${path} has no options; expected lines such as editor = "builtin".`);
  if ('seed' in options && 'seeds' in options) throw new UserError(`${path} has both seed and seeds. Remove one.`);
  return withPathsFrom(dirname(resolve(path)), options);
}

async function resumedFrom(folder: string, named: string | undefined): Promise<RunOptions> {
  const earlier = await readExperiment(folder);
  if (earlier) {
    const workspace = named ?? workspaceOf(folder, earlier);
    return { ...optionsIn(workspace, earlier), workspace, out: resolve(folder) };
  }
  throw new UserError(`${folder} has no experiment.json; expected the folder that an earlier run printed.`);
}

function overrule(below: RunOptions, above: RunOptions): RunOptions {
  const hidden = RIVALS.flatMap(([name, others]) => (name in above ? others : []));
  return { ...Object.fromEntries(Object.entries(below).filter(([name]) => !hidden.includes(name))), ...above };
}

export async function optionsOf(command: CommandUnknownOpts): Promise<RunOptions> {
  const given = Object.entries(command.opts());
  const from = (wanted: (source: string | undefined) => boolean): RunOptions =>
    withPathsFrom('.', Object.fromEntries(given.filter(([name]) => wanted(command.getOptionValueSource(name)))));
  const flags = from((source) => source === 'cli');
  const config = flags.config === undefined ? {} : await readConfig(flags.config, command);
  const layers = [
    from((source) => source !== 'cli'),
    typeof flags.resume === 'string' ? await resumedFrom(flags.resume, flags.workspace ?? config.workspace) : {},
    config,
    flags,
  ];
  return layers.reduce(overrule);
}

/** What `--resume` inherits. A queue's address may hold a password. */
export const lastingOptions = (options: RunOptions, workspace: Workspace): Record<string, unknown> =>
  Object.fromEntries(
    Object.entries(options)
      .filter(([name]) => ![...FLAGS_ONLY, 'out', 'workspace', 'queue'].includes(name))
      .map(([name, value]) => [name, spelledIn(workspace, value)]),
  );
