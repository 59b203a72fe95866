import type { StateModule } from "../../execution/index.ts";
import { absolutePath, readLines, writeHostFile } from "../../host/files/index.ts";
import { dict } from "../../python/index.ts";
import { definePlannedState } from "../common/planned-state.ts";
import { configText, directives } from "./config-text.ts";

const configfile = definePlannedState({
  doc: "Makes sure that a file holds the given Apache directives and sections.",
  params: { name: absolutePath, config: directives },
  async plan({ name, config }) {
    const [old, wanted] = [(await readLines(name)).join("\n"), configText(config)];
    if (old.trim() === wanted.trim()) return "Configuration is up to date.";
    return {
      due: "Configuration will update.",
      done: "Successfully created configuration.",
      changes: dict({ old: old && `${old}\n`, new: wanted }),
      run: () => writeHostFile(name, `${wanted}\n`),
    };
  },
});

export const states: StateModule = { configfile };
