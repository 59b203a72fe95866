import type { StateContext } from "../../execution/index.ts";
import { redactUrl } from "../../host/sources/index.ts";
import { Git } from "./command.ts";
import type { Arguments } from "./params.ts";

/** The repository of one state. */
export class Repository extends Git {
  readonly args: Arguments;
  readonly context: StateContext;
  /** The remote's URL, less any password. */
  readonly shownUrl: string;

  constructor(args: Arguments, context: StateContext) {
    super(args, context);
    this.args = args;
    this.context = context;
    this.shownUrl = redactUrl(args.name);
  }

  async refs(): Promise<Map<string, string>> {
    return parseRefs(await this.git("for-each-ref", "--format=%(objectname)%09%(refname)"));
  }

  /** Says whether any submodule was missing or at another commit. */
  async updateSubmodules(): Promise<boolean> {
    if (!this.args.submodules) return false;
    const stale = /^[-+]/m.test(await this.git("submodule", "status", "--recursive"));
    if (stale && !this.context.test) await this.git("submodule", "update", "--init", "--recursive");
    return stale;
  }
}

/** Reference names to object ids. */
export function parseRefs(listing: string): Map<string, string> {
  return new Map(
    Array.from(listing.matchAll(/^([0-9a-f]+)\t(.+)$/gm), ([, id = "", name = ""]) => [name, id]),
  );
}
