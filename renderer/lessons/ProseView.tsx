import { createElement, type ReactNode } from 'react';
import type { Prose } from '../../main/lessons/prose';

const nodesOf = (parts: readonly Prose[]): ReactNode[] =>
  parts.map((part, key) =>
    typeof part === 'string' ? part : createElement(part.tag, { key }, nodesOf(part.children)),
  );

/** With `fold`, only that heading shows until it is opened. */
export function ProseView({ parts, fold }: { parts: readonly Prose[]; fold?: string }) {
  if (parts.length === 0) return null;
  const prose = <div className="prose">{nodesOf(parts)}</div>;
  return fold ? (
    <details className="folded-prose">
      <summary>{fold}</summary>
      {prose}
    </details>
  ) : (
    prose
  );
}
