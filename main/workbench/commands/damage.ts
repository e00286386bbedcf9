import { showDrift, type Spot } from '../../analysis/damage/reading';
import { UserError } from '../../common/errors';
import { readText } from '../../common/files';
import { formatCount, formatNumber, quote } from '../../common/text';
import { interruptible, PatchFile, ScriptFile, withModel } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { type Line, terminal } from '../../harness/commands/terminal';
import {
  describeAnswers,
  describeOdds,
  describeSource,
  describeSubjects,
  describeTexts,
  GROUP_TITLES,
  showPerplexity,
} from '../../harness/damage/describe';
import { checkSizes, DAMAGE_LIMITS, type DamageReport, damageReport } from '../../harness/damage/run';
import { tableOf } from '../../harness/report/report';
import { terminalLines } from '../../harness/report/text';
import { Workspace } from '../../harness/workspace/workspace';
import { readPrompts } from './prompt-file';

interface Options extends CommonOptions {
  patch?: string;
  script?: string;
  text?: string;
  prompts?: string;
  system?: string;
}

const SHOWN = 10;

const contextOf = ({ prompt, context }: Spot): string =>
  prompt !== undefined && context === ''
    ? `(asked ${quote(prompt, 40)})`
    : quote(context.replace(/^[^]+(?=[^]{45}$)/, '…'));

/** Each side with a mark before the first word that differs. */
function marked(...sides: [string, string]): string[] {
  const [base, patched] = sides.map((side) => side.trim().split(/(?<=\s)(?=\S)/)) as [string[], string[]];
  const at = [...base, ''].findIndex((word, i) => word !== patched[i]);
  return [base, patched].map((words) => quote(words.toSpliced(at, 0, '▸').join(''), 400));
}

function linesOf(report: DamageReport): Line[] {
  const { level, groups, worst, changed, subjects } = report;
  const answers = changed.slice(0, SHOWN).flatMap(({ prompt, system, base, patched, drift, garbled }) => {
    const [before, after] = marked(base, patched);
    return [
      '',
      `${quote(prompt, 200)}${system === null ? '' : `, under ${quote(system, 40)}`} (drift ${showDrift(drift)})`,
      `  base     ${before}`,
      `  patched  ${after}`,
      ...(garbled ? [`  GARBLED  The answer ${garbled}.`] : []),
    ];
  });
  const blocks = [
    describeTexts(report),
    groups.length > 1 &&
      tableOf(groups, {
        Text: ({ group }) => GROUP_TITLES[group]!,
        Tokens: ({ tokens }) => tokens,
        Drift: ({ drift }) => showDrift(drift),
        Perplexity: ({ perplexity }) => showPerplexity(perplexity),
      }),
    worst.length > 0 &&
      tableOf(worst.slice(0, SHOWN), {
        KL: ({ kl }) => formatNumber(kl, 2),
        After: contextOf,
        Base: ({ base }) => quote(base),
        Patched: ({ patched }) => quote(patched),
        "Odds of the base's": describeOdds,
      }),
    describeAnswers(report),
    subjects.length > 0 && describeSubjects(report),
  ];
  return [
    ...terminalLines({ title: `Damage: ${level}`, blocks }),
    ...answers,
    '',
    ...(changed.length > SHOWN ? [`--json has the other ${formatCount(changed.length - SHOWN)}.`] : []),
    describeSource(report),
  ];
}

export async function run(options: Options): Promise<void> {
  if (options.patch === undefined && options.script === undefined)
    throw new UserError('There is no patch to check. Give --patch FILE, or --script FILE.');
  const file = options.patch === undefined ? undefined : await PatchFile.read(options.patch);
  const script = options.script === undefined ? undefined : await ScriptFile.read(options.script);
  // A character takes up to four bytes.
  const saved =
    options.text === undefined ? undefined : await readText(options.text, 'text', 4 * DAMAGE_LIMITS.characters);
  const own = {
    text: saved?.replace(/\r\n?/g, '\n'),
    prompts: options.prompts === undefined ? undefined : await readPrompts(options.prompts),
    system: options.system,
    script: script?.text,
  };
  checkSizes(own);
  await withModel({ ...options, hubModel: file?.hubModel }, async (model, inference) => {
    const patch = file?.on(model) ?? (await script!.runInSandbox(model, inference)).patch;
    const on = { model, inference, workspace: await Workspace.open(options.workspace) };
    let shown = '';
    const onReport = (soFar: DamageReport): void => {
      const figures = `So far: ${soFar.level}, drift ${showDrift(soFar.drift)}, ${formatCount(soFar.changed.length)} of ${formatCount(soFar.asked)} answers changed.`;
      if (!options.json && shown !== (shown = figures)) terminal.note(figures);
    };
    const report = await interruptible((work) => damageReport(on, patch, own, { ...work, onReport }));
    terminal.result(options.json, report, () => linesOf(report));
  });
}
