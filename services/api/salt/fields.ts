import { typeWord } from "../../../libs/arguments/index.ts";
import { type ArgumentsOf, bindArguments, type ParameterList } from "../../../libs/execution/index.ts";
import { type Dict, isDict } from "../../../libs/python/index.ts";
import type { Body } from "../http/bodies.ts";
import { badRequest } from "../http/errors.ts";

const MAX_COMMANDS = 100;
/** A form has only text. These fields are typed as on the command line. */
const TYPED_IN_FORMS = ["arg", "kwarg", "full_return", "timeout", "subset", "sub", "batch_wait", "failhard"];

/** A body is one mapping, or a list of them. */
export function mappingsIn({ value, isForm }: Body): Dict[] {
  const items = Array.isArray(value) ? value : [value];
  if (items.length === 0 || !items.every(isDict))
    throw badRequest("The body must be a mapping, or a list of mappings.");
  if (items.length > MAX_COMMANDS) throw badRequest(`A request may hold ${MAX_COMMANDS} commands.`);
  return isForm ? items.map(typed) : items;
}

function typed(form: Dict): Dict {
  const fields = new Map(form);
  for (const name of TYPED_IN_FORMS.filter((each) => form.has(each))) {
    const values = [form.get(name)].flat().map((text) => typeWord(String(text)));
    fields.set(name, name === "arg" ? values : (values.at(-1) ?? null));
  }
  return fields;
}

/** Reads these fields, and leaves the others. One that is null counts as absent. */
export function readFields<P extends ParameterList>(params: P, fields: Dict): ArgumentsOf<P> {
  const given = Array.from(fields).filter(
    ([name, value]) => typeof name === "string" && Object.hasOwn(params, name) && value !== null,
  );
  return bindArguments({ params }, [], new Map(given)).named;
}
