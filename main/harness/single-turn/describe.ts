// A report's figures as text, for the terminal, the workbench and lessons alike.
import type { Estimate } from '../statistics';
import type { Flip, SuiteReport } from './report';
import { type Figure, leastOf, mostOf } from './undecided';

export { leastOf, mostOf };

const withSign = (value: number, digits: number): string => {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? size : `${value > 0 ? '+' : '−'}${size}`;
};

/** One number, or both ends of a range. */
export const describeFigure = (figure: Figure, format: (value: number) => string, divider = '–'): string =>
  typeof figure === 'number' ? format(figure) : [figure.least, figure.most].map((end) => format(end)).join(divider);

/** Shares have three decimals, and lengths one. */
export const figuresOf = ({ measures, lengths }: Pick<SuiteReport, 'measures' | 'lengths'>) =>
  [...measures, ...lengths].map((measure, i) => {
    const { base, patched, difference } = measure;
    const digits = i < measures.length ? 3 : 1;
    const plain = (value: number): string => Math.max(0, value).toFixed(digits);
    const signed = (value: number): string => withSign(value, digits);
    return {
      measure,
      isShare: i < measures.length,
      base: describeFigure(base.value, plain),
      patched: patched && describeFigure(patched.value, plain),
      difference: difference && describeFigure(difference.value, signed, ' to '),
      /** Of the difference, where there is one. */
      interval: (difference ?? base).interval?.map(difference ? signed : plain).join(' to ') ?? 'too few rows',
      change: difference && changeOf(difference),
    };
  });

/** Nothing, unless the interval leaves out 0. */
const changeOf = ({ interval }: Estimate<Figure>): 'rises' | 'falls' | undefined =>
  interval && interval[0] > 0 ? 'rises' : interval && interval[1] < 0 ? 'falls' : undefined;

export const describeFlip = ({ id, now, under }: Flip): string =>
  `${id} now ${now}${under === 'loose' ? ', by the loose rule only' : ''}`;

export function describeDecoding({
  request: { temperature, top_p, sample_seed, max_new_tokens },
}: Pick<SuiteReport, 'request'>): string {
  const sampled = `${temperature === null ? "the server's temperature" : `temperature ${temperature}`}, top-p ${top_p}, seed ${sample_seed}`;
  return `${temperature === 0 ? 'greedy' : sampled}, up to ${max_new_tokens} tokens`;
}
