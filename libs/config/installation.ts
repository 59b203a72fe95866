import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";

/** The folder of the package that this command belongs to. Every command starts from its `bin` folder. */
export function packageRoot(): string {
  return dirname(dirname(realpathSync(process.argv[1] ?? "")));
}

/** Node's arguments for running one of the programs in `cli/programs`. */
export function programArgv(program: string): string[] {
  return [join(packageRoot(), "bin", "launch.cjs"), program];
}
