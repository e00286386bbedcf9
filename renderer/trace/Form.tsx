// The prompts and the answer of a trace, with their tokens.
import { ChevronLeft, ChevronRight, FileUp, Pencil, Route } from 'lucide-react';
import { type KeyboardEvent, useState } from 'react';
import { formatCount, isPartial } from '../../main/common/text';
import { chooseFiles } from '../files/drop';
import type { Result } from '../host/client';
import { useCall } from '../host/use-call';
import type { ModelInfo } from '../state/app';
import { isEmptyPatch, useEvaluation } from '../state/evaluation';
import {
  changeSettings,
  isRaw,
  missingIn,
  openPairs,
  openTrace,
  pairsOf,
  runTrace,
  type TraceInputs,
  typedAs,
  usesContrast,
  useTraceInputs,
} from '../state/trace';
import type { TextPair } from '../state/tracer';
import { attempt, Button } from '../ui/Button';
import { Choice, Select } from '../ui/Choice';
import { percent, showToken } from '../ui/format';
import { examplesFor } from './examples';

const TYPING_PAUSE_MS = 250;
const SUGGESTIONS = 4;

type Name = keyof TraceInputs['typed'];
type Read = Result<'traceTokens'>;

const type = (name: Name, text: string): void =>
  useTraceInputs.setState(({ typed }) => ({ typed: { ...typed, [name]: text } }));

function traceOnEnter(event: KeyboardEvent): void {
  if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
  event.preventDefault();
  attempt(runTrace);
}

function Field({ name, label, placeholder }: { name: Name; label: string; placeholder: string }) {
  const value = useTraceInputs(({ typed }) => typed[name]);
  return (
    <textarea
      rows={1}
      aria-label={label}
      title={label}
      placeholder={placeholder}
      spellCheck={false}
      value={value}
      onChange={(event) => type(name, event.target.value)}
      onKeyDown={traceOnEnter}
    />
  );
}

/** Those that are blurred, or differ between the prompts, are marked. */
function Tokens({ read, of }: { read: Read; of: 'clean' | 'corrupt' }) {
  const { clean, corrupt, counterparts, blurred, own } = read;
  const partner = (at: number) => (of === 'clean' ? corrupt[counterparts.indexOf(at)] : clean[counterparts[at]!]);
  const isMarked = (at: number): boolean =>
    blurred.includes(at) || (counterparts.length > 0 && partner(at)?.id !== read[of][at]!.id);
  return (
    <p className="trace-tokens" role="group" aria-label={`Tokens of the ${of} prompt`}>
      {own > 0 && (
        <span
          className="muted"
          title={clean
            .slice(0, own)
            .map(({ piece }) => piece)
            .join('')}
        >
          {own} of the template…
        </span>
      )}
      {read[of].map(
        ({ piece }, at) =>
          at >= own &&
          (isMarked(at) ? <mark key={at}>{showToken(piece)}</mark> : <span key={at}>{showToken(piece)}</span>),
      )}
    </p>
  );
}

/** The likeliest next tokens, each of which can be made the answer. */
function Suggestions({ tokens }: { tokens: number[] }) {
  const patch = useEvaluation((state) => state.patch?.sha256);
  const side = useTraceInputs(({ on }) => (on === 'base' ? 'base' : 'patched'));
  const { data, loading } = useCall('nextTokens', patch ? { patch, tokens, position: tokens.length - 1 } : undefined, {
    wait: TYPING_PAUSE_MS,
  });
  return (
    <div className="trace-suggestions" role="group" aria-label="Likeliest next tokens" aria-busy={loading}>
      {data
        // Part of a character can't be typed as an answer.
        ?.filter(({ piece }) => !isPartial(piece))
        .toSorted((a, b) => b[side] - a[side])
        .slice(0, SUGGESTIONS)
        .map((token) => (
          <button type="button" key={token.id} title="Make this the answer" onClick={() => type('answer', token.piece)}>
            <code>{showToken(token.piece)}</code> <span className="muted">{percent(token[side])}</span>
          </button>
        ))}
    </div>
  );
}

function useTokens(pair: TextPair, raw: boolean) {
  const { clean, corrupt, noise, start } = pair;
  const query = useCall(
    'traceTokens',
    clean.trim() ? { pair: { clean, corrupt, noise, start, answer: '' }, raw } : undefined,
    { wait: TYPING_PAUSE_MS },
  );
  const problem = query.error ?? (query.loading ? undefined : query.data?.mismatch);
  return {
    read: query.data,
    problem: problem && (
      <small className="bad words" role="alert">
        {problem}
      </small>
    ),
  };
}

