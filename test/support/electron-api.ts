// Electron's own declarations of its API, which a fake is held to while the tests run.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const DECLARATIONS = readFileSync(createRequire(import.meta.url).resolve('electron/electron.d.ts'), 'utf8');

/** The body of a class or an interface, with those of the ones that it extends. */
function bodyOf(type) {
  const [, parent, body] =
    new RegExp(`^  (?:class|interface) ${type}(?: extends ([\\w.]+))? \\{$([^]*?)^  \\}`, 'm').exec(DECLARATIONS) ?? [];
  return body === undefined ? '' : body + bodyOf(parent);
}

/**
 * Stands for an object of Electron's `type`. It throws if it has a member that Electron lacks, if it is asked for a
 * member that it lacks itself, or if it is given an event that Electron never sends.
 */
export function fakeOf(type, fake) {
  const body = bodyOf(type);
  const declares = (name) => new RegExp(`^    (static |readonly )?${name}[(:?]`, 'm').test(body);
  const invented = Object.keys(fake).find((name) => !name.startsWith('_') && !declares(name));
  if (invented) throw new Error(`Electron's ${type} has no ${invented}.`);
  if ('emit' in fake) {
    const emit = fake.emit.bind(fake);
    fake.emit = (event, ...rest) => {
      if (!body.includes(`on(event: '${event}'`)) throw new Error(`Electron's ${type} has no event ${event}.`);
      return emit(event, ...rest);
    };
  }
  return new Proxy(fake, {
    get(target, name) {
      if (typeof name === 'symbol' || name in target) return target[name];
      if (declares(name)) throw new Error(`The fake of Electron's ${type} lacks ${name}.`);
      return undefined;
    },
  });
}
