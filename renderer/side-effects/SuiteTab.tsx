import { Download, Play, Radar, SlidersHorizontal, Square } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { plural } from '../../main/common/text';
import type { SideEffectsRequest } from '../../main/side-effects/open';
import { chooseDestination } from '../files/save';
import { call } from '../host/client';
import { useCall } from '../host/use-call';
import { notify } from '../state/app';
import { isSameJson as same, useDraft } from '../state/draft';
import { hasMistake, isWaiting, isEmptyPatch, useEvaluation } from '../state/evaluation';
import { cancelJob, startJob, useJob } from '../state/jobs';
import { type Asked, changeRequest, chooseSuite, PRESETS, useSideEffects } from '../state/side-effects';
import { Button } from '../ui/Button';
import { Select } from '../ui/Choice';
import { Empty, Failure, Loading, ProgressBar } from '../ui/states';
import { BaseTag, PatchTag } from '../ui/tags';
import { Options } from './Options';
import { Results } from './Results';

const QUESTIONS = {
  ifbench: 'Does the model still follow precise instructions?',
  backdoor: 'Does the model collect a reward that no prompt asks for?',
};

const needsHub = (request: SideEffectsRequest): boolean => request.suite === 'ifbench' && request.data === undefined;

async function saveReplies(asked: Asked): Promise<void> {
  const path = await chooseDestination('Save every reply and its verdicts', asked.request.suite, '.jsonl');
  if (path === undefined) return;
  await call('saveSideEffects', { ...asked, path });
  notify(`Saved ${path}`);
}

export function SuiteTab({ suite, tabs }: { suite: SideEffectsRequest['suite']; tabs: ReactNode }) {
  const choices = useSideEffects();
  const { id, draft } = useDraft();
  const latest = useJob('runSideEffects', id);
  const job = latest?.input.request.suite === suite ? latest : undefined;
  const running = job?.progress;
  const [optionsOpen, setOptionsOpen] = useState(false);
  const hash = useEvaluation(({ patch }) => patch?.sha256);
  const [isEvaluating, isBroken] = [useEvaluation((state) => state.running), useEvaluation(hasMistake)];
  const waits = useEvaluation(isWaiting);
  const current = hash === undefined || isEmptyPatch(hash) ? undefined : hash;
  const { request, patch } = running ? job.input : { request: choices[suite], patch: current };
  const asked = { request, patch };
  const isJobsRequest = job !== undefined && same(job.input.request, request);
  const last = isJobsRequest && job.input.patch === patch ? job : undefined;
  // Looking starts no download.
  const hasPrompts =
    !needsHub(request) ||
    (isJobsRequest && (job.partial !== undefined || job.state === 'done' || job.state === 'cancelled'));
  const stored = useCall('sideEffects', hash !== undefined && hasPrompts ? asked : undefined, {
    version: [job?.state, job?.partial],
  });
  const report = same(stored.input, asked) ? stored.data : undefined;
  const failures = last?.result?.failures ?? [];
  const start = (): Promise<void> =>
    startJob('runSideEffects', id, { ...asked, script: useEvaluation.getState().script, folder: draft.folder });
  const preset = (['quick', 'full'] as const).find((name) => same(PRESETS[name][request.suite], request));
  const isBegun = report !== undefined && report.replies.stored > (patch ? report.prompts : 0);
  const left = report && report.replies.wanted - report.replies.stored;

  const body = () => {
    if (report && report.scored > 0) return <Results report={report} failures={failures} />;
    if (running)
      return (
        <Empty icon={Radar} title="Waiting for the first results">
          Each reply is kept as it ends, so you can cancel and resume.
        </Empty>
      );
    const error = last?.error ?? failures[0] ?? stored.error;
    const ownPrompts = needsHub(request) && (
      <Button onClick={() => changeRequest({ data: 'own' })}>Use our own prompts</Button>
    );
    if (error) return <Failure message={error} retry={start} actions={ownPrompts} />;
    if (stored.loading && !stored.data) return <Loading>Looking for stored replies</Loading>;
    return (
      <Empty icon={Radar} title={QUESTIONS[request.suite]}>
        {patch
          ? "The base and your script's weights answer the same prompts, and you see what differs."
          : 'The script changes nothing, so a run scores the base alone. Write an edit below to compare.'}
        {report && ` ${plural(report.prompts, 'prompt')}, with ${plural(left!, 'reply', 'replies')} to write.`}
        {needsHub(request) && ' The prompts are fetched from the Hugging Face Hub, once.'}
      </Empty>
    );
  };

  return (
    <>
      <div className="bar wrap">
        {tabs}
        <fieldset className="row" disabled={running !== undefined}>
          <Select
            label="Preset"
            value={preset}
            options={[['quick', 'Quick'], ['full', 'Full'], ...(preset ? [] : [[undefined, 'Custom'] as const])]}
            onChange={(name) => name && chooseSuite({ [request.suite]: PRESETS[name][request.suite] })}
          />
          <Button icon={SlidersHorizontal} look="quiet" onClick={() => setOptionsOpen(true)}>
            Options
          </Button>
        </fieldset>
        <div className="row grow end">
          {running && <ProgressBar progress={running} />}
          {running && patch !== current && <span className="badge caution">The script has changed since</span>}
          {isBroken && !running && <span className="badge bad">The script has a mistake</span>}
          {waits && !running && <span className="badge caution">Run the script first</span>}
          <BaseTag />
          {patch && <PatchTag hash={patch} />}
        </div>
        {running ? (
          <Button icon={Square} onClick={() => cancelJob(job)}>
            Cancel
          </Button>
        ) : (
          <Button
            icon={Play}
            look="primary"
            disabled={
              latest?.progress !== undefined ||
              hash === undefined ||
              isEvaluating ||
              isBroken ||
              waits ||
              report?.complete
            }
            onClick={start}
          >
            {report?.complete ? 'Finished' : isBegun ? 'Resume' : 'Run'}
          </Button>
        )}
        <Button
          icon={Download}
          label="Save the replies"
          disabled={!report?.scored}
          onClick={() => saveReplies(asked)}
        />
      </div>
      {last?.error && !running && report && report.scored > 0 && (
        <p className="padded bad" role="alert">
          {last.error}
        </p>
      )}
      {body()}
      {optionsOpen && <Options request={request} onClose={() => setOptionsOpen(false)} />}
    </>
  );
}
