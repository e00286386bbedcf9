// The whole pipeline. The gate is the base model's, so that both sides are scored on the same items.
import { UserError } from '../../../common/errors';
import { selectItems } from '../banks/bank';
import { nullFloors, saveFloor } from '../floors/measure';
import { readGate } from '../gate/capable';
import { gatePlace } from '../places';
import { produce } from '../readouts/produce';
import { Workspace } from '../../../harness/workspace/workspace';
import { interruptible } from '../../../harness/commands/context';
import { terminal } from '../../../harness/commands/terminal';
import { withWeights } from '../../../harness/single-turn/choose';
import { flooringOf } from './baseline';
import { gateInto, USUAL_GATE } from './capable';
import { banksOf, finishRun, judgeOf, usable } from './flags';
import { judgeInto } from './judge';
import { type LensFlags, productionOf } from './produce';
import { run as report } from './report';
import { type ReadoutFlags, scoringOf } from './sources';

export async function run({ out, ...options }: LensFlags & ReadoutFlags): Promise<void> {
  const workspace = await Workspace.open(options.workspace);
  const judge = await judgeOf(workspace, options);
  const gating = options.gate !== false;
  // A token lens can't score on phrases.
  const banks = await banksOf(
    options,
    (family) =>
      (options.lens === 'prose' || (family.matching !== 'exact' && family.rubric !== 'precision')) &&
      usable(family, family.matching === 'none' || (gating && family.gate?.question === 'asked'), judge),
  );
  const unjudged = banks.find(({ family }) => family.matching === 'none' && !judge.remote);
  if (unjudged)
    throw new UserError(
      `Found no judge, which ${unjudged.family.name} needs. Name its model with --judge, or in Settings.`,
    );
  const chosen = banks.map((bank) => ({ bank, items: selectItems(bank, options) }));
  const folders: string[] = [];

  await withWeights(options, async (model, target, patch) => {
    const sides = await Promise.all(
      [...new Set([null, patch])].map((weights) => productionOf(workspace, options, model, target, weights)),
    );
    await interruptible(async (work) => {
      for (const { bank, items } of chosen) {
        const { family } = bank;
        const settings = { ...USUAL_GATE, items: options.items, limit: options.limit };
        const folder = workspace.path(...gatePlace(model.identity, bank));
        const gate =
          gating && family.gate
            ? (await gateInto(folder, bank, settings, { subject: sides[0]!.subject, judge }, work)).path
            : false;
        const passed = gate && (await readGate(gate, bank)).passed;
        const gated = items.filter(({ id }) => !passed || passed.has(id));
        if (gated.length === 0) terminal.note(`No item of ${family.name} passed the gate: see ${gate}.`);
        for (const side of gated.length > 0 ? sides : []) {
          const { path } = await produce(bank, gated, side, work);
          const scoring = await scoringOf(workspace, { family, path }, { ...options, gate }, judge, work.signal);
          await judgeInto(scoring, work);
          for (const floor of await nullFloors(flooringOf(scoring), work)) await saveFloor(scoring.folder, floor);
          folders.push(scoring.folder);
        }
      }
    });
  });
  await finishRun(judge);
  if (folders.length === 0)
    throw new UserError('This model passed the gate on no item. Try a larger one, or --no-gate.');
  await report(folders, { ...options, out });
}
