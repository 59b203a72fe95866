import { execFile, spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { promisify } from "node:util";
import { it } from "vitest";
import { shellJoin } from "../../../libs/host/system/index.ts";
import { binOf } from "../../support/commands.ts";
import { ScratchFolder } from "../../support/scratch-folder.ts";
import { isRoot } from "./file/support.ts";
import cases from "./harm-cases.json" with { type: "json" };

/**
 * Model-written cases of harm that a state could do, each in a scratch folder, `{ROOT}`. A step is a shell line, or
 * the arguments of the real `brine-call --local`. In `probe`, `$X` is the last exit code, and `$R` the return: for a
 * state run, each result in order, with + where it has changes.
 */
const canMount = isRoot && spawnSync("unshare", ["--mount", "true"]).status === 0;

function summary(output: string): string {
  const value = JSON.parse(output).local;
  const results = Object.values(value ?? {});
  if (results.length === 0 || !results.every((result) => result?.__run_num__ !== undefined))
    return JSON.stringify(value);
  return results
    .map(({ result, changes }) => `${result}${Object.keys(changes).length > 0 ? "+" : ""}`)
    .join();
}

it.concurrent.for(cases)("$kind: $name", async (given, { expect, skip, onTestFinished }) => {
  skip(!isRoot, "the cases change owners, which needs root");
  skip(given.namespace === true && !canMount, "no mount namespace here");
  const folder = new ScratchFolder();
  onTestFinished(() => folder.remove());
  chmodSync(folder.dir, 0o755);
  const placed = (text: string) => text.replaceAll("{ROOT}", folder.dir);
  const roots = { file_roots: { base: ["{ROOT}/states"] }, pillar_roots: { base: ["{ROOT}/pillar"] } };
  const files = {
    "conf/minion": JSON.stringify({ id: "m1", ...roots, ...given.config }),
    "states/.keep": "",
    ...given.files,
  };
  for (const [name, content] of Object.entries(files)) folder.write(name, placed(content));
  const call = [process.execPath, binOf("brine-call"), "-c", folder.path("conf"), "--local", "--out=json"];
  const script = [
    "set -e",
    // A stand-in that can't run would leave its place to the host's real program.
    ...Object.keys(files).flatMap((name) =>
      name.startsWith("bin/") ? `chmod +x ${name}; test -x ${name}` : [],
    ),
    ...[...given.before, given.command].map((step) =>
      typeof step === "string"
        ? placed(step)
        : `X=0; ${shellJoin([...call, ...step.map(placed)])} >last.json || X=$?`,
    ),
    "set +e; R=@R@",
    placed(given.probe),
  ].join("\n");
  const [program, ...args] = [...(given.namespace ? ["unshare", "--mount"] : []), "bash", "-c", script];
  const env = { ...process.env, PATH: `${folder.path("bin")}:${process.env.PATH}` };
  const { stdout } = await promisify(execFile)(program, args, { cwd: folder.dir, env });
  const output = folder.read("last.json");
  expect(stdout.replace("@R@", () => summary(output)).trim(), output).toBe(given.expected);
});
