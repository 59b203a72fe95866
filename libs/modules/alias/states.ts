import { defineState, type StateModule } from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { dict } from "../../python/index.ts";
import { aliasName, aliasTarget } from "../common/mail-aliases.ts";

const present = defineState({
  doc: "Keeps a mail alias pointed at one or more targets.",
  params: { name: aliasName, target: aliasTarget },
  strict: true,
  async apply({ name, target }, context) {
    if (await context.call("aliases.has_target", [name, target]))
      return unchanged(`Alias ${name} already present`);
    if (context.test) return { result: null, comment: `Alias ${name} -> ${target} is set to be added` };
    await context.call("aliases.set_target", [name, target]);
    return changed(context, `Set email alias ${name} -> ${target}`, dict({ alias: name }));
  },
});

const absent = defineState({
  doc: "Removes a mail alias.",
  params: { name: aliasName },
  strict: true,
  async apply({ name }, context) {
    if (!(await context.call("aliases.get_target", [name]))) return unchanged(`Alias ${name} already absent`);
    if (context.test) return { result: null, comment: `Alias ${name} is set to be removed` };
    await context.call("aliases.rm_alias", [name]);
    return changed(context, `Removed alias ${name}`, dict({ alias: name }));
  },
});

export const states: StateModule = { present, absent };
