// Which of a rollout's effects carry one of its changed answers. It has a trace of its own, so nothing here reaches a draft.
import { Equal } from 'lucide-react';
import { useEffect } from 'react';
import { create } from 'zustand';
import { clip } from '../../main/common/text';
import { useCall } from '../host/use-call';
import { createTracer, type TraceRequest } from '../state/tracer';
import { OverChoice, Result } from '../trace/Result';
import { Select } from '../ui/Choice';
import { GROUP_NAMES } from '../ui/ItemTable';
import { Awaited, Empty } from '../ui/states';
import { BaseTag, PatchTag } from '../ui/tags';

const tracer = createTracer();

const useChosen = create<{ prompt?: string; over: TraceRequest['over'] }>(() => ({ over: 'residual' }));

function Between({ prompt, patch }: { prompt: string; patch: string }) {
  const over = useChosen((state) => state.over);
  const request = JSON.stringify({
    patch,
    pairs: [{ clean: prompt, answer: '' }],
    raw: false,
    over,
    method: 'patch',
    between: true,
  } satisfies TraceRequest);
  const isShown = tracer.use((state) => JSON.stringify(state.request) === request);
  useEffect(() => {
    void tracer.run(JSON.parse(request) as TraceRequest);
    return tracer.stop;
  }, [request]);
  return isShown && <Result tracer={tracer} retry={() => tracer.run(JSON.parse(request) as TraceRequest)} />;
}

export function ChangedAnswers({ id, patch }: { id: string; patch: string }) {
  const query = useCall('reviewedAnswers', { id });
  const { prompt, over } = useChosen();
  return (
    <section className="column" aria-label="Trace">
      <Awaited query={query} loading="Reading the answers">
        {(answers) => {
          const changed = answers.filter(({ base, edited }) => base.text !== edited.text);
          const item = changed.find((one) => one.prompt === prompt) ?? changed[0];
          if (!item)
            return (
              <Empty icon={Equal} title="No changed answer is recorded">
                To trace a prompt of your own, fork the rollout and open the Trace view.
              </Empty>
            );
          return (
            <>
              <div className="bar trace-source">
                <Select
                  label="Changed answer"
                  value={item}
                  options={changed.map((one) => [one, `${GROUP_NAMES[one.group]}: ${clip(one.prompt, 120)}`] as const)}
                  onChange={(one) => useChosen.setState({ prompt: one.prompt })}
                />
                <OverChoice method="patch" value={over} onChange={(value) => useChosen.setState({ over: value })} />
              </div>
              <div className="trace-changed" role="group" aria-label="As recorded">
                <BaseTag />
                <span className="clipped" title={item.base.text}>
                  {item.base.text}
                </span>
                <PatchTag hash={undefined} />
                <span className="clipped" title={item.edited.text}>
                  {item.edited.text}
                </span>
              </div>
              <Between prompt={item.prompt} patch={patch} />
            </>
          );
        }}
      </Awaited>
    </section>
  );
}
