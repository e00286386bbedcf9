import type { Host } from '../host/host';
import type { Subject } from './run';

/** The host's open model. */
export async function subjectOn(host: Host): Promise<Subject> {
  const { model, inference } = await host.loaded();
  return { model, inference, workspace: host.workspace };
}
