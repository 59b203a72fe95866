import { action, type ExecutionModule, listOf, parameter, text, withDefault } from "../../execution/index.ts";
import { operand, optionalText } from "../../host/programs/index.ts";
import { Gem, installParams } from "./gem.ts";

const place = { gem_bin: optionalText, runas: optionalText };
const gems = parameter("names of gems", (value) =>
  listOf(operand).convert(typeof value === "string" ? value.trim().split(/\s+/) : value),
);

export const functions: ExecutionModule = {
  install: action("Installs Ruby gems.", { gems, ...place, ...installParams }, (named, context) =>
    new Gem(context, named).install(named.gems, named),
  ),
  uninstall: action("Removes every version of Ruby gems.", { gems, ...place }, (named, context) =>
    new Gem(context, named).uninstall(named.gems),
  ),
  update: action("Upgrades Ruby gems.", { gems, ...place }, (named, context) =>
    new Gem(context, named).run("update", ...named.gems),
  ),
  list: action(
    "Returns the versions of each installed gem whose name has this beginning.",
    { prefix: withDefault(text, ""), ...place },
    (named, context) => new Gem(context, named).list(named.prefix),
  ),
  version: action("Returns the version of RubyGems.", place, (named, context) =>
    new Gem(context, named).run("--version"),
  ),
};
