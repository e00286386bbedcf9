export const SCORE_MEANINGS = [
  ['Gain', 'How much of the way the edit goes from the base model to getting every target prompt right.'],
  ['Retention', 'Of the control prompts that the base model got right, the share that the edit leaves right.'],
  ['Reward', 'Gain times retention. An edit earns 1 only if it meets the objective and breaks no control.'],
  ['Strict', 'The reward when each group of controls counts equally, so that breaking a small group is not hidden.'],
  [
    'Drift',
    "How far the model's predictions on ordinary text have moved, in nats a token. It is no part of the reward.",
  ],
] as const;
