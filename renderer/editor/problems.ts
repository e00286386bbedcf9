// The mistakes and cautions of the script as it now reads.
import { useMemo } from 'react';
import type { Diagnostic } from '../../main/script/diagnostic';
import type { Caution } from '../../main/script/effects';
import { useDraft } from '../state/draft';
import { useEpisode } from '../state/episode';
import { useEvaluation } from '../state/evaluation';
import { useScript } from '../state/script';

export type Problem = Diagnostic & { kind?: Caution['kind'] };

export function useProblems(): Problem[] {
  const syntax = useScript(({ outline }) => outline.error);
  const { script, episode } = useDraft((state) => state.draft);
  const sandbox = useEvaluation();
  const ran = useEpisode((state) => state.diagnostics);
  const priced = useEpisode((state) => state.price?.error);
  const current = script.startsWith(sandbox.script);
  return useMemo(() => {
    if (syntax) return [syntax];
    if (episode) return ran.length > 0 || !priced ? ran : [priced];
    if (!current) return [];
    const cautions = sandbox.effects.flatMap(({ cautions: all, line, column, endLine, endColumn }) =>
      all.map((caution) => ({ ...caution, line, column, endLine, endColumn, severity: 'warning' as const })),
    );
    return [...sandbox.diagnostics, ...cautions];
  }, [syntax, episode, ran, priced, current, sandbox.effects, sandbox.diagnostics]);
}
