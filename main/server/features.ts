// Every feature, in the order in which `--help` lists their commands.
import { backdoor } from '../benches/backdoor';
import { facts } from '../benches/facts';
import { ifbench } from '../benches/ifbench';
import { iwibench } from '../benches/iwibench';
import { workspacebench } from '../benches/workspacebench';
import { wspbench } from '../benches/wspbench';
import { lessons } from '../lessons';
import { review } from '../review';
import { sideEffects } from '../side-effects';
import { workbench } from '../workbench';

export const FEATURES = [
  workbench,
  iwibench,
  review,
  wspbench,
  ifbench,
  backdoor,
  workspacebench,
  facts,
  sideEffects,
  lessons,
] as const;
