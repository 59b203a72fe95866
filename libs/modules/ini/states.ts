import {
  defineState,
  flag,
  listOf,
  mapping,
  optional,
  parameter,
  type StateContext,
  type StateModule,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { absolutePath } from "../../host/files/index.ts";
import { type Dict, dict, isDict, pythonStr, type Value } from "../../python/index.ts";
import { type IniFile, separator, withIniFile } from "./ini-file.ts";

const ofOptions = { name: absolutePath, sections: optional(mapping), separator };
const sectionNames = parameter("a list of sections", (value) =>
  listOf(text).convert(isDict(value) ? [...value.keys()] : value),
);
const ofSections = { ...ofOptions, sections: withDefault(sectionNames, []) };

async function edit(
  { name, separator }: { name: string; separator: string },
  context: StateContext,
  change: (file: IniFile) => Dict,
): Promise<StateResult> {
  const changes = await withIniFile({ path: name, separator, test: context.test }, change);
  if (changes.size === 0) return unchanged("No anomaly detected");
  return changed(context, context.test ? "Changes would take effect" : "Changes take effect", changes);
}

/** The mapping under `section`, made if need be. The top of the file is the mapping itself. */
function changesIn(changes: Dict, section: string): Dict {
  const found = section ? changes.get(section) : changes;
  const within = isDict(found) ? found : dict();
  if (section) changes.set(section, within);
  return within;
}

const options_present = defineState({
  doc: "Sets options of an INI file. With strict, it removes the others from the named sections and the top of the file.",
  params: { ...ofOptions, strict: withDefault(flag, false) },
  strict: true,
  apply: ({ sections = dict(), ...named }, context) =>
    edit(named, context, (file) => {
      const changes = file.update(sections);
      const scopes: [Value, Value][] = named.strict && sections.size > 0 ? [["", sections], ...sections] : [];
      for (const [name, wanted] of scopes) {
        if (!isDict(wanted)) continue;
        const [section, kept] = [pythonStr(name), Array.from(wanted.keys(), pythonStr)];
        for (const [key, before] of file.options(section)) {
          if (kept.includes(key)) continue;
          file.removeOption(section, key);
          changesIn(changes, section).set(key, dict({ before, after: null }));
        }
      }
      return changes;
    }),
});

const options_absent = defineState({
  doc: "Removes the options listed under each section. A name with no list is an option at the top of the file.",
  params: ofOptions,
  strict: true,
  apply: ({ sections = dict(), ...named }, context) =>
    edit(named, context, (file) => {
      const changes = dict();
      for (const [name, listed] of sections) {
        const keys = isDict(listed) ? [...listed.keys()] : listed;
        const section = Array.isArray(keys) ? pythonStr(name) : "";
        for (const key of (Array.isArray(keys) ? keys : [name]).map(pythonStr)) {
          const old = file.removeOption(section, key);
          if (old !== undefined) changesIn(changes, section).set(key, old);
        }
      }
      return changes;
    }),
});

const sections_present = defineState({
  doc: "Adds the sections that an INI file lacks.",
  params: ofSections,
  strict: true,
  apply: (named, context) =>
    edit(named, context, (file) => file.update(new Map(named.sections.map((name) => [name, dict()])))),
});

const sections_absent = defineState({
  doc: "Removes sections of an INI file.",
  params: ofSections,
  strict: true,
  apply: (named, context) =>
    edit(named, context, (file) => {
      const changes = dict();
      for (const name of named.sections) {
        const old = file.removeSection(name);
        if (old) changes.set(name, old);
      }
      return changes;
    }),
});

export const states: StateModule = { options_present, options_absent, sections_present, sections_absent };
