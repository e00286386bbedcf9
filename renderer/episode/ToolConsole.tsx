import { Braces, Play } from 'lucide-react';
import { useEffect, useMemo } from 'react';
import { tryJson } from '../../main/common/parse';
import type { ToolName } from '../../main/episode/session';
import { arraysIn } from '../agent/reply-arrays';
import { useCall } from '../host/use-call';
import { useApp } from '../state/app';
import { callTool, useEpisode } from '../state/episode';
import { useGrade } from '../state/grading';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { costText, COUNTERS } from './cost';
import { type Forms, linesOf, requestOf } from './requests';
import type { Source } from './slices';
import { InspectForm, ReadForm, RunForm, WriteForm } from './ToolForms';

const TOOLS: Record<ToolName, string> = {
  run_target: 'Ask the model',
  read_weights: 'Read weights',
  inspect_target: 'Look inside',
  write_weights: 'Write weights',
};

export interface Console {
  tool: ToolName;
  forms: Forms;
  /** The requests that are being typed in place of their forms. */
  json: Partial<Record<ToolName, string>>;
}

/** The arrays that replies have given since the last write, and then the tensors. */
function useSources(): Source[] {
  const { tensors } = useApp((state) => state.model)!;
  const calls = useEpisode(({ record }) => record?.calls);
  return useMemo(() => {
    const written = calls?.findLastIndex(({ tool, ok }) => ok && tool === 'write_weights') ?? -1;
    const held = (calls ?? []).flatMap(({ ok, reply }, i) =>
      (ok && i > written && typeof reply === 'string' ? arraysIn(tryJson(reply)) : []).map(
        ({ handle, name, shape }): Source => ({ key: handle, kind: 'handle', label: `Call ${i + 1}: ${name}`, shape }),
      ),
    );
    const stored = tensors.map(({ name, code, shape, tokenRows }): Source => ({
      key: name,
      kind: 'tensor',
      label: code,
      shape,
      hasTokenRows: tokenRows,
    }));
    return [...held, ...stored];
  }, [tensors, calls]);
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch (error) {
    throw new Error(`This is not valid JSON: ${(error as Error).message}`, { cause: error });
  }
}

/** One call of one tool, priced as it is composed. */
export function ToolConsole({ id, state, setState }: { id: string; state: Console; setState(state: Console): void }) {
  const { tool, forms, json } = state;
  const { record, busy } = useEpisode();
  const grading = useGrade()?.progress !== undefined;
  const sources = useSources();
  const texts = tool === 'inspect_target' ? linesOf(forms[tool].texts) : [];
  const split = useCall('inspectedTokens', texts.length > 0 ? { texts } : undefined, { wait: 120 });
  const pieces = (texts.length > 0 && split.data) || [];

  const typed = json[tool];
  let request: unknown;
  let mistake = typed === undefined && texts.length > 0 ? split.error : undefined;
  try {
    const shortest = split.loading || mistake ? undefined : Math.min(...pieces.map(({ length }) => length));
    request = typed === undefined ? requestOf(tool, forms, sources, shortest) : parsed(typed);
  } catch (error) {
    mistake = (error as Error).message;
  }
  const priced = useCall('priceCall', request === undefined ? undefined : { id, tool, request }, {
    wait: 120,
    version: record?.counters.tool_calls,
  });
  const cost = priced.loading || request === undefined ? undefined : priced.data;
  useEffect(() => {
    useEpisode.setState({ callCost: cost });
    return () => useEpisode.setState({ callCost: undefined });
  }, [cost]);
  const over =
    record && COUNTERS.some((counter) => record.counters[counter] + (cost?.[counter] ?? 0) > record.limits[counter]);
  const problem = mistake ?? priced.error;

  const bind = <Tool extends ToolName>(name: Tool) => ({
    form: forms[name],
    change: (changes: Partial<Forms[Tool]>) =>
      setState({ ...state, forms: { ...forms, [name]: { ...forms[name], ...changes } } }),
  });
  const setJson = (text: string | undefined): void => setState({ ...state, json: { ...json, [tool]: text } });
  return (
    <div className="stack padded console">
      <div className="row spread">
        <Choice
          label="Tool"
          value={tool}
          options={Object.entries(TOOLS) as [ToolName, string][]}
          onChange={(next) => setState({ ...state, tool: next })}
        />
        <Button
          icon={Braces}
          label={`Show the request to ${tool} as JSON`}
          aria-pressed={typed !== undefined}
          onClick={() => setJson(typed === undefined ? JSON.stringify(request ?? {}) : undefined)}
        />
      </div>
      {typed === undefined ? (
        <div className="tool-form">
          {tool === 'run_target' && <RunForm {...bind(tool)} />}
          {tool === 'read_weights' && <ReadForm {...bind(tool)} sources={sources} />}
          {tool === 'inspect_target' && <InspectForm {...bind(tool)} pieces={pieces} />}
          {tool === 'write_weights' && <WriteForm {...bind(tool)} sources={sources} />}
        </div>
      ) : (
        <textarea
          className="mono"
          spellCheck={false}
          aria-label="Request as JSON"
          value={typed}
          onChange={({ target }) => setJson(target.value)}
        />
      )}
      <div className="row">
        <Button
          icon={Play}
          look="primary"
          disabled={!cost || over || busy || grading || record?.submitted}
          onClick={() => callTool(tool, request)}
        >
          Call
        </Button>
        <span className={`grow ${problem || over ? 'bad' : 'muted'}`} role="status" aria-label="Cost of the call">
          {problem ??
            (cost &&
              `${tool === 'run_target' ? 'Costs at most' : 'Costs'} ${costText(cost)}${over ? ', which is more than is left' : ''}.`)}
        </span>
      </div>
    </div>
  );
}
