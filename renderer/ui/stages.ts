/** Runs each stage in a task of its own. */
export async function inStages(stages: (() => Promise<unknown>)[]): Promise<void> {
  for (const stage of stages) {
    await stage();
    await new Promise((resolve) => setTimeout(resolve));
  }
}
