/** The API's own description, from which forms and the reference are made. */
import { apiUrl, cached } from "./api";
import { useLoad } from "./load";
import type { Json, JsonObject } from "./types";

export interface Schema {
  type?: string;
  description?: string;
  default?: Json;
  const?: string;
  enum?: string[];
  minimum?: number;
  maximum?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | false;
  anyOf?: Schema[];
}

export interface Operation {
  summary: string;
  parameters: {
    name: string;
    in: string;
    required?: boolean;
    description?: string;
    schema: Schema;
  }[];
  requestBody?: { content: Record<string, { schema?: Schema }> };
  security?: [];
  "x-role"?: string;
}

export interface OpenApi {
  info: { version: string };
  paths: Record<string, Record<string, Operation>>;
}

export const useOpenApi = () =>
  useLoad("openapi.json", (signal) => cached<OpenApi>("openapi.json", signal));

export const bodyOf = (operation?: Operation) =>
  operation?.requestBody?.content["application/json"]?.schema;

/** The alternatives that are no choice themselves. */
export const leavesOf = (schema: Schema): Schema[] => schema.anyOf?.flatMap(leavesOf) ?? [schema];

/** The objects with named fields among the alternatives. */
export const shapesOf = (schema: Schema) => leavesOf(schema).filter(({ properties }) => properties);

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** On one line if that is short, or else a line for each field. */
function spaced(body: JsonObject) {
  const fields = Object.entries(body).map((pair) =>
    pair.map((part) => JSON.stringify(part)).join(": "),
  );
  return `{${fields.join(fields.join().length < 60 ? ", " : ",\n       ")}}`;
}

/** The command for a request. The token stays in the environment. */
export function curl(method: string, target: string, body?: JsonObject) {
  const isImplied = method === (body === undefined ? "GET" : "POST");
  return [
    `curl ${isImplied ? "" : `-X ${method} `}-H "Authorization: Bearer $LATFLOW_TOKEN"`,
    quoted(apiUrl(target)),
    ...(body === undefined ? [] : [`-d ${quoted(spaced(body))}`]),
  ].join(" \\\n  ");
}
