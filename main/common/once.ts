/** A function that makes its value once for each owner, and keeps it for as long as the owner lives. */
export function oncePer<Owner extends object, Value, Rest extends unknown[]>(
  make: (owner: Owner, ...rest: Rest) => Value,
): (owner: Owner, ...rest: Rest) => Value {
  const made = new WeakMap<Owner, Value>();
  return (owner, ...rest) => made.get(owner) ?? made.set(owner, make(owner, ...rest)).get(owner)!;
}
