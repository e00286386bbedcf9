// A circuit in the workbench: its question, its live grade, its drawing, and a person's attempts at it.
import { readdir } from 'node:fs/promises';
import { z } from 'zod';
import { messageOf, UserError } from '../../common/errors';
import { ifMissing } from '../../common/files';
import { randomHex } from '../../common/hash';
import { tryJson } from '../../common/parse';
import { endpoint, nothing, patchHash } from '../../harness/host/endpoint';
import type { Host } from '../../harness/host/host';
import { infoOf } from '../../harness/host/summaries';
import { followPath } from '../../harness/workspace/stored-paths';
import type { Workspace } from '../../harness/workspace/workspace';
import { Printer } from '../../script/print';
import { ANALYSIS_OPERATIONS } from './access/analysis';
import { addTurn, type AttemptRecord, attemptSchema, newRecord, restore } from './access/record';
import { drawingOf } from './drawing';
import { readAnswer } from './grade';
import { answerOf, editedNetworkOf, fieldsOf, liveGrade } from './live';
import { patchBetween } from './numeric-patch';
import { circuitKey, type CircuitKey, circuitsOf, type OpenCircuit } from './open-circuits';
import { provenanceOf } from './prompt';
import { tensorsOf } from './scripted';
import { type CircuitTask, CONDITIONS, FAMILIES, takesPatch } from './task';

const edited = z.object({ task: circuitKey, patch: patchHash });
const answered = edited.extend({ fields: z.record(z.string(), z.string()) });
const attemptId = z.string().regex(/^[0-9a-f]{16}$/);

const ATTEMPTS = ['circuits', 'people', 'attempts'];
const placeOf = (id: string): string[] => [...ATTEMPTS, `${id}.json`];

/** The edit of an edit-effects task, which is as public as both its networks are. */
function editScriptOf({ task: { before, target }, loaded }: OpenCircuit): string {
  if (!before) return '';
  const printer = new Printer(loaded.model);
  const lines = patchBetween(before.tensors, target.tensors).map(({ tensor, index, value }) =>
    printer.write({ tensor, selection: index, operation: 'fill', value }, String),
  );
  return `# The edit, from before to after.${lines.length > 0 ? '' : ' It changes no weight.'}\n${lines.map((line) => `${line}\n`).join('')}`;
}

async function attemptOf(host: Host, id: string, task: CircuitTask) {
  const record = await host.workspace.read(attemptSchema, ...placeOf(id));
  if (record?.task.target_digest !== provenanceOf(task).target_digest)
    throw new UserError('This attempt is gone, or its task has changed since. Leave it, and start another.');
  return { record, attempt: restore(record, { task, view: 'full' }) };
}

function viewOf({ record, attempt }: Awaited<ReturnType<typeof attemptOf>>) {
  const { condition, counters, limits, outcome, handles } = attempt;
  const turns = record.turns.map(({ calls, result }) => ({ call: calls[0], result: result && tryJson(result) }));
  return { condition, counters, limits, outcome, handles: handles.shapes, startedAt: record.started_at, turns };
}

function summaryOf(workspace: Workspace, id: string, { task, condition, started_at, turns, outcome }: AttemptRecord) {
  const { family, source, task_id } = task;
  const seed = new RegExp(`^${family} seed (\\d+)$`).exec(source)?.[1];
  const key: CircuitKey =
    seed === undefined ? { folder: followPath(workspace, source) } : { family, seed: Number(seed) };
  return {
    id,
    task: key,
    title: FAMILIES[family].title,
    condition,
    started_at,
    turns: turns.length,
    outcome,
    provenance: { task_id, scorer_version: String(task.scorer_version) },
  };
}

