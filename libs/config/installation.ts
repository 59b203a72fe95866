import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";

/** The folder of the package that this command belongs to. Every command starts from its `bin` folder. */
export function packageRoot(): string {
  return dirname(dirname(realpathSync(process.argv[1] ?? "")));
}

/** A path of this installation as a unit or a link should hold it. Each upgrade of a .deb has a folder of its own. */
export function lastingPath(path: string): string {
  return path.replace(/^(\/usr\/lib\/brine-\w+)\/build-\w+/, "$1/current");
}

/** Node's arguments for running one of the programs in `cli/programs`. */
export function programArgv(program: string): string[] {
  return [join(packageRoot(), "bin", "launch.cjs"), program];
}
