// The circuits that pages have open. Each is a small model beside the language model, and needs nothing of it.
import { dirname } from 'node:path';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { isFolder } from '../../common/files';
import { oncePer } from '../../common/once';
import type { Host } from '../../harness/host/host';
import { LoadedModel } from '../../harness/host/loaded-model';
import type { Workspace } from '../../harness/workspace/workspace';
import { Sandbox } from '../../script/sandbox';
import { readTaskFolder } from './folder';
import { editedNetworkOf } from './live';
import { modelOfNetwork } from './scripted';
import { type CircuitTask, FAMILY_IDS } from './task';

export const circuitKey = z.union([
  z.object({ family: z.enum(FAMILY_IDS), seed: z.int().nonnegative() }),
  z.object({ folder: z.string().max(4096) }),
]);

export type CircuitKey = z.output<typeof circuitKey>;

export interface OpenCircuit {
  task: CircuitTask;
  loaded: LoadedModel;
}

/** In an attempt a script only writes the answer. Reading weights would make it a tool that no meter counts. */
export class WritingOnly extends Sandbox {
  override read(): Promise<Float32Array> {
    throw new UserError("A script can't read weights during an attempt. Write numbers, or use the analysis tool.");
  }

  /** A patch's differences would give the weights away. */
  override otherWeights(): never {
    throw new UserError(
      "A script can't open other weights during an attempt. Write numbers, or use the analysis tool.",
    );
  }

  override solver(): never {
    throw new UserError("A script can't solve for weights during an attempt. Write numbers, or use the analysis tool.");
  }

  override async write(...[write, statement]: Parameters<Sandbox['write']>): Promise<void> {
    if (JSON.stringify({ ...write, tensor: undefined }).includes('"tensor"')) await this.read();
    await super.write(write, statement);
  }
}

class Circuits {
  private readonly open = new LRUCache<string, OpenCircuit>({ max: 16 });

  /** `opened` refuses a folder that the user hasn't opened. */
  constructor(
    private readonly workspace: Workspace,
    private readonly opened: (path: string) => Promise<string>,
  ) {}

  /** `afresh` reads a folder again. */
  async get(key: CircuitKey, afresh = false): Promise<OpenCircuit> {
    const name = JSON.stringify(key);
    const known = this.open.get(name);
    if (known && !afresh && !known.loaded.model.checkpoint.stamps.changed()) return known;
    const task =
      'folder' in key
        ? await readTaskFolder(await this.opened(key.folder))
        : (await import('./generate')).generateTask(key.family, key.seed);
    const model = await modelOfNetwork(editedNetworkOf(task), this.workspace);
    // Calls that ran at once must agree on who holds the patches.
    const other = this.open.get(name)?.loaded;
    const isSame =
      other?.model.identity.revision === model.identity.revision && !other.model.checkpoint.stamps.changed();
    const circuit = { task, loaded: isSame ? other : new LoadedModel(model) };
    this.open.set(name, circuit);
    return circuit;
  }

  /** A patch's hash covers its model, so it says which that is. */
  holding(patch: string | null): LoadedModel | undefined {
    return [...this.open.values()].find(({ loaded }) => patch !== null && loaded.holds(patch))?.loaded;
  }
}

export const circuitsOf = oncePer(
  (host: Host) =>
    // A file would stand for the folder that it is in.
    new Circuits(host.workspace, async (path) =>
      host.openedWhole(isFolder(await host.opened(path)) ? path : dirname(path)),
    ),
);
