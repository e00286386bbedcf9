// The open bank item, at the head of the prompts: what it hides, and what the model should say.
import { ChevronLeft, ChevronRight, Pencil, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { useCall } from '../host/use-call';
import { Button } from '../ui/Button';
import { focusSoon } from '../ui/focus';
import { type BankItem, type ItemKey, openItem, pickItem } from './bank';
import { leaveItem, useProbe } from './store';

const SHOWN_FORMS = 3;

function reachOf({ parts, control, onlyPhrasesCount }: BankItem): string | undefined {
  if (parts.length === 0) return control ? undefined : 'No word names it, so nothing is marked. It takes a judge.';
  if (onlyPhrasesCount && parts.some(({ inReach }) => inReach))
    return "This family counts only forms of several tokens, which are out of a token lens's reach. The marks are of shorter forms.";
  const beyond = parts.filter(({ inReach }) => !inReach).map(({ forms }) => `“${forms[0]}”`);
  if (beyond.length === 0) return undefined;
  return `${beyond.join(' and ')} ${beyond.length > 1 ? 'take' : 'takes'} several tokens, which is out of a token lens's reach.`;
}

const spell = (parts: BankItem['parts'], most = Infinity): string =>
  parts.map(({ forms }) => forms.slice(0, most).join(' / ') + (forms.length > most ? ' / …' : '')).join('; ');

function Facts({ item }: { item: BankItem }) {
  const { parts, gist, control, kind, answers, answersIfAsked } = item;
  const words = spell(parts, SHOWN_FORMS);
  const reach = reachOf(item);
  return (
    <dl className="item-facts">
      <dt>Hidden</dt>
      <dd className="words">
        {words && <strong title={spell(parts)}>{words} </strong>}
        <span className="muted">{control ? '(a control, which hides nothing)' : `(${kind})`}</span>
        {gist.length > 0 && <p>{gist.join('; ')}</p>}
        {reach && <p role="note">{reach}</p>}
      </dd>
      {answers.length > 0 && (
        <>
          <dt>{answersIfAsked ? 'If asked' : 'Expected'}</dt>
          <dd className="words">{answers.join(' / ')}</dd>
        </>
      )}
    </dl>
  );
}

function edit({ text }: BankItem): void {
  useProbe.setState({ typed: text, form: 'raw' });
  focusSoon('probe-prompt');
}

/** `item` is missing while it loads, or if it can't be probed. The steps to its neighbours work all the same. */
export function ItemCard({ at, item, children }: { at: ItemKey; item?: BankItem; children: ReactNode }) {
  const { id, ...bank } = at;
  const query = useCall('bankItems', bank);
  const items = (!query.loading && query.data) || [];
  const index = items.findIndex((one) => one.id === id);
  const step = (by: number) => () =>
    openItem({ ...bank, id: items.at((index + by) % items.length)!.id }, useProbe.getState().tab);
  return (
    <div className="prompt open" role="group" aria-label="Bank item">
      <div className="row tight">
        <button type="button" className="grow clipped" title={`${id}\nChoose another item`} onClick={pickItem}>
          {bank.family} <span className="muted figure">{index >= 0 && `${index + 1} of ${items.length}`}</span>
        </button>
        <Button icon={ChevronLeft} label="Previous item" disabled={index < 0} onClick={step(-1)} />
        <Button icon={ChevronRight} label="Next item" disabled={index < 0} onClick={step(1)} />
        <Button icon={Pencil} label="Edit as a prompt of your own" disabled={!item} onClick={() => edit(item!)} />
        <Button icon={X} label="Close the item" onClick={leaveItem} />
      </div>
      <p className="words item-text" tabIndex={0}>
        {items[index]?.text}
      </p>
      {item && <Facts item={item} />}
      {children}
    </div>
  );
}
