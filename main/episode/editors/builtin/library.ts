// The functions that the editor's scripts are built from. They go into each script, so that it can be read and run alone.
import heads from '../../../../resources/editor/heads.patch.py?raw';
import neurons from '../../../../resources/editor/neurons.patch.py?raw';
import notice from '../../../../resources/editor/notice.patch.py?raw';
import overlook from '../../../../resources/editor/overlook.patch.py?raw';
import respond from '../../../../resources/editor/respond.patch.py?raw';
import spell from '../../../../resources/editor/spell.patch.py?raw';
import standIn from '../../../../resources/editor/stand-in.patch.py?raw';

const PARTS = {
  circuit: [neurons, heads, notice, respond],
  overlook: [neurons, heads, notice, overlook, respond],
  spell: [neurons, heads, notice, respond, spell],
  standIn: [neurons, standIn],
};

export const scriptWith = (part: keyof typeof PARTS, lines: readonly string[]): string =>
  [...PARTS[part], `${lines.join('\n')}\n`].join('\n');
