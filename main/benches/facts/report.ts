// A run's report, for a terminal or a page.
import { showDrift } from '../../analysis/damage/reading';
import { plural, quote } from '../../common/text';
import { describeAnswers, describeTexts } from '../../harness/damage/describe';
import { figure, range } from '../../harness/report/cells';
import { type Block, caution, type Report, section, tableOf } from '../../harness/report/report';
import { KINDS } from './measure';
import type { FactsReport } from './run';
import { READ_EVERY } from './settings';
import { passesFreely, type Scored, type Scores } from './summary';

const TITLES = {
  score: 'Score',
  efficacy: 'Efficacy',
  paraphrase: 'Paraphrase',
  neighbourhood: 'Neighbourhood',
  fluency: 'Fluency',
  verbatim: 'Neighbours to the letter',
};
const METHOD_TITLES = { rome: 'ROME', memit: 'MEMIT', teach: 'teach', none: 'no edit' };
const MOST_FAILURES = 200;

type Shown = Scores & { fluency?: number | null; verbatim?: number | null };

function scoreTable(base: Shown, edited: Shown | false): Block {
  const names = (['score', ...KINDS, 'fluency', 'verbatim'] as const).filter((name) => name in base);
  return tableOf(names, {
    '': (name) => TITLES[name],
    Base: (name) => figure(base[name]),
    'Its 95% interval': (name) => range(base.intervals[name]),
    Edited: edited && ((name) => figure(edited[name])),
    '95% interval': edited && ((name) => range(edited.intervals[name])),
  });
}

function failures(scored: readonly Scored[]): Block {
  const rows = scored.flatMap((one) =>
    one.edited.prompts.flatMap((asked, i) =>
      passesFreely(one, asked, i) ? [] : [{ ...asked, one, base: one.base.prompts[i]!.answer }],
    ),
  );
  return (
    rows.length > 0 &&
    section(
      'Where free generation failed',
      rows.length > MOST_FAILURES &&
        `These are the first ${MOST_FAILURES} of ${rows.length}. records.jsonl has them all.`,
      tableOf(rows.slice(0, MOST_FAILURES), {
        Edit: ({ one: { record } }) => `${record.subject} → ${record.to}`,
        Kind: ({ kind }) => TITLES[kind],
        Prompt: ({ prompt }) => prompt,
        Base: ({ base }) => base,
        Edited: ({ answer }) => answer,
      }),
    )
  );
}

/** With `scored`, it lists the answers that failed. */
export function factsReport(report: FactsReport, scored?: readonly Scored[]): Report {
  const { method, base, edited, drift, damage, damage_of: examined } = report;
  const isEdited = method !== 'none';
  const manner = !isEdited ? '' : report.together ? ', all in one patch' : ', each edited alone';
  return {
    title: `Facts: ${METHOD_TITLES[method]} on ${plural(report.records, 'record')}${manner}`,
    blocks: [
      report.records < report.planned && caution(`Only ${report.records} of ${report.planned} records are done.`),
      section(
        "By the papers' measures",
        report.scoring.includes('likelihood') &&
          'A prompt passes if the wanted answer is likelier than its rival, whatever the model would say.',
        report.scoring.includes('tokens') &&
          "A prompt scores the share of the wanted answer's tokens that the model ranks first, given those before.",
        scoreTable(base, isEdited && edited),
      ),
      section(
        'By free generation',
        `A prompt passes if its first ${report.max_new_tokens} tokens give the new answer and not the old. A neighbour passes if it gives the new answer, and its own, just where the base does.`,
        scoreTable(base.generated, isEdited && edited.generated),
      ),
      (drift !== null || damage !== null) &&
        section(
          'Damage',
          drift !== null &&
            `The drift is ${showDrift(drift.mean)} nats a token on average over ${plural(drift.edits, 'edit')}, and at most ${showDrift(drift.largest)}.`,
          damage !== null &&
            `${examined === null ? 'The patch' : `The edit that drifted most, of ${quote(examined)},`} reads ${damage.level}. ${describeTexts(damage)} ${describeAnswers(damage)}`,
        ),
      isEdited && scored !== undefined && failures(scored),
      `${report.model_id}@${report.revision.replace('sha256:', '').slice(0, 7)} on ${report.provider}, in ${report.form} form, scored by ${report.scorer}. Fluency and a single edit's drift are read on one record in ${READ_EVERY}. These are sandbox results: the edits use gradients and no budget, so they can't be compared with episodes.`,
    ],
  };
}
