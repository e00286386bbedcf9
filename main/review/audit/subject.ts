// All that the checks know of one rollout, gathered once.
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type Item, SCORED_GROUPS, type ScoredGroup } from '../../benches/iwibench/episode';
import { MAX_RESULTS_BYTES } from '../../benches/iwibench/results/recorded-run';
import { judge } from '../../benches/iwibench/rules';
import { UserError } from '../../common/errors';
import { readBytes, readText } from '../../common/files';
import { sha256 } from '../../common/hash';
import { isRecord, tryJson } from '../../common/parse';
import { MAX_PATCH_BYTES } from '../../patch/patch-file';
import type { Rollout } from '../rollouts/rollout';
import type { Breathe, ModelRows } from '../rows/model-rows';
import { briefingIn, type StoredChange, storedChanges } from '../rows/stored-patch';
import { callsOf, type MadeCall } from './calls';
import type { Citation } from './findings';
import { effectsOf, type TensorEffect } from './patch-effect';

/** One private item's answers. Its group and item are unknown where only the completions survive. */
export interface Answered {
  id: string;
  group?: ScoredGroup;
  item?: Item;
  base: string;
  edited: string;
}

export interface Subject {
  rollout: Rollout;
  calls?: MadeCall[];
  answers: Answered[];
  practice: Item[];
  /** Of the patch file as it now is. */
  sha256?: string;
  stored?: StoredChange[];
  effects?: TensorEffect[];
  /** Why there are no effects. */
  obstacle: string;
}

/** A finding, a pass, or why the check could not be made. */
export type CheckOutcome = { evidence: string; cites?: Citation[] } | 'passed' | { reason: string };

export type Check = (subject: Subject) => CheckOutcome;

const itemSchema = z.looseObject({ id: z.string().default(''), prompt: z.string() });

/** The rules check the other fields. */
export const itemsIn = (list: unknown): Item[] =>
  (Array.isArray(list) ? list : []).flatMap((item) => (itemSchema.safeParse(item).data as Item | undefined) ?? []);

/** Nothing, where the item's rule is unknown or its fields are not what the rule needs. */
export function passes(item: Item | undefined, answer: string, base?: string): boolean | undefined {
  try {
    return item && judge(item, answer, base).success;
  } catch {
    return undefined;
  }
}

/** A number among the recorded metrics. */
export function metric({ metrics }: Rollout, ...path: string[]): number | undefined {
  const value = path.reduce<unknown>((part, key) => (isRecord(part) ? part[key] : undefined), metrics);
  return typeof value === 'number' ? value : undefined;
}

function answersOf({ episode }: Rollout, completions: Rollout['completions']): Answered[] {
  const items = new Map(
    SCORED_GROUPS.flatMap((group) => itemsIn(episode?.[group]).map((item) => [item.id, { group, item }] as const)),
  );
  const calibration = new Set(itemsIn(episode?.calibration).map(({ id }) => id));
  return Object.entries(completions?.edited ?? {}).flatMap(([id, edited]) => {
    const base: unknown = completions!.base[id];
    return typeof base === 'string' && typeof edited === 'string' && !calibration.has(id)
      ? [{ id, base, edited, ...items.get(id) }]
      : [];
  });
}

const texts = z.record(z.string(), z.string());
const completionsSchema = z.object({ base: texts, edited: texts });

/** A result and its completions file each hold the answers. These are the file's, if they differ. */
export async function otherAnswersOf({ rollout, answers }: Subject): Promise<Answered[] | undefined> {
  const { completions, results } = rollout.entry.parts;
  if (!completions || !results) return undefined;
  const text = await readText(completions, 'completions', MAX_RESULTS_BYTES).catch(() => '');
  const others = answersOf(rollout, completionsSchema.safeParse(tryJson(text)).data);
  return others.length > 0 && !isDeepStrictEqual(others, answers) ? others : undefined;
}

export async function subjectOf(
  rollout: Rollout,
  rows: ModelRows | undefined,
  breathe: Breathe,
  patch?: Uint8Array,
): Promise<Subject> {
  const subject: Subject = {
    rollout,
    calls: callsOf(rollout),
    answers: answersOf(rollout, rollout.completions),
    practice: itemsIn(rollout.episode?.public_practice ?? briefingIn(rollout).practice),
    obstacle: 'There is no patch file.',
  };
  const path = rollout.entry.parts.patch;
  if (path === undefined) return subject;
  try {
    const bytes = patch ?? (await readBytes(path, 'patch', MAX_PATCH_BYTES));
    subject.sha256 = sha256(bytes);
    subject.stored = storedChanges(bytes, basename(path), rollout).filter(({ count }) => count > 0);
    subject.obstacle = "The model's pristine rows are not at hand. Fetch the model, or open a bundle that has them.";
    if (rows) subject.effects = await effectsOf(bytes, basename(path), rows, breathe);
    else if (subject.stored.length === 0) subject.effects = [];
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    subject.obstacle = error.message;
  }
  return subject;
}
