// Sorts the files of one folder into rollouts, and gives traces to the folders that they tell of.
import { basename, dirname, parse, sep } from 'node:path';
import { known } from '../../common/fields';
import { groupBy } from '../../common/lists';
import { byProgress, type Fingerprint, isSameRollout, shortened, type Stage, together } from './fingerprint';
import { fingerprintOf, hashFile, sampleFile } from './identity';
import { type Found, type Kind, USUAL_NAMES } from './recognise';
import type { Entry, Parts } from './rollout';

type Group = Partial<Record<Kind, Found>>;

/** Later ones know better. */
const PARTS = [
  'example',
  'script',
  'completions',
  'trajectory',
  'patch',
  'patchRecord',
  'calibration',
  'results',
  'trace',
  'messages',
  'transcript',
] as const;

export const NO_FACTS = {
  trace_id: null,
  editor: null,
  effort: null,
  family: null,
  seed: null,
  model_id: null,
  revision: null,
  reward: null,
};

const stemOf = ({ path }: Found): string => parse(path).name;
const membersOf = (group: Group): Found[] => PARTS.flatMap((kind) => group[kind] ?? []);
const traceIdOf = (group: Group): unknown => membersOf(group).find(({ facts }) => facts.trace_id)?.facts.trace_id;
const patchHashOf = (group: Group): string | undefined =>
  (group.patchRecord ?? group.results ?? group.trace)?.patchHash ?? group.results?.patchHash;

async function groupsOf(files: Found[], signal?: AbortSignal): Promise<Group[]> {
  const byKind = groupBy(files, ({ kind }) => kind);
  const groups: Group[] = [];
  const ofKind = (kind: Kind): Found[] => {
    const isUsual = (file: Found): number => Number(basename(file.path) === USUAL_NAMES[kind]);
    const all = (byKind.get(kind) ?? []).toSorted((a, b) => isUsual(b) - isUsual(a));
    return [...groupBy(all, (file) => file.sha256 || file.path).values()].map(([first]) => first!);
  };
  const place = (file: Found, group: Group | undefined): void => {
    if (group) group[file.kind] = file;
    else groups.push({ [file.kind]: file });
  };
  const open = (kind: Kind): Group[] => groups.filter((group) => !group[kind]);

  for (const kind of ['results', 'calibration', 'trace'] as const) {
    const found = ofKind(kind);
    const byId = groupBy(groups, (group) => String(traceIdOf(group)));
    for (const file of found) {
      const id = file.facts.trace_id;
      const same = id ? byId.get(id)?.find((group) => !group[kind]) : undefined;
      const isOnly = found.length === 1 && groups.length === 1 && (!id || !traceIdOf(groups[0]!));
      place(file, same ?? (isOnly ? groups[0] : undefined));
    }
  }
  // These name no rollout, so they go to the one that the folder is about, if there is one.
  const main = (): Group | undefined =>
    groups.length === 1 ? groups[0] : groups.find((group) => group.results ?? group.calibration);
  for (const kind of ['trajectory', 'transcript', 'messages', 'completions'] as const)
    for (const file of ofKind(kind)) {
      const group = main();
      const isSpare = group?.[kind] && (group.results ?? group.trace ?? group.calibration);
      if (!isSpare) place(file, group?.[kind] ? undefined : group);
    }

  const [records, patches] = [ofKind('patchRecord'), ofKind('patch')];
  const naming = groupBy(open('patchRecord'), (group) => patchHashOf(group) ?? '');
  for (const file of records) {
    const same = file.patchHash ? naming.get(file.patchHash)?.find((group) => !group.patchRecord) : undefined;
    const isMain = (records.length === 1 || basename(file.path) === USUAL_NAMES.patchRecord) && !main()?.patchRecord;
    place(file, same ?? (isMain ? main() : undefined));
  }
  // By name first: a patch that was altered must stay with its record, for the audit to say so.
  const left = new Set(patches);
  const pair = (groupFor: (file: Found) => Group | undefined): void => {
    for (const file of left) {
      const group = groupFor(file);
      if (group && !group.patch && left.delete(file)) group.patch = file;
    }
  };
  const byStem = new Map(groups.flatMap((group) => (group.patchRecord ? [[stemOf(group.patchRecord), group]] : [])));
  pair((file) => byStem.get(stemOf(file)));
  pair((file) => (patches.length === 1 || basename(file.path) === USUAL_NAMES.patch ? main() : undefined));
  for (const file of left) file.sha256 ||= await hashFile(file.path, signal);
  const byHash = groupBy(open('patch'), (group) => patchHashOf(group) ?? '');
  pair((file) => byHash.get(file.sha256)?.find((group) => !group.patch));
  for (const file of left) place(file, undefined);

  const fallback = main();
  for (const kind of ['script', 'example'] as const) {
    const stems = groupBy(
      open(kind).flatMap((group) => membersOf(group).map((member) => ({ group, member }))),
      ({ member }) => stemOf(member),
    );
    for (const file of ofKind(kind)) {
      const group = stems.get(stemOf(file))?.find((one) => !one.group[kind])?.group ?? fallback;
      if (group) group[kind] ??= file;
    }
  }
  return groups.filter((group) => membersOf(group).some((file) => !file.isMinor));
}

