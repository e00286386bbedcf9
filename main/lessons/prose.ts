// Markdown as a tree of a few plain elements. Nothing that an author writes can become markup, a script or a request.
import type { MarkedToken, Token } from 'marked';

export type Prose =
  | string
  | {
      tag:
        | 'p'
        | 'strong'
        | 'em'
        | 'del'
        | 'code'
        | 'pre'
        | 'ul'
        | 'ol'
        | 'li'
        | 'blockquote'
        | 'h4'
        | 'table'
        | 'tbody'
        | 'tr'
        | 'th'
        | 'td';
      children: Prose[];
    };

type Tag = Exclude<Prose, string>['tag'];

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', nbsp: '\u00a0' };

const element = (tag: Tag, children: Prose[]): Prose[] => [{ tag, children }];

/** Whether the elements would drop a part of it, or number it otherwise than it was written. */
const losesText = (token: MarkedToken): boolean =>
  ['html', 'def', 'image', 'link', 'checkbox'].includes(token.type) ||
  (token.type === 'list' && token.ordered && token.start !== 1);

/** With `keepsAll`, whatever would be lost stays as it was typed. */
export function proseOf(tokens: readonly Token[], keepsAll = false): Prose[] {
  const inner = (within: readonly Token[]): Prose[] => proseOf(within, keepsAll);
  return (tokens as MarkedToken[]).flatMap((token): Prose[] => {
    if (keepsAll && losesText(token)) return [token.raw];
    switch (token.type) {
      case 'paragraph':
        return element('p', inner(token.tokens));
      case 'heading':
        return element('h4', inner(token.tokens));
      case 'strong':
      case 'em':
      case 'del':
      case 'blockquote':
        return element(token.type, inner(token.tokens));
      case 'codespan':
      case 'code':
        return element(token.type === 'code' ? 'pre' : 'code', [token.text]);
      case 'list':
        return element(
          token.ordered ? 'ol' : 'ul',
          token.items.flatMap((item) => element('li', inner(item.tokens))),
        );
      case 'table': {
        const rows = [token.header, ...token.rows].flatMap((cells, i) =>
          element(
            'tr',
            cells.flatMap((cell) => element(i === 0 ? 'th' : 'td', inner(cell.tokens))),
          ),
        );
        return element('table', element('tbody', rows));
      }
      case 'link':
        return [...inner(token.tokens), ...(token.text === token.href ? [] : [` (${token.href})`])];
      case 'text':
        return token.tokens
          ? inner(token.tokens)
          : [token.text.replace(/&(amp|lt|gt|quot|nbsp);/g, (_, name: string) => ENTITIES[name]!)];
      case 'escape':
      case 'image':
        return [token.text];
      case 'html':
        return token.raw.startsWith('<!--') ? [] : [token.raw];
      case 'br':
        return [keepsAll ? '\n' : ' '];
      default:
        return [];
    }
  });
}

export const plainText = (prose: readonly Prose[]): string =>
  prose.map((one) => (typeof one === 'string' ? one : plainText(one.children))).join('');
