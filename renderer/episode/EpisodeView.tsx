import { Wrench } from 'lucide-react';
import { useEffect } from 'react';
import { Folded } from '../agent/Folded';
import { Reply } from '../agent/Reply';
import type { Result } from '../host/client';
import { TaskHeader } from '../score/TaskHeader';
import { NeedsModel } from '../shell/gates';
import { type ModelInfo, needVocabulary, useApp } from '../state/app';
import { useDraft } from '../state/draft';
import { useEpisode } from '../state/episode';
import { useLiveScore } from '../state/live-score';
import { AnswerText } from '../ui/AnswerText';
import { Split } from '../ui/Split';
import { Empty } from '../ui/states';
import { BaseTag, PatchTag } from '../ui/tags';
import { useKept } from '../ui/use-kept';
import { emptyForms } from './requests';
import { type Console, ToolConsole } from './ToolConsole';

type Call = Result<'episode'>['calls'][number];

function CallRecord({ call, number, isLast }: { call: Call; number: number; isLast: boolean }) {
  const { tool, ok, request, details, reply } = call;
  const vocabulary = useApp((state) => state.vocabulary);
  const answers = typeof reply === 'object' ? reply : undefined;
  return (
    <li className="stack">
      <div className="row">
        <span className="muted figure">{number}</span>
        <code>{tool}</code>
        {!ok && <span className="badge bad">refused</span>}
        {!answers && <code className={`grow words ${tool === 'write_weights' ? '' : 'muted'}`}>{request}</code>}
      </div>
      {details && <Folded summary="Request" text={details} />}
      {typeof reply === 'string' && !ok && <p className="bad words">{reply}</p>}
      {typeof reply === 'string' && ok && tool !== 'write_weights' && (
        <Reply json={reply} vocabulary={vocabulary} startsOpen={isLast} />
      )}
      {answers?.prompts.map((prompt, i) => (
        <div key={i} className="call-answers">
          <strong className="words">{prompt}</strong>
          {answers.base && (
            <>
              <BaseTag />
              <AnswerText side="base" answer={answers.base[i]} other={answers.edited[i]} />
            </>
          )}
          <PatchTag hash={answers.patch} label={answers.patch ? 'Patched' : 'No edit yet'} />
          <AnswerText side="patched" answer={answers.edited[i]} other={answers.base?.[i]} />
        </div>
      ))}
    </li>
  );
}

function Calls() {
  const calls = useEpisode(({ record }) => record?.calls);
  if (!calls?.length) {
    return (
      <Empty icon={Wrench} title="No calls yet">
        Call a tool here, or run the script below. A write can't be taken back, and the private items stay hidden until
        you submit.
      </Empty>
    );
  }
  return (
    <ol className="calls" aria-label="Calls">
      {calls
        .map((call, i) => <CallRecord key={i} call={call} number={i + 1} isLast={i === calls.length - 1} />)
        .toReversed()}
    </ol>
  );
}

function Panes({ id, model }: { id: string; model: ModelInfo }) {
  const items = useLiveScore(({ task }) => task?.items);
  const [state, setState] = useKept<Console>(`console ${id}`, {
    tool: 'run_target',
    forms: emptyForms(model.tensors[0]!.name, model.layers),
    json: {},
  });
  useEffect(needVocabulary, [model]);
  const ask = (prompt: string): void => {
    const { forms, json } = state;
    const run_target = { ...forms.run_target, prompts: `${forms.run_target.prompts}\n${prompt}`.trim() };
    setState({ tool: 'run_target', forms: { ...forms, run_target }, json: { ...json, run_target: undefined } });
  };
  const practice = (
    <div className="scroll">
      <h3 className="padded">Practice items</h3>
      {items
        ?.filter(({ group }) => group === 'targets')
        .map(({ id: key, prompt, expects }) => (
          <button
            type="button"
            key={key}
            className="list-row"
            title="Add it to the prompts to ask"
            onClick={() => ask(prompt)}
          >
            <span className="grow words">{prompt}</span>
            <code className="muted">{expects}</code>
          </button>
        ))}
    </div>
  );
  const tools = (
    <div className="scroll">
      <ToolConsole id={id} state={state} setState={setState} />
      <Calls />
    </div>
  );
  return (
    <Split
      id="episode"
      panes={[
        { name: 'the practice items', size: '30%', min: 200, content: practice },
        { name: 'the tools', min: 520, content: tools },
      ]}
    />
  );
}

export function EpisodeView() {
  const id = useDraft(({ draft }) => draft.episode)!;
  return (
    <section className="column episode" aria-label="Episode">
      <TaskHeader />
      <NeedsModel>{(model) => <Panes key={id} id={id} model={model} />}</NeedsModel>
    </section>
  );
}
