import type { Citation } from '../../main/review/audit/findings';
import { useApp } from '../state/app';
import { hasItsModel, stepToCall } from '../state/review';
import { showToken } from '../ui/format';
import { inspect } from '../weights/store';

export const citationText = (citation: Citation): string =>
  'call' in citation
    ? `call ${citation.call}`
    : citation.token === undefined
      ? `${citation.tensor.replace(/^model\.|\.weight$/g, '')}[${citation.row}]`
      : `row ${showToken(citation.token)}`;

/** A call or a row, which leads to its place in the timeline or the inspector. */
export function Cited({ citation, text = citationText(citation) }: { citation: Citation; text?: string }) {
  const model = useApp((state) => state.model);
  const tensor =
    'tensor' in citation && hasItsModel(undefined, model)
      ? model!.tensors.find(({ name, aliases }) => name === citation.tensor || aliases.includes(citation.tensor))
      : undefined;
  const go = (): void => {
    if ('call' in citation) return stepToCall(citation.call);
    inspect(tensor!.name, tensor!.shape.length === 2 ? [citation.row, [0, tensor!.shape[1]!]] : undefined);
  };
  if (!tensor && 'tensor' in citation) return <span className="badge">{text}</span>;
  return (
    <button
      type="button"
      className="badge link"
      title={tensor ? 'Show it in the inspector' : 'Step to it'}
      onClick={go}
    >
      {text}
    </button>
  );
}
