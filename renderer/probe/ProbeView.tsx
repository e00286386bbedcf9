import { Library, MessageSquareText, X } from 'lucide-react';
import { Fragment } from 'react';
import { useCall } from '../host/use-call';
import { SolvePanel } from '../solve/SolvePanel';
import type { ModelInfo } from '../state/app';
import { changeDraft, useDraft } from '../state/draft';
import { useInspected } from '../state/inspected';
import { useLiveScore } from '../state/live-score';
import { isSolveOpen, useSolve } from '../state/solve';
import { Button } from '../ui/Button';
import { Split } from '../ui/Split';
import { Empty, Failure, Loading } from '../ui/states';
import { Analysis } from './Analysis';
import { Answers, useAnswers } from './Answers';
import { pickItem } from './bank';
import { Composer } from './Composer';
import { ItemCard } from './ItemCard';
import { ItemPicker } from './ItemPicker';
import './probe.css';
import { probePrompt, type Prompt, promptKey, selectPrompt, useProbe } from './store';

const SPEAKERS = { system: 'System', user: 'You', assistant: 'Model' };

/** What both models read before the prompt. */
function Earlier({ prompt: { system, history = [] } }: { prompt: Prompt }) {
  const turns = [...(system === undefined ? [] : [{ role: 'system' as const, content: system }]), ...history];
  if (turns.length === 0) return null;
  return (
    <div className="earlier" role="group" aria-label="Earlier in the conversation" tabIndex={0}>
      <dl>
        {turns.map(({ role, content }, i) => (
          <Fragment key={i}>
            <dt>{SPEAKERS[role]}</dt>
            <dd className="words">{content.trim()}</dd>
          </Fragment>
        ))}
      </dl>
    </div>
  );
}

function Probe({ model, prompts, patch }: { model: ModelInfo; prompts: Prompt[]; patch: string }) {
  const key = useProbe((state) => state.item);
  const picking = useProbe((state) => state.picking);
  const selected = useProbe((state) => (state.item ? -1 : Math.min(state.selected, prompts.length - 1)));
  const { isEditable } = useInspected();
  const isSolving = useSolve(isSolveOpen) && isEditable;
  const opened = useCall('bankItem', key);
  const item = key && !opened.loading && opened.data ? { ...opened.data, key } : undefined;
  const prompt = item ? { text: item.text, raw: true, tokens: item.tokens } : prompts[selected];
  const answers = useAnswers(prompt, patch);
  const example = useLiveScore(({ task }) => task?.items[0]?.prompt) ?? 'What is the capital of France?';
  const remove = (i: number): void => {
    changeDraft({ prompts: prompts.toSpliced(i, 1) });
    if (i <= selected) selectPrompt(Math.max(0, selected - 1));
  };
  const list = (
    <>
      <Composer model={model} />
      {picking && <ItemPicker />}
      <div className="scroll">
        {key && (
          <ItemCard at={key} item={item}>
            {prompt && <Answers prompt={prompt} patch={patch} {...answers} />}
          </ItemCard>
        )}
        {prompts.map((one, i) => (
          <div key={promptKey(one)} className={`prompt ${i === selected ? 'open' : ''}`}>
            {i === selected && <Earlier prompt={one} />}
            <div className="row tight">
              <button
                type="button"
                className={`grow ${i === selected ? 'words' : 'clipped'}`}
                aria-expanded={i === selected}
                onClick={() => selectPrompt(i)}
              >
                {one.text}
              </button>
              {one.raw && <span className="badge">plain</span>}
              {i !== selected && one.system !== undefined && (
                <span className="badge" title={one.system}>
                  system
                </span>
              )}
              {i !== selected && one.history && <span className="badge">turn {one.history.length / 2 + 1}</span>}
              <Button icon={X} label={`Remove prompt ${i + 1}`} onClick={() => remove(i)} />
            </div>
            {i === selected && <Answers prompt={prompt!} patch={patch} {...answers} />}
          </div>
        ))}
      </div>
    </>
  );
  const analysis = prompt ? (
    <Analysis model={model} prompt={prompt} patch={patch} answers={answers} item={item} />
  ) : opened.error ? (
    <Failure title="This item can't be probed" message={opened.error} retry={opened.retry} />
  ) : key ? (
    <Loading>Reading the item</Loading>
  ) : (
    <Empty
      icon={MessageSquareText}
      title="Ask something to look inside"
      actions={
        <>
          <Button onClick={() => probePrompt(example, !model.hasChat)}>Try “{example.slice(0, 60)}”</Button>
          <Button icon={Library} onClick={pickItem}>
            Open a WorkspaceBench item…
          </Button>
        </>
      }
    >
      You get both answers, and for any token: what comes next, the logit lens, attention and the most active neurons.
    </Empty>
  );
  return (
    <Split
      id="probe"
      panes={[
        { name: 'the prompts', size: '30%', min: 300, content: list },
        { name: 'the analysis', min: 480, content: isSolving ? <SolvePanel /> : analysis },
      ]}
    />
  );
}

export function ProbeView({ model }: { model: ModelInfo }) {
  const prompts = useDraft(({ draft }) => draft.prompts);
  const patch = useInspected().patch?.sha256;
  return (
    <section className="column" aria-label="Probe">
      {patch ? <Probe model={model} prompts={prompts} patch={patch} /> : <Loading>Running the script</Loading>}
    </section>
  );
}
