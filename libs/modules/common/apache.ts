import {
  type ExecutionContext,
  listOf,
  parameter,
  type StateFunction,
  type StateModule,
} from "../../execution/index.ts";
import { matching, probe, probeEntry } from "../../host/files/index.ts";
import { findProgram, runProgram } from "../../host/programs/index.ts";
import { dict } from "../../python/index.ts";
import { definePlannedState } from "./planned-state.ts";

/** What a2enmod and its kin switch, with the folder of their links and the ending of each. */
const KINDS = {
  site: { noun: "site", folder: "sites-enabled", ending: ".conf" },
  mod: { noun: "module", folder: "mods-enabled", ending: ".load" },
  conf: { noun: "conf", folder: "conf-enabled", ending: ".conf" },
};

export type PartKind = keyof typeof KINDS;

/** The programs would take `*` and `?` for wildcards. */
export const partName = matching("the name of a site, module or conf", /^[^-/*?\s\0][^/*?\s\0]*$/);

/** The programs split a name at its spaces, and trees rely on that. */
const partNames = parameter(`${partName.expects}, or several with spaces between them`, (value) =>
  listOf(partName).convert(typeof value === "string" ? value.trim().split(/ +/) : value),
);

const bare = (name: string) => name.replace(/\.(conf|load)$/, "");

/** A link to a file that is gone counts only with `orBroken`: it has to go, but enables nothing. */
export async function isEnabled(context: ExecutionContext, kind: PartKind, name: string, orBroken = false) {
  if (kind === "mod" && context.grains().get("os_family") === "Suse")
    return (await context.run({ argv: [findProgram(["a2enmod"], "apache2"), "-q", name] })).retcode === 0;
  const { folder, ending } = KINDS[kind];
  const names = kind === "site" && name === "default" ? [name, "000-default"] : [bare(name)];
  const look = orBroken ? probeEntry : probe;
  return (await Promise.all(names.map((each) => look(`/etc/apache2/${folder}/${each}${ending}`)))).some(
    Boolean,
  );
}

export async function switchPart(context: ExecutionContext, kind: PartKind, name: string, isOn: boolean) {
  const program = findProgram([`a2${isOn ? "en" : "dis"}${kind}`], "apache2");
  const isStock =
    kind === "site" && name === "default" && !(await probe("/etc/apache2/sites-available/default.conf"));
  // With no input, a2dismod's question about an essential module fails rather than waits.
  await runProgram(context, { argv: [program, isStock ? "000-default" : bare(name)], stdin: "" });
}

export function partStates(kind: PartKind): StateModule {
  const { noun } = KINDS[kind];
  const define = (word: "enabled" | "disabled"): StateFunction =>
    definePlannedState({
      doc: `Makes sure that an Apache ${noun} is ${word}. It doesn't reload Apache.`,
      params: { name: partNames },
      async plan({ name: names }, context) {
        const isOn = word === "enabled";
        const wrong: string[] = [];
        for (const each of names)
          if ((await isEnabled(context, kind, each, !isOn)) !== isOn) wrong.push(each);
        if (wrong.length === 0) return `${names.join(" ")} already ${word}.`;
        const name = wrong.join(" ");
        return {
          due: `Apache ${noun} ${name} is set to be ${word}.`,
          done: `Apache ${noun} ${name} has been ${word}.`,
          changes: dict({ old: isOn ? null : name, new: isOn ? name : null }),
          async run() {
            for (const each of wrong) await switchPart(context, kind, each, isOn);
          },
        };
      },
    });
  return { enabled: define("enabled"), disabled: define("disabled") };
}
