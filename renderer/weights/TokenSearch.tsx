import { useDeferredValue, useId, useMemo, useState } from 'react';
import { useCall } from '../host/use-call';
import { useApp } from '../state/app';
import { showToken } from '../ui/format';
import { searchTokens } from './token-search';

const MAX_RESULTS = 10;

function search(vocabulary: string[] | undefined, text: string): number[] {
  if (!vocabulary || text === '') return [];
  const id = /^#\d+$/.test(text) ? Number(text.slice(1)) : Infinity;
  return id < vocabulary.length ? [id] : searchTokens(vocabulary, text, MAX_RESULTS);
}

function Pieces({ text }: { text: string }) {
  const { data, loading } = useCall('pieces', { word: text }, { wait: 150 });
  const pieces = loading ? undefined : data;
  return (
    <p className="menu padded muted">
      No token holds that text.{pieces && ' After a space, it is read as '}
      {pieces?.slice(0, MAX_RESULTS).map((piece, i) => (
        <code key={i}>{showToken(piece)} </code>
      ))}
    </p>
  );
}

/** `shows` is the token that was picked last, for a place that doesn't name it otherwise. */
export function TokenSearch({ shows, onPick }: { shows?: string; onPick(id: number): void }) {
  const vocabulary = useApp((state) => state.vocabulary);
  const [typed, setTyped] = useState('');
  const list = useId();
  const [at, setAt] = useState(0);
  const query = useDeferredValue(typed);
  const found = useMemo(() => search(vocabulary, query), [query, vocabulary]);
  const pick = (id: number | undefined): void => {
    if (id === undefined) return;
    setTyped('');
    onPick(id);
  };
  const open = typed !== '' && found.length > 0;
  return (
    <div className="token-search">
      <input
        role="combobox"
        aria-label="Find a token"
        aria-expanded={open}
        aria-controls={list}
        aria-activedescendant={open ? `${list}-${at}` : undefined}
        placeholder={shows ? `Token: ${shows}` : 'Find a token, or #id'}
        spellCheck={false}
        value={typed}
        onChange={(event) => [setTyped(event.target.value), setAt(0)]}
        onBlur={() => setTyped('')}
        onKeyDown={(event) => {
          const step = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];
          if (step !== undefined && open) {
            event.preventDefault();
            setAt((at + step) % found.length);
          }
          if (event.key === 'Enter') pick(search(vocabulary, typed)[at]);
          if (event.key === 'Escape') setTyped('');
        }}
      />
      {open && (
        <div id={list} className="menu" role="listbox" aria-label="Tokens found">
          {found.map((id, i) => (
            <div
              key={id}
              id={`${list}-${i}`}
              className="menu-item"
              role="option"
              aria-selected={i === at}
              data-selected={i === at}
              onMouseDown={() => pick(id)}
              onMouseEnter={() => setAt(i)}
            >
              <code className="grow clipped">{showToken(vocabulary![id]!)}</code>
              <span className="muted figure">{id}</span>
            </div>
          ))}
        </div>
      )}
      {typed !== '' &&
        !open &&
        (vocabulary ? <Pieces text={typed} /> : <p className="menu padded muted">Reading the vocabulary…</p>)}
    </div>
  );
}
