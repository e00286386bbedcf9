// What a task gives beyond its weights, and the fields of an answer that is no patch.
import { Code } from 'lucide-react';
import { Folded } from '../agent/Folded';
import { changeCircuit, chooseRow, type Circuit } from '../state/circuit';
import { useDraft } from '../state/draft';
import { addStatement } from '../state/script';
import { Button } from '../ui/Button';

const NAMES: Record<string, string> = { program: 'Program', before_program: 'Before', after_program: 'After' };

/** The operations that these tasks list, as the script has them. */
function statementsOf(patch: readonly unknown[]): string[] {
  return patch.map((operation) => {
    const { op, tensor, factor, axis, indices } = operation as {
      op: string;
      tensor: string;
      factor?: number;
      axis?: number;
      indices?: number[];
    };
    if (op !== 'scale' && op !== 'zero') return `# ${JSON.stringify(operation)}`;
    const slice = indices
      ? `[${axis === 1 ? ':, ' : ''}${indices.length === 1 ? indices[0] : `[${indices.join(', ')}]`}]`
      : '';
    return `${tensor}${slice} *= ${factor ?? 0}`;
  });
}

function Field({ name, label, placeholder }: { name: string; label: string; placeholder: string }) {
  const fields = useDraft(({ draft }) => draft.circuit?.fields);
  return (
    <input
      className="grow mono"
      aria-label={label}
      placeholder={placeholder}
      spellCheck={false}
      autoComplete="off"
      value={fields?.[name] ?? ''}
      onChange={({ target }) => changeCircuit({ fields: { ...fields, [name]: target.value } })}
    />
  );
}

export const ProgramFields = ({ circuit: { fields } }: { circuit: Circuit }) =>
  fields.some((name) => name in NAMES) && (
    <div className="bar programs">
      {fields.map((name) => (
        <label key={name} className="row grow">
          {NAMES[name]}
          <Field
            name={name}
            label={NAMES[name]!}
            placeholder="xor(x0, and(x1, not(x2))), with or, nand, nor, mux, majority"
          />
        </label>
      ))}
    </div>
  );

function Patches({
  label,
  patches,
  forecast,
}: {
  label: string;
  patches: NonNullable<Circuit['forecasts']>;
  forecast?: boolean;
}) {
  return (
    <section aria-label={label}>
      <h3 className="eyebrow">{label}</h3>
      {patches.map(({ id, patch }) => {
        const lines = statementsOf(patch);
        return (
          <div key={id} className="row patch-choice">
            <span className="muted">{id}</span>
            <code className="grow words">{lines.join('\n') || 'no edit'}</code>
            {forecast &&
              [0, 1].map((head) => (
                <Field key={head} name={`${id}.${head}`} label={`${id}, head ${head}`} placeholder={`head ${head}`} />
              ))}
            <Button
              icon={Code}
              label={`Add ${id} to the script`}
              disabled={lines.length === 0}
              onClick={() => addStatement(lines.join('\n'))}
            />
          </div>
        );
      })}
    </section>
  );
}

export const hasGivens = ({ examples, forecasts }: Circuit): boolean => Boolean(examples ?? forecasts);

export function Givens({
  circuit: { examples, hypotheses, forecasts, probes, programs, inputs, notes, instruction },
}: {
  circuit: Circuit;
}) {
  const rowOf = (input: number[]): number =>
    Math.max(
      0,
      inputs.findIndex((one) => one.join() === input.join()),
    );
  return (
    <div className="scroll givens" tabIndex={0} role="region" aria-label="What is given">
      {forecasts && <Patches label="Your forecasts" patches={forecasts} forecast />}
      {examples && (
        <section>
          <h3 className="eyebrow">It should give</h3>
          {examples.map(({ input, expected }, i) => (
            <button key={i} type="button" className="link mono row" onClick={() => chooseRow(rowOf(input))}>
              {input.join(' ')} → {expected.join(' ')}
            </button>
          ))}
        </section>
      )}
      {hypotheses && <Patches label="Possible repairs" patches={hypotheses} />}
      {probes && <Patches label="For practice" patches={probes} />}
      {Array.isArray(programs) && (
        <section>
          <h3 className="eyebrow">Its programs</h3>
          <p className="muted">
            Each head was built to add up codes[token] × positions[j] over the input, where padding adds 0. A mod
            program answers (sum + offset) mod 3, and a threshold program counts the cuts that the sum reaches.
          </p>
          {programs.map((program, head) => (
            <code key={head} className="words row">
              h{head}:{' '}
              {JSON.stringify(program)
                .replace(/"/g, '')
                .replace(/,(?=[a-z])/g, ', ')}
            </code>
          ))}
        </section>
      )}
      <section>
        <h3 className="eyebrow">The network</h3>
        {notes.map((note) => (
          <p key={note} className="muted words">
            {note}
          </p>
        ))}
        <Folded summary="What a model is asked" text={instruction} />
      </section>
    </div>
  );
}
