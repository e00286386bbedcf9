// One prompt's tokens, and what the model computes at the chosen one.
import { Code, Repeat } from 'lucide-react';
import { type KeyboardEvent, useEffect, useRef, useState } from 'react';
import type { Result } from '../host/client';
import { useCall } from '../host/use-call';
import type { ModelInfo } from '../state/app';
import { useInspected } from '../state/inspected';
import { addStatement, freshName } from '../state/script';
import { Button } from '../ui/Button';
import { Choice, numbered, Select } from '../ui/Choice';
import { showToken } from '../ui/format';
import { later } from '../ui/later';
import { Empty, Failure, Loading } from '../ui/states';
import type { AnswerPair } from './Answers';
import { Attention } from './Attention';
import type { BankItem } from './bank';
import { Findings } from './Findings';
import { Lens } from './Lens';
import { Neurons } from './Neurons';
import { inputOf, type ProbeTab, type Prompt, promptKey, useProbe } from './store';

const NextTokens = later(async () => (await import('./NextTokens')).NextTokens, 'Running the model');

const TABS: [ProbeTab, string][] = [
  ['next', 'Next token'],
  ['lens', 'Logit lens'],
  ['attention', 'Attention'],
  ['neurons', 'Neurons'],
];

/** So many tokens are shown on each side of the chosen one. */
const REACH = 200;

interface TokensProps {
  tokens: Result<'tokens'>;
  position: number;
  /** The positions that the benchmark reads, and those of them where it finds the hidden content. */
  read?: number[];
  found: number[];
}

function Tokens({ tokens: { pieces, own, promptLength }, position, read, found }: TokensProps) {
  const list = useRef<HTMLDivElement>(null);
  useEffect(
    () => void list.current!.querySelector('[aria-selected=true]')?.scrollIntoView({ block: 'nearest' }),
    [position, pieces],
  );
  const onKeyDown = (event: KeyboardEvent): void => {
    const to = { ArrowLeft: position - 1, ArrowRight: position + 1, Home: 0, End: pieces.length - 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    if (pieces[to]) useProbe.setState({ position: to });
  };
  const first = Math.max(0, position - REACH);
  return (
    <div
      ref={list}
      className="tokens"
      role="listbox"
      aria-label="Tokens"
      aria-orientation="horizontal"
      aria-activedescendant={`token-${position}`}
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      {pieces.slice(first, position + REACH).map(({ id, piece }, offset) => {
        const at = first + offset;
        return (
          <span
            key={at}
            id={`token-${at}`}
            role="option"
            aria-selected={at === position}
            className={`${at < own ? 'framing' : at < promptLength ? '' : 'reply'} ${read?.includes(at) ? 'read' : ''} ${found.includes(at) ? 'found' : ''}`}
            title={`Position ${at}, token ${id}${read?.includes(at) ? '. The benchmark reads it.' : ''}`}
            onClick={() => useProbe.setState({ position: at })}
          >
            {showToken(piece)}
          </span>
        );
      })}
    </div>
  );
}

export function Analysis({
  model,
  prompt,
  patch,
  answers,
  item,
}: {
  model: ModelInfo;
  prompt: Prompt;
  patch: string;
  answers: AnswerPair;
  item?: BankItem;
}) {
  const { tab, follow, position: chosen, layer: chosenLayer } = useProbe();
  const [kind, setKind] = useState<string>(model.captureKinds[0]);
  const followed = follow === 'none' ? undefined : answers[follow];
  const answer = (followed?.loading ? undefined : followed?.data?.tokens) ?? [];
  const { isEditable } = useInspected();
  const query = useCall('tokens', { ...inputOf(prompt), answer });
  const hasWords = item !== undefined && item.parts.length > 0;
  const hits = useCall('hiddenCells', hasWords ? { patch, item: item.key } : undefined);
  if (query.error) return <Failure message={query.error} retry={query.retry} />;
  const read = query.input && promptKey({ ...query.input, text: query.input.prompt });
  if (!query.data || read !== promptKey(prompt)) return <Loading>Reading the prompt</Loading>;

  const tokens = query.data;
  const position = Math.min(chosen ?? item?.positions.at(-1) ?? tokens.promptLength - 1, tokens.pieces.length - 1);
  const layer = Math.min(chosenLayer ?? model.layers >> 1, model.layers - 1);
  const { heads, recurrence } = model.byLayer[layer]!;
  // Later tokens can't change this one's results, so they are left out, and an answer's arrival redraws nothing.
  const place = { patch, position, tokens: tokens.pieces.slice(0, position + 1).map(({ id }) => id) };
  const labels = tokens.pieces.map(({ piece }) => showToken(piece));
  const found = hits.data && !hits.loading ? [...hits.data.base, ...hits.data.patched].map((hit) => hit.position) : [];

  const use = (): void => {
    const text = position < tokens.promptLength ? tokens.code.prompt : tokens.code.whole;
    const at = position === tokens.promptLength - 1 ? -1 : position;
    addStatement(`${freshName('h')} = ${kind}(${text}, ${kind === 'logits' ? '' : `layer=${layer}, `}position=${at})`);
  };

  return (
    <>
      <div className="token-strip">
        <Tokens tokens={tokens} position={position} read={item?.positions} found={found} />
        <Select
          label="Text after the prompt"
          value={follow}
          options={[
            ['base', "+ base's answer"],
            ['patched', '+ patched answer'],
            ['none', 'Prompt only'],
          ]}
          onChange={(value) => useProbe.setState({ follow: value })}
        />
      </div>
      <div className="bar">
        <Choice
          label="Probe view"
          look="tabs"
          value={tab}
          options={TABS}
          onChange={(value) => useProbe.setState({ tab: value })}
        />
        <span className="grow" />
        <Select
          label="Layer"
          value={layer}
          options={numbered(model.layers, 'Layer')}
          onChange={(value) => useProbe.setState({ layer: value })}
        />
        <Select
          label="Vector"
          value={kind}
          options={model.captureKinds.map((name) => [name, name] as const)}
          onChange={setKind}
        />
        <Button
          icon={Code}
          disabled={!isEditable}
          title="Add a line that captures this vector at the chosen token"
          onClick={use}
        >
          Use in script
        </Button>
      </div>
      {tab === 'lens' && hasWords && <Findings item={item} patch={patch} query={hits} />}
      <div className="scroll analysis" tabIndex={0} role="group" aria-label={TABS.find(([name]) => name === tab)![1]}>
        {tab === 'next' && <NextTokens place={place} labels={labels} />}
        {tab === 'lens' && <Lens place={place} labels={labels} layer={layer} item={item} />}
        {tab === 'attention' && recurrence && (
          <Empty icon={Repeat} title={`Layer ${layer} is recurrent`}>
            Its heads keep a running memory, and have no attention pattern. These layers have one:{' '}
            {model.byLayer.flatMap((sizes, at) => (sizes.recurrence ? [] : at)).join(', ')}.
          </Empty>
        )}
        {tab === 'attention' && !recurrence && (
          <Attention key={heads} place={place} labels={labels} layer={layer} heads={heads} own={tokens.own} />
        )}
        {tab === 'neurons' && <Neurons place={place} layer={layer} model={model} />}
      </div>
    </>
  );
}
