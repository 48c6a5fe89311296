import { remembered, Store } from "./store";

export type Theme = "light" | "dark";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const choice = remembered("latflow.theme");
export const theme = new Store<Theme>("light");

function apply() {
  const dark = choice.value ? choice.value === "dark" : systemIsDark.matches;
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  theme.set(dark ? "dark" : "light");
}

/** Choosing the system's own theme goes back to following the system. */
export function toggleTheme() {
  const dark = theme.value !== "dark";
  choice.set(dark === systemIsDark.matches ? null : dark ? "dark" : "light");
}

choice.subscribe(apply);
systemIsDark.addEventListener("change", apply);
apply();
