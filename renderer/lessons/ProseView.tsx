import { createElement, type ReactNode } from 'react';
import type { Prose } from '../../main/lessons/prose';

const nodesOf = (parts: readonly Prose[]): ReactNode[] =>
  parts.map((part, key) =>
    typeof part === 'string' ? part : createElement(part.tag, { key }, nodesOf(part.children)),
  );

export const ProseView = ({ parts }: { parts: readonly Prose[] }) =>
  parts.length > 0 && <div className="prose">{nodesOf(parts)}</div>;
