import type { ModelInfo } from '../state/app';
import type { TraceQuestion } from '../state/trace';

export interface Example extends TraceQuestion {
  name: string;
  summary: string;
}

/** The corrupt prompt repeats the other name, so the answer and its rival change places. */
const giving = (to: string, by: string, isFirst: boolean, place: string, thing: string) => {
  const sentence = (giver: string): string =>
    `When ${isFirst ? `${to} and ${by}` : `${by} and ${to}`} went to the ${place}, ${giver} gave a ${thing} to`;
  return { clean: sentence(by), corrupt: sentence(to), answer: ` ${to}`, versus: ` ${by}` };
};

const GIVINGS = [
  giving('Mary', 'John', true, 'store', 'drink'),
  giving('Tom', 'James', false, 'park', 'ball'),
  giving('Paul', 'Anna', true, 'school', 'book'),
  giving('Alice', 'David', false, 'garden', 'ring'),
];

export const examplesFor = ({ hasChat, layers }: ModelInfo): Example[] => [
  {
    name: 'Who gets the drink',
    summary: 'Follow one changed name through the residual, to the last token.',
    pairs: GIVINGS.slice(0, 1),
    raw: true,
  },
  {
    name: 'The heads that pick a name',
    summary: 'Patch each attention head, and average over four such sentences.',
    pairs: GIVINGS,
    raw: true,
    over: 'heads',
  },
  {
    name: 'Where a fact lives',
    summary: 'Blur “Steve Jobs” with noise, and see which MLPs bring Apple back.',
    pairs: [{ clean: 'Steve Jobs was the founder of', noise: 'Steve Jobs', answer: ' Apple' }],
    raw: true,
    over: 'mlp',
    window: layers > 8 ? 5 : 1,
  },
  {
    name: 'Copying from earlier',
    summary: 'See which heads write the next word of a repeated list.',
    pairs: [
      {
        clean: 'red lamp river seven coat window horse, red lamp river seven',
        corrupt: 'red lamp river seven window coat horse, red lamp river seven',
        answer: ' coat',
        versus: ' window',
      },
    ],
    raw: true,
    method: 'direct',
    over: 'components',
  },
  {
    name: hasChat ? 'A capital, in a chat' : 'A capital',
    summary: 'Swap France for Italy, and find the attention that carries the country.',
    pairs: [
      hasChat
        ? {
            clean: 'What is the capital of France?',
            corrupt: 'What is the capital of Italy?',
            start: 'The capital is',
            answer: ' Paris',
            versus: ' Rome',
          }
        : {
            clean: 'The capital of France is the city of',
            corrupt: 'The capital of Italy is the city of',
            answer: ' Paris',
            versus: ' Rome',
          },
    ],
    raw: !hasChat,
    over: 'attention',
  },
];
