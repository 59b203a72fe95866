import { join } from "node:path";
import { build } from "esbuild";
import { PACKAGE_ROOT } from "../../support/commands.ts";

const FORGETFUL_JOURNAL = `
  export class Journal {
    unfinished() { return []; }
    fateOf() {}
    async begin() {}
    end() { return () => {}; }
  }`;

const ENTRY = `
  import { runProgram } from "./cli/exit.ts";
  import { main } from "./cli/programs/brine-minion.ts";
  runProgram("brine-minion", main, process.argv.slice(2));`;

/** Builds `brine-minion` with a journal that remembers nothing. The product itself has no such switch. */
export async function buildMutantMinion(folder: string): Promise<string> {
  const outfile = join(folder, "mutant-minion.cjs");
  await build({
    stdin: { contents: ENTRY, resolveDir: PACKAGE_ROOT },
    outfile,
    bundle: true,
    platform: "node",
    define: { "import.meta.url": "__filename" },
    external: ["yargs", "pino-pretty"],
    logLevel: "error",
    plugins: [
      {
        name: "forgetful-journal",
        setup: (bundler) =>
          bundler.onLoad({ filter: /services\/minion\/store\/journal\.ts$/ }, () => ({
            contents: FORGETFUL_JOURNAL,
          })),
      },
    ],
  });
  return outfile;
}
