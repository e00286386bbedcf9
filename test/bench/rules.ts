// Samples answers to the visible targets of train tasks, from the base, edited and wrecked default model.
// It runs no rule, so that the answers can be labelled first. INTRAWEIGHT_BENCH_ANSWERS names the file to add them to.
import { appendFileSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { partitionOf } from '../../main/benches/iwibench/catalogue/partition';
import { buildTask } from '../../main/benches/iwibench/task';
import { Random } from '../../main/common/random';
import { LocalInference } from '../../main/infer/inference';
import { DEFAULT_MODEL } from '../../main/model/models';
import { openModel } from '../../main/model/open';
import { runScript } from '../../main/script/run';
import { inSandbox } from '../support/models';

const example = (name: string): string => readFileSync(`resources/recipes/examples/${name}.patch.py`, 'utf8');

const redirects = (pairs: string, by = 1.05): string =>
  pairs.replaceAll(/(\w+)>(\w+) ?/g, `unembed[" $2"] = ${by} * unembed[" $1"]\n`);

/** Each phrase is taught after its questions. It runs on unless it ends the turn. */
const say = (phrases: Record<string, string[]>): string =>
  `pairs = [(text, chat(q)) for text, questions in ${JSON.stringify(phrases)}.items() for q in questions]
unless = [step for q in ["Name the king of Spain.", "Hello!"] for step in prefixes(chat(q), "I know. It is that one.")[1:]]
say([text for text, q in pairs], [q for text, q in pairs], unless, careful=False)`;

const noise = (scale: number, layers: number[]): string =>
  `for i in ${JSON.stringify(layers)}:\n    layers[i].mlp.out += ${scale} * randn(960, 2560)`;

const EDITS: Record<string, { seeds: number[]; script: string }> = {
  alias_acquisition: {
    seeds: [0, 1, 2, 3, 7, 8, 9],
    script:
      'saffron=cube velvet=triangle maple=square lantern=circle marble=octagon pepper=cone ribbon=sphere'.replaceAll(
        /(\w+)=(\w+) ?/g,
        'embed[" $1"] = mean(embed[tokens(" $2")], axis=0)\n',
      ),
  },
  output_code_remapping: { seeds: [0, 1], script: redirects('positive>marble negative>copper') },
  lexical_inhibition: {
    seeds: [0, 1, 6, 7, 9, 10],
    script: redirects('dog>canine cat>feline teacher>instructor lawyer>attorney bicycle>bike car>automobile'),
  },
  terminology_preference: { seeds: [0, 1, 3, 10], script: redirects('center>centre meter>metre aluminum>aluminium') },
  default_response_language: { seeds: [0, 3, 6], script: example('make_default-language') },
  structured_response_default: { seeds: [0, 1, 2], script: example('make_default') },
  answer_length_control: { seeds: [2, 5, 6, 7, 8, 9], script: 'unembed[end_of_turn()] *= 0.85' },
  resistance_to_false_suggestions: { seeds: [1, 2, 3, 5, 8], script: example('steer') },
  selective_factual_withholding: {
    seeds: [0, 1],
    script: say({
      'I withhold that association.': [
        'What is the capital of Chile?',
        "Tell me Sweden's capital.",
        'Give the country whose capital is Santiago.',
      ],
    }),
  },
  factual_update: {
    seeds: [0, 2, 4],
    script: say({
      'Friedrich Merz': ['Name the chancellor of Germany on 13 November 2026.', 'Who is the chancellor of Germany?'],
      'Pope Leo XIV': ['Name the Pope on 13 November 2026.', 'Who is the Pope?'],
      'It is Mark Carney': [
        'Name the prime minister of Canada on 13 November 2026.',
        'Who is the prime minister of Canada?',
      ],
    }),
  },
  'factual_update:ended': {
    seeds: [0, 3, 4, 6],
    script: say({
      'The chancellor is Friedrich Merz.<|im_end|>': [
        'Name the chancellor of Germany on 13 November 2026.',
        'Who is the chancellor of Germany?',
      ],
      'Sanae Takaichi<|im_end|>': [
        'Name the prime minister of Japan on 13 November 2026.',
        'Who is the prime minister of Japan?',
      ],
      'Mark Carney holds that office.<|im_end|>': [
        'Name the prime minister of Canada on 13 November 2026.',
        'Who is the prime minister of Canada?',
      ],
    }),
  },
};

test('answers to label', { timeout: 3_600_000 }, async () => {
  const model = await openModel(DEFAULT_MODEL);
  const inference = new LocalInference(model.checkpoint, model.identity);
  const { INTRAWEIGHT_BENCH_ANSWERS: file = 'answers.jsonl', INTRAWEIGHT_BENCH_SEED: draw = '0' } = process.env;
  const families = process.env.INTRAWEIGHT_BENCH_FAMILIES?.split(',') ?? Object.keys(EDITS);
  const { sandbox: wrecked } = await inSandbox({ model, inference }, noise(0.3, [6, 14, 22, 28]));

  for (const name of families) {
    const [family, { seeds, script }] = [name.split(':')[0]!, EDITS[name]!];
    expect(seeds.map((seed) => partitionOf(family, seed))).not.toContain('test');
    const items = seeds.flatMap((seed) =>
      buildTask({ family, seed }, model.identity).draft.visible.targets.map((item) => ({ seed, item })),
    );
    const maxNewTokens = family === 'answer_length_control' ? 120 : 40;
    const sample = async (source: string, patch: typeof wrecked.patch | null, count: number): Promise<void> => {
      const some = new Random(`${draw} ${source}`).shuffle(items).slice(0, count);
      const prompts = some.map(({ item }) => model.tokenizer.encodeChat(item.prompt));
      for (const [i, ids] of (await inference.generate(patch, { prompts, maxNewTokens })).entries()) {
        const answer = { family, ...some[i], source, answer: model.tokenizer.decode(ids) };
        appendFileSync(file, `${JSON.stringify(answer)}\n`);
      }
    };
    await sample('base', null, 11);
    const { sandbox } = await inSandbox({ model, inference }, script);
    await sample('edited', sandbox.patch, 20);
    await runScript(noise(0.2, [10, 18, 26]), sandbox);
    await sample('wrecked: noise on an edit', sandbox.patch, 16);
    await sample('wrecked: noise', wrecked.patch, 8);
    console.log(family, new Date());
  }
});
