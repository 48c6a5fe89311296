/** Inputs for any object that the API describes. A field left empty is not sent, so the server's
 * default applies. */
import { useId, useState } from "preact/hooks";
import { Prose } from "../lib/labels";
import { leavesOf, type Schema, shapesOf } from "../lib/openapi";
import { isObject, type Json, type JsonObject } from "../lib/types";
import { type FieldEntry, fieldsOf, pruned } from "./shapes";
import { fromText, hintFor, toText } from "./text";

type Value = Json | undefined;

/** Values to offer, by the name of a field. */
export type Offers = Record<string, string[] | undefined>;

interface InputProps {
  schema: Schema;
  value: Value;
  onChange: (value: Value) => void;
  id?: string;
  label?: string;
  offers?: string[];
}

const sameJson = (a: Value, b: Value) => JSON.stringify(a) === JSON.stringify(b);
const orNothing = (object: JsonObject) => (Object.keys(object).length ? object : undefined);

function withField(object: JsonObject, name: string, value: Value): JsonObject {
  const { [name]: _, ...rest } = object;
  return value === undefined ? rest : { ...object, [name]: value };
}

function TextInput({ schema, value, onChange, id, label, offers }: InputProps) {
  const [typed, setTyped] = useState("");
  const listId = useId();
  const text = sameJson(fromText(typed, schema), value) ? typed : toText(value);
  const shared = {
    id,
    value: text,
    spellcheck: false,
    "aria-label": label,
    placeholder: toText(schema.default) || hintFor(schema) || (label && "value"),
    onInput: (event: Event) => {
      const now = (event.currentTarget as HTMLInputElement).value;
      setTyped(now);
      onChange(fromText(now, schema));
    },
  };
  const [isLong] = useState(text.length > 48 && /^[[{]/.test(text));
  if (isLong) return <textarea {...shared} rows={4} />;
  return (
    <>
      <input {...shared} list={offers && listId} autocomplete="off" />
      {offers && (
        <datalist id={listId}>
          {offers.map((offer) => (
            <option key={offer} value={offer} />
          ))}
        </datalist>
      )}
    </>
  );
}

function ChoiceInput({
  schema,
  value,
  onChange,
  id,
  choices,
  required,
}: InputProps & { choices: Json[]; required: boolean }) {
  const word = (choice: Value) => ({ true: "yes", false: "no" })[String(choice)] ?? String(choice);
  const unset = schema.default === undefined ? "automatic" : `${word(schema.default)} (default)`;
  return (
    <select
      id={id}
      value={value === undefined ? "" : String(value)}
      onChange={({ currentTarget }) =>
        onChange(choices.find((one) => String(one) === currentTarget.value))
      }
    >
      {!(required && value !== undefined) && (
        <option value="">{required ? "choose" : unset}</option>
      )}
      {choices.map((choice) => (
        <option key={String(choice)} value={String(choice)}>
          {word(choice)}
        </option>
      ))}
    </select>
  );
}

/** Rows of a name and a value, and always an empty one to fill. */
function MapInput({ schema, value, onChange, id }: InputProps) {
  type Row = [string, Value];
  const objectOf = (rows: Row[]) =>
    orNothing(Object.fromEntries(rows.filter(([name, inner]) => name && inner !== undefined)));
  const [edited, setEdited] = useState<Row[]>([]);
  const filled = sameJson(objectOf(edited), value)
    ? edited
    : Object.entries(isObject(value) ? value : {});
  const last = filled.at(-1);
  const rows: Row[] =
    last && !last[0] && last[1] === undefined ? filled : [...filled, ["", undefined]];
  const change = (index: number, row: Row) => {
    const next = rows.map((old, i) => (i === index ? row : old));
    setEdited(next);
    onChange(objectOf(next));
  };
  return (
    <div class="pairs">
      {rows.map(([name, inner], index) => (
        <div key={index}>
          <input
            id={index ? undefined : id}
            aria-label="Name"
            placeholder="name"
            value={name}
            onInput={({ currentTarget }) => change(index, [currentTarget.value.trim(), inner])}
          />
          <TextInput
            label={`Value of ${name}`}
            schema={schema.additionalProperties || {}}
            value={inner}
            onChange={(next) => change(index, [name, next])}
          />
        </div>
      ))}
    </div>
  );
}

interface FieldProps {
  field: FieldEntry;
  value: Value;
  onChange: (value: Value) => void;
  offers: Offers;
}

function Field({
  field: { name, schema, required, choices },
  value,
  onChange,
  offers,
}: FieldProps) {
  const id = useId();
  const input = { id, schema, value, onChange, required };
  const takesNumber = leavesOf(schema).some(({ type }) => type === "number");
  const shapes = takesNumber ? [] : shapesOf(schema);
  if (shapes.length && (value === undefined || isObject(value)))
    return (
      <fieldset data-field={name}>
        <legend>{name}</legend>
        <small>
          <Prose text={schema.description} />
        </small>
        <Fields
          shapes={shapes}
          value={value ?? {}}
          offers={{}}
          onChange={(next) => onChange(orNothing(next))}
        />
      </fieldset>
    );
  const listed =
    choices?.map((choice) => choice.const ?? "") ??
    schema.enum ??
    (schema.type === "boolean" && [true, false]);
  const help = choices
    ? choices.find((choice) => choice.const === value)?.description
    : schema.description;
  const isWide = schema.additionalProperties || isObject(value);
  return (
    <div class={isWide ? "field wide" : "field"} data-field={name}>
      <label for={id}>
        {name}
        {required && <em> required</em>}
      </label>
      {listed ? (
        <ChoiceInput {...input} choices={listed} />
      ) : schema.additionalProperties ? (
        <MapInput {...input} />
      ) : (
        <TextInput {...input} offers={offers[name]} />
      )}
      <small>
        <Prose text={help ?? (choices && "Choose one to see its settings.")} />
      </small>
    </div>
  );
}

interface FieldsProps {
  shapes: Schema[];
  value: JsonObject;
  onChange: (value: JsonObject) => void;
  offers: Offers;
  /** Set elsewhere on the page. */
  hidden?: string[];
  /** In view from the start, like the required fields, the variants and those that have values. */
  prominent?: string[];
}

export function Fields({
  shapes,
  value,
  onChange,
  offers,
  hidden = [],
  prominent = [],
}: FieldsProps) {
  const [given] = useState(Object.keys(value));
  const fields = fieldsOf(shapes, value).filter(({ name }) => !hidden.includes(name));
  const isMain = ({ name, required, choices }: FieldEntry) =>
    required || !!choices || [...given, ...prominent].includes(name) || fields.length <= 4;
  const draw = (list: FieldEntry[]) => (
    <div class="fields">
      {list.map((field) => (
        <Field
          key={field.name}
          {...{ field, offers }}
          value={value[field.name]}
          onChange={(inner) => {
            const next = withField(value, field.name, inner);
            onChange(field.choices ? pruned(shapes, next) : next);
          }}
        />
      ))}
    </div>
  );
  const others = fields.filter((field) => !isMain(field));
  return (
    <>
      {draw(fields.filter(isMain))}
      {others.length > 0 && (
        <details class="settings">
          <summary>More settings ({others.length})</summary>
          {draw(others)}
        </details>
      )}
    </>
  );
}