function fingerprintIn(group: Group, isSampled: boolean): Fingerprint {
  const members = membersOf(group);
  const isGraded = group.results !== undefined || typeof group.trace?.facts.reward === 'number';
  const stage: Stage = isGraded ? 'graded' : (group.patch ?? patchHashOf(group)) ? 'submitted' : 'editing';
  const held = members.map(({ kind, sha256 }) => [
    kind === 'messages' ? 'transcript' : kind === 'patch' && isSampled ? 'sample' : kind,
    shortened(sha256),
  ]);
  return {
    ...members.reduce((marks, member) => ({ ...marks, ...member.marks }), {}),
    holds: { stage, ...(Object.fromEntries(held) as Fingerprint['holds']) },
  };
}

/** The rollouts among the files of one folder. `isWhole` says that they are all of its files. */
export async function entriesOf(files: Found[], isWhole: boolean, signal?: AbortSignal): Promise<Entry[]> {
  const groups = await groupsOf(files, signal);
  const protocol = files.find(({ kind }) => kind === 'protocol');
  const entries: Entry[] = [];
  for (const group of groups) {
    const { patch, trace } = group;
    const recorded = patchHashOf(group);
    const sample = patch && recorded ? await sampleFile(patch.path) : undefined;
    if (patch) patch.sha256 = sample ?? (patch.sha256 || (await hashFile(patch.path, signal)));
    const members = membersOf(group);
    const parts: Parts = Object.fromEntries(
      members.map(({ kind, path, line }) => [kind === 'messages' ? 'transcript' : kind, line ?? path]),
    );
    const folder = dirname(members[0]!.path);
    const isFolder = isWhole && members.length > 1 && (groups.length === 1 || !!group.calibration);
    const path = isFolder ? folder : (patch ?? group.results ?? trace ?? members.find((one) => !one.isMinor)!).path;
    entries.push({
      id: '',
      fingerprint: fingerprintIn(group, sample !== undefined),
      name: (path === trace?.path && trace.facts.trace_id) || basename(path),
      path,
      ...NO_FACTS,
      ...(!trace && /^[0-9a-f]{48}$/.test(basename(folder)) && { session_id: basename(folder) }),
      ...members.reduce((facts, member) => ({ ...facts, ...member.facts }), protocol?.facts ?? {}),
      ...(trace && trace.facts.reward !== null && known({ reward: group.results?.facts.reward })),
      ...known({ planted: group.example?.planted, trace_sha256: trace?.lineHash }),
      parts,
    });
  }
  return entries;
}

function sharedDepth(a: string, b: string): number {
  const [first, second] = [a.split(sep), b.split(sep)];
  const differs = first.findIndex((part, i) => part !== second[i]);
  return differs < 0 ? first.length : differs;
}

const isLoneTrace = ({ parts }: Entry): boolean => parts.trace !== undefined && Object.keys(parts).length === 1;

/** A folder without a trace takes the nearest that has its session id, or its trace id and nothing that tells them apart. A trace that no folder holds stays. */
export function joinTraces(entries: readonly Entry[]): Entry[] {
  const lone = entries.filter(isLoneTrace);
  const byTrace = groupBy(lone, (entry) => entry.trace_id ?? '');
  const bySession = groupBy(lone, (entry) => entry.session_id ?? '');
  const joined = entries.map((entry): Entry => {
    if (entry.parts.trace) return entry;
    const matches =
      (entry.session_id && bySession.get(entry.session_id)) ||
      (entry.trace_id ? (byTrace.get(entry.trace_id) ?? []) : []).filter((trace) =>
        isSameRollout(fingerprintOf(entry), fingerprintOf(trace)),
      );
    const [trace] = matches.toSorted(
      (a, b) =>
        byProgress(a.fingerprint, b.fingerprint) || sharedDepth(entry.path, b.path) - sharedDepth(entry.path, a.path),
    );
    if (!trace) return entry;
    return {
      ...trace,
      ...known(entry),
      ...known({ editor: trace.editor, effort: trace.effort }),
      reward: trace.reward === null ? null : (entry.reward ?? trace.reward),
      parts: { ...entry.parts, ...trace.parts },
      fingerprint: together(entry.fingerprint, trace.fingerprint),
    };
  });
  const held = new Set(joined.filter((entry) => !isLoneTrace(entry)).map((entry) => entry.trace_sha256));
  return joined.filter((entry) => !isLoneTrace(entry) || !held.has(entry.trace_sha256));
}
