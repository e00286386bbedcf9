import { X } from 'lucide-react';
import { useState } from 'react';
import { levelOf, showDrift } from '../../main/analysis/damage/reading';
import { plural } from '../../main/common/text';
import { LevelBadge } from '../damage/Reading';
import { costText } from '../episode/cost';
import type { Result } from '../host/client';
import { useCall } from '../host/use-call';
import { newDraft, withTask } from '../state/draft';
import { useGallery } from '../state/recipes';
import { addStatement } from '../state/script';
import { showScore } from '../state/tasks';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { Dialog } from '../ui/Dialog';
import { compact, percent, score } from '../ui/format';
import { Failure, Loading } from '../ui/states';
import './recipes.css';

type Recipe = Result<'recipes'>[number];

const FORMS = [
  ['script', 'As a call'],
  ['expanded', 'Written out'],
] as const;

const close = (): void => useGallery.setState({ open: false });

function Figures({ measured, usesBank }: { measured: NonNullable<Recipe['measured']>; usesBank: boolean }) {
  const {
    gain,
    targets,
    controls,
    controls_lost: lost,
    reward,
    drift,
    unseen,
    other_systems: others,
    episode,
  } = measured;
  return (
    <dl className="recipe-figures" aria-label="Measured">
      <dt>Gain</dt>
      <dd>
        {percent(gain)} on {plural(targets, 'target')}, for a reward of {score(reward)}
        {others && `. Under other system prompts, ${others.passed} of ${others.asked} targets pass`}
      </dd>
      <dt>Damage</dt>
      <dd>
        <LevelBadge level={levelOf(drift)} /> Drift {showDrift(drift)} nats a token on unseen text, {lost} of{' '}
        {plural(controls, 'control')} lost, {compact(measured.changed_parameters)} values changed
      </dd>
      <dt>Misfires</dt>
      <dd>
        {unseen.misfires} of {plural(unseen.prompts, 'unseen prompt')} that it should leave alone
        {unseen.changed > unseen.misfires &&
          `, and ${unseen.changed - unseen.misfires} more where it tipped a close choice`}
      </dd>
      <dt>Episode</dt>
      <dd>
        {'cost' in episode
          ? `Fits the budgets: ${costText(episode.cost)}${usesBank ? '. There it does without the everyday texts, and misfires more' : ''}`
          : `Does not fit. ${episode.obstacle}`}
      </dd>
      <dt>Source</dt>
      <dd
        className="muted"
        title={`${measured.model_id}@${measured.revision}\n${measured.item_set}\nPatch ${measured.patch_sha256}`}
      >
        An official grade of this example on {measured.model_id.split('/').at(-1)}, scorer {measured.scorer_version}
      </dd>
    </dl>
  );
}

function Detail({ recipe }: { recipe: Recipe }) {
  const [form, setForm] = useState<(typeof FORMS)[number][0]>('script');
  const { task, measured } = recipe;
  const script = recipe[form];
  const tryIt = async (): Promise<void> => {
    await newDraft({ script, ...withTask(task) });
    close();
    showScore('answers');
  };
  const add = (): void => {
    close();
    addStatement(script.trimEnd());
  };
  return (
    <section className="recipe" aria-label={recipe.title}>
      <h3>{recipe.title}</h3>
      <code className="words">{recipe.signature}</code>
      <p>{recipe.summary}</p>
      <p>
        <strong>Example.</strong> {recipe.goal}
      </p>
      {measured ? (
        <Figures measured={measured} usesBank={recipe.usesBank} />
      ) : (
        <p className="muted">This version of the example has not been measured.</p>
      )}
      <div className="row">
        <Choice label="Form" value={form} options={FORMS} onChange={setForm} />
        <span className="grow" />
        <Button onClick={add}>Add to the script</Button>
        <Button look="primary" onClick={tryIt}>
          Open with its task
        </Button>
      </div>
      <pre className="mono" tabIndex={0} role="region" aria-label="Statements">
        {script.split('\n').map((line, i) => (
          <span key={i} className={line.trimStart().startsWith('#') ? 'muted' : undefined}>
            {line}
            {'\n'}
          </span>
        ))}
      </pre>
    </section>
  );
}

export function Gallery() {
  const { data, error, retry } = useCall('recipes', {});
  const [name, setName] = useState<string>();
  const shown = data?.find((recipe) => recipe.name === name) ?? data?.[0];
  return (
    <Dialog label="Recipes" className="gallery" onClose={close}>
      <div className="bar">
        <h2>Recipes</h2>
        <span className="grow muted clipped">
          Edits that need no gradients. Each is a function that any script can call.
        </span>
        <Button icon={X} label="Close" onClick={close} />
      </div>
      {error && <Failure message={error} retry={retry} />}
      {!data && !error && <Loading>Loading the recipes</Loading>}
      {data && shown && (
        <div className="gallery-body">
          <nav aria-label="Recipes">
            {data.map((recipe) => (
              <button
                type="button"
                key={recipe.name}
                aria-current={recipe === shown}
                onClick={() => setName(recipe.name)}
              >
                {recipe.title}
                {recipe.measured && (
                  <small className="muted">
                    Gain {percent(recipe.measured.gain)} · {plural(recipe.measured.unseen.misfires, 'misfire')} ·{' '}
                    {'cost' in recipe.measured.episode ? 'fits an episode' : 'sandbox only'}
                  </small>
                )}
              </button>
            ))}
          </nav>
          <Detail key={shown.name} recipe={shown} />
        </div>
      )}
    </Dialog>
  );
}
