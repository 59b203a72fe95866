import type { ArgumentsOf, ExecutionContext } from "../../execution/index.ts";
import {
  findProgram,
  longOptions,
  offByDefault,
  optionalText,
  succeeded,
  tryProgram,
} from "../../host/programs/index.ts";
import { outputLines } from "../../host/system/index.ts";

export const installParams = {
  version: optionalText,
  rdoc: offByDefault,
  ri: offByDefault,
  pre_releases: offByDefault,
  proxy: optionalText,
  source: optionalText,
};

interface Place {
  readonly gem_bin?: string;
  readonly runas?: string;
}

export class Gem {
  readonly #context: ExecutionContext;
  readonly #place: Place;

  constructor(context: ExecutionContext, place: Place) {
    this.#context = context;
    this.#place = place;
  }

  async run(...words: string[]): Promise<string> {
    return succeeded("gem", await this.#attempt(words)).stdout.trimEnd();
  }

  /** Each installed gem's versions, the newest first. */
  async list(prefix = ""): Promise<Map<string, string[]>> {
    const found = outputLines(await this.run("list", "--local")).map((line) => /^(\S+) \((.+)\)$/.exec(line));
    return new Map(
      found.flatMap((match) => {
        const [, name = "", versions = ""] = match ?? [];
        return match && name.startsWith(prefix)
          ? [[name, versions.replaceAll("default: ", "").split(", ")]]
          : [];
      }),
    );
  }

  /** gem itself judges the requirement, such as `~> 2.1`. */
  async has(name: string, version: string | undefined): Promise<boolean> {
    const result = await this.#attempt(["list", "--installed", "--exact", ...longOptions({ version }), name]);
    if (result.stdout.trim() === "false") return false;
    succeeded("gem", result);
    return true;
  }

  install(gems: readonly string[], named: ArgumentsOf<typeof installParams>): Promise<string> {
    const { version, rdoc, ri, pre_releases: prerelease, proxy, source } = named;
    const document = [...(rdoc ? ["rdoc"] : []), ...(ri ? ["ri"] : [])].join();
    const options = { version, prerelease, source, "http-proxy": proxy, document, "no-document": !document };
    return this.run("install", ...longOptions(options), ...gems);
  }

  uninstall(gems: readonly string[]): Promise<string> {
    return this.run("uninstall", "--all", "--executables", ...gems);
  }

  #attempt(words: readonly string[]) {
    const { gem_bin = "gem", runas } = this.#place;
    // With no input, a question fails rather than waits.
    return tryProgram(this.#context, { argv: [findProgram([gem_bin], "ruby"), ...words], runas, stdin: "" });
  }
}
