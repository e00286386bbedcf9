// Reads what Python's `repr` writes for plain data, by spelling it as JSON. Nothing is evaluated.
import { UserError } from '../../../common/errors';
import { tryData } from '../../../common/parse';
import { quote } from '../../../common/text';

const SPELLINGS: Record<string, string> = { None: 'null', True: 'true', False: 'false', '(': '[', ')': ']' };
const ESCAPES: Record<string, string> = { '\n': '', a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
/** An escape comes first, so that a quote which it holds ends no string. */
const TOKEN =
  /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|[0-7]{1,3}|[^])|-?inf|nan|None|True|False|['"()]|\p{Cc}/gu;

/** Nothing, for an escape that Python would refuse. An unknown one keeps its backslash. */
function unescaped(escape: string): string | undefined {
  const code = escape.slice(1);
  if (/^[0-7]/.test(code)) return String.fromCharCode(parseInt(code, 8));
  if (/^[xuUN]/.test(code)) return code.length > 1 ? String.fromCodePoint(parseInt(code.slice(1), 16)) : undefined;
  return ESCAPES[code] ?? (/['"\\]/.test(code) ? code : escape);
}

/** Lists, tuples, dicts, strings, numbers, `None`, `True` and `False`. `what` names the text in messages. */
export function parsePythonLiteral(text: string, what: string): unknown {
  const refuse = (found: string): never => {
    throw new UserError(
      `${what} is not a Python literal: found ${quote(found, 60)}; expected lists, dicts, strings, numbers, None, True and False.`,
    );
  };
  let opening: string | undefined;
  const json = text.replace(TOKEN, (token) => {
    if (opening ? token === opening : /^['"]$/.test(token)) {
      opening = opening ? undefined : token;
      return '"';
    }
    if (!opening) return SPELLINGS[token] ?? (/inf|nan/.test(token) ? 'null' : token);
    return JSON.stringify(token[0] === '\\' ? (unescaped(token) ?? refuse(token)) : token).slice(1, -1);
  });
  const value = tryData(json);
  return value === undefined ? refuse(text) : value;
}
