import { CommandButton } from '../commands/CommandButton';
import { SubmitControl } from '../score/SubmitControl';
import { useEpisode } from '../state/episode';
import { Loading } from '../ui/states';
import { Meters } from './Meters';

/** Each meter shows what is spent, and paler what the pending script and call would add. */
export function BudgetCard() {
  const { record, problem, price, callCost } = useEpisode();
  return (
    <section className="column" aria-label="Budgets">
      <div className="bar">
        <h2 className="grow">Budgets</h2>
        <CommandButton
          command="startEpisode"
          look="quiet"
          title="Start a new episode with full budgets. This one stays open, under Start."
        >
          Start another
        </CommandButton>
      </div>
      <div className="scroll" tabIndex={0} role="group" aria-label="Budget meters">
        {problem && (
          <p className="padded bad words" role="alert">
            {problem}
          </p>
        )}
        {!record && !problem && <Loading>Reading the episode</Loading>}
        {record?.submitted && (
          <p className="padded caution words">
            This episode has been submitted, so later changes to the script are not part of its grade.
          </p>
        )}
        {record && <Meters {...record} pending={record.submitted ? [] : [price?.cost, callCost]} />}
      </div>
      <SubmitControl
        label={
          record?.submitted
            ? 'Grade what was submitted'
            : price?.error
              ? 'Submit only what has run'
              : price?.cost.tool_calls
                ? 'Run and submit'
                : 'Submit'
        }
      />
    </section>
  );
}
