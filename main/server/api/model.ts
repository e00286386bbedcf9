import { z } from 'zod';
import { VERSION } from '../../common/package';
import { runtimeInfo } from '../../engine/runtime';
import { endpoint, nothing } from './endpoint';

export const modelApi = {
  status: endpoint(nothing, (_, { host }) => ({
    version: VERSION,
    provider: runtimeInfo().provider,
    opening: host.opening,
    model: host.current && { ...host.current.model.identity, loading: host.current.loading },
  })),

  /** Returns at once. `status` follows the download. */
  openModel: endpoint(z.object({ reference: z.string().max(4096) }), ({ reference }, { host }) => {
    host.open(reference).catch(() => undefined);
  }),
};
