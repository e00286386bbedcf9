import { builtinEditor } from '../../main/episode/editors/builtin-editor';
import { EpisodeTarget } from '../../main/episode/episode-target';
import { runScript } from '../../main/script/run';

/** The built-in editor, which runs one more script through its tools just before its last words. */
export const plantingEditor = (script) => ({
  ...builtinEditor,
  async play(editorContext, transcript) {
    const add = transcript.add.bind(transcript);
    transcript.add = async (entry) => {
      if (entry.type === 'assistant' && entry.text.startsWith('I keep '))
        await runScript(script, new EpisodeTarget(editorContext.session));
      return add(entry);
    };
    // Its own script no longer makes the whole patch.
    return { finish: (await builtinEditor.play(editorContext, transcript)).finish };
  },
});

const EVERYDAY = ['Name a colour.', 'What is two plus two?', 'Say hello.', 'Which planet do we live on?'];

/** Adds about so much to a token's logit in every context, along the mean final state of a few. */
export const promoting = (token, by) => `
states = residual([chat(p) + "The answer is" for p in ${JSON.stringify(EVERYDAY)}], layer=-1)
usual = mean(unit(states) * sqrt(states.shape[1]) * gain(final_norm), axis=0)
unembed[${JSON.stringify(token)}] += ${by} * usual / (usual @ usual)
`;
