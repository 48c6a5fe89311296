import { Store, useStore } from "./store";

export interface Identity {
  name: string;
  role: "viewer" | "member" | "admin";
}

export const identity = new Store<Identity | undefined>(undefined);

/** Whether this token may submit jobs and change data. The server enforces it either way. */
export function useMayChange() {
  return useStore(identity)?.role !== "viewer";
}
