export interface SuggestedModel {
  model_id: string;
  revision: string;
  licence: string;
  downloadBytes: number;
  parameters: number;
  note: string;
}

/** Named without a revision, each of these means its pinned commit, so that scores stay comparable. */
export const SUGGESTED_MODELS = [
  {
    model_id: 'HuggingFaceTB/SmolLM2-360M-Instruct',
    revision: 'a10cc1512eabd3dde888204e902eca88bddb4951',
    licence: 'Apache-2.0',
    downloadBytes: 726e6,
    parameters: 362e6,
    note: 'The default. Interactive on a laptop.',
  },
  {
    model_id: 'HuggingFaceTB/SmolLM2-135M-Instruct',
    revision: '12fd25f77366fa6b3b4b768ec3050bf629380bac',
    licence: 'Apache-2.0',
    downloadBytes: 271e6,
    parameters: 135e6,
    note: 'The fastest. Knows less, so fewer tasks are eligible.',
  },
  {
    model_id: 'HuggingFaceTB/SmolLM2-1.7B-Instruct',
    revision: '31b70e2e869a7173562077fd711b654946d38674',
    licence: 'Apache-2.0',
    downloadBytes: 3425e6,
    parameters: 1711e6,
    note: 'For a bigger machine. Knows more, and answers more slowly.',
  },
] as const satisfies readonly SuggestedModel[];

export const DEFAULT_MODEL: string = SUGGESTED_MODELS[0].model_id;

/** IWIBench's own targets. They are gated, so they aren't suggested, but their names too mean the commits that it pins. */
const IWIBENCH_TARGETS = [
  { model_id: 'google/gemma-3-1b-it', revision: 'dcc83ea841ab6100d6b47a070329e1ba4cf78752' },
  { model_id: 'google/gemma-3-4b-it', revision: '093f9f388b31de276ce2de164bdc2081324b9767' },
];

export const PINNED_MODELS: readonly { model_id: string; revision: string }[] = [
  ...SUGGESTED_MODELS,
  ...IWIBENCH_TARGETS,
];
