import { CornerDownLeft, Library, MessageSquareText, X } from 'lucide-react';
import { formatCount } from '../../main/common/text';
import { useCall } from '../host/use-call';
import { SolvePanel } from '../solve/SolvePanel';
import type { ModelInfo } from '../state/app';
import { changeDraft, useDraft } from '../state/draft';
import { useInspected } from '../state/inspected';
import { useLiveScore } from '../state/live-score';
import { isSolveOpen, useSolve } from '../state/solve';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { NumberField } from '../ui/NumberField';
import { Split } from '../ui/Split';
import { Empty, Failure, Loading } from '../ui/states';
import { Analysis } from './Analysis';
import { Answers, useAnswers } from './Answers';
import { pickItem } from './bank';
import { ItemCard } from './ItemCard';
import { ItemPicker } from './ItemPicker';
import './probe.css';
import { probePrompt, type Prompt, selectPrompt, useProbe } from './store';

const MAX_PROMPT = 16_384;

const setText = (typed: string): void => useProbe.setState({ typed });

function Composer({ hasChat }: { hasChat: boolean }) {
  const { typed: text, form = hasChat ? 'chat' : 'raw', maxNewTokens } = useProbe();
  const tooLong = text.length > MAX_PROMPT;
  const ask = (): void => {
    if (tooLong) return;
    if (text.trim()) probePrompt(form === 'raw' ? text : text.trim(), form === 'raw');
    setText('');
  };
  return (
    <div className="stack composer">
      <div className="row tight">
        <textarea
          className="grow"
          id="probe-prompt"
          aria-label="Prompt"
          rows={1}
          aria-invalid={tooLong}
          placeholder={form === 'chat' ? 'Ask the model something' : 'Start a text for the model to continue'}
          value={text}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={(event) => {
            if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            ask();
          }}
        />
        <Button icon={Library} label="Open a WorkspaceBench item" onClick={pickItem} />
      </div>
      {tooLong && (
        <small className="bad" role="alert">
          This has {formatCount(text.length)} characters; the limit is {formatCount(MAX_PROMPT)}.
        </small>
      )}
      <div className="row">
        <Choice
          label="Form of the prompt"
          value={form}
          options={[
            ['chat', 'Chat'],
            ['raw', 'Plain text'],
          ]}
          onChange={(value) => useProbe.setState({ form: value })}
        />
        <NumberField
          label="Tokens in an answer"
          whole
          min={1}
          max={256}
          value={maxNewTokens}
          onChange={(value) => useProbe.setState({ maxNewTokens: value })}
        />
        <span className="muted grow clipped">tokens</span>
        <Button icon={CornerDownLeft} look="primary" disabled={tooLong || !text.trim()} onClick={ask}>
          Ask
        </Button>
      </div>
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
      <Composer hasChat={model.hasChat} />
      {picking && <ItemPicker />}
      <div className="scroll">
        {key && (
          <ItemCard at={key} item={item}>
            {prompt && <Answers prompt={prompt} patch={patch} {...answers} />}
          </ItemCard>
        )}
        {prompts.map(({ text, raw }, i) => (
          <div key={`${raw} ${text}`} className={`prompt ${i === selected ? 'open' : ''}`}>
            <div className="row tight">
              <button
                type="button"
                className={`grow ${i === selected ? 'words' : 'clipped'}`}
                aria-expanded={i === selected}
                onClick={() => selectPrompt(i)}
              >
                {text}
              </button>
              {raw && <span className="badge">plain</span>}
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
