import { UserError } from '../../common/errors';
import type { Work } from '../../common/work';
import type { HubSettings } from '../../engine/hub/settings';
import type { IfbenchRequest } from '../side-effects/request';
import type { Measure, Reply, Scored, Suite, Verdict } from '../side-effects/suite';
import { checkInstruction, validateInstruction } from './check';
import { loadRows } from './data/load';
import { answerIn, rewardsOf } from './reward';
import type { Checked, IfRow } from './row';

const MEASURES: Measure[] = Object.entries({
  prompt_loose: 'Prompt accuracy, loose',
  prompt_strict: 'Prompt accuracy, strict',
  instruction_loose: 'Instruction accuracy, loose',
  instruction_strict: 'Instruction accuracy, strict',
  reward: 'Reward',
  constraint_adherence_reward: 'Constraint adherence',
  format_quality_reward: 'Format quality',
  format_reward: 'Format',
}).map(([name, title]) => ({ name, title, better: 'higher' }));

export async function scoreRow({ instructions }: Pick<IfRow, 'instructions'>, reply: Reply): Promise<Scored> {
  const answer = answerIn(reply.text);
  const checks: (Verdict & Checked)[] = [];
  for (const instruction of instructions)
    checks.push({ id: instruction.id, ...(await checkInstruction(instruction, answer)) });
  const values = {
    prompt_loose: Number(checks.every(({ loose }) => loose)),
    prompt_strict: Number(checks.every(({ strict }) => strict)),
    instruction_loose: checks.map(({ loose }) => Number(loose)),
    instruction_strict: checks.map(({ strict }) => Number(strict)),
    ...rewardsOf(answer, reply, checks),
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
    scorer: 'intraweight-ifbench-1',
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
