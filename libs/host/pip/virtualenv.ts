import { basename } from "node:path";
import {
  type ArgumentsOf,
  type CommandResult,
  commaList,
  type ExecutionContext,
  ExecutionError,
  flag,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";
import {
  findProgram,
  longOptions,
  offByDefault,
  optionalText,
  runProgram,
  settingsOf,
} from "../programs/index.ts";
import { which } from "../system/index.ts";
import { type Place, placeParams } from "./pip.ts";

export const virtualenvParams = {
  venv_bin: optionalText,
  system_site_packages: optional(flag),
  /** Every environment has had what this asked for since virtualenv 1.10. */
  distribute: offByDefault,
  clear: offByDefault,
  python: optionalText,
  extra_search_dir: withDefault(commaList(text), []),
  never_download: offByDefault,
  prompt: optionalText,
  /** Every environment gets pip. */
  pip: offByDefault,
  symlinks: offByDefault,
  user: optionalText,
  env: placeParams.env,
};

/** Uses Python's own `venv` for `pyvenv`, and where no program is named and virtualenv isn't installed. */
export async function createVirtualenv(
  context: ExecutionContext,
  path: string,
  given: ArgumentsOf<typeof virtualenvParams> & Place,
): Promise<CommandResult> {
  const { clear, prompt, symlinks, extra_search_dir } = given;
  const named = given.venv_bin ?? (await settingsOf(context, "venv_"))("bin");
  const python = given.python && findProgram([given.python], "that Python");
  const isVenv = named ? basename(named).includes("pyvenv") : !which("virtualenv");
  if (isVenv && extra_search_dir.length > 0)
    throw new ExecutionError("Python's venv has no extra_search_dir. Install virtualenv, or leave it out.");
  const program = isVenv
    ? [
        python ??
          findProgram(
            [named?.replace(/pyvenv-?([\d.]*)$/, (_, version) => `python${version || 3}`) ?? "python3"],
            "python3-venv",
          ),
        "-m",
        "venv",
      ]
    : [
        findProgram([named ?? "virtualenv"], "virtualenv"),
        ...longOptions({
          python,
          "extra-search-dir": extra_search_dir,
          "never-download": given.never_download,
        }),
      ];
  const options = longOptions({
    clear,
    prompt,
    symlinks,
    "system-site-packages": given.system_site_packages,
  });
  return runProgram(context, { argv: [...program, ...options, path], runas: given.user, env: given.env });
}
