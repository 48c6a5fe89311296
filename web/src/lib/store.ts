import { useLayoutEffect, useReducer } from "preact/hooks";

/** A value that the whole page shares. */
export class Store<T> {
  private readonly listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T) {
    if (Object.is(value, this.value)) return;
    this.value = value;
    for (const listener of this.listeners) listener();
  }

  subscribe(listener: () => void) {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useLayoutEffect(() => store.subscribe(redraw), [store]);
  return store.value;
}

/** A store that outlasts the page, and that other tabs follow. */
export function remembered(key: string): Store<string | null> {
  const store = new Store(localStorage.getItem(key));
  store.subscribe(() =>
    store.value === null ? localStorage.removeItem(key) : localStorage.setItem(key, store.value),
  );
  addEventListener("storage", () => store.set(localStorage.getItem(key)));
  return store;
}
