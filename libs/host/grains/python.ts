import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { which } from "../system/index.ts";

/** That of Salt 3006's own packages. */
const BUNDLED_MINOR = 10;
const SYSTEM_PYTHON = "/usr/bin/python3";

/** Trees choose between Python's packages by these. They are told from names alone, so that no Python starts. */
export function pythonGrains() {
  const executable = which("python3");
  // A shim, such as pyenv's, has no version in its name, so then the system's own Python counts.
  const candidates = [executable, which(SYSTEM_PYTHON)].flatMap((path) => (path ? realpathSync(path) : []));
  const real = candidates.find((path) => /3\.\d+$/.test(path)) ?? SYSTEM_PYTHON;
  const minor = Number(/3\.(\d+)$/.exec(real)?.[1] ?? BUNDLED_MINOR);
  const library = join(real, "../../lib", `python3.${minor}`);
  return {
    pythonexecutable: executable ?? real,
    pythonversion: [3, minor, 0, "final", 0],
    pythonpath: [library, join(library, "lib-dynload")],
    saltpath: dirname(dirname(process.argv[1] ?? process.execPath)),
  };
}
