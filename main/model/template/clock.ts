// A template that wrote today's date would make answers change overnight. For templates it is always the midnight that
// starts Friday 26 July 2024, which is the date that Llama 3's templates fall back to, and the language is English.

const DIRECTIVES: Record<string, string> = {
  a: 'Fri', A: 'Friday', w: '5', u: '5', d: '26', e: '26', j: '208', U: '29', W: '30', V: '30',
  b: 'Jul', h: 'Jul', B: 'July', m: '07', y: '24', g: '24', Y: '2024', G: '2024', C: '20',
  H: '00', k: ' 0', I: '12', l: '12', p: 'AM', P: 'am', M: '00', S: '00', f: '000000', z: '', Z: '',
  c: 'Fri Jul 26 00:00:00 2024', x: '07/26/24', D: '07/26/24', F: '2024-07-26',
  X: '00:00:00', T: '00:00:00', R: '00:00', r: '12:00:00 AM', n: '\n', t: '\t', '%': '%',
}; // prettier-ignore

/** Python's `strftime`. A minus sign, as in `%-m`, drops a number's padding. */
export const formatNow = (format: string): string =>
  format.replace(/%(-?)(.)/gs, (directive, unpadded: string, letter: string) => {
    const text = DIRECTIVES[letter];
    if (text === undefined) throw new Error(`strftime_now does not support ${directive}`);
    return unpadded ? text.replace(/^[0 ](?=\d$)/, '') : text;
  });
