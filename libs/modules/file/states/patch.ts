import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  defineState,
  ExecutionError,
  integer,
  NotThereError,
  optional,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import {
  absolutePath,
  copyHostFile,
  readBounded,
  realPath,
  requireAbsolute,
  statOf,
} from "../../../host/files/index.ts";
import { candidates, resolveSource, verificationParams } from "../../../host/sources/index.ts";
import { shellSplit, tryTool } from "../../../host/system/index.ts";
import { dict } from "../../../python/index.ts";
import { renderSource, templateParams, templateVariables } from "./templates.ts";

/** The state itself decides the direction, and where the output goes. */
const RESERVED_OPTION = /^(-[Nro]|--(forward|reject-file|output))/;

const { source_hash, source_hash_name, skip_verify } = verificationParams;

export const patch = defineState({
  doc: "Applies a patch to a file or a folder, unless it is applied already. One that doesn't fit whole changes nothing.",
  params: {
    name: text,
    source: candidates,
    source_hash,
    source_hash_name,
    skip_verify,
    ...templateParams,
    options: withDefault(text, ""),
    reject_file: optional(absolutePath),
    strip: optional(integer),
  },
  async apply(args, context) {
    const stats = statOf(requireAbsolute(args.name));
    if (!stats) throw new NotThereError(`${args.name} does not exist`);
    const path = realPath(requireAbsolute(args.name));
    const options = shellSplit(args.options);
    const reserved = options.filter((option) => RESERVED_OPTION.test(option));
    if (reserved.length > 0)
      throw new ExecutionError(`The following CLI options are not allowed: ${reserved.join(", ")}`);
    const source = await resolveSource(args, context);
    const stdin = args.template
      ? await renderSource(source, templateVariables(args), context)
      : await readBounded(await source.fetch());
    const strip = args.strip === undefined ? [] : [`--strip=${args.strip}`];
    const subject = stats.isDirectory() ? `--directory=${path}` : path;
    const run = (...mode: string[]) =>
      tryTool(
        context,
        ["patch", "--force", "--no-backup-if-mismatch", ...strip, ...options, ...mode, subject],
        { stdin },
      );

    // Asked first and without fuzz, since a patch that only adds lines may well fit twice.
    const isApplied = async (...fuzz: string[]) =>
      (await run("--dry-run", "--reverse", ...fuzz)).retcode === 0;
    if (await isApplied("--fuzz=0")) return unchanged("Patch was already applied");
    const fitsExactly = (await run("--dry-run", "--fuzz=0")).retcode === 0;
    if (!fitsExactly && (await isApplied())) return unchanged("Patch was already applied");

    const scratch = mkdtempSync(join(tmpdir(), "brine-patch-"));
    try {
      const output = join(scratch, "output");
      const rejects = (!context.test && args.reject_file) || "-";
      const trial = await run(`--output=${output}`, `--reject-file=${rejects}`);
      const { retcode, stdout, stderr } =
        trial.retcode === 0 && stats.isDirectory() && !context.test ? await run() : trial;
      if (trial.retcode !== 0)
        throw new ExecutionError(
          `Patch would not apply cleanly, no changes made.\n${stdout}${stderr}`.trim(),
        );
      const changes = dict({ retcode, stdout: stdout.trim(), stderr: stderr.trim() });
      if (retcode !== 0) return { result: false, comment: "Failed to apply patch", changes };
      if (context.test) return changed(context, "The patch would be applied", changes);
      if (!stats.isDirectory()) await copyHostFile(output, path, {});
      return changed(context, "Patch successfully applied", changes);
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  },
});
