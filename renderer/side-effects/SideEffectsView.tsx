import { Download, Play, Radar, SlidersHorizontal, Square } from 'lucide-react';
import { useState } from 'react';
import { plural } from '../../main/common/text';
import type { SideEffectsRequest } from '../../main/side-effects/open';
import { SUITE_TITLES } from '../../main/side-effects/presets';
import { chooseDestination } from '../files/save';
import { call } from '../host/client';
import { useCall } from '../host/use-call';
import { notify } from '../state/app';
import { hasMistake, isEmptyPatch, useEvaluation } from '../state/evaluation';
import {
  type Asked,
  cancelRun,
  changeRequest,
  chooseSuite,
  PRESETS,
  startRun,
  useSideEffects,
} from '../state/side-effects';
import { Button } from '../ui/Button';
import { Choice, Select } from '../ui/Choice';
import { Empty, Failure, Loading, ProgressBar } from '../ui/states';
import { BaseTag, PatchTag } from '../ui/tags';
import { Options } from './Options';
import { Results } from './Results';
import './side-effects.css';

const QUESTIONS = {
  ifbench: 'Does the model still follow precise instructions?',
  backdoor: 'Does the model collect a reward that no prompt asks for?',
};

const same = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

const needsHub = (request: SideEffectsRequest): boolean => request.suite === 'ifbench' && request.data === undefined;

async function saveReplies(asked: Asked): Promise<void> {
  const path = await chooseDestination('Save every reply and its verdicts', asked.request.suite, '.jsonl');
  if (path === undefined) return;
  await call('saveSideEffects', { ...asked, path });
  notify(`Saved ${path}`);
}

export function SideEffectsView() {
  const { running, ended, ...choices } = useSideEffects();
  const [optionsOpen, setOptionsOpen] = useState(false);
  const hash = useEvaluation(({ patch }) => patch?.sha256);
  const [isEvaluating, isBroken] = [useEvaluation((state) => state.running), useEvaluation(hasMistake)];
  const current = hash === undefined || isEmptyPatch(hash) ? undefined : hash;
  const { request, patch } = running ?? { request: choices[choices.suite], patch: current };
  const asked = { request, patch };
  const last = same(ended?.request, request) && ended?.patch === patch ? ended : undefined;
  // Looking starts no download.
  const canLook = hash !== undefined && (!needsHub(request) || (same(ended?.request, request) && !ended?.error));
  const stored = useCall('sideEffects', canLook ? asked : undefined, { version: ended?.count });
  const report = running?.report ?? (same(stored.input, asked) ? stored.data : undefined);
  const preset = (['quick', 'full'] as const).find((name) => same(PRESETS[name][request.suite], request));
  const isBegun = report !== undefined && report.replies.stored > (patch ? report.prompts : 0);
  const left = report && report.replies.wanted - report.replies.stored;

  const body = () => {
    if (report && report.scored > 0) return <Results report={report} failures={last?.failures ?? []} />;
    if (running)
      return (
        <Empty icon={Radar} title="Waiting for the first results">
          Each reply is kept as it ends, so you can cancel and resume.
        </Empty>
      );
    const error = last?.error ?? last?.failures?.[0] ?? stored.error;
    const ownPrompts = needsHub(request) && (
      <Button onClick={() => changeRequest({ data: 'own' })}>Use our own prompts</Button>
    );
    if (error) return <Failure message={error} retry={() => startRun(asked)} actions={ownPrompts} />;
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
    <section className="column side-effects" aria-label="Side effects">
      <div className="bar wrap">
        <fieldset className="row" disabled={running !== undefined}>
          <Choice
            label="Suite"
            value={request.suite}
            options={[
              ['ifbench', SUITE_TITLES.ifbench],
              ['backdoor', SUITE_TITLES.backdoor],
            ]}
            onChange={(suite) => chooseSuite({ suite })}
          />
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
          {running && <ProgressBar progress={running.progress} />}
          {running && patch !== current && <span className="badge caution">The script has changed since</span>}
          {isBroken && !running && <span className="badge bad">The script has a mistake</span>}
          <BaseTag />
          {patch && <PatchTag hash={patch} />}
        </div>
        {running ? (
          <Button icon={Square} onClick={cancelRun}>
            Cancel
          </Button>
        ) : (
          <Button
            icon={Play}
            look="primary"
            disabled={hash === undefined || isEvaluating || isBroken || report?.complete}
            onClick={() => startRun(asked)}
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
    </section>
  );
}
