import { listNames, probeEntry } from "../../host/files/index.ts";
import { compileGlob } from "../../python/index.ts";

/** The existing paths that a shell-style pattern names, sorted. A wildcard doesn't match a leading dot. */
export async function expandGlob(pattern: string): Promise<string[]> {
  let prefixes = [""];
  for (const [at, part] of pattern.split("/").entries()) {
    const folders = at === 0 ? prefixes : prefixes.map((prefix) => `${prefix}/`);
    prefixes = (await Promise.all(folders.map((folder) => expandPart(folder, part)))).flat();
  }
  const found = await Promise.all(prefixes.map(probeEntry));
  return prefixes.filter((_path, at) => found[at]).sort();
}

async function expandPart(folder: string, part: string): Promise<string[]> {
  if (!/[*?[]/.test(part)) return [folder + part];
  const matches = compileGlob(part);
  const names = await listNames(folder || ".").catch(() => []);
  return names
    .filter((name) => matches(name) && (part.startsWith(".") || !name.startsWith(".")))
    .map((name) => folder + name);
}
