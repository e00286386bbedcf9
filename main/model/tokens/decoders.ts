// The way back: from tokens, as the vocabulary spells them, to text.
import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { patternSchema, replaceIn } from './patterns';
import { BYTE_CHARACTERS, metaspaceOptions } from './pre-tokenizers';
import { build, type Builder, type Step, withOptions } from './steps';

type Decoder = (tokens: readonly string[]) => readonly string[];

const BYTE_OF = new Map(BYTE_CHARACTERS.map((character, byte) => [character, byte]));

/** An added token may have characters that stand for no byte, and is then its own text. */
export function bytesOf(token: string): Buffer {
  const bytes = Array.from(token, (character) => BYTE_OF.get(character));
  return bytes.every((byte) => byte !== undefined) ? Buffer.from(bytes) : Buffer.from(token);
}

const byteFallback: Decoder = (tokens) => {
  const runs: (string | number[])[] = [];
  for (const token of tokens) {
    const [hex, last] = [/^<0x([0-9a-f]{2})>$/i.exec(token)?.[1], runs.at(-1)];
    if (hex === undefined) runs.push(token);
    else if (Array.isArray(last)) last.push(Number.parseInt(hex, 16));
    else runs.push([Number.parseInt(hex, 16)]);
  }
  return runs.flatMap((run) => {
    if (typeof run === 'string') return run;
    return isUtf8(Buffer.from(run)) ? Buffer.from(run).toString() : run.map(() => '\ufffd');
  });
};

const SPACED = [' .', ' ?', ' !', ' ,', " ' ", " n't", " 'm", " 's", " 've", " 're"];

/** Takes out the spaces that a word tokenizer leaves before punctuation. */
export const cleanUpSpaces = (text: string): string =>
  SPACED.reduce((sofar, spaced) => sofar.replaceAll(spaced, spaced.trim()), text);

const DECODERS: Record<string, Builder<Decoder>> = {
  ByteLevel: () => (tokens) => [Buffer.concat(tokens.map(bytesOf)).toString()],
  ByteFallback: () => byteFallback,
  Fuse: () => (tokens) => [tokens.join('')],
  Replace: withOptions(
    { pattern: patternSchema, content: z.string() },
    ({ pattern, content }) =>
      (tokens) =>
        tokens.map((token) => replaceIn(token, pattern, content)),
  ),
  Strip: withOptions(
    { content: z.string().min(1), start: z.int(), stop: z.int() },
    ({ content, start, stop }) =>
      (tokens) =>
        tokens.map((token) => {
          for (let i = 0; i < start && token.startsWith(content); i++) token = token.slice(content.length);
          for (let i = 0; i < stop && token.endsWith(content); i++) token = token.slice(0, -content.length);
          return token;
        }),
  ),
  Metaspace: withOptions(metaspaceOptions, ({ replacement, prepend_scheme, add_prefix_space }) => {
    const first = add_prefix_space && prepend_scheme !== 'never' ? '' : ' ';
    return (tokens) => tokens.map((token, i) => token.replaceAll(replacement, i === 0 ? first : ' '));
  }),
  WordPiece: withOptions(
    { prefix: z.string(), cleanup: z.boolean() },
    ({ prefix, cleanup }) =>
      (tokens) =>
        tokens
          .map((token, i) => (i === 0 ? token : token.startsWith(prefix) ? token.slice(prefix.length) : ` ${token}`))
          .map((token) => (cleanup ? cleanUpSpaces(token).replaceAll(' do not', " don't") : token)),
  ),
  BPEDecoder: withOptions(
    { suffix: z.string() },
    ({ suffix }) =>
      (tokens) =>
        tokens.map((token, i) => token.replaceAll(suffix, i === tokens.length - 1 ? '' : ' ')),
  ),
};

export function decoderOf(steps: readonly Step[]): (tokens: readonly string[]) => string {
  const all = steps.map((step) => build(DECODERS, 'decoder', step));
  return (tokens) => all.reduce((sofar, decode) => decode(sofar), tokens).join(all.length > 0 ? '' : ' ');
}
