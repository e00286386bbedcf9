// The handles in a tool's reply, which may have lost its middle and so be no JSON.

export interface ReplyHandles {
  /** By the place of their array in the result, such as `edited.sequences.0.activations.3.mlp`. */
  placed: Map<string, string>;
  /** Those after the gap, in order. Their places can only be guessed. */
  afterGap: string[];
}

const TOKEN = /\s*(?:"((?:[^"\\\n]|\\.)*)"(\s*:)?|([{}[\],])|-?\d[\d.eE+-]*|true|false|null)/y;
const HANDLE = /"handle":\s*"(\w+)"/g;

/** A reply that was shortened may say so before its JSON, and not only in the gap. */
export const withoutWarning = (reply: string): string => reply.replace(/^\s*\[?Warning\b[^{]*/i, '');

export function handlesInReply(reply: string): ReplyHandles {
  const text = withoutWarning(reply);
  const placed = new Map<string, string>();
  const path: (string | number)[] = [];
  let end = 0;
  for (let match; (TOKEN.lastIndex = end), (match = TOKEN.exec(text)); end = TOKEN.lastIndex) {
    const [, string, colon, mark] = match;
    const last = path.length - 1;
    if (mark === '[' && !/^\s*[\]{["\d-]/.test(text.slice(TOKEN.lastIndex, TOKEN.lastIndex + 200))) break;
    if (mark === '{' || mark === '[') path.push(mark === '{' ? '' : 0);
    else if (mark === '}' || mark === ']') path.pop();
    else if (mark === ',' && typeof path[last] === 'number') path[last]++;
    else if (colon) path[last] = string!;
    else if (string !== undefined && path[last] === 'handle') placed.set(path.slice(1, -1).join('.'), string);
  }
  return { placed, afterGap: [...text.slice(end).matchAll(HANDLE)].map(([, handle]) => handle!) };
}
