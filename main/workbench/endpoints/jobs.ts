// The list of jobs. A job is started by the call that has the name of its kind.
import { z } from 'zod';
import { endpoint } from '../../harness/host/endpoint';
import { jobId } from '../../harness/host/job-records';
import { jobsOf } from '../../harness/host/jobs';

const named = z.object({ id: jobId });

export const jobsApi = {
  jobs: endpoint(z.object({ known: z.record(jobId, z.int()).default({}) }), ({ known }, { host }) =>
    jobsOf(host).list(known),
  ),

  cancelJob: endpoint(named, ({ id }, { host }) => jobsOf(host).cancel(id)),

  forgetJob: endpoint(named, ({ id }, { host }) => jobsOf(host).forget(id)),
};
