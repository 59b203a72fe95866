import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { which } from "../system/index.ts";

/** That of Salt 3006's own packages. */
const BUNDLED_MINOR = 10;

/** Trees choose between Python's packages by these. They are told from names alone, so that no Python starts. */
export function pythonGrains() {
  const executable = which("python3");
  const real = executable ? realpathSync(executable) : "/usr/bin/python3";
  const minor = Number(/3\.(\d+)$/.exec(real)?.[1] ?? BUNDLED_MINOR);
  const library = join(real, "../../lib", `python3.${minor}`);
  return {
    pythonexecutable: executable ?? real,
    pythonversion: [3, minor, 0, "final", 0],
    pythonpath: [library, join(library, "lib-dynload")],
    saltpath: dirname(dirname(process.argv[1] ?? process.execPath)),
  };
}
