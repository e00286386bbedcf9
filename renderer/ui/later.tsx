import { type ComponentType, useEffect, useState } from 'react';
import { Failure, Loading } from './states';

/** A component whose code loads when it is first shown. React's own `lazy` would hold it back for a further 300 ms. */
export function later<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
  loading: string,
): ComponentType<Props> {
  let known: ComponentType<Props> | undefined;
  return function Later(props: Props) {
    const [{ Loaded, error }, setState] = useState<{ Loaded?: ComponentType<Props>; error?: Error }>({ Loaded: known });
    useEffect(() => {
      load().then(
        (component) => setState({ Loaded: (known = component) }),
        (failure: Error) => setState({ error: failure }),
      );
    }, []);
    if (error)
      return (
        <Failure message={`A part of the page could not be loaded. ${error.message}`} retry={() => location.reload()} />
      );
    return Loaded ? <Loaded {...props} /> : <Loading>{loading}</Loading>;
  };
}
