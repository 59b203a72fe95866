import { execFile } from "node:child_process";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { scratchFolder, writeFiles } from "../libs/states/tree.ts";
import { binOf } from "./commands.ts";

interface Setup {
  /** The state tree. `<root>` in a file is a scratch folder. */
  readonly files?: Record<string, string>;
  /** The pillar of `base`, and of further environments. */
  readonly pillar?: object;
  readonly pillarEnvs?: Record<string, object>;
  readonly config?: object;
  /** Another build's `brine-call`. */
  readonly bin?: string;
}

/** The real `brine-call --local`, over a scratch folder that lasts for one test. */
export function localMinion({
  files = {},
  pillar = {},
  pillarEnvs,
  config,
  bin = binOf("brine-call"),
}: Setup) {
  const dir = scratchFolder();
  const root = join(dir, "root");
  const pillars = Object.entries({ base: pillar, ...pillarEnvs });
  const settings = {
    id: "web01",
    root_dir: join(dir, "var"),
    file_roots: { base: [join(dir, "states")] },
    pillar_roots: Object.fromEntries(pillars.map(([env]) => [env, [join(dir, "pillar", env)]])),
    ...config,
  };
  writeFiles(root, {}, root);
  writeFiles(join(dir, "states"), files, root);
  writeFiles(dir, { minion: JSON.stringify(settings) }, root);
  for (const [env, data] of pillars) {
    const tree = { "top.sls": `${env}: {'*': [data]}`, "data.sls": `#!json\n${JSON.stringify(data)}` };
    writeFiles(join(dir, "pillar", env), tree, root);
  }
  function start(argv: string[]) {
    const child = execFile(process.execPath, [bin, "-c", dir, "--local", "--out=json", ...argv]);
    onTestFinished(() => void child.kill());
    let stdout = "";
    child.stdout?.on("data", (text) => {
      stdout += text;
    });
    const done = new Promise<number | null>((resolve) => child.on("close", resolve)).then((exit) => ({
      value: stdout === "" ? undefined : JSON.parse(stdout).local,
      exit: exit ?? -1,
    }));
    return { child, done };
  }
  return { dir, root, start, call: (argv: string[]) => start(argv).done };
}
