import { Store, useStore } from "./store";

export interface Identity {
  name: string;
  role: "viewer" | "member" | "admin";
}

export const identity = new Store<Identity | undefined>(undefined);

/** Whether this token may change what has this owner, or without one, create things. The server
 * enforces it either way. */
export function useMayChange(owner?: string) {
  const me = useStore(identity);
  return me?.role === "admin" || (me?.role === "member" && (owner ?? me.name) === me.name);
}
