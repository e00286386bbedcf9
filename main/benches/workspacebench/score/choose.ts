// Which scorer grades a family: rules where they are sound, and a judge elsewhere.
import { UserError } from '../../../common/errors';
import type { JudgeCaller } from '../../../harness/llm/judge';
import type { Family } from '../family';
import { rubricJudge } from '../judge/rubrics';
import { choiceJudge, namedJudge, numberJudge } from '../judge/scorers';
import type { Kind } from '../readouts/read';
import { numberScorer, wordScorer } from './match';
import type { Scorer } from './scorer';

export type ScorerChoice = 'auto' | 'match' | 'judge';

export function chooseScorer(
  family: Family,
  kind: Kind,
  choice: ScorerChoice,
  caller: JudgeCaller | undefined,
): Scorer {
  const { name, matching, scorer, options } = family;
  const helps = matching === 'weak' || (matching === 'sound' && kind === 'prose');
  const judged = choice === 'auto' ? matching === 'none' || (helps && caller?.model) : choice === 'judge';
  if (!judged && matching === 'none')
    throw new UserError(`Matching words can't score ${name}. Leave out --scorer, and name a judge with --judge.`);
  if (!judged) return scorer === 'number' ? numberScorer : wordScorer(family);
  if (!caller)
    throw new UserError(
      `Found no judge, which ${matching === 'none' ? name : '--scorer judge'} needs. Name its model with --judge, or in Settings.`,
    );
  if (scorer === 'rubric') return rubricJudge(family, caller);
  if (scorer === 'number') return numberJudge(family, caller);
  return options === undefined ? namedJudge(family, caller) : choiceJudge(family, caller);
}