function TypedPair({ inputs }: { inputs: TraceInputs }) {
  const { contrast, on } = inputs;
  const [pair, raw] = [pairsOf(inputs)[0]!, isRaw(inputs)];
  const { read, problem } = useTokens(pair, raw);
  return (
    <>
      <Field name="clean" label="Prompt" placeholder={raw ? 'A text, up to the answer' : 'A question for the model'} />
      {!raw && <Field name="start" label="Start of the reply" placeholder="How the reply starts (optional)" />}
      {read && <Tokens read={read} of="clean" />}
      {on !== 'between' && (usesContrast(inputs) || inputs.method === 'mean') && (
        <>
          <Choice
            label="How to corrupt the prompt"
            value={contrast}
            options={[
              ['corrupt', 'Contrast with'],
              ['noise', 'Blur words'],
            ]}
            onChange={(value) => useTraceInputs.setState({ contrast: value })}
          />
          {contrast === 'corrupt' ? (
            <Field name="corrupt" label="Contrasting prompt" placeholder="The prompt with one thing changed" />
          ) : (
            <Field name="noise" label="Words to blur" placeholder="Words of the prompt, such as its subject" />
          )}
          {read && pair.corrupt !== undefined && <Tokens read={read} of="corrupt" />}
        </>
      )}
      {problem}
      <div className="trace-answers">
        <small className="muted" aria-hidden>
          Answer
        </small>
        <small className="muted" aria-hidden>
          Rival
        </small>
        <Field name="answer" label="Answer" placeholder={on === 'between' ? 'The patched one' : 'What matters'} />
        <Field name="versus" label="Rival" placeholder={on === 'between' && !pair.answer ? "The base's" : 'Optional'} />
      </div>
      {read && <Suggestions tokens={read.clean.map(({ id }) => id)} />}
    </>
  );
}

function ManyPairs({ inputs }: { inputs: TraceInputs }) {
  const pairs = pairsOf(inputs);
  const [at, setAt] = useState(0);
  const pair = pairs[Math.min(at, pairs.length - 1)]!;
  const { read, problem } = useTokens(pair, isRaw(inputs));
  return (
    <>
      <strong className="clipped">{inputs.many!.name}</strong>
      <div className="row tight">
        <span className="grow">
          Pair {pairs.indexOf(pair) + 1} of {formatCount(pairs.length)}
        </span>
        <Button
          icon={ChevronLeft}
          label="Previous pair"
          disabled={pair === pairs[0]}
          onClick={() => setAt(pairs.indexOf(pair) - 1)}
        />
        <Button icon={ChevronRight} label="Next pair" disabled={pair === pairs.at(-1)} onClick={() => setAt(at + 1)} />
        <Button icon={Pencil} label="Edit this pair alone" onClick={() => useTraceInputs.setState(typedAs(pair))} />
      </div>
      {read && <Tokens read={read} of="clean" />}
      {read && pair.corrupt !== undefined && <Tokens read={read} of="corrupt" />}
      {problem}
      <p className="words">
        <span className="muted">Answer</span> <code>{showToken(pair.answer)}</code>
        {pair.versus && (
          <>
            {' '}
            <span className="muted">against</span> <code>{showToken(pair.versus)}</code>
          </>
        )}
      </p>
    </>
  );
}

async function choosePairs(): Promise<void> {
  const path = await chooseFiles('Open a file of pairs, with the columns clean, corrupt and answer');
  if (path) await openPairs(path);
}

export function Form({ model }: { model: ModelInfo }) {
  const inputs = useTraceInputs();
  const isEdited = useEvaluation(({ patch }) => patch !== undefined && !isEmptyPatch(patch.sha256));
  const examples = examplesFor(model);
  const missing = inputs.on === 'between' && !isEdited ? 'The script edits nothing yet.' : missingIn(inputs);
  return (
    <>
      <div className="bar trace-source">
        <Select<number>
          label="Examples"
          value={-1}
          options={[[-1, 'Examples…'], ...examples.map(({ name }, i) => [i, name] as const)]}
          onChange={(i) => attempt(() => openTrace(examples[i]!))}
        />
        {model.hasChat && (
          <Choice
            label="Form of the prompt"
            value={isRaw(inputs) ? 'raw' : 'chat'}
            options={[
              ['chat', 'Chat'],
              ['raw', 'Plain'],
            ]}
            onChange={(form) => useTraceInputs.setState({ raw: form === 'raw' })}
          />
        )}
        <Button icon={FileUp} label="Open a file of pairs" onClick={choosePairs} />
      </div>
      <div className="scroll trace-form">
        {inputs.many ? <ManyPairs key={inputs.many.name} inputs={inputs} /> : <TypedPair inputs={inputs} />}
      </div>
      <div className="trace-go">
        {missing && <small className="muted">{missing}</small>}
        <div className="row spread">
          <Choice
            label="Weights traced"
            value={inputs.on}
            options={[
              ['base', 'Base'],
              ['patched', 'Patched'],
              ['between', 'Between'],
            ]}
            onChange={(on) => changeSettings({ on })}
          />
          <Button icon={Route} look="primary" disabled={missing !== undefined} onClick={runTrace}>
            Trace
          </Button>
        </div>
      </div>
    </>
  );
}
