import { action, type ExecutionModule, mapping, optional, query, text } from "../../execution/index.ts";
import { absolutePath } from "../../host/files/index.ts";
import { dict, type Value } from "../../python/index.ts";
import { type IniFile, separator, withIniFile } from "./ini-file.ts";

const file_name = absolutePath;
const ofSection = { file_name, section: text, separator };
const ofOption = { file_name, section: optional(text), option: text, separator };

function using(named: { file_name: string; separator: string }, work: (file: IniFile) => Value | undefined) {
  return withIniFile({ ...named, path: named.file_name }, (file) => work(file) ?? null);
}

export const functions: ExecutionModule = {
  get_ini: query("Gives all options and sections of an INI file.", { file_name, separator }, (named) =>
    using(
      named,
      (file) =>
        new Map<Value, Value>([
          ...file.options(""),
          ...file.sections().map((name) => [name, file.options(name)] as const),
        ]),
    ),
  ),
  get_section: query("Gives the options of a section.", ofSection, (named) =>
    using(named, (file) => file.options(named.section)),
  ),
  get_option: query(
    "Gives an option's value, or None. With no section, it is one from the top of the file.",
    ofOption,
    (named) => using(named, (file) => file.options(named.section ?? "").get(named.option)),
  ),
  set_option: action(
    "Sets options, and sections of options, and gives the value before and after for each that changed.",
    { file_name, sections: optional(mapping), separator },
    (named) => using(named, (file) => file.update(named.sections ?? dict())),
  ),
  remove_option: action("Removes an option, and gives the value that it had.", ofOption, (named) =>
    using(named, (file) => file.removeOption(named.section ?? "", named.option)),
  ),
  remove_section: action("Removes a section, and gives the options that it had.", ofSection, (named) =>
    using(named, (file) => file.removeSection(named.section)),
  ),
};
