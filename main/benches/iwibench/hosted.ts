// What a host keeps for IWIBench.
import { oncePer } from '../../common/once';
import type { Host } from '../../harness/host/host';
import type { LoadedModel } from '../../harness/host/loaded-model';
import { Bench, type BenchOptions } from './bench';
import type { TaskRow } from './catalogue/rows';
import { Runs } from './runs';
import { Service } from './service';

declare module '../../harness/host/host' {
  interface HostChoices extends BenchOptions {
    /** Rows of another catalogue, served beside our own tasks. */
    rows?: readonly TaskRow[];
    sessionHours?: number;
  }
}

export const benchOn = oncePer(
  ({ model, target }: LoadedModel, { workspace, choices }: Host) =>
    new Bench(model, target, workspace, { ...choices, gradesAhead: true }),
);

/** On the open model, after waiting for one that is on its way. */
export const benchOf = async (host: Host): Promise<Bench> => benchOn(await host.loaded(), host);

export const runsOf = oncePer(({ workspace }: Host) => new Runs(workspace));

export const serviceOf = oncePer(
  (host: Host) => new Service(host.workspace, () => benchOf(host), host.choices.sessionHours, host.choices.rows),
);
