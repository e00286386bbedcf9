// A large decomposition runs here, so that the host stays responsive and can cancel it.
import { parentPort, workerData } from 'node:worker_threads';
import { type LinalgJob, runLinalg } from './linalg';

parentPort?.postMessage(runLinalg(workerData as LinalgJob));
