import { Wrench } from 'lucide-react';
import type { Result } from '../host/client';
import { TaskHeader } from '../score/TaskHeader';
import { NeedsModel } from '../shell/gates';
import { useDraft } from '../state/draft';
import { useEpisode } from '../state/episode';
import { useLiveScore } from '../state/live-score';
import { AnswerText } from '../ui/AnswerText';
import { Split } from '../ui/Split';
import { Empty } from '../ui/states';
import { BaseTag, PatchTag } from '../ui/tags';
import { useKept } from '../ui/use-kept';
import { ToolConsole } from './ToolConsole';

type Call = Result<'episode'>['calls'][number];

function CallRecord({ call: { tool, ok, request, reply }, number }: { call: Call; number: number }) {
  const answers = typeof reply === 'object' ? reply : undefined;
  return (
    <li className="stack">
      <div className="row">
        <span className="muted figure">{number}</span>
        <code>{tool}</code>
        {!ok && <span className="badge bad">refused</span>}
        {!answers && (
          <code className="muted clipped" title={request}>
            {request}
          </code>
        )}
      </div>
      {typeof reply === 'string' && (
        <details open={reply.length < 400}>
          <summary>Reply</summary>
          <code className="words">{reply}</code>
        </details>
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
      {calls.map((call, i) => <CallRecord key={i} call={call} number={i + 1} />).toReversed()}
    </ol>
  );
}

export function EpisodeView() {
  const id = useDraft(({ draft }) => draft.episode)!;
  const items = useLiveScore(({ task }) => task?.items);
  const [prompts, setPrompts] = useKept(`prompts ${id}`, '');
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
            title="Add it to the prompts of run_target"
            onClick={() => setPrompts(`${prompts}\n${prompt}`.trim())}
          >
            <span className="grow words">{prompt}</span>
            <code className="muted">{expects}</code>
          </button>
        ))}
    </div>
  );
  const tools = (
    <div className="scroll">
      <NeedsModel>{() => <ToolConsole id={id} prompts={prompts} setPrompts={setPrompts} />}</NeedsModel>
      <Calls />
    </div>
  );
  return (
    <section className="column episode" aria-label="Episode">
      <TaskHeader />
      <Split
        id="episode"
        panes={[
          { name: 'the practice items', size: 420, min: 200, content: practice },
          { name: 'the tools', min: 460, content: tools },
        ]}
      />
    </section>
  );
}
