import { MessageSquareOff } from 'lucide-react';
import { useIsShown } from '../commands/bindings';
import { CommandButton } from '../commands/CommandButton';
import { useCall } from '../host/use-call';
import { probePrompt } from '../probe/store';
import { Choice } from '../ui/Choice';
import { GROUP_NAMES, type ItemRow, ItemTable } from '../ui/ItemTable';
import { Awaited, Empty } from '../ui/states';
import { BaseTag, PatchTag } from '../ui/tags';
import { useKept } from '../ui/use-kept';

export function AnswersTab({ id }: { id: string }) {
  const query = useCall('reviewedAnswers', { id });
  const [which, setWhich] = useKept<'changed' | 'all'>('reviewed answers', 'changed');
  const canProbe = useIsShown('showProbe');
  return (
    <Awaited query={query} loading="Reading the answers">
      {(answers) => {
        if (answers.length === 0)
          return (
            <Empty icon={MessageSquareOff} title="No answers are recorded">
              They come with a results.json, or with a completions.json and a calibration.json.
            </Empty>
          );
        const all = answers.map(({ group, base, edited, ...item }): ItemRow => ({
          ...item,
          group: GROUP_NAMES[group],
          left: base,
          right: edited,
        }));
        const changed = all.filter(
          ({ left, right, group }) => left!.text !== right!.text || group === GROUP_NAMES.targets,
        );
        return (
          <>
            <div className="bar wrap">
              <Choice
                label="Which items"
                value={which}
                options={[
                  ['changed', `Targets and changes ${changed.length}`],
                  ['all', `All ${all.length}`],
                ]}
                onChange={setWhich}
              />
              <span className="grow" />
              {all.some(({ left, right }) => left!.text !== right!.text) && (
                <CommandButton command="showTrace" look="quiet">
                  Trace a change
                </CommandButton>
              )}
            </div>
            <div className="scroll" tabIndex={0} role="region" aria-label="Recorded answers">
              <ItemTable
                label="Private items"
                rows={which === 'all' ? all : changed}
                heads={[<BaseTag key="base" />, <PatchTag key="patched" hash={undefined} />]}
                onPick={canProbe ? probePrompt : undefined}
              />
            </div>
          </>
        );
      }}
    </Awaited>
  );
}
