import type { StateModule } from "../../execution/index.ts";
import { operand, optionalText } from "../../host/programs/index.ts";
import { definePlannedState } from "../common/planned-state.ts";
import { Gem, installParams } from "./gem.ts";

const params = { name: operand, gem_bin: optionalText, user: optionalText };
/** It chooses among the Rubies of rvm or rbenv. `gem_bin` can name one of those. */
const lacks = { ruby: null };

const installed = definePlannedState({
  doc: "Makes sure that a Ruby gem is installed, at a version that meets the requirement given.",
  params: { ...params, ...installParams },
  lacks,
  async plan(named, context) {
    const { name, gem_bin, user } = named;
    const gem = new Gem(context, { gem_bin, runas: user });
    if (await gem.has(name, named.version)) return "Gem is already installed.";
    return {
      due: `The gem ${name} would have been installed`,
      done: "Gem was successfully installed",
      changes: new Map([[name, "Installed"]]),
      run: () => gem.install([name], named),
    };
  },
});

const removed = definePlannedState({
  doc: "Makes sure that no version of a Ruby gem is installed.",
  params,
  lacks,
  async plan({ name, gem_bin, user }, context) {
    const gem = new Gem(context, { gem_bin, runas: user });
    if (!(await gem.has(name, undefined))) return "Gem is not installed.";
    return {
      due: `The gem ${name} would have been removed`,
      done: "Gem was successfully removed.",
      changes: new Map([[name, "Removed"]]),
      run: () => gem.uninstall([name]),
    };
  },
});

export const states: StateModule = { installed, removed };
