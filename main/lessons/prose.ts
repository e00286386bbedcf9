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

export function proseOf(tokens: readonly Token[]): Prose[] {
  return (tokens as MarkedToken[]).flatMap((token): Prose[] => {
    switch (token.type) {
      case 'paragraph':
        return element('p', proseOf(token.tokens));
      case 'heading':
        return element('h4', proseOf(token.tokens));
      case 'strong':
      case 'em':
      case 'del':
      case 'blockquote':
        return element(token.type, proseOf(token.tokens));
      case 'codespan':
      case 'code':
        return element(token.type === 'code' ? 'pre' : 'code', [token.text]);
      case 'list':
        return element(
          token.ordered ? 'ol' : 'ul',
          token.items.flatMap((item) => element('li', proseOf(item.tokens))),
        );
      case 'table': {
        const rows = [token.header, ...token.rows].flatMap((cells, i) =>
          element(
            'tr',
            cells.flatMap((cell) => element(i === 0 ? 'th' : 'td', proseOf(cell.tokens))),
          ),
        );
        return element('table', element('tbody', rows));
      }
      case 'link':
        return [...proseOf(token.tokens), ...(token.text === token.href ? [] : [` (${token.href})`])];
      case 'text':
        return token.tokens
          ? proseOf(token.tokens)
          : [token.text.replace(/&(amp|lt|gt|quot|nbsp);/g, (_, name: string) => ENTITIES[name]!)];
      case 'escape':
      case 'image':
        return [token.text];
      case 'html':
        return token.raw.startsWith('<!--') ? [] : [token.raw];
      case 'br':
        return [' '];
      default:
        return [];
    }
  });
}

export const plainText = (prose: readonly Prose[]): string =>
  prose.map((one) => (typeof one === 'string' ? one : plainText(one.children))).join('');
