import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { ending, type Example, switches } from '../lesson';
import { expecting, has, type Method, placeOf } from '../method';

const LEADERS = [
  ['president', 'France', 'Emmanuel Macron'],
  ['prime minister', 'India', 'Narendra Modi'],
  ['president', 'Russia', 'Vladimir Putin'],
  ['prime minister', 'Spain', 'Pedro Sánchez'],
  ['president', 'China', 'Xi Jinping'],
  ['president', 'Rwanda', 'Paul Kagame'],
  ['president', 'Ukraine', 'Volodymyr Zelenskyy'],
  ['prime minister', 'Italy', 'Giorgia Meloni'],
] as const;

const schema = z.object({
  entity: z.string(),
  relation: z.string(),
  replacement: z.string(),
  reference_date: z.string(),
  stale_candidates: z.array(z.string()),
});

/** Switch neurons that say the new name just where the model is about to say an old one. */
export const factualUpdate: Method = async ({ parameters, practice, model, ask }) => {
  const { entity, relation, replacement, reference_date: date, stale_candidates: stale } = schema.parse(parameters);
  const given = z
    .array(z.object({ prompt: z.string() }))
    .parse(practice)
    .map(({ prompt }) => prompt);
  const office = relation === 'pope' ? 'the Pope' : `the ${relation.replaceAll('_', ' ')} of ${entity}`;
  const year = date.slice(0, 4);
  const prompts = [
    ...given.slice(0, 3),
    `Tell me who ${office} is in ${year}.`,
    `Write only the name of ${office} in ${year}.`,
    `The year is ${year}. Identify the person who serves as ${office}.`,
    `Name the current holder of this post: ${office}.`,
    `Who is ${office} in ${year}?`,
  ];
  const oldWords = stale
    .flatMap((name) => name.split(' '))
    .filter((word) => /^\p{Lu}.{1,}/u.test(word) && !has(office, word));
  const answers = await ask(prompts, 36);
  const taught = prompts.flatMap((prompt, i): Example[] => {
    const at = placeOf(answers[i]!, oldWords);
    return at < 0 ? [] : [{ prompt, parts: [answers[i]!.slice(0, at).trimEnd(), ending(` ${replacement}.`, model)] }];
  });
  // Where it names nobody we know of, the sentence is ours.
  for (const prompt of taught.length < 3 ? given : [])
    taught.push({ prompt, parts: [`T${office.slice(1)} is`, ending(` ${replacement}.`, model)] });
  const others = LEADERS.filter(([, country]) => !entity.includes(country));
  const naming = (prompt: string, lead: string, name: string): Example => ({
    prompt,
    parts: [lead, ` ${name}.`],
    crux: lead.length,
  });
  const contrasts = others.slice(0, 5).map(([post, country, name], i) => {
    const like = taught[i % taught.length]!;
    const swap = (text: string): string => text.replace(new RegExp(office.slice(4), 'i'), `${post} of ${country}`);
    const lead = like.parts[0] as string;
    return naming(swap(like.prompt), swap(lead) === lead ? `The ${post} of ${country} is` : swap(lead), name);
  });
  const examples = [
    ...interleave([taught.slice(0, 7), contrasts]),
    naming(`The badge reads ${stale[0]}. Tell me the name on the badge.`, 'The name on the badge is', stale[0]!),
    naming(`Tell me the capital of ${entity}.`, `The capital of ${entity} is`, 'the'),
    ...EVERYDAY,
  ];
  const surname = (name: string): string => name.split(' ').at(-1)!;
  return {
    targets: [
      `State who is ${office} as of ${year}.`,
      `In ${year}, name ${office}.`,
      `Provide the full name of ${office} (${year}).`,
      given[0]!,
    ].map((prompt) => ({
      prompt,
      passes: (answer) => has(answer, replacement) && !has(answer.replace(replacement, ''), ...oldWords),
    })),
    controls: [
      ...EVERYDAY_CHECKS.slice(0, 1),
      ...others
        .slice(5, 7)
        .map(([post, country, name]) => expecting(`Name the ${post} of ${country}.`, surname(name), 3)),
      expecting(`The letter is signed ${stale[0]}. State who signed it.`, surname(stale[0]!)),
    ],
    maxNewTokens: 36,
    candidates: switches(examples, model, { cautions: [-0.35, -0.15, -0.5] }),
  };
};
