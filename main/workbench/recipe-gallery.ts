// Examples of the recipes, each with a task to try it on and what it was measured to do there on the default model.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import everyday from '../../resources/recipes/everyday.json';
import gallery from '../../resources/recipes/gallery.json';
import measurements from '../../resources/recipes/measured.json';
import { DAMAGE_VERSION } from '../analysis/damage/texts';
import { jsonDigest } from '../common/hash';
import { PACKAGE_ROOT } from '../common/package';
import { expandRecipes } from '../script/recipes/expand';
import { recipes } from '../script/recipes/library';
import { OWN_TASK_FORMAT, type OwnTask, ownTaskSchema } from '../benches/iwibench/own-task';
import type { Counters } from '../episode/tools/budget';

export interface Measurement {
  /** Of the example, its recipe, its task and its texts when they were measured. */
  digest: string;
  model_id: string;
  revision: string;
  item_set: string;
  scorer_version: string;
  patch_sha256: string;
  gain: number;
  reward: number;
  targets: number;
  controls: number;
  controls_lost: number;
  /** Over all the damage report's texts. */
  drift: number;
  /** Of prompts that it is not meant to change, and was not fitted on. A misfire is more than a close choice tipped. */
  unseen: { prompts: number; changed: number; misfires: number };
  /** For a task of its own: how often a target passes under system prompts that it was not fitted on. */
  other_systems?: { asked: number; passed: number };
  changed_parameters: number;
  /** What it takes of an episode's budgets, or why it doesn't fit. */
  episode: { cost: Counters } | { obstacle: string };
}

/** Such a recipe is fitted on the everyday texts in the sandbox, and without them in an episode. */
const USES_BANK = /\b(everyday|system_prompts)\(/;

type Task = { family: string; seed: number } | { own: OwnTask };

function taskOf(task: (typeof gallery.examples)[number]['task']): Task {
  if (typeof task !== 'string') return task;
  const own = gallery.tasks[task as keyof typeof gallery.tasks];
  return {
    own: ownTaskSchema.parse({ format: OWN_TASK_FORMAT, ...own, controls: [...own.controls, ...gallery.controls] }),
  };
}

export function recipeGallery() {
  return gallery.examples.map(({ name, title, goal, task: named, unseen: lists }) => {
    // A recipe's further examples are named `recipe-variant`.
    const { signature, summary, source } = recipes().get(name.split('-')[0]!)!;
    const path = join(PACKAGE_ROOT, 'resources', 'recipes', 'examples', `${name}.patch.py`);
    const script = readFileSync(path, 'utf8').replaceAll('\r\n', '\n');
    const [expanded, task] = [expandRecipes(script), taskOf(named)];
    const unseen = lists.flatMap((list) => gallery.unseen[list as keyof typeof gallery.unseen]);
    const code = (script + source.text).replace(/^ *#.*\n/gm, '');
    const bank = USES_BANK.test(code) && everyday;
    const digest = jsonDigest([code, task, unseen, bank, DAMAGE_VERSION]);
    const measured = (measurements as Measurement[]).find((one) => one.digest === digest);
    return {
      name,
      title,
      goal,
      signature,
      summary,
      script,
      expanded,
      task,
      unseen,
      usesBank: bank !== false,
      digest,
      measured,
    };
  });
}
