import { Check, X } from 'lucide-react';
import { useEffect, useMemo, useRef, useState } from 'react';
import { plural } from '../../main/common/text';
import type { Step } from '../../main/lessons/lesson';
import type { Played } from '../../main/lessons/played';
import { FigurePicture } from '../charts/FigurePicture';
import { NetworkDrawing } from '../circuits/NetworkDrawing';
import { AnswerText } from '../ui/AnswerText';
import { BaseTag, PatchTag } from '../ui/tags';

export const Mark = ({ holds }: { holds: boolean }) =>
  holds ? (
    <Check className="good" size="1.1em" role="img" aria-label="Holds" />
  ) : (
    <X className="bad" size="1.1em" role="img" aria-label="Does not hold" />
  );

interface Props {
  step: Step;
  played: Played;
  /** The learner's own prompt, whose row follows the step's own. */
  asked?: string;
}

export function Results({ step, played: { rows, changed, printed, trace }, asked }: Props) {
  const body = useRef<HTMLTableSectionElement>(null);
  const ownRow = step.asks.length;
  useEffect(() => void (asked && body.current?.rows[ownRow]?.scrollIntoView({ block: 'nearest' })), [asked, ownRow]);
  const [chosen, setChosen] = useState<number>();
  const at =
    chosen ??
    Math.max(
      0,
      rows.some(({ holds }) => holds === false) ? rows.findIndex(({ holds }) => holds === false) : rows.length - 1,
    );
  const drawing = rows[at]?.drawing;
  const figure = useMemo(() => trace && ({ kind: 'heatmap', heatmap: trace.heatmap } as const), [trace]);
  const hasBefore = rows.some(({ before }) => before !== undefined);
  const isPatched = changed > 0 || step.kind === 'undo';
  return (
    <>
      {drawing && <NetworkDrawing drawing={drawing} />}
      <div className={drawing ? 'scroll under-drawing' : 'scroll'} tabIndex={0} role="region" aria-label="Results">
        {printed.length > 0 && <pre>{printed.join('\n')}</pre>}
        {figure && <FigurePicture figure={figure} />}
        {trace && <p className="muted trace-meaning">{trace.meaning}</p>}
        {rows.length > 0 && (
          <table className="items" aria-label="Answers">
            <thead>
              <tr>
                <th>{drawing ? 'Input' : rows[0]!.isMeasure ? 'Measure' : 'Prompt'}</th>
                <th>
                  <BaseTag />
                </th>
                {hasBefore && <th>Before this step</th>}
                {isPatched && (
                  <th>
                    <PatchTag hash={undefined} label={`${plural(changed, 'weight')} changed`} />
                  </th>
                )}
                {rows.some(({ expects }) => expects) && <th className="expected">Expected</th>}
              </tr>
            </thead>
            <tbody ref={body}>
              {rows.map(({ prompt, base, before, now, expects, holds, isMeasure }, i) => (
                <tr key={i} aria-current={drawing && i === at ? 'true' : undefined}>
                  <td className="words">
                    {drawing ? (
                      <button type="button" className="link" title="Draw this input" onClick={() => setChosen(i)}>
                        {prompt}
                      </button>
                    ) : (
                      prompt
                    )}
                  </td>
                  <td>
                    <AnswerText
                      side="base"
                      answer={{ text: base }}
                      other={isMeasure || hasBefore ? undefined : { text: now }}
                    />
                  </td>
                  {before !== undefined && (
                    <td>
                      <AnswerText side="base" answer={{ text: before }} other={{ text: now }} />
                    </td>
                  )}
                  {isPatched && (
                    <td>
                      <AnswerText
                        side="patched"
                        answer={{ text: now }}
                        other={isMeasure ? undefined : { text: before ?? base }}
                      />
                    </td>
                  )}
                  {rows.some((row) => row.expects) && (
                    <td>
                      {expects && (
                        <span className="answer">
                          <Mark holds={holds!} /> {expects}
                        </span>
                      )}
                    </td>
                  )}
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </div>
    </>
  );
}
