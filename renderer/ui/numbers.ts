// Numbers as people type them.
import { quote } from '../../main/common/text';

/** With an ordinary minus for the dashes that come with pasted text, and ordinary digits for wide ones. */
export const plainDigits = (text: string): string =>
  text
    .replace(/[−–—]/g, '-')
    .replace(/[！-～]/g, (wide) => wide.normalize('NFKC'))
    .trim();

export function numberIn(text: string): number | undefined {
  const plain = plainDigits(text);
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) && Number.isFinite(Number(plain))
    ? Number(plain)
    : undefined;
}

export const shownAsFound = (text: string): string => (text.trim() ? quote(text.trim(), 40) : 'nothing');
