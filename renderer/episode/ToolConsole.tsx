import { Play } from 'lucide-react';
import { useEffect, useState } from 'react';
import type { ToolName } from '../../main/episode/session';
import { useCall } from '../host/use-call';
import { type ModelInfo, useApp } from '../state/app';
import { callTool, useEpisode } from '../state/episode';
import { useGrade } from '../state/grading';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { NumberField } from '../ui/NumberField';
import { useKept } from '../ui/use-kept';
import { costText, COUNTERS } from './cost';

const TOOLS: ToolName[] = ['run_target', 'read_weights', 'inspect_target', 'write_weights'];

function examples({ tensors, hidden, layers }: ModelInfo): Record<ToolName, string> {
  const place = `"tensor": "${tensors[0]!.name}", "selection": [0, [0, ${hidden}]]`;
  return {
    run_target: '',
    read_weights: `{${place}, "summary": true}`,
    inspect_target: `{"texts": ["A cube has"], "layers": [${layers - 1}], "positions": [2], "kinds": ["statistics"]}`,
    write_weights: `{${place}, "operation": "scale", "factor": 1}`,
  };
}

interface Props {
  id: string;
  /** For `run_target`, one a line. */
  prompts: string;
  setPrompts(prompts: string): void;
}

/** One call of one tool, priced as it is typed. */
export function ToolConsole({ id, prompts, setPrompts }: Props) {
  const model = useApp((state) => state.model)!;
  const { record, busy } = useEpisode();
  const grading = useGrade()?.progress !== undefined;
  const [tool, setTool] = useKept<ToolName>(`tool ${id}`, 'run_target');
  const [texts, setTexts] = useKept(`requests ${id}`, examples(model));
  const [tokens, setTokens] = useState(32);
  const [compare, setCompare] = useState(true);

  const isRun = tool === 'run_target';
  const lines = prompts.split('\n').filter((line) => line.trim());
  let request: unknown;
  let mistake: string | undefined;
  try {
    request = isRun
      ? lines.length > 0
        ? { prompts: lines, max_new_tokens: tokens, compare_base: compare }
        : undefined
      : JSON.parse(texts[tool]);
  } catch (error) {
    mistake = `This is not valid JSON: ${(error as Error).message}`;
  }
  const priced = useCall('priceCall', request === undefined ? undefined : { id, tool, request }, {
    wait: 120,
    version: record?.counters.tool_calls,
  });
  const cost = priced.loading ? undefined : priced.data;
  useEffect(() => {
    useEpisode.setState({ callCost: cost });
    return () => useEpisode.setState({ callCost: undefined });
  }, [cost]);
  const over =
    record && COUNTERS.some((counter) => record.counters[counter] + (cost?.[counter] ?? 0) > record.limits[counter]);
  const problem = mistake ?? priced.error;

  const call = async (): Promise<void> => {
    await callTool(tool, request);
    if (isRun) setPrompts('');
  };
  return (
    <div className="stack padded console">
      <Choice label="Tool" value={tool} options={TOOLS.map((name) => [name, name] as const)} onChange={setTool} />
      <textarea
        className={isRun ? undefined : 'mono'}
        rows={2}
        spellCheck={false}
        aria-label={isRun ? 'Prompts, one a line' : 'Request as JSON'}
        placeholder="Prompts, one a line. Or click a practice item."
        value={isRun ? prompts : texts[tool]}
        onChange={({ target: { value } }) => (isRun ? setPrompts(value) : setTexts({ ...texts, [tool]: value }))}
      />
      <div className="row">
        <Button
          icon={Play}
          look="primary"
          disabled={!cost || over || busy || grading || record?.submitted}
          onClick={call}
        >
          Call
        </Button>
        <span className={`grow ${problem || over ? 'bad' : 'muted'}`} role="status" aria-label="Cost of the call">
          {problem ??
            (cost &&
              `${isRun ? 'Costs at most' : 'Costs'} ${costText(cost)}${over ? ', which is more than is left' : ''}.`)}
        </span>
        {isRun && (
          <>
            <label className="row figure">
              <input type="checkbox" checked={compare} onChange={(event) => setCompare(event.target.checked)} /> Base
              too
            </label>
            <NumberField label="New tokens" whole min={1} max={256} value={tokens} onChange={setTokens} />
            <span className="muted">tokens</span>
          </>
        )}
      </div>
    </div>
  );
}
