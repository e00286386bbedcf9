// Which of a rollout's effects carry one of its changed answers. It has a trace of its own, so nothing here reaches a draft.
import { Equal } from 'lucide-react';
import { useEffect } from 'react';
import { create } from 'zustand';
import { clip } from '../../main/common/text';
import { useCall } from '../host/use-call';
import { createTracer, type TraceRequest } from '../state/tracer';
import { OverChoice, Result } from '../trace/Result';
import { Choice, Select } from '../ui/Choice';
import { GROUP_NAMES } from '../ui/ItemTable';
import { Awaited, Empty } from '../ui/states';
import { BaseTag, PatchTag } from '../ui/tags';

const tracer = createTracer();

interface Chosen {
  prompt?: string;
  over: TraceRequest['over'];
  scored: 'parting' | 'whole';
}

const useChosen = create<Chosen>(() => ({ over: 'residual', scored: 'parting' }));

/** Of a long answer, so many characters are scored. */
const MAX_SCORED = 200;

function Between({ prompt, answer, patch }: Record<'prompt' | 'answer' | 'patch', string>) {
  const over = useChosen((state) => state.over);
  const request = JSON.stringify({
    patch,
    pairs: [{ clean: prompt, answer }],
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
  const { prompt, over, scored } = useChosen();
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
                <Choice
                  label="What is scored"
                  value={scored}
                  options={[
                    ['parting', 'Where they part'],
                    ['whole', 'Whole answer'],
                  ]}
                  onChange={(value) => useChosen.setState({ scored: value })}
                />
              </div>
              <Between
                prompt={item.prompt}
                answer={scored === 'whole' ? [...item.edited.text].slice(0, MAX_SCORED).join('') : ''}
                patch={patch}
              />
            </>
          );
        }}
      </Awaited>
    </section>
  );
}
