/** An object with variants is described as one shape for each combination of them. A variant is a
 * field with a constant value in each shape. */
import type { Schema } from "../lib/openapi";
import type { JsonObject } from "../lib/types";

export interface FieldEntry {
  name: string;
  schema: Schema;
  required: boolean;
  /** Of a variant. */
  choices?: Schema[];
}

const variantsOf = (shapes: Schema[]) => [
  ...new Set(
    shapes.flatMap(({ properties = {} }) =>
      Object.keys(properties).filter((name) => properties[name]?.const),
    ),
  ),
];

const having = (shapes: Schema[], name: string, value: unknown) =>
  shapes.filter(({ properties }) => properties?.[name]?.const === value);

/** The fields that apply, whatever the variants that the value leaves open turn out to be. */
export function fieldsOf(shapes: Schema[], value: JsonObject): FieldEntry[] {
  const choices = new Map<string, Schema[]>();
  let left = shapes;
  for (const name of variantsOf(shapes)) {
    const offered = left.flatMap(({ properties }) => properties?.[name] ?? []);
    if (!offered.some((one) => one.const)) continue;
    choices.set(name, [...new Map(offered.map((one) => [one.const, one])).values()]);
    const chosen = value[name] === undefined ? [] : having(left, name, value[name]);
    if (chosen.length) left = chosen;
  }
  const [first] = left;
  return Object.entries(first?.properties ?? {})
    .filter(([name]) => left.every(({ properties = {} }) => name in properties))
    .map(([name, schema]) => ({
      name,
      schema,
      required: first?.required?.includes(name) ?? false,
      choices: choices.get(name),
    }));
}

/** Drops the settings that belong only to variants that are not chosen. */
export function pruned(shapes: Schema[], value: JsonObject): JsonObject {
  const names = fieldsOf(shapes, value).map(({ name }) => name);
  return Object.fromEntries(Object.entries(value).filter(([name]) => names.includes(name)));
}
