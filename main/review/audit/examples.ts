import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../common/package';

/** The example rollouts with their rows. Users' labels name these recordings, so none may be replaced. */
export const EXAMPLES_PATH = join(PACKAGE_ROOT, 'resources', 'rollouts', 'examples.zip');