export const circuitsApi = {
  circuit: endpoint(z.object({ task: circuitKey }), async ({ task: key }, { host }) => {
    const circuit = await circuitsOf(host).get(key, 'folder' in key);
    const { task } = circuit;
    const { family, instruction, conditions, architecture, public: given } = task.question;
    return {
      family,
      title: FAMILIES[family].title,
      instruction,
      kind: architecture.kind,
      conditions: conditions.filter((condition) => condition !== 'C' || task.split),
      notes: [architecture.forward_definition, architecture.constructed_layout].filter(
        (note) => typeof note === 'string',
      ),
      seconds: task.question.limits.wall_seconds,
      takesPatch: takesPatch(task.question),
      fields: fieldsOf(task),
      inputs: task.inputs,
      practiceSize: task.split?.practice.length ?? 0,
      specification: given.specification?.outputs,
      examples: given.normative_examples,
      hypotheses: given.fault_hypotheses,
      programs: given.declared_programs,
      forecasts: given.forecast_interventions,
      probes: given.practice_interventions,
      operations: ANALYSIS_OPERATIONS,
      script: editScriptOf(circuit),
      model: infoOf(circuit.loaded.model),
      provenance: provenanceOf(task),
    };
  }),

  circuitScore: endpoint(answered, async ({ task: key, patch, fields }, { host }) => {
    const { task, loaded } = await circuitsOf(host).get(key);
    return liveGrade(task, fields, tensorsOf(loaded.patch(patch).weights));
  }),

  circuitDrawing: endpoint(
    edited.extend({ row: z.int().nonnegative(), step: z.int().nonnegative() }),
    async (input, { host }) => {
      const { task, loaded } = await circuitsOf(host).get(input.task);
      const { kind, tensors } = editedNetworkOf(task);
      const network = { kind, tensors: tensorsOf(loaded.patch(input.patch).weights) };
      return drawingOf(network, tensors, task.inputs[input.row] ?? task.inputs[0]!, input.step);
    },
  ),

  /** As WSPBench takes it. */
  circuitAnswer: endpoint(answered, async ({ task: key, patch, fields }, { host }) => {
    const { task, loaded } = await circuitsOf(host).get(key);
    const answer = answerOf(task, fields, tensorsOf(loaded.patch(patch).weights));
    // A slip in a field is told now, since submitting it would end the attempt.
    readAnswer(task, answer);
    return JSON.stringify(answer);
  }),

  startAttempt: endpoint(
    z.object({ task: circuitKey, condition: z.enum(CONDITIONS) }),
    async ({ task: key, condition }, { host }) => {
      const viewed = { task: (await circuitsOf(host).get(key)).task, view: 'full' as const };
      const [id, record]: [string, AttemptRecord] = [randomHex(16), newRecord(viewed, 'person', condition, 1)];
      restore(record, viewed);
      await host.workspace.write(record, ...placeOf(id));
      return id;
    },
  ),

  /** Every attempt that a person has made in this workspace, newest first. */
  attempts: endpoint(nothing, async (_, { host: { workspace } }) => {
    const names = await readdir(workspace.path(...ATTEMPTS)).catch(ifMissing([]));
    const [attempts, damaged]: [ReturnType<typeof summaryOf>[], string[]] = [[], []];
    for (const id of names.flatMap((name) => /^([0-9a-f]{16})\.json$/.exec(name)?.[1] ?? [])) {
      await workspace.read(attemptSchema, ...placeOf(id)).then(
        (record) => record && attempts.push(summaryOf(workspace, id, record)),
        (error: unknown) => damaged.push(messageOf(error)),
      );
    }
    return { attempts: attempts.toSorted((a, b) => b.started_at.localeCompare(a.started_at)), damaged };
  }),

  attempt: endpoint(z.object({ task: circuitKey, id: attemptId }), async ({ task: key, id }, { host }) =>
    viewOf(await attemptOf(host, id, (await circuitsOf(host).get(key)).task)),
  ),

  /** A tool call, or with no tool the answer. The clock runs from the start. Unlike a model's, a person's slip doesn't end the attempt. */
  attemptTurn: endpoint(
    z.object({ task: circuitKey, id: attemptId, tool: z.string().max(40).optional(), text: z.string() }),
    ({ task: key, id, tool, text }, { host }) =>
      host.workspace.exclusively('attempts', async () => {
        const { record, attempt } = await attemptOf(host, id, (await circuitsOf(host).get(key)).task);
        const seconds = Math.max(
          0,
          (Date.now() - Date.parse(record.started_at)) / 1000 - attempt.counters.wall_seconds,
        );
        addTurn(record, attempt, {
          seconds,
          text: tool ? '' : text,
          calls: tool ? [{ id: '', name: tool, arguments: text }] : [],
        });
        // The turn isn't saved, so the attempt stands as it was.
        if (attempt.outcome?.stop === 'protocol_violation')
          throw new UserError(`${attempt.outcome.reason} The call was not made, and it cost nothing.`);
        await host.workspace.write(record, ...placeOf(id));
        return viewOf({ record, attempt });
      }),
  ),
};
