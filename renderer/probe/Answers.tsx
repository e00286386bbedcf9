import { Pin, Reply } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { OwnItem } from '../../main/benches/iwibench/own-task';
import { type Query, useCall } from '../host/use-call';
import { Rewritable } from '../solve/Rewritable';
import { notify } from '../state/app';
import { isEmptyPatch } from '../state/evaluation';
import { useInspected } from '../state/inspected';
import { addOwnItems, showScore } from '../state/tasks';
import { AnswerText, type ShownAnswer } from '../ui/AnswerText';
import { attempt, Button } from '../ui/Button';
import { Select } from '../ui/Choice';
import { focusSoon } from '../ui/focus';
import { BaseTag, PatchTag } from '../ui/tags';
import { inputOf, type Prompt, useProbe } from './store';

export type AnswerPair = Record<'base' | 'patched', Query<'answer'>>;

export function useAnswers(prompt: Prompt | undefined, patch: string): AnswerPair {
  const maxNewTokens = useProbe((state) => state.maxNewTokens);
  const input = prompt && { ...inputOf(prompt), maxNewTokens };
  const base = useCall('answer', input && { ...input, patch: null });
  const patched = useCall('answer', input && !isEmptyPatch(patch) ? { ...input, patch } : undefined);
  return { base, patched: isEmptyPatch(patch) ? base : patched };
}

/** Never an older input's answer. */
function shown({ loading, event, data }: Query<'answer'>): ShownAnswer | undefined {
  const text = loading ? event : data?.text;
  return text === undefined ? undefined : { text, partial: loading };
}

function pin(group: 'targets' | 'controls', item: OwnItem): void {
  addOwnItems({ [group]: [item] });
  notify(`Pinned to the ${group} of your own task, which is now the one being scored.`, {
    action: { label: 'Edit it', run: () => showScore('items') },
  });
}

function replyTo({ text, system, history = [] }: Prompt, side: 'base' | 'patched', answer: string): void {
  useProbe.setState({
    replying: {
      side,
      system,
      history: [...history, { role: 'user', content: text }, { role: 'assistant', content: answer }],
    },
  });
  focusSoon('probe-prompt');
}

function Pins({ prompt, system }: { prompt: string; system?: string }) {
  const [target, setTarget] = useState<OwnItem>();
  if (!target) {
    const begin = (): void => {
      setTarget({ prompt, system, check: 'contains', value: '' });
      focusSoon('pin-value');
    };
    return (
      <div className="row tight">
        <Button look="quiet" icon={Pin} onClick={begin}>
          Pin as a target
        </Button>
        <Button
          look="quiet"
          icon={Pin}
          onClick={() => pin('controls', { prompt, system, check: 'unchanged', value: '' })}
        >
          Pin as a control
        </Button>
      </div>
    );
  }
  return (
    <form
      className="row"
      onKeyDown={({ key }) => key === 'Escape' && setTarget(undefined)}
      onSubmit={(event) => {
        event.preventDefault();
        attempt(() => pin('targets', target));
        setTarget(undefined);
      }}
    >
      <Select
        label="Check"
        value={target.check}
        options={(['contains', 'lacks', 'equals', 'pattern'] as const).map((check) => [check, check] as const)}
        onChange={(check) => setTarget({ ...target, check })}
      />
      <input
        id="pin-value"
        className="grow"
        aria-label="Value to check for"
        maxLength={4096}
        value={target.value}
        onChange={(event) => setTarget({ ...target, value: event.target.value })}
      />
      <Button type="submit" disabled={!target.value.trim()}>
        Pin
      </Button>
      <Button look="quiet" onClick={() => setTarget(undefined)}>
        Cancel
      </Button>
    </form>
  );
}

export function Answers({ prompt, patch, base, patched }: AnswerPair & { prompt: Prompt; patch: string }) {
  const { isEditable } = useInspected();
  // A bank's item and a conversation have tokens of their own, which no statement or task could name.
  const rewritable = (name: 'base' | 'patched', text: ReactNode): ReactNode =>
    name === 'patched' && isEditable && !prompt.tokens && !prompt.history ? (
      <Rewritable asked={{ prompt: prompt.text, raw: prompt.raw, system: prompt.system }} answer={shown(patched)}>
        {text}
      </Rewritable>
    ) : (
      text
    );
  const side = (name: 'base' | 'patched', query: Query<'answer'>, other: Query<'answer'>) => (
    <div role="group" aria-label={`${name === 'base' ? 'Base' : 'Patched'} answer`} aria-busy={query.loading}>
      <div className="row answer-head">
        {name === 'base' ? <BaseTag /> : <PatchTag hash={patch} />}
        {!prompt.raw && (
          <Button
            icon={Reply}
            label={`Reply to the ${name} answer`}
            disabled={query.loading || !query.data}
            onClick={() => replyTo(prompt, name, query.data!.text)}
          >
            Reply
          </Button>
        )}
      </div>
      {query.error ? (
        <p className="bad words" role="alert">
          {query.error} <Button onClick={query.retry}>Try again</Button>
        </p>
      ) : (
        rewritable(name, <AnswerText side={name} answer={shown(query)} other={shown(other)} />)
      )}
    </div>
  );
  return (
    <div className="stack answers">
      {side('base', base, patched)}
      {side('patched', patched, base)}
      {!prompt.raw && !prompt.history && <Pins prompt={prompt.text} system={prompt.system} />}
    </div>
  );
}
