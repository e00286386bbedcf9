import { UserError } from '../../common/errors';
import type { Work } from '../../common/work';
import type { Measure, Reply, Scored, Suite, CheckResult } from '../../harness/single-turn/suite';
import { figureOf, UNDECIDED } from '../../harness/single-turn/undecided';
import type { HubSettings } from '../../model/hub/settings';
import { checkInstruction, validateInstruction } from './check';
import { loadRows } from './data/load';
import type { IfbenchRequest } from './request';
import { answerIn, hasAnswer, rewardsOf } from './reward';
import type { Checked, IfRow } from './row';

const ACCURACIES = [
  {
    name: 'prompt_loose',
    title: 'Prompt accuracy, loose',
    meaning:
      'The share of replies that obey every instruction, if need be without their first line, last line or asterisks.',
  },
  {
    name: 'prompt_strict',
    title: 'Prompt accuracy, strict',
    meaning: 'The share of replies that obey every instruction just as they stand.',
  },
  {
    name: 'instruction_loose',
    title: 'Instruction accuracy, loose',
    meaning: 'The share of single instructions that are obeyed, with the same allowances.',
  },
  {
    name: 'instruction_strict',
    title: 'Instruction accuracy, strict',
    meaning: 'The share of single instructions that are obeyed, with no allowances.',
  },
];

const REWARDS = [
  { name: 'reward', title: 'Reward', meaning: 'What a trainer would pay: the next three, weighed 6 to 3 to 1.' },
  {
    name: 'constraint_adherence_reward',
    title: 'Constraint adherence',
    meaning: "The share of a reply's instructions that it strictly obeys, times 0.9.",
  },
  {
    name: 'format_quality_reward',
    title: 'Format quality',
    meaning: 'Whether a reply has words, ends by itself, is not garbled and does not loop. Each counts a quarter.',
  },
  {
    name: 'format_reward',
    title: 'Format',
    meaning: 'The share of replies that give an answer and leave no thought unfinished.',
  },
];

const MEASURES: Measure[] = [
  ...ACCURACIES,
  ...REWARDS,
  ...ACCURACIES.map((one) => ({ ...one, name: `as_published_${one.name}`, as_published: true as const })),
].map((measure) => ({ ...measure, better: 'higher' }));

function accuracies(prefix: string, checks: readonly Pick<Checked, 'strict' | 'loose'>[]): Scored['values'] {
  const ofAll = (verdicts: (boolean | null)[]) => figureOf(verdicts, (passes) => Number(passes.every(Boolean)));
  return Object.fromEntries(
    (['loose', 'strict'] as const).flatMap((rule) => [
      [`${prefix}prompt_${rule}`, ofAll(checks.map((check) => check[rule]))],
      [`${prefix}instruction_${rule}`, checks.map((check) => ofAll([check[rule]]))],
    ]),
  );
}

export async function scoreRow(
  { instructions, messages }: Pick<IfRow, 'instructions'> & Partial<IfRow>,
  reply: Pick<Reply, 'text' | 'cut'>,
): Promise<Scored> {
  const [answer, prompt] = [answerIn(reply.text), messages?.at(-1)?.content];
  const unanswered = reply.cut &&
    !hasAnswer(answer) && { strict: null, loose: null, reason: `${UNDECIDED} Found no answer yet.` };
  const checks: (CheckResult & Checked)[] = [];
  for (const instruction of instructions) {
    const checked = await checkInstruction({ ...instruction, prompt }, answer, reply.cut);
    checks.push({ id: instruction.id, ...checked, ...unanswered });
  }
  const values = {
    ...accuracies('', checks),
    ...rewardsOf(answer, reply, checks),
    ...accuracies(
      'as_published_',
      checks.map(({ as_published }) => as_published),
    ),
  };
  return { values, checks };
}

export async function ifbenchSuite(request: IfbenchRequest, hub: HubSettings, work: Work): Promise<Suite> {
  const loaded = await loadRows(request, hub, work);
  const problems = [...loaded.problems];
  const rows = loaded.rows.filter(({ key, instructions }) => {
    try {
      for (const instruction of instructions) validateInstruction(instruction);
      return true;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push(`Row ${key}: ${error.message}`);
      return false;
    }
  });
  if (rows.length === 0)
    throw new UserError(`No row of ${loaded.source.name} can be scored. ${problems[0] ?? ''}`.trim());
  const system = request.system_prompt ? [{ role: 'system', content: request.system_prompt }] : [];
  return {
    request,
    hasPrefixes: true,
    scorer: 'intraweight-ifbench-2',
    source: request.data === 'own' ? { name: `Intraweight's own ${request.mode} rows` } : loaded.source,
    measures: MEASURES,
    prompts: rows.map(({ key, messages }) => ({
      key,
      // Some chat templates refuse a second system message.
      messages: [...system, ...messages.filter(({ role }) => system.length === 0 || role !== 'system')],
      sample: 0,
    })),
    notes:
      request.data === 'own'
        ? ["These are Intraweight's own prompts, so the scores don't compare with IFBench's."]
        : [],
    problems,
    score: (index, reply) => scoreRow(rows[index]!, reply),
  };
}
