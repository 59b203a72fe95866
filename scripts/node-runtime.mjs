// Whether the running Node can be taken to a host that has none.
import { execFileSync } from "node:child_process";

/** The libraries that Node's own builds need, each with its Debian package. */
const PACKAGE_OF = [
  [/^lib(c|m|dl|rt|pthread)\./, "libc6 (>= 2.28)"],
  [/^libstdc\+\+\./, "libstdc++6"],
  [/^libgcc_s\./, "libgcc-s1"],
  [/^libatomic\./, "libatomic1"],
];

/** Gives the Debian packages that it needs, or else the `obstacle`. */
export function inspectNode() {
  const libraries = execFileSync("ldd", [process.execPath], { encoding: "utf8" }).match(/\S+(?= => )/g) ?? [];
  const packageOf = (library) => PACKAGE_OF.find(([pattern]) => pattern.test(library))?.[1];
  const foreign = libraries.filter((library) => !packageOf(library));
  if (foreign.length === 0) return { depends: [...new Set(libraries.map(packageOf))] };
  return {
    obstacle: `${process.execPath} needs ${foreign.join(", ")}, which other hosts may lack. Use one of Node's own builds, which are self-contained.`,
  };
}
