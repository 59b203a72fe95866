// The bundler puts every used file that an index names into the chunk of whoever imports that index.
// So a program that takes one name from libs/python would start with all of it.
import { readFileSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";

const IMPORT_FROM_INDEX = /^import \{([^}]*)\} from "(\.[^"]*\/index\.ts)";/gm;
const RE_EXPORT = /^export (?:\*|\{([^}]*)\}) from "(\.[^"]*)";/gm;
const DECLARATION = /^export (?:async |abstract )?(?:function\*?|const|let|class) (\w+)/gm;

const namesIn = (list) =>
  list
    .split(",")
    .map((name) => name.trim())
    .filter(Boolean);
const known = new Map();

/** Each value that the file exports under its own name, with the file that declares it. */
function homesOf(path) {
  if (known.has(path)) return known.get(path);
  const source = readFileSync(path, "utf8");
  const homes = new Map(Array.from(source.matchAll(DECLARATION), ([, name]) => [name, path]));
  known.set(path, homes);
  for (const [, list, from] of source.matchAll(RE_EXPORT)) {
    for (const [name, home] of homesOf(resolve(dirname(path), from)))
      if (list === undefined || namesIn(list).includes(name)) homes.set(name, home);
  }
  return homes;
}

/** Takes each name from the file that declares it. A name whose home isn't plain stays with the index. */
export const pastIndexes = {
  name: "past-indexes",
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const contents = readFileSync(path, "utf8").replace(IMPORT_FROM_INDEX, (_, list, from) => {
        const index = resolve(dirname(path), from);
        const homeOf = (name) => homesOf(index).get(name.split(" ")[0]) ?? index;
        return namesIn(list)
          .filter((name) => !name.startsWith("type "))
          .map(
            (name) =>
              `import { ${name} } from ${JSON.stringify(`./${relative(dirname(path), homeOf(name))}`)};`,
          )
          .join("");
      });
      return { contents, loader: "ts" };
    });
  },
};
