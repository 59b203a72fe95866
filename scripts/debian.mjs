// Fetches from Debian's mirror with no root, and leaves the system's apt sources and lists as they are.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";

/** Where what is fetched or built for the tests is kept. */
export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "brine");

const aptGet = (args, cwd) => execFileSync("apt-get", args, { cwd, stdio: "pipe", encoding: "utf8" });

/** The first of apt's sources that is a release itself, and not its updates or security fixes. */
export function debianMirror() {
  const sources = aptGet(["indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"]);
  const mirror = /^[a-z]+ (\S+\/debian\/)$/m.exec(sources)?.[1] ?? /^[a-z]+ (\S+)$/m.exec(sources)?.[1];
  if (!mirror) throw new Error("apt's sources name no Debian mirror");
  return mirror;
}

/** An `apt-get` that knows one suite, freshly updated, and keeps its lists and downloads in `folder`. */
export function privateApt(folder, suite, further = []) {
  for (const name of ["lists/partial", "archives/partial", "none"]) {
    mkdirSync(join(folder, name), { recursive: true });
  }
  writeFileSync(join(folder, "sources.list"), `deb [signed-by=${KEYRING}] ${debianMirror()} ${suite} main\n`);
  const places = {
    "Etc::sourcelist": "sources.list",
    "Etc::sourceparts": "none",
    "State::lists": "lists",
    "State::extended_states": "extended_states",
    Cache: "",
  };
  const options = Object.entries(places).flatMap(([key, path]) => [
    "-o",
    `Dir::${key}=${join(folder, path)}`,
  ]);
  const apt = (...args) => aptGet([...options, "-o", "Acquire::Languages=none", ...further, ...args], folder);
  apt("update");
  return apt;
}
